"""`--batch-files` and `resume --results`: requests go out in shards, and results come back in any order."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import count

import pytest

from tests.support.batches import DOUBLED, SHAPES, Runner, as_file, label_of
from tests.support.mock import completion
from tests.support.project import ROOT, posts

NOWHERE = "http://127.0.0.1:9/v1"
ROWS = posts(60)
MODERATED = 400, "data_inspection_failed", "Input data may contain inappropriate content."
DOWN = 500, "server_error", "Internal error."
numbers = count()


def begin(project, rows=ROWS, name="a", model=None, **keys):
    project.experiment(NOWHERE, rows, model={"batch_lines": 25} | (model or {}), **keys)
    return written(project, project.json("run", "exp.yaml", "--name", name, "--batch-files", "shards", code=3))


def written(project, result):
    return [project.folder / path for path in result["batch"]["written"]] if "batch" in result else []


def give(project, *parts, code=None, run="a"):
    files = [project.write(f"results/{next(numbers)}.jsonl", as_file(lines)) for lines in parts]
    exit_code, out, err = project.run("resume", run, "--results", *files, "--json")
    assert exit_code in ((0, 3) if code is None else (code,)) and "Traceback" not in err, err
    return json.loads(out)


def finish(project, runner, shards):
    """The result, and how many rounds it took."""
    for rounds in range(1, 12):
        if not (shards := written(project, result := give(project, runner.run(shards)))):
            return result, rounds
    raise AssertionError(result)


def said(project):
    return {record["text"]: record["predicted"] or record["status"] for record in project.records("a")}


def folder_of(project):
    return {path.name: path.read_bytes() for path in (project.runs / "a").iterdir() if path.is_file()}


def test_results_in_any_order_and_in_parts_give_the_live_metrics(project, mock):
    rows = [*ROWS, ROWS[0]]
    live = mock(lambda request: completion(label_of(request.post)))
    project.experiment(live.url, rows, repeats=2)
    expected = project.json("run", "exp.yaml")["metrics"]
    shards = begin(project, rows, repeats=2)
    requests = [json.loads(line) for shard in shards for line in shard.read_bytes().splitlines()]
    assert [len(shard.read_bytes().splitlines()) for shard in shards] == [25, 25, 25, 25, 20]
    assert {json.dumps(each["body"]) for each in requests} == {json.dumps(seen.body) for seen in live.seen}
    lines = Runner().run(shards)
    first = give(project, lines[:30], lines[20:70], code=3)
    assert (first["batch"]["awaited"], first["batch"]["written"], first["metrics"]) == (50, [], {})
    assert "50 results are still to come" in project.error("resume", "a", code=3)
    assert give(project, lines[60:], code=0)["metrics"] == expected
    assert len(project.records("a")) == 122
    assert give(project, lines, code=0)["metrics"] == expected


def test_predict_writes_its_output_with_kept_fields_and_confidence_and_needs_no_key(project):
    def with_logprobs(post, _):
        text = json.dumps({"label": label_of(post), "why": post})
        body = completion(text)[1]
        token = {"token": text, "logprob": -0.5, "top_logprobs": [{"token": "x", "logprob": -1}]}
        body["choices"][0]["logprobs"] = {"content": [token]}
        return body

    project.experiment(NOWHERE, ROWS, model={"api_key_env": "UNSET_KEY"}, keep=["why"], confidence="logprobs")
    note = project.error(
        "predict", "exp.yaml", "data.csv", "-o", "out.csv", "--name", "a", "--batch-files", "s", code=3
    )
    assert "harness resume a --results" in note and "Error" not in note
    project.write("back/1.jsonl", as_file(Runner(with_logprobs).run(project.folder.glob("s/*.jsonl"))), "utf-8-sig")
    project.cli("resume", "a", "--results", "back")
    found = [(r["a_predicted"], r["a_why"], round(float(r["a_confidence"]), 2)) for r in project.read_table("out.csv")]
    assert found == [(label_of(text), text, 0.61) for text, _ in ROWS]


def test_failed_lines_of_every_shape_go_to_a_new_shard_until_they_pass_or_are_shown_to_be_the_cause(project):
    rows = posts(300)
    moderated = {rows[n][0]: (*MODERATED, shape) for n, shape in enumerate(SHAPES)}
    unlucky = {rows[100 + n][0]: (*DOWN, shape) for n, shape in enumerate(SHAPES)}
    runner = Runner(lambda post, n: moderated.get(post) or (unlucky.get(post) if n == 1 else None), "ogx")
    first = give(project, runner.run(begin(project, rows)), code=3)
    (shard,) = written(project, first)
    assert (first["counts"]["refused"], len(shard.read_bytes().splitlines())) == (0, 2 * len(SHAPES))
    finish(project, runner, [shard])
    assert said(project) == {text: label_of(text) for text, _ in rows} | dict.fromkeys(moderated, "refused")
    assert all("inappropriate" in record["error"] for record in project.records("a") if record["status"] == "refused")
    assert ({runner.attempts[post] for post in moderated}, set(runner.paid.values())) == ({3}, {1})


def test_one_failure_given_again_and_again_is_still_one(project):
    lines = Runner(lambda post, _: MODERATED if post == ROWS[0][0] else None).run(begin(project))
    for _ in range(4):
        result = give(project, lines, code=3)
    assert (result["counts"]["refused"], len(list(project.folder.glob("shards/*.jsonl")))) == (0, 4)


def test_an_outage_convicts_nobody_but_a_post_that_fails_beside_passing_checks_is_refused(project):
    poison, state = ROWS[1][0], {"left": 55}

    def respond(post, _):
        state["left"] -= 1
        return DOWN if post == poison or state["left"] < 0 else None

    runner, shards = Runner(respond), begin(project)
    for _ in range(5):
        shards = written(project, result := give(project, runner.run(shards), code=3))
    assert result["counts"]["refused"] == 0
    state["left"] = 1000
    result, _ = finish(project, runner, shards)
    assert (result["counts"]["ok"], said(project)[poison]) == (59, "refused")


@pytest.mark.parametrize(
    ("notice", "hits"),
    [
        ("Your quota is exhausted (request 123).", (7, 30, 59)),
        ("该模型已经下线，请改用其他模型，详见本站的公告", range(20, 45)),
        ("本站已停止运营", range(1, 60, 3)),
        ("Service is under maintenance", range(60)),
    ],
)
def test_a_notice_is_never_scored(project, notice, hits):
    hit, state = {ROWS[n][0] for n in hits}, {"lasts": True}
    runner = Runner(lambda post, _: notice if state["lasts"] and (post in hit or "number" in post) else None)
    shards = begin(project)
    for _ in range(2):
        shards = written(project, result := give(project, runner.run(shards), code=3))
        assert "like a notice" in result["error"] and set(said(project)).isdisjoint(hit)
    state["lasts"] = False
    result = project.json(
        "resume", "a", "--results", project.write("results/z.jsonl", as_file(runner.run(shards))).parent
    )
    assert said(project) == {text: label_of(text) for text, _ in ROWS}
    assert result["usage"]["tokens"]["input"] == 100 * runner.paid.total()


def test_the_models_own_unreadable_replies_are_scored(project):
    scattered, in_a_row = {text for text, _ in ROWS[::7]}, {text for text, _ in ROWS[10:40]}
    runner = Runner(lambda post, _: "抱歉，我不能回答这个问题。" if post in scattered else None)
    result, rounds = finish(project, runner, begin(project))
    assert (result["counts"]["unparsed"], rounds) == (len(scattered), 1)
    shutil.rmtree(project.runs)
    result, rounds = finish(project, Runner(lambda post, _: "无法判断" if post in in_a_row else None), begin(project))
    assert (result["counts"]["unparsed"], rounds) == (30, 2)


LONG = [("哈" * 3000 + text, label) for text, label in ROWS]


@pytest.mark.parametrize("context", [1024, 1000])
def test_answers_to_prompts_that_the_runner_cut_are_paid_for_but_not_scored(project, context):
    prices = {"scripted": {"input": 1_000_000, "output": 0, "currency": "CNY"}}
    shards = begin(project, LONG, model={"prices": prices})
    assert [len(shard.read_bytes().splitlines()) for shard in shards] == [25, 25, 13]
    lines = Runner(tokens=lambda prompt: min(len(prompt), context)).run(shards)
    assert f"sees only {context:,}" in give(project, lines, code=3)["error"]
    again = give(project, lines, code=3)
    assert (said(project), again["usage"]["spent"]) == ({}, 63 * context / 2)
    assert give(project, Runner(tokens=len).run(written(project, again)), code=0)["counts"]["ok"] == 60


@pytest.mark.parametrize(
    ("doubled", "rounds"),
    [({}, 1), ({1: (400, "", "The maximum context length is 4096 tokens.")}, 1), ({1: DOWN}, 2)],
    ids=["answered", "refused", "failed"],
)
def test_text_that_just_takes_few_tokens_is_not_taken_for_cut(project, doubled, rounds):
    runner = Runner(lambda post, n: doubled.get(n) if post == DOUBLED else None, tokens=lambda text: len(text) // 10)
    result, taken = finish(project, runner, begin(project, LONG, model={"batch_lines": 100}))
    assert (result["counts"]["ok"], taken) == (60, rounds)


def test_wrong_results_change_nothing(project):
    others, shards = Runner().run(begin(project, name="b")), begin(project)
    lines, different = Runner().run(shards), Runner(lambda post, _: f"是{label_of(post)}").run(shards)
    give(project, lines[:10], code=3)
    before = folder_of(project)
    assert "no request of the run a" in give(project, lines, others[:1], code=2)["error"]
    assert "two different answers" in give(project, lines[10:], different[-1:], code=2)["error"]
    assert "in the run" in give(project, lines[10:], different[:1], code=2)["error"]
    assert "is a request" in project.error("resume", "a", "--results", shards[0])
    project.write("odd.jsonl", as_file(lines[10:20]) + "done\n")
    assert "odd.jsonl, line 11" in project.error("resume", "a", "--results", "odd.jsonl")
    assert "no file of results" in project.error("resume", "a", "--results", "none.jsonl")
    assert folder_of(project) == before
    project.write("torn.jsonl", as_file(lines)[:-30])
    assert "1 result is still to come" in project.error("resume", "a", "--results", "torn.jsonl", code=3)


def test_lost_shards_are_written_anew_or_asked_live(project, mock):
    prices = {"scripted": {"input": 10_000, "output": 0, "currency": "CNY"}}
    give(project, Runner().run(begin(project, model={"prices": prices})[:1]), code=3)
    assert "Batch API" in project.error("resume", "a", "--resend")
    again = written(project, project.json("resume", "a", "--batch-files", "again", code=3))
    give(project, Runner().run(again[:1]), code=3)
    live = mock(
        lambda seen: completion(label_of(seen.post), extra={"usage": {"prompt_tokens": 100, "completion_tokens": 2}})
    )
    result = project.json("resume", "a", "--live", "--set", f"model.base_url={live.url}")
    assert (len(live.seen), result["usage"]["spent"], result["usage"]["per_1000_posts"]) == (10, 50 * 0.5 + 10, 1000)


def test_a_key_in_the_results_is_not_stored(project):
    env = {"HARNESS_TEST_KEY": "sk-very-secret-key"}
    shards = begin(project, model={"api_key_env": "HARNESS_TEST_KEY"})
    leaks = {ROWS[0][0]: (401, "", "Bad key sk-very-secret-key"), ROWS[1][0]: "其他 sk-very-secret-key"}
    project.write("r.jsonl", as_file(Runner(lambda post, _: leaks.get(post)).run(shards)))
    shown = project.error("resume", "a", "--results", "r.jsonl", code=3, env=env)
    assert "Bad key [key]" in shown and not any(b"very-secret" in data for data in folder_of(project).values())


def test_a_runner_that_ignores_the_schema_is_not_scored(project):
    shards = begin(project, model={"constrain": True})
    assert "does not enforce" in give(project, Runner().run(shards), code=3)["error"]
    result = give(project, Runner(lambda post, _: json.dumps({"label": label_of(post)})).run(shards), code=0)
    assert result["counts"]["ok"] == 60


def test_options_that_cannot_work_are_refused_before_anything_is_stored(project):
    project.experiment(NOWHERE, ROWS)
    for options, words in [
        (["--batch", "--batch-files", "s"], "Choose one"),
        (["--no-wait"], "goes with --batch"),
        (["--batch-files", "data.csv"], "takes a folder"),
        (["--batch", "--provider", "builtin"], "at an endpoint"),
        (["--batch", "--provider", "deepseek"], "12:00-14:00"),
        (["--batch", "--provider", "ollama", "--model", "m"], "no Batch API"),
    ]:
        assert words in project.error("run", "exp.yaml", *options)
    assert not project.runs.exists()


def test_a_folder_beside_results_takes_only_the_failed_lines(project):
    lines = Runner(lambda post, _: DOWN if post == ROWS[0][0] else None).run(begin(project)[:1])
    project.write("r.jsonl", as_file(lines))
    result = project.json("resume", "a", "--results", "r.jsonl", "--batch-files", "more", code=3)
    (shard,) = written(project, result)
    assert (shard.parent.name, len(shard.read_bytes().splitlines()), result["batch"]["awaited"]) == ("more", 1, 36)


@pytest.mark.skipif(sys.platform == "win32", reason="the recipe is a bash script")
def test_the_documented_script_runs_each_shard_once(project):
    script = re.findall("```bash\n(.*?)```", (ROOT / "docs/batches.md").read_text(encoding="utf-8"), re.DOTALL)[0]
    stand_in = 'vllm() { echo "$3" >> asked; cp "answers/$(basename "$3")" "$5"; }\n'
    runner, shards = Runner(lambda post, n: DOWN if (post, n) == (ROWS[0][0], 1) else None), begin(project)
    for code in (3, 0):
        for shard in shards:
            project.write(f"answers/{shard.name}", as_file(runner.run([shard])))
        for task, _ in enumerate(project.folder.glob("shards/*.jsonl")):
            env = os.environ | {"SLURM_ARRAY_TASK_ID": str(task)}
            subprocess.run(["bash", "-c", stand_in + script], cwd=project.folder, env=env, check=True)
        shards = written(project, project.json("resume", "a", "--results", "results", code=code))
    assert len((project.folder / "asked").read_bytes().splitlines()) == 4


def test_results_that_are_given_again_after_a_crash_are_billed_once(project):
    prices = {"scripted": {"input": 20_000, "output": 0, "currency": "CNY"}}
    empty = {text for text, _ in ROWS[:3]}
    lines = Runner(lambda post, _: "" if post in empty else None).run(begin(project, model={"prices": prices}))
    results = project.write("results.jsonl", as_file(lines))
    # It dies when all is stored, but before the ledger knows.
    project.prelude = "import os, harness.run.batch.desk as desk; desk.sync = lambda path: os._exit(9)"
    project.cli("resume", "a", "--results", results, code=9)
    project.prelude = ""
    assert give(project, lines, code=3)["usage"]["spent"] == pytest.approx(60)
