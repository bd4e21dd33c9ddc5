"""Paired permutation tests: how often chance alone moves the metrics as far as they moved."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.scoring.answers import Answers, Floats, Ints
from harness.scoring.clusters import SEED, common_unit, group_clusters, replies, resample
from harness.scoring.metrics import margins_of, measure, or_zero

PERMUTATIONS = 9999
TIE = 1e-12
"""Differences closer than this are equal but for rounding."""


def sign_test(fixed: int, broken: int) -> float:
    """The exact one-sided p-value of so uneven a split, in the direction that it leans."""
    n, fewer = fixed + broken, min(fixed, broken)
    log_ways = np.cumsum(np.log((n - np.arange(fewer)) / np.arange(1, fewer + 1)))
    ways_times_chance = np.exp(np.append(log_ways, 0) - n * math.log(2)) if n > 1000 else None
    if ways_times_chance is None:
        return float(sum(math.comb(n, k) for k in range(fewer + 1)) / 2**n)
    return max(float(ways_times_chance.sum()), 1e-300)


def permutation_test(a: Answers, b: Answers, delta: Floats, gated: Sequence[int]) -> tuple[Floats, Floats]:
    """Two-sided p-values for all measured metrics, and adjusted one-sided ones for the gated among them.

    Swapping the runs within a cluster is exact when they have equal repeats. Otherwise the mean of fewer
    repeats is the more skewed, which a swap ignores, while dealing the repeats anew ignores that two equally
    good prompts may be steadily right on different posts. So both tests must agree.
    """
    results = [_p_values(delta, _permuted(a, b, deal=False), gated)]
    if a.repeats != b.repeats:
        results.append(_p_values(delta, _permuted(a, b, deal=True), gated))
    p, adjusted = zip(*results, strict=True)
    return np.max(p, axis=0), np.max(adjusted, axis=0)


def _permuted(a: Answers, b: Answers, *, deal: bool) -> Iterator[Floats]:
    """Batches of the metrics' differences, with each cluster in one of its arrangements at random."""
    both = np.hstack([replies(a), replies(b)])
    moves = np.isin(a.cluster, a.cluster[(both != both[:, :1]).any(axis=1)])
    steady = margins_of(a.take(~moves)) * (common_unit([a, b]) // a.repeats)
    a, b = a.take(moves), b.take(moves)
    groups = group_clusters([a, b], keep_repeat_order=deal)
    a, b = a.take(groups.rows), b.take(groups.rows)
    arrangements = _rotations(a, b) if deal else [(a, b), (b, a)]
    rng = np.random.default_rng(SEED)

    def weigh(sizes: Ints, count: int) -> Ints:
        chances = np.full(len(arrangements), 1 / len(arrangements))
        return np.moveaxis(rng.multinomial(sizes[:, None], chances, (len(sizes), count)), -1, 0)

    for margins in resample(groups, arrangements, weigh, PERMUTATIONS):
        first, second = or_zero(measure(margins + steady))
        yield second - first


def _rotations(a: Answers, b: Answers) -> list[tuple[Answers, Answers]]:
    """The repeats of both runs in a ring, cut in each place. Rotations form a group, so the test is exact."""
    predicted, exact = np.hstack([a.predicted, b.predicted]), np.hstack([a.exact, b.exact])
    ring = np.arange(a.repeats + b.repeats)

    def run(repeats: Ints) -> Answers:
        return replace(a, predicted=predicted[:, repeats], exact=exact[:, repeats])

    turns = [np.roll(ring, step) for step in ring[:: math.gcd(a.repeats, b.repeats)]]
    return [(run(turn[: a.repeats]), run(turn[a.repeats :])) for turn in turns]


def _p_values(delta: Floats, batches: Iterator[Floats], gated: Sequence[int]) -> tuple[Floats, Floats]:
    # The runs as they are count as one of the permutations, so no p-value is 0.
    as_far, kept = np.ones(len(delta)), [delta[gated, None]]
    for batch in batches:
        as_far += (np.abs(batch) >= np.abs(delta) - TIE).sum(axis=0)
        kept.append(batch.T[gated])
    differences = np.hstack(kept)
    adjusted = np.where(delta[gated] < 0, _step_down(-differences), _step_down(differences))
    return as_far / (PERMUTATIONS + 1), np.where(np.abs(delta[gated]) > TIE, adjusted, 1.0)


def _step_down(differences: Floats) -> Floats:
    """Westfall and Young's adjusted p-values for gains. Metrics by permutations, the observed one first."""
    scale = np.maximum(np.sqrt(np.mean(differences**2, axis=1)), 1e-9)
    order = np.argsort(differences[:, 0] / scale)
    largest, p = np.full(differences.shape[1], -np.inf), np.empty(len(order))
    for metric in order:
        z = differences[metric] / scale[metric]
        largest = np.maximum(largest, z)
        p[metric] = np.mean(largest >= z[0] - 1e-7)
    p[order[::-1]] = np.maximum.accumulate(p[order[::-1]])
    return p
