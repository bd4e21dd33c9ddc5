"""A real LLM and real tweets, outside `make test`. Run it with `make test-live`."""

from itertools import cycle
from random import Random

import pytest
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from tests.support import ollama
from tests.support.mock import MockServer, completion
from tests.support.project import public_data

pytestmark = pytest.mark.live

EMOTIONS = ["anger", "joy", "optimism", "sadness"]
PROMPTS = {
    "plain": "Which emotion does this tweet express: anger, joy, optimism or sadness? Answer with one word.\n\n"
    "Tweet: {{ text }}\n",
    "defined": "Classify the emotion of the tweet.\n"
    "anger: annoyance, outrage, insults or complaints.\n"
    "joy: happiness, amusement or affection.\n"
    "optimism: hope, encouragement or resolve about the future.\n"
    "sadness: grief, loneliness, gloom or disappointment.\n"
    "Answer with one word: anger, joy, optimism or sadness.\n\nTweet: {{ text }}\n",
}
FEELING = (
    "Tweet: {{ text }}\n\nIs the writer's main feeling anger, joy, optimism or sadness? Reply with that word only.\n"
)
EDITS = [
    PROMPTS["plain"] + "\nReply with exactly one of these words: anger, joy, optimism, sadness.\n",
    "Name the emotion that is closest to the tweet's. Use only anger, joy, optimism or sadness, and no other word.\n\n"
    "Tweet: {{ text }}\n",
    PROMPTS["defined"],
]


def write_experiment(project, url):
    for name, text in PROMPTS.items():
        project.write(f"{name}.j2", text)
    model = {"provider": "ollama", "name": ollama.NAME, "params": {"max_tokens": 24}}
    dataset = str(public_data("tweeteval_emotion.csv"))
    project.experiment(url, name="emotion", prompt="plain.j2", dataset=dataset, labels=EMOTIONS, model=model)


def test_two_prompts_get_true_scores_and_a_verdict(project):
    project.seconds = 3600
    with ollama.serving(project.folder / "server.log") as url:
        write_experiment(project, url)
        for name in PROMPTS:
            result = project.json("run", "exp.yaml", "--prompt", f"{name}.j2", "--name", name, "--limit", 300)
            print(name, result["counts"], result["usage"], result["extra_requests"])
            gold, said = zip(*((r["gold"], r["predicted"] or "") for r in project.records(name)), strict=True)
            assert result["metrics"]["accuracy"] == pytest.approx(accuracy_score(gold, said))
            assert result["metrics"]["macro_f1"] == pytest.approx(
                f1_score(gold, said, labels=EMOTIONS, average="macro")
            )
            assert result["metrics"]["accuracy"] > result["majority"]["accuracy"]
            assert (len(gold), result["counts"]["refused"]) == (300, 0)
    code, out, _ = project.run("compare", *PROMPTS)
    print(out)
    assert code == ("Regressed" in out or "Mixed" in out)


def test_logprobs_give_every_label_a_confidence_and_a_schema_leaves_nothing_unparsed(project):
    project.seconds = 3600
    with ollama.serving(project.folder / "server.log") as url:
        write_experiment(project, url)
        project.write("plain.j2", FEELING)
        for name, constrain in (("free", "false"), ("constrained", "true")):
            settings = "--set", "confidence=logprobs", "--set", f"model.constrain={constrain}"
            result = project.json("run", "exp.yaml", "--name", name, "--limit", 300, *settings)
            print(project.cli("show", name).stdout)
            rows = [row for row in project.read_table(f"runs/{name}/predictions.csv") if row["status"] == "ok"]
            right, sure = [r["predicted"] == r["gold"] for r in rows], [float(r["emotion_confidence"]) for r in rows]
            assert result["confidence"]["auroc"] == pytest.approx(roc_auc_score(right, sure), abs=1e-3)
    assert (result["counts"]["ok"], result["metrics"]["exact_rate"]) == (300, 1)
    assert project.json("show", "free")["confidence"]["verdict"] == "better_than_chance"


def test_an_edit_is_judged_on_held_out_tweets(project):
    """This LLM is too small to edit a prompt, so the editor is a script with three model-written edits.

    The first prompt names no label, so that there is something to gain and the search gets as far as its verdict.
    """
    project.seconds, edits = 3600, cycle(EDITS)
    editor = MockServer(lambda _: completion(f"```\n{next(edits)}```"))
    with ollama.serving(project.folder / "server.log") as url:
        write_experiment(project, url)
        project.write("plain.j2", "What emotion does this tweet express? Answer with one word.\n\nTweet: {{ text }}\n")
        project.experiment(editor.url, file="editor.yaml", prompt="plain.j2", labels=EMOTIONS)
        tweets = Random(0).sample(project.read_table(public_data("tweeteval_emotion.csv")), 350)
        project.table("data.csv", ["text", "label"], [(tweet["text"], tweet["label"]) for tweet in tweets])
        options = "--editor", "editor.yaml", "--requests", 600, "--set", "dataset=data.csv"
        result = project.json("improve", "exp.yaml", "-o", "new.j2", *options)
    editor.stop()
    held = result["holdout"]
    print(result["verdict"], result["requests"], (project.folder / "new.j2").read_text(encoding="utf-8"))
    print(held["items"], {name: held["metrics"][name] for name in held["gated"]})
    for side in "ab":
        gold, said = zip(*((r["gold"], r["predicted"] or "") for r in project.records(held[side])), strict=True)
        assert held["metrics"]["accuracy"][side] == pytest.approx(accuracy_score(gold, said))
    assert (
        project.json("compare", held["a"], held["b"], code=0 if held["passed"] else 1)["verdict"] == result["verdict"]
    )


def test_a_prompt_past_the_context_stops_the_run(project):
    with ollama.serving(project.folder / "server.log", OLLAMA_CONTEXT_LENGTH="512") as url:
        write_experiment(project, url)
        project.write("plain.j2", "Read with care, and mind irony. " * 100 + PROMPTS["plain"])
        assert "OLLAMA_CONTEXT_LENGTH" in project.error("run", "exp.yaml", "--limit", 5, code=3)
