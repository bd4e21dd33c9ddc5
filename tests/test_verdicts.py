"""What a verdict may rest on, how its p-values are adjusted, and that all its figures tell one story."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score

import harness
from harness.scoring.disagreements import compare_on_disagreements
from harness.scoring.paired import compare
from harness.scoring.permutation import adjusted_p_values
from harness.scoring.scores import score
from harness.scoring.step_down import step_down_by_family
from tests.support.sampled_runs import zipf
from tests.support.scenarios import draw
from tests.support.simulation import SimulatedTask
from tests.test_statistics import changed


def independent_metrics(*unadjusted):
    """Permutations of unrelated metrics, whose observed rises have these one-sided p-values."""
    rises = np.random.default_rng(0).standard_normal((len(unadjusted), 20_000))
    rises[:, 0] = [NormalDist().inv_cdf(1 - p) for p in unadjusted]
    return rises


def test_the_step_down_is_holm_and_sidak_s_for_independent_metrics():
    adjusted = step_down_by_family(independent_metrics(0.2, 0.01, 0.04), np.zeros(3, bool))
    assert adjusted == pytest.approx([0.2, 1 - 0.99**3, 1 - 0.96**2], abs=0.008)


def test_a_less_surprising_metric_never_gets_a_smaller_adjusted_p_value():
    first, second = step_down_by_family(independent_metrics(0.03, 0.04), np.zeros(2, bool))
    assert second == first == pytest.approx(1 - 0.97**2, abs=0.008)


def test_many_labels_do_not_drown_accuracy():
    adjusted = step_down_by_family(independent_metrics(0.01, *[0.5] * 50), np.arange(51) > 0)
    assert adjusted[0] == pytest.approx(0.02, abs=0.005)


def test_adjusted_p_values_alone_are_the_verdict_s():
    task = SimulatedTask(3)
    a, b = task.ask(3), task.ask(drop=0.02)
    result = compare(a, b)
    assert adjusted_p_values(a, b, result.gated) == {name: result.metrics[name].p_adjusted for name in result.gated}


def test_allowing_for_luck_spares_a_steady_change_but_not_a_wavering_one():
    a = SimulatedTask(0, size=100).ask(3)
    a = replace(a, predicted=np.repeat(a.gold[:, None], 3, axis=1))
    for repeats_missed, with_luck in ((3, 0.5**8), (1, 10 * 0.5**8)):
        b = replace(a, predicted=a.predicted.copy())
        b.predicted[:8, :repeats_missed] = (a.gold[:8, None] + 1) % 6
        assert adjusted_p_values(a, b, ["accuracy"], luck=10)["accuracy"] == pytest.approx(with_luck, rel=0.4)


def mistakes_refused(count):
    """Gold, A and B, which gives no answer to so many of A's 60 mistakes."""
    gold, a, _ = changed(60, 0, size=400)
    return gold, a, [None] * count + a[count:]


def test_refusing_the_posts_that_were_wrong_is_a_regression():
    result = harness.compare_predictions(*mistakes_refused(50))
    assert result.metrics["macro_f1"].delta > 0.05
    assert (result.verdict, result.dropped, result.unearned) == ("regressed", ("parsed_rate",), ("macro_f1",))


def test_missing_answers_are_no_gain_even_where_their_number_is_tolerated():
    gold, a, b = ["x"] * 10 + ["y"] * 490, ["x"] * 30 + ["y"] * 470, ["x"] * 10 + [None] * 20 + ["y"] * 470
    result = harness.compare_predictions(gold, a, b, metrics=["precision/x"], tolerance=0.05)
    assert (result.verdict, result.unearned) == ("no_clear_change", ("precision/x",))


def test_a_real_gain_counts_beside_a_few_missing_answers():
    gold, a, _ = mistakes_refused(0)
    result = harness.compare_predictions(gold, a, [None] * 2 + gold[2:])
    assert (result.verdict, "macro_f1" in result.gained) == ("improved", True)


def test_more_parsed_replies_are_an_improvement_only_if_the_gate_names_them():
    gold, a, b = mistakes_refused(50)
    assert harness.compare_predictions(gold, b, a, metrics=["accuracy"]).verdict == "no_clear_change"
    assert harness.compare_predictions(gold, b, a, metrics=["parsed_rate"]).verdict == "improved"


def test_exact_rate_can_fail_a_run_only_where_it_is_asked_to():
    a = SimulatedTask(0, size=60).ask()
    b, both = replace(a, exact=~a.exact), ("parsed_rate", "exact_rate")
    assert compare(a, b).verdict == compare(b, a, fail_only=both).verdict == "no_clear_change"
    assert compare(a, b, fail_only=both).dropped == ("exact_rate",)


def test_labelled_disagreements_gate_parsed_rate_too():
    lost = np.arange(1000) < 100
    arguments = {"cluster": np.arange(1000), "differs": lost, "labelled": np.arange(30), "gains": np.zeros(30, int)}
    result = compare_on_disagreements(parsed=-lost.astype(int), alpha=0.05, **arguments)
    assert (result.dropped, result.metrics["parsed_rate"].delta) == (("parsed_rate",), pytest.approx(-0.1))
    assert compare_on_disagreements(parsed=lost.astype(int), alpha=0.05, **arguments).verdict == "no_clear_change"


@pytest.mark.parametrize(
    ("options", "confidence"), [({}, 0.95), ({"alpha": 0.01}, 0.95), ({"metrics": ["accuracy"]}, 0.9)]
)
def test_verdict_interval_and_p_value_agree(options, confidence):
    verdicts = set()
    for seed in range(25):
        result = harness.compare_predictions(*draw(("drop", "rare")[seed % 2], seed, size=220), **options)
        verdicts.add(result.verdict)
        assert result.confidence == confidence
        for name, change in result.metrics.items():
            low, high = change.ci
            level = result.alpha if name in result.gated else round(1 - confidence, 2)
            assert low <= change.delta <= high
            assert (not low <= 0 <= high) == (change.p_shown <= level), name
            assert (name in result.dropped) == (name in result.gated and high < 0), name
    assert verdicts >= {"regressed", "no_clear_change"}


def test_runs_that_agree_on_every_post_may_still_differ():
    """Three posts in 200 could have gone unseen, and a label's own 100 posts get the exact binomial's doubt."""
    metrics = harness.compare_predictions(*changed(0, 0)).metrics
    assert metrics["accuracy"].ci == pytest.approx((-0.015, 0.015), abs=0.002)
    assert metrics["macro_f1"].ci == pytest.approx((-0.015, 0.015), abs=0.002)
    assert metrics["recall/0"].ci[1] == pytest.approx(binomtest(0, 100).proportion_ci().high, abs=0.003)


def test_a_perfect_score_keeps_its_doubt():
    intervals = harness.score("ab" * 10, "ab" * 10).intervals
    assert intervals["accuracy"] == pytest.approx(tuple(binomtest(20, 20).proportion_ci()), abs=0.015)


def test_macro_f1_s_interval_is_centred_on_the_truth_with_many_rare_labels():
    everyone = SimulatedTask(1000, 400_000, shares=zipf(150)).ask()
    truth = f1_score(everyone.gold, everyone.predicted[:, 0], average="macro")
    runs = [SimulatedTask(seed, 5000, shares=zipf(150)).ask() for seed in range(16)]
    low, high = np.array([score(run).intervals["macro_f1"] for run in runs]).T
    assert np.count_nonzero((low <= truth) & (truth <= high)) >= 14
    assert abs(np.mean(low + high) / 2 - truth) < np.mean(high - low) / 6
