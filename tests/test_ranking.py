"""`harness rank`, and the statistics behind it."""

import json
import re
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binomtest

import harness
from harness.output.pictures.ranking import draw_ranking
from harness.scoring.answers import Answers
from harness.scoring.ranking import standings
from tests.support.candidates import candidates
from tests.support.project import LABELS, answered, posts, public_data
from tests.support.simulation import SimulatedTask


def wrong_at(rows, size=200):
    gold = np.arange(size) % 2
    predicted = np.where(np.isin(np.arange(size), rows), 1 - gold, gold)[:, None]
    return Answers(("a", "b"), gold, predicted, np.ones((size, 1), bool), np.arange(size))


@pytest.mark.parametrize("seed", range(3))
def test_p_values_agree_with_the_spa_test_of_arch(seed):
    from arch.bootstrap import SPA

    task = SimulatedTask(seed, size=2000)
    runs = [task.ask(3, drop) for drop in (0.012, 0.01, 0.01, 0.008, 0.006)]
    losses = np.column_stack([(run.predicted != run.gold[:, None]).mean(axis=1) for run in runs])
    found = standings(runs, "accuracy", reference=0)
    for run in (0, 2, 4):
        oracle = SPA(losses[:, run], np.delete(losses, run, axis=1), block_size=1, reps=2000, seed=1)
        oracle.compute()
        assert found[run].p_best == pytest.approx(oracle.pvalues["upper"], abs=0.035)
    assert min(each.p_reference for each in found) == found[0].p_best


@pytest.mark.parametrize(("fixed", "broken"), [(3, 0), (6, 0), (9, 3), (20, 12)])
def test_two_runs_get_the_exact_sign_test(fixed, broken):
    found = standings([wrong_at(range(fixed)), wrong_at(range(100, 100 + broken))], "accuracy", reference=0)
    exact = binomtest(fixed, fixed + broken, alternative="greater").pvalue
    assert found[1].p_reference == pytest.approx(exact, abs=0.015)
    assert found[1].beats_reference == (exact <= 0.05) == (not found[0].may_be_best)


def test_agreeing_on_few_posts_shows_nothing_and_copies_add_no_certainty():
    few, many = (standings([wrong_at([0], size)] * 2, "accuracy") for size in (20, 2000))
    assert few[0] == few[1] and few[0].may_be_best
    # No event in n trials allows a rate of up to 3 / n.
    assert few[0].behind_at_most > 0.1 and many[0].behind_at_most == pytest.approx(3 / 2000, rel=0.1)
    runs = [wrong_at(range(3), 40), wrong_at([], 40)]
    copied = [run.take(np.repeat(np.arange(40), 10)) for run in runs]
    assert standings(copied, "accuracy")[0].p_best == pytest.approx(0.125, abs=0.015)


def test_the_order_of_the_labels_does_not_change_a_standing():
    def standing(gold, *others):
        """One run is always right, and the other gives six posts each of the other labels once."""
        steady, wavering = np.full((2, 40, 2), gold)
        wavering[:6] = others
        exact = np.ones((40, 2), bool)
        runs = [Answers(("a", "b", "c"), steady[:, 0], said, exact, np.arange(40)) for said in (steady, wavering)]
        return standings(runs, "accuracy")[1]

    in_the_middle, first = standing(1, 0, 2), standing(0, 1, 2)
    assert in_the_middle.behind_at_most == pytest.approx(first.behind_at_most, abs=0.005)
    assert in_the_middle.p_best == pytest.approx(0.5**6, abs=0.01)


def test_error_rates_on_nine_candidates():
    def draws(case, count):
        return [standings(candidates(case, seed), "accuracy", reference=0) for seed in range(count)]

    assert sum(any(each.beats_reference for each in found) for found in draws("all equal", 60)) <= 6
    leads = draws("one leads by 4 points", 30)
    assert sum(found[-1].beats_reference for found in leads) >= 22
    assert sum(all(each.behind_at_most >= 0.04 for each in found[:-1]) for found in leads) >= 26


def priced_runs(project, serve, mistakes, size=120, currencies=()):
    """A run for each model, which is wrong at the given positions. Each is dearer than the one before."""
    key = [
        {"model": model, "post": text, "reply": answer}
        for model, wrong in mistakes.items()
        for text, _, answer in answered(posts(size), wrong)
    ]
    prices = {
        model: {"input": n + 1, "output": n + 1, "currency": dict(currencies).get(model, "CNY")}
        for n, model in enumerate(mistakes)
    }
    path = project.experiment(serve(answers=key).url, posts(size), model={"prices": prices})
    return [harness.run_experiment(path, model=model, name=model, runs_dir=project.runs) for model in mistakes]


def test_the_ranking_its_recommendation_and_its_report(project, serve):
    runs = priced_runs(project, serve, {"poor": range(40), "cheap": [0, 1, 50], "dear": [0, 60]})
    result = project.json("rank", "--against", "poor", "--metric", "accuracy")
    rows = [(run["run"], run["score"], run["may_be_best"], run["beats_reference"]) for run in result["runs"]]
    assert rows == [("dear", 118 / 120, True, True), ("cheap", 117 / 120, True, True), ("poor", 80 / 120, False, False)]
    assert (result["best"], result["recommended"], result["cheapest_may_be_best"]) == ("dear", "dear", "cheap")
    assert result["runs"][0]["cost_per_1000"] == pytest.approx(runs[2].spending.per_1000_posts)
    assert result["runs"][0]["ci"] == list(runs[2].scores.intervals["accuracy"])
    assert result["missed_by_all"] == [runs[0].run.items[0].id]

    shown = project.cli("rank", "--against", "poor", "--html", "out/r.html").stdout
    assert all(words in shown for words in ("too few", "The cheapest that may be best is cheap", "flatters"))
    assert max(len(line) for line in shown.splitlines() if re.match("dear|cheap|poor", line)) <= 80
    project.cli(*shown.rpartition("Next: harness ")[2].split())
    page = (project.folder / "out/r.html").read_text(encoding="utf-8")
    links = re.findall(r'<a href="([^"]+)"', page)
    assert len(links) == 2 and "第0条微博" in page and "第50条微博" not in page
    assert "Regressed: poor" in (project.folder / "out" / unquote(links[1])).read_text(encoding="utf-8")

    assert [harness.rank_runs(runs, margin=margin).recommended for margin in (0, 0.1, 0.6)] == ["dear", "cheap", "poor"]
    assert harness.rank_runs([runs[0], runs[2]]).recommendation.reason == "cheaper_are_behind"
    draw_ranking(harness.rank_runs(runs), project.folder / "ranking.png")
    with Image.open(project.folder / "ranking.png") as picture:
        assert len(picture.convert("L").getcolors()) > 10


