"""How often verdicts and intervals are right, where the truth is known. All seeded.

python -m benchmarks.verdicts [scenarios] [false_alarms] [nights]
"""

from functools import partial

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

import harness
from benchmarks.support import header, in_parallel, row, run_parts
from harness.scoring.paired import compare
from tests.support.scenarios import SCENARIOS, draw
from tests.support.simulation import SimulatedTask

DRAWS = 1000
ALPHAS = (0.05, 0.01)
BASELINES, NIGHTS = 100, 200
ORACLES = {"accuracy": accuracy_score, "macro_f1": partial(f1_score, average="macro")}


def alarms(result):
    """At each alpha, whether the verdict is regressed or mixed."""
    drops = [change.p_adjusted for name in result.gated if (change := result.metrics[name]).delta < 0]
    assert (min(drops, default=1) <= result.alpha) == (result.verdict in ("regressed", "mixed"))
    return [min(drops, default=1) <= alpha for alpha in ALPHAS]


def one_scenario(scenario, truth, seed):
    gold, a, b = draw(scenario, seed)
    result, intervals = harness.compare_predictions(gold, a, b), harness.score(gold, b).intervals
    claims = [(intervals[name], new) for name, (_, new) in truth.items()]
    claims += [(result.metrics[name].ci, new - old) for name, (old, new) in truth.items()]
    return alarms(result) + [low <= value <= high for (low, high), value in claims]


def scenarios():
    covered = [f"covers {name}" for name in ORACLES] + [f"covers the difference in {name}" for name in ORACLES]
    header("scenario", *(f"alarms at {alpha}" for alpha in ALPHAS), *covered)
    for scenario in SCENARIOS:
        gold, a, b = draw(scenario, -1, size=1_000_000)
        truth = {name: (oracle(gold, a), oracle(gold, b)) for name, oracle in ORACLES.items()}
        rates = np.mean(in_parallel(partial(one_scenario, scenario, truth), range(DRAWS)), axis=0)
        row(scenario, *(f"{rate:.1%}" for rate in rates))


def one_pair(task, repeats, drop, seed):
    task = SimulatedTask(seed, **task)
    return alarms(compare(task.ask(repeats[0]), task.ask(repeats[1], drop)))


def false_alarms():
    header("no change, with", *(f"false alarms at {alpha}" for alpha in ALPHAS))
    for name, task, repeats in (
        ("50 posts", {"size": 50}, (1, 1)),
        ("5,000 posts", {"size": 5000}, (1, 1)),
        ("3 repeats in both runs", {}, (3, 3)),
        ("3 repeats against 1", {}, (3, 1)),
        ("30% duplicates", {"copies": 0.3}, (1, 1)),
        ("20 labels", {"shares": [0.05] * 20}, (1, 1)),
    ):
        rates = np.mean(in_parallel(partial(one_pair, task, repeats, 0), range(DRAWS)), axis=0)
        row(name, *(f"{rate:.1%}" for rate in rates))


def one_baseline(repeats, seed):
    task = SimulatedTask(seed)
    baseline = task.ask(repeats)
    return np.mean([alarms(compare(baseline, task.ask()))[1] for _ in range(NIGHTS)])


def nights():
    header("baseline's repeats", "mean", "median baseline", "worst baseline", "under 5%", "catches a 4-point drop")
    for repeats in (1, 3):
        rates = np.array(in_parallel(partial(one_baseline, repeats), range(BASELINES)))
        caught = np.mean(in_parallel(partial(one_pair, {}, (repeats, 1), 0.044), range(DRAWS)), axis=0)[1]
        figures = (f"{rate:.1%}" for rate in (rates.mean(), np.median(rates), rates.max()))
        row(repeats, *figures, f"{(rates < 0.05).sum()} of {BASELINES}", f"{caught:.1%}")


if __name__ == "__main__":
    run_parts(scenarios, false_alarms, nights)
