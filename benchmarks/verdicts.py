"""How often verdicts and intervals are right, where the truth is known. All seeded.

python -m benchmarks.verdicts [scenarios] [more_draws] [false_alarms] [coverage]
"""

from functools import partial

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

import harness
from benchmarks.support import header, in_parallel, row, run_parts
from harness.scoring.paired import compare, gated_names
from harness.scoring.permutation import adjusted_p_values, changes
from harness.scoring.scores import score
from tests.support.sampled_runs import near_copies, zipf
from tests.support.scenarios import SCENARIOS, draw
from tests.support.simulation import SimulatedTask

DRAWS = 1000
ALPHAS = (0.05, 0.01)
ORACLES = {"accuracy": accuracy_score, "macro_f1": partial(f1_score, average="macro")}
COVERED = [*ORACLES, *(f"difference in {name}" for name in ORACLES)]
SHAPES = ((6, 500), (20, 1000), (77, 3000), (150, 5000), (6, 100), (77, 500))
"""Labels and posts."""
DROP = 0.044
"""The share of right answers that turn wrong, which takes 4 points off the accuracy."""


def percents(rates):
    return [f"{rate:.1%}" for rate in rates]


def one_scenario(scenario, truth, seed):
    gold, a, b = draw(scenario, seed)
    result, intervals = harness.compare_predictions(gold, a, b), harness.score(gold, b).intervals
    lowest = min((change.p_adjusted for name in result.gated if (change := result.metrics[name]).delta < 0), default=1)
    assert (lowest <= result.alpha) == (not result.passed)
    claims = [(intervals[name], new) for name, (_, new) in truth.items()]
    claims += [(result.metrics[name].ci, new - old) for name, (old, new) in truth.items()]
    return [lowest <= alpha for alpha in ALPHAS] + [low <= value <= high for (low, high), value in claims]


def scenarios():
    header("scenario", *(f"alarms at {alpha}" for alpha in ALPHAS), *COVERED)
    for scenario in SCENARIOS:
        gold, a, b = draw(scenario, -1, size=1_000_000)
        b = a if scenario == "same" else b  # The true difference is exactly 0.
        truth = {name: (oracle(gold, a), oracle(gold, b)) for name, oracle in ORACLES.items()}
        row(scenario, *percents(np.mean(in_parallel(partial(one_scenario, scenario, truth), range(DRAWS)), axis=0)))


def is_false_alarm(seed):
    return not harness.compare_predictions(*draw("same", seed)).passed


def more_draws():
    """The rate of `same` lies so near alpha that it is worth a smaller standard error."""
    print(f"\nOver {3 * DRAWS:,} draws, `same` alarms {np.mean(in_parallel(is_false_alarm, range(3 * DRAWS))):.1%}.")


def alarms(a, b):
    """At each alpha, whether the verdict would be regressed or mixed."""
    p, delta = adjusted_p_values(a, b, (*gated_names(a, None), "parsed_rate")), changes(a, b)
    return [any(p[name] <= alpha and delta[name] < 0 for name in p) for alpha in ALPHAS]


def unchanged(task, repeats, seed):
    task = SimulatedTask(seed, **task)
    return alarms(task.ask(repeats[0]), task.ask(repeats[1]))


def unchanged_with_near_copies(seed):
    return alarms(*near_copies(seed))


def false_alarms():
    header("no change, with", *(f"false alarms at {alpha}" for alpha in ALPHAS))
    for name, work in (
        ("50 posts", partial(unchanged, {"size": 50}, (1, 1))),
        ("500 posts", partial(unchanged, {}, (1, 1))),
        ("5,000 posts", partial(unchanged, {"size": 5000}, (1, 1))),
        ("3 repeats in both runs", partial(unchanged, {}, (3, 3))),
        ("3 repeats against 1", partial(unchanged, {}, (3, 1))),
        ("30% duplicates", partial(unchanged, {"copies": 0.3}, (1, 1))),
        ("30% near copies of 15 posts", unchanged_with_near_copies),
        ("20 labels", partial(unchanged, {"shares": [0.05] * 20}, (1, 1))),
    ):
        row(name, *percents(np.mean(in_parallel(work, range(DRAWS)), axis=0)))


def true_metrics(run):
    """By scikit-learn, on so many posts that the result stands for the truth."""
    gold, said = run.gold, run.predicted[:, 0]
    by_label = zip(("precision", "recall", "f1"), precision_recall_fscore_support(gold, said), strict=False)
    own = {f"{kind}/{label}": value for kind, values in by_label for label, value in enumerate(values)}
    return {name: oracle(gold, said) for name, oracle in ORACLES.items()} | own


def one_coverage(labels, posts, old, new, seed):
    """Whether each overall interval covers, and then how many of the labels' own cover and how many there are."""
    task = SimulatedTask(seed, posts, shares=zipf(labels))
    a, b = task.ask(), task.ask(drop=DROP)
    scores = {name: low <= new[name] <= high for name, (low, high) in score(b).intervals.items() if name in new}
    differences = {
        name: change.ci[0] <= new[name] - old[name] <= change.ci[1]
        for name, change in compare(a, b).metrics.items()
        if name in new and not change.undefined
    }
    overall = [found[name] for found in (scores, differences) for name in ORACLES]
    own = [[found.get(name, np.nan) for name in new if "/" in name] for found in (scores, differences)]
    return overall, own


def coverage():
    own_columns = ["a label's own: mean (worst)", "their differences: mean (worst)"]
    header("labels", "posts", *COVERED, *own_columns)
    for labels, posts in SHAPES:
        everyone = SimulatedTask(DRAWS, 3_000_000, shares=zipf(labels))
        old, new = true_metrics(everyone.ask()), true_metrics(everyone.ask(drop=DROP))
        overall, own = zip(*in_parallel(partial(one_coverage, labels, posts, old, new), range(DRAWS)), strict=True)
        by_label = [f"{rates.mean():.1%} ({rates.min():.1%})" for rates in np.nanmean(own, axis=0)]
        row(labels, f"{posts:,}", *percents(np.mean(overall, axis=0)), *by_label)


if __name__ == "__main__":
    run_parts(scenarios, more_draws, false_alarms, coverage)
