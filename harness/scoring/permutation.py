"""Paired permutation tests: how often chance alone moves the metrics as far as they moved.

If two runs are equally good, it is chance which of them gave which reply to a post. So we hand the replies out
again at random, many times, and see how often the metrics then differ as much as they really do. This is the
approximate randomisation test of Noreen (1989), which Yeh (2000) applies to precision, recall and F1.

The replies can be handed out in two ways, each cluster by itself:

- *Swapping* gives A all of B's replies and B all of A's, or leaves them. It is exact with equal repeats.
- *Dealing* pools the replies of both, and gives each run as many as it had.

With unequal repeats, the mean of fewer replies is the more skewed, which swapping ignores. Dealing ignores that
two equally good prompts may be steadily right on different posts. So both are done, and the larger p-value counts.
"""

import sys
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from harness.scoring.answers import Answers, Floats, Ints
from harness.scoring.clusters import SEED, common_unit, group_clusters, replies, resample, with_replies
from harness.scoring.metrics import margins_of, measured_names, measurer
from harness.scoring.step_down import step_down_by_family

PERMUTATIONS = 9999
TIE = 1e-12
"""Differences closer than this are equal but for rounding."""
_WORTH_GROUPING = 12
"""For fewer clusters than this, a random number for each is faster than one multinomial draw for all."""


def sign_test(fixed: int, broken: int) -> float:
    """The chance that fair coins split as unevenly as these two counts, in the direction that they lean.

    This one-sided p-value is the exact form of McNemar's test (1947).
    """
    n, ways, total = fixed + broken, 1, 0
    for k in range(min(fixed, broken) + 1):
        total += ways
        ways = ways * (n - k) // (k + 1)
    return max(total / (1 << n), sys.float_info.min)


def changes(a: Answers, b: Answers) -> dict[str, float]:
    """B less A in every measured metric, by name. A difference that is mere rounding is 0."""
    names = measured_names(a.labels)
    first, second = measurer(names, a.labels)(np.stack([margins_of(a), margins_of(b)]))
    return dict(zip(names, np.where(np.abs(second - first) > TIE, second - first, 0.0).tolist(), strict=True))


def permutation_test(
    a: Answers, b: Answers, gated: Sequence[str], *, luck: float = 1
) -> tuple[dict[str, float], dict[str, float]]:
    """From two runs on the same posts, two sets of p-values by the metrics' names.

    The first is two-sided and unadjusted, for every measured metric. The second is that of `adjusted_p_values`.
    """
    return _test(a, b, measured_names(a.labels), gated, PERMUTATIONS, luck)


def adjusted_p_values(
    a: Answers, b: Answers, gated: Sequence[str], *, permutations: int = PERMUTATIONS, luck: float = 1
) -> dict[str, float]:
    """For each gated metric, a one-sided p-value in the direction of its change, adjusted for all of them.

    A `luck` over 1 is for a baseline, whose lucky replies would otherwise raise the same false alarm every night.
    The replies are then dealt even with equal repeats, and that test's p-values are multiplied by `luck`. A steady
    change is found all the same, while one that rests on a few wavering posts is not.
    """
    chosen = set(gated)
    return _test(a, b, [name for name in measured_names(a.labels) if name in chosen], gated, permutations, luck)[1]


def _test(
    a: Answers, b: Answers, names: Sequence[str], gated: Sequence[str], permutations: int, luck: float
) -> tuple[dict[str, float], dict[str, float]]:
    """Two-sided p-values for `names`, and adjusted ones for `gated`. A gated support never moves, so it gets 1."""
    adjusted = dict.fromkeys(gated, 1.0)
    if not names:
        return {}, adjusted
    delta = changes(a, b)
    observed = {name: delta[name] for name in names}
    p, p_gated = _p_values(observed, _permuted(a, b, names, permutations, deal=False), gated)
    if a.repeats != b.repeats or luck > 1:
        dealt, dealt_gated = _p_values(observed, _permuted(a, b, names, permutations, deal=True), gated)
        # The observed runs' own share of a p-value is not multiplied, so that the smallest stays within reach.
        own = 1 / (permutations + 1)
        p, p_gated = np.maximum(p, dealt), np.clip(dealt_gated + (luck - 1) * (dealt_gated - own), p_gated, 1)
    adjusted.update(zip([name for name in names if name in adjusted], p_gated.tolist(), strict=True))
    return dict(zip(names, p.tolist(), strict=True)), adjusted