def test_costs_that_cannot_be_compared_play_no_part(project, serve):
    runs = priced_runs(project, serve, {"yuan": [1], "dollar": []}, size=30, currencies={"dollar": "USD"})
    ranking = harness.rank_runs(runs, margin=0.9)
    assert (ranking.recommended, ranking.recommendation.reason) == ("dollar", "currencies_differ")
    project.scored("free", answered(posts(30), [2]))
    result = project.json("rank", "free", "dollar", "--margin", "0.9")
    assert (result["recommended"], result["findings"][-1]) == ("dollar", {"code": "unpriced", "runs": ["free"]})


def test_identical_runs_tie_and_other_datasets_are_left_out(project):
    project.scored("old", answered(posts(90)))
    project.scored("a", answered(posts(60), [1, 2]))
    project.scored("b", answered(posts(60), [1, 2])[::-1])
    result = project.json("rank")
    first, second = ({key: value for key, value in run.items() if key != "run"} for run in result["runs"])
    assert first == second and first["may_be_best"] and first["beats_reference"] is None
    assert (result["recommended"], result["reason"]) == (result["best"], "no_prices")
    assert result["findings"] == [{"code": "left_out", "runs": ["old"]}]
    assert "tie for the highest score: a, b" in project.cli("rank").stdout

    project.cli("accept", "a")
    assert [run["run"] for run in project.json("rank", "--against", "baseline")["runs"]] == ["a", "b"]
    result = project.json("rank", "a", "--against", "old")
    assert (result["items"], result["reference"], result["best"]) == (60, "old", "old")


def test_the_newest_gold_labels_count_for_all(project):
    rows = answered(posts(60), [0])
    project.scored("a", rows)
    project.scored("b", [(rows[0][0], rows[0][2], LABELS[3]), *rows[1:]])
    result = project.json("rank", "b", "a", "--metric", "accuracy")
    assert [(run["run"], run["score"]) for run in result["runs"]] == [("a", 1), ("b", 59 / 60)]
    assert result["findings"] == [{"code": "newest_gold", "run": "b", "posts": 1}]


def test_a_post_stays_text_in_the_report(project):
    rows = [("<script>alert(1)</script>", LABELS[0], LABELS[1]), *answered(posts(12))]
    project.scored("a", rows)
    project.scored("b", rows)
    page = (project.folder / project.json("rank")["report"]).read_text(encoding="utf-8")
    assert r"\u003cscript>alert(1)" in page and "<script>alert" not in page


def test_what_cannot_be_ranked_is_named(project):
    assert "no complete" in project.error("rank")
    rows = answered(posts(60))
    project.scored("first", rows)
    assert "only first" in project.error("rank")
    project.scored("elsewhere", [(f"别的{text}", *rest) for text, *rest in rows])
    project.scored("two-labels", [(text, "甲乙"[n % 2], "甲") for n, (text, _, _) in enumerate(rows)])
    project.scored("head", rows[:40])
    project.scored("tail", rows[22:])
    project.scored("torn", rows)
    project.scored("last", rows)
    records = project.runs / "torn/records.jsonl"
    records.write_bytes(b"".join(records.read_bytes().splitlines(keepends=True)[:-1]))
    for run, code, cause in (("elsewhere", 2, "overlap"), ("two-labels", 2, "labels"), ("torn", 3, "incomplete")):
        error = project.error("rank", "first", run, "last", code=code)
        assert run in error and cause in error
    assert "Leave out tail" in project.error("rank", "head", "tail", "last")
    assert "Did you mean macro_f1" in project.error("rank", "first", "last", "--metric", "macro-f1")
    assert "write 0.02" in project.error("rank", "first", "last", "--margin", "2")


def test_lawbench_ranks_as_published(project, serve):
    rows = [json.loads(line) for line in public_data("lawbench_replies.jsonl").read_bytes().splitlines()]
    key = [
        {"model": f"{row['model']}.{row['prompt']}", "post": f"问题{row['id']}", "reply": row["reply"]} for row in rows
    ]
    gold = {f"问题{row['id']}": row["gold"] for row in rows}
    project.experiment(serve(answers=key).url, gold.items(), labels=sorted(set(gold.values())))
    project.cli("run", "exp.yaml", *(f"--model={model}" for model in sorted({entry["model"] for entry in key})))
    result = project.json("rank", "--metric", "accuracy")
    assert [(run["run"], run["may_be_best"]) for run in result["runs"]] == [
        ("GPT4.one_shot", True),
        ("GPT4.zero_shot", True),
        ("qwen-7b-chat-hf.zero_shot", False),
        ("qwen-7b-chat-hf.one_shot", False),
        ("chatglm2-6b-hf.zero_shot", False),
        ("chatglm2-6b-hf.one_shot", False),
    ]
