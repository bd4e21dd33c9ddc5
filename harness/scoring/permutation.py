"""Paired permutation tests: how often chance alone moves the metrics as far as they moved."""

import math
import sys
from collections.abc import Iterator, Sequence

import numpy as np

from harness.scoring.answers import Answers, Bools, Floats, Ints
from harness.scoring.clusters import SEED, common_unit, group_clusters, replies, resample, with_replies
from harness.scoring.metrics import margins_of, measure, measured_names, or_zero

PERMUTATIONS = 9999
TIE = 1e-12
"""Differences closer than this are equal but for rounding."""


def sign_test(fixed: int, broken: int) -> float:
    """The exact one-sided p-value of so uneven a split, in the direction that it leans."""
    n, ways, total = fixed + broken, 1, 0
    for k in range(min(fixed, broken) + 1):
        total += ways
        ways = ways * (n - k) // (k + 1)
    return max(total / (1 << n), sys.float_info.min)


def permutation_test(a: Answers, b: Answers, gated: Sequence[str]) -> tuple[dict[str, float], dict[str, float]]:
    """Two-sided p-values for all measured metrics, and adjusted one-sided ones for the gated among them.

    Swapping the runs within a cluster is exact when they have equal repeats. Otherwise the mean of fewer
    repeats is the more skewed, which a swap ignores, while dealing the repeats anew ignores that two equally
    good prompts may be steadily right on different posts. So both tests must agree.
    """
    names, delta = measured_names(a.labels), changes(a, b)
    tested = [index for index, name in enumerate(names) if name in gated]
    per_label = np.array(["/" in names[index] for index in tested], dtype=bool)
    tests = [False] if a.repeats == b.repeats else [False, True]
    results = [_p_values(delta, _permuted(a, b, deal=deal), tested, per_label) for deal in tests]
    p, adjusted = (np.max(values, axis=0).tolist() for values in zip(*results, strict=True))
    return dict(zip(names, p, strict=True)), {names[i]: p for i, p in zip(tested, adjusted, strict=True)}


def changes(a: Answers, b: Answers) -> Floats:
    """B less A in every measured metric."""
    delta = or_zero(measure(margins_of(b))) - or_zero(measure(margins_of(a)))
    return np.where(np.abs(delta) > TIE, delta, 0.0)


def _permuted(a: Answers, b: Answers, *, deal: bool) -> Iterator[Floats]:
    """Batches of the metrics' differences, with each cluster in one of its arrangements at random."""
    both = np.hstack([replies(a), replies(b)])
    moves = np.isin(a.cluster, a.cluster[(both != both[:, :1]).any(axis=1)])
    steady = margins_of(a.take(~moves)) * (common_unit([a, b]) // a.repeats)
    a, b = a.take(moves), b.take(moves)
    if deal and 1 in (a.repeats, b.repeats):
        a, b = _in_sorted_order(a, b)
    groups = group_clusters([a, b], keep_repeat_order=deal)
    a, b = a.take(groups.rows), b.take(groups.rows)
    arrangements = _rotations(a, b) if deal else [(a, b), (b, a)]
    rng = np.random.default_rng(SEED)

    def weigh(sizes: Ints, batch: int) -> Ints:
        chances = np.full(len(arrangements), 1 / len(arrangements))
        return np.moveaxis(rng.multinomial(sizes[:, None], chances, (len(sizes), batch)), -1, 0)

    for margins in resample(groups, arrangements, weigh, PERMUTATIONS):
        first, second = or_zero(measure(margins + steady))
        yield second - first


def _rotations(a: Answers, b: Answers) -> list[tuple[Answers, Answers]]:
    """The repeats of both runs in a ring, cut in each place. Rotations form a group, so the test is exact."""
    both = np.hstack([replies(a), replies(b)])
    steps = range(0, both.shape[1], math.gcd(a.repeats, b.repeats))
    return [_dealt(a, np.roll(both, step, axis=1)) for step in steps]


def _in_sorted_order(a: Answers, b: Answers) -> tuple[Answers, Answers]:
    """Where one run takes a single reply from the ring, the order is immaterial, and sorting merges groups.

    Duplicates keep theirs, since it ties one row's replies to another's.
    """
    both = np.hstack([replies(a), replies(b)])
    _, cluster, rows = np.unique(a.cluster, return_inverse=True, return_counts=True)
    return _dealt(a, np.where(rows[cluster, None] == 1, np.sort(both, axis=1), both))


def _dealt(a: Answers, both: Ints) -> tuple[Answers, Answers]:
    return with_replies(a, both[:, : a.repeats]), with_replies(a, both[:, a.repeats :])


def _p_values(delta: Floats, batches: Iterator[Floats], tested: list[int], per_label: Bools) -> tuple[Floats, Floats]:
    # The runs as they are count as one of the permutations, so no p-value is 0.
    as_far, kept = np.ones(len(delta)), [delta[tested, None]]
    for batch in batches:
        as_far += (np.abs(batch) >= np.abs(delta) - TIE).sum(axis=0)
        kept.append(batch.T[tested])
    z = np.hstack(kept)
    z /= np.maximum(np.sqrt(np.mean(z**2, axis=1, keepdims=True)), 1e-9)
    moves = [delta[tested] < 0, delta[tested] > 0]
    adjusted = np.select(moves, [_step_down(-z, per_label), _step_down(z, per_label)], 1.0)
    return as_far / z.shape[1], adjusted


def _step_down(z: Floats, per_label: Bools) -> Floats:
    """Westfall and Young's adjusted p-values for gains. Metrics by permutations, the observed one first."""
    # Ranked against their own family's extremes, the overall metrics keep half of alpha beside any labels.
    ranks = np.empty(z.shape, dtype=np.int32)
    for family in (per_label, ~per_label):
        extremes = np.sort(z.max(axis=0, where=family[:, None], initial=-np.inf))
        for metric in np.flatnonzero(family):
            ranks[metric] = np.searchsorted(extremes, z[metric] - 1e-7)
    order = np.argsort(ranks[:, 0], kind="stable")
    highest, p = np.zeros(z.shape[1], dtype=np.int32), np.empty(len(z))
    for metric in order:
        highest = np.maximum(highest, ranks[metric])
        p[metric] = np.mean(highest >= ranks[metric, 0])
    p[order[::-1]] = np.maximum.accumulate(p[order[::-1]])
    return p
