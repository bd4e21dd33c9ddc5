"""`harness.score` and `compare_predictions` on labels as programs hold them, and how results print."""

import asyncio
import gc
import subprocess
import sys
from enum import Enum

import numpy as np
import pandas as pd
import pytest

import harness
from harness.errors import InputError
from tests.support.project import answered, posts

GOLD, SAID = ["x", "y", "x", "y"], ["x", "y", "x", "x"]
Label = Enum("Label", {"X": "x", "Y": "y"})


@pytest.mark.parametrize(
    ("gold", "predicted"),
    [
        (dict(zip("abcd", GOLD, strict=True)), dict(zip("dcba", SAID[::-1], strict=True))),
        (pd.DataFrame({"label": GOLD}), pd.DataFrame({"label": SAID})),
        (np.array(GOLD)[:, None], np.array(SAID, dtype="S")),
        (pd.Series(GOLD, dtype="category", index=[9, 3, 7, 5]), pd.Series(SAID, dtype="string")),
        (iter(GOLD), map(Label, SAID)),
        ([1, 0, 1, 0], [True, False, True, True]),
        (np.array([True, False, True, False]), np.array([1, 0, 1, 1], dtype=np.float32)),
        (["1", "0", "1", "0"], [np.True_, np.False_, np.True_, np.True_]),
        (["True", "False", "True", "False"], [True, False, True, True]),
    ],
)
def test_any_container_gives_the_same_scores(gold, predicted):
    metrics = harness.score(gold, predicted).metrics
    assert (metrics["accuracy"], metrics["parsed_rate"], metrics["exact_rate"]) == (0.75, 1, 1)


@pytest.mark.parametrize("missing", [None, pd.NA, pd.NaT, np.float32("nan"), np.float64("nan"), np.ma.masked, " "])
def test_a_missing_value_is_unparsed_as_a_prediction_and_refused_as_gold(missing):
    assert harness.score(GOLD, [missing, *GOLD[1:]]).metrics["parsed_rate"] == 0.75
    with pytest.raises(InputError, match="empty, at the positions 1"):
        harness.score(["x", missing], ["x", "x"])


@pytest.mark.parametrize(
    ("gold", "predicted", "words"),
    [
        ({"a": "x"}, {"b": "x"}, "differ in their keys"),
        ({"a": "x"}, ["x"], "all as dicts"),
        ({"x", "y"}, ["x", "y"], "no order"),
        (GOLD, pd.DataFrame({"a": SAID, "b": SAID}), "one column"),
        (GOLD, [["x"], ["y"], ["x"], ["y"]], "no single label"),
        (GOLD, None, "must be a list"),
        (pd.Series(GOLD), pd.Series(SAID)[::-1], "different orders"),
        ([0, 1], [0.0, 0.8], "not probabilities"),
        (GOLD, [0, 1, 0, 1], "Nothing in predicted is a label"),
    ],
)
def test_what_has_no_one_reading_is_refused(gold, predicted, words):
    with pytest.raises(InputError, match=words):
        harness.score(gold, predicted)


@pytest.mark.parametrize(
    "options",
    [
        {"metrics": []},
        {"metrics": ["support/x"]},
        {"metrics": ["recall/z"], "labels": ["x", "y", "z"]},
        {"tolerance": 2},
        {"tolerance": -0.1},
        {"tolerance": float("nan")},
        {"alpha": "0.05"},
    ],
)
def test_a_gate_that_could_not_fail_is_refused(options):
    with pytest.raises(InputError):
        harness.compare_predictions(GOLD * 20, GOLD * 20, ["x"] * 80, **options)


def test_one_metric_may_be_named_without_a_list():
    assert harness.compare_predictions(GOLD * 20, GOLD * 20, ["x"] * 80, metrics="accuracy").dropped == ("accuracy",)


def test_results_in_memory_print_in_a_line():
    result = harness.compare_predictions(GOLD * 20, GOLD * 20, ["x"] * 80, metrics=["accuracy"])
    assert not result.passed
    assert repr(result) == "<Regressed: B is worse than A by more than chance explains: accuracy 1.000 → 0.500.>"
    assert repr(harness.score(GOLD, SAID)).startswith("<Scores accuracy=0.750, macro_f1=0.733")


def test_a_stored_comparison_prints_as_its_verdict(project):
    for name, said in (("a", GOLD * 20), ("b", ["x"] * 80)):
        project.scored(name, [(f"post {n}", gold, said[n]) for n, gold in enumerate(GOLD * 20)])
    result = harness.compare_runs("a", "b", runs_dir=project.runs)
    assert repr(result).startswith("<Regressed: b is worse than a")
    assert len(repr(result)) < 240


def test_the_api_works_inside_a_running_event_loop(project, serve):
    path = project.experiment(serve(answers=dict(posts(30))).url, posts(30))

    async def notebook_cell():
        a, b = (harness.run_experiment(path, runs_dir=project.runs, name=name, fresh=True) for name in "ab")
        return a, harness.compare_runs(a, b), harness.compare_runs("a", "b", runs_dir=project.runs)

    run, by_result, by_name = asyncio.run(notebook_cell())
    assert run.metrics["accuracy"] == 1
    assert by_result.verdict == by_name.verdict == "no_clear_change"


def test_results_have_public_types_that_load_lazily(project):
    project.scored("a", answered(posts(12)))
    assert isinstance(harness.score(["a", "b"], ["a", "a"]), harness.Scores)
    assert isinstance(harness.compare_runs("a", "a", runs_dir=project.runs), harness.Comparison)
    assert all(getattr(harness, name).__name__ == name for name in harness.__all__)
    subprocess.run([sys.executable, "-c", "import harness, sys; assert 'numpy' not in sys.modules"], check=True)


def test_scoring_in_memory_loads_no_heavy_library():
    code = "import harness, sys; harness.compare_predictions('ab', 'ab', 'ba'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"sklearn", "scipy", "pandas", "openai", "matplotlib", "pydantic"} & set(loaded)


@pytest.mark.parametrize(
    ("gold", "predicted"), [("ab", "a"), ("", ""), (["a", None], "ab"), (["a", float("nan")], "ab")]
)
def test_lists_that_cannot_be_scored_are_refused(gold, predicted):
    with pytest.raises(InputError):
        harness.score(gold, predicted)


def test_a_function_and_its_caller_keep_their_own_garbage_collection(project):
    usual, seen = gc.get_threshold(), set()

    def model(messages):
        seen.add(gc.get_threshold())
        return "no label"

    run = harness.run_experiment(project.experiment(rows=posts(6)), model=model, runs_dir=project.runs)
    with pytest.raises(InputError):
        harness.compare_runs(run, "missing", runs_dir=project.runs)
    assert seen == {usual} == {gc.get_threshold()}