def _p_values(observed: dict[str, float], batches: Iterator[Floats], gated: Sequence[str]) -> tuple[Floats, Floats]:
    """From the observed differences and batches of permuted ones: two-sided p-values, and the gated ones' adjusted.

    The runs as they are count as one of the permutations, so no p-value is 0 (Phipson and Smyth, 2010).
    """
    delta = np.array(list(observed.values()))
    is_gated, per_label = np.isin(list(observed), gated), np.array(["/" in name for name in observed])
    as_far, kept = np.ones(len(delta)), [delta[is_gated, None]]
    for batch in batches:
        as_far += (np.abs(batch) >= np.abs(delta) - TIE).sum(axis=0)
        kept.append(batch.T[is_gated])
    differences = np.hstack(kept)
    adjusted = np.ones(len(differences))
    for sign in (-1, 1):
        if (moved := sign * delta[is_gated] > 0).any():
            adjusted[moved] = step_down_by_family(sign * differences, per_label[is_gated])[moved]
    return as_far / differences.shape[1], adjusted


def _permuted(a: Answers, b: Answers, names: Sequence[str], count: int, *, deal: bool) -> Iterator[Floats]:
    """B less A after the replies were handed out at random, in batches of the shape permutations by metrics."""
    if not deal:
        # Swapped replies must weigh as much as those that they replace, so both runs get the same number.
        repeats = common_unit([a, b])
        a, b = (with_replies(run, np.tile(replies(run), repeats // run.repeats)) for run in (a, b))
    both = margins_of(a) + margins_of(b)
    # A cluster in which every reply is the same adds the same to A however they are handed out.
    pooled = np.hstack([replies(a), replies(b)])
    varies = np.isin(a.cluster, a.cluster[(pooled != pooled[:, :1]).any(axis=1)])
    steady = margins_of(a.take(~varies))

    a, b = a.take(varies), b.take(varies)
    if deal and 1 in (a.repeats, b.repeats):
        a, b = _in_sorted_order(a, b)
    groups = group_clusters([a, b], keep_repeat_order=deal, smallest=_WORTH_GROUPING)
    a, b = a.take(groups.rows), b.take(groups.rows)
    hands = _hands(a, b) if deal else [a, b]
    rng, measure = np.random.default_rng(SEED), measurer(names, a.labels)

    # Only A's margins are drawn, since B gets whatever is left.
    for (drawn,) in resample(groups, [[hand] for hand in hands], lambda *asked: _pick(rng, len(hands), *asked), count):
        first = drawn + steady
        yield measure(both - first) - measure(first)


def _pick(rng: np.random.Generator, hands: int, sizes: Ints, count: int) -> NDArray[np.float32]:
    """Each cluster picks one of A's possible hands. The result counts them: hands by groups by permutations."""
    small = np.min_scalar_type(hands)
    picks = rng.integers(hands, size=(len(sizes), count), dtype=small)
    counts: NDArray[np.float32] = (picks == np.arange(hands, dtype=small)[:, None, None]).astype(np.float32)
    for group in np.flatnonzero(sizes > 1):
        counts[:, group] = rng.multinomial(sizes[group], np.full(hands, 1 / hands), count).T
    return counts


def _hands(a: Answers, b: Answers) -> list[Answers]:
    """What A may be dealt: the repeats of both runs are laid in a ring, and A's may start anywhere on it.

    These are far fewer than all the subsets. Rotations form a group, which is all that an exact test needs
    (Hemerik and Goeman, 2018).
    """
    ring = np.hstack([replies(a), replies(b)])
    return [with_replies(a, np.roll(ring, step, axis=1)[:, : a.repeats]) for step in range(ring.shape[1])]


def _in_sorted_order(a: Answers, b: Answers) -> tuple[Answers, Answers]:
    """The runs with each post's ring sorted, which merges groups and is harmless if one run takes a single reply.

    Copies keep their order, since it ties one row's replies to another's.
    """
    ring = np.hstack([replies(a), replies(b)])
    _, cluster, rows = np.unique(a.cluster, return_inverse=True, return_counts=True)
    ring = np.where(rows[cluster, None] == 1, np.sort(ring, axis=1), ring)
    return with_replies(a, ring[:, : a.repeats]), with_replies(b, ring[:, a.repeats :])
