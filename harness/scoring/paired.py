"""Two runs on the same posts: what moved, and whether chance explains it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.errors import InputError
from harness.scoring.answers import Answers, Interval
from harness.scoring.intervals import difference_intervals
from harness.scoring.metrics import margins_of, measure, measured_names, metric_names, or_zero, supports
from harness.scoring.permutation import TIE, changes, permutation_test, sign_test
from harness.text import excerpt, suggestion

Outcome = Literal["improved", "regressed", "mixed", "no_clear_change"]

COARSE = 0.05
"""A comparison that cannot place any gated metric's change within this much has too few posts."""


@dataclass(frozen=True, slots=True)
class Difference:
    a: float
    b: float
    delta: float
    ci: Interval
    """The paired 95% interval of `delta`, unadjusted."""
    p: float
    """Two-sided and unadjusted."""
    p_adjusted: float | None
    """One-sided in the direction of `delta`, and adjusted for all the gated metrics. None if not gated."""
    undefined: bool
    """Whether the denominator is zero in either run."""


@dataclass(frozen=True, slots=True)
class Verdict:
    verdict: Outcome
    alpha: float
    metrics: dict[str, Difference]
    dropped: tuple[str, ...]
    """The gated metrics that fell beyond chance and by more than the tolerance, the surest first."""
    gained: tuple[str, ...]
    gated: tuple[str, ...]
    too_few: bool
    """There is no clear change, but a sizeable one could have gone unseen in every gated metric."""


def compare(
    a: Answers, b: Answers, *, alpha: float = 0.05, gated: Sequence[str] | None = None, tolerance: float = 0.0
) -> Verdict:
    """B against A. They have the same labels, gold and clusters, row by row, and any numbers of repeats."""
    gated = _gated_names(a, gated)
    metrics = _differences(a, b, gated)
    surest_first = sorted(gated, key=lambda name: (metrics[name].p_adjusted, -abs(metrics[name].delta)))
    moves = {name: direction(metrics[name].delta, metrics[name].p_adjusted, alpha, tolerance) for name in surest_first}
    verdict = outcome(list(moves.values()))
    unseen = [metrics[name].delta - metrics[name].ci[0] for name in gated if not metrics[name].undefined]
    coarse = all(drop > max(COARSE, tolerance) for drop in unseen if drop > 0)
    alpha_out_of_reach = 0.5 ** len(np.unique(a.cluster)) > alpha
    return Verdict(
        verdict=verdict,
        alpha=alpha,
        metrics=metrics,
        dropped=tuple(name for name, move in moves.items() if move < 0),
        gained=tuple(name for name, move in moves.items() if move > 0),
        gated=gated,
        too_few=verdict == "no_clear_change" and (coarse or alpha_out_of_reach),
    )


def direction(delta: float, p_adjusted: float | None, alpha: float, tolerance: float) -> int:
    """-1 for a drop that counts, 1 for such a gain, else 0."""
    if p_adjusted is None or p_adjusted > alpha or abs(delta) <= tolerance + TIE:
        return 0
    return 1 if delta > 0 else -1


def outcome(directions: Sequence[int]) -> Outcome:
    if -1 in directions:
        return "mixed" if 1 in directions else "regressed"
    return "improved" if 1 in directions else "no_clear_change"


def _gated_names(run: Answers, chosen: Sequence[str] | None) -> tuple[str, ...]:
    if chosen is None:
        return ("accuracy", "macro_f1", *(f"recall/{run.labels[label]}" for label in np.unique(run.gold)))
    known = set(metric_names(run.labels))
    for name in chosen:
        if name not in known:
            raise InputError(f"There is no metric {excerpt(name)} to gate.{suggestion(name, sorted(known))}")
    return tuple(dict.fromkeys(chosen))


def _differences(a: Answers, b: Answers, gated: Sequence[str]) -> dict[str, Difference]:
    names = measured_names(a.labels)
    measured = measure(np.stack([margins_of(a), margins_of(b)]))
    first, second = or_zero(measured)
    delta = changes(a, b)
    low, high = difference_intervals(a, b)
    p, p_adjusted = permutation_test(a, b, gated)
    p |= _exact_p_values(a, b)
    differences = {
        name: Difference(
            a=float(first[i]),
            b=float(second[i]),
            delta=float(delta[i]),
            ci=(float(min(low[i], delta[i])), float(max(high[i], delta[i]))),
            p=p[name],
            p_adjusted=p_adjusted.get(name),
            undefined=bool(np.isnan(measured[:, i]).any()),
        )
        for i, name in enumerate(names)
    }
    for name, rows in supports(a).items():
        differences[name] = Difference(rows, rows, 0, (0.0, 0.0), 1.0, 1.0 if name in gated else None, False)
    return differences


def _exact_p_values(a: Answers, b: Answers) -> dict[str, float]:
    """Where every cluster that changed counts the same, accuracy's permutation test is the sign test."""
    if a.repeats != b.repeats:
        return {}
    gold = a.gold[:, None]
    gains = (b.predicted == gold).sum(axis=1) - (a.predicted == gold).sum(axis=1)
    net = np.bincount(np.unique(a.cluster, return_inverse=True)[1], gains)
    if len(np.unique(np.abs(net[net != 0]))) > 1:
        return {}
    p = min(1.0, 2 * sign_test(int((net > 0).sum()), int((net < 0).sum())))
    return dict.fromkeys(["accuracy", "micro_recall", "weighted_recall"], p)
