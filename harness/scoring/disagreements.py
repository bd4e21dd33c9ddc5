"""A verdict on accuracy from labelling only some of the posts on which two runs disagree."""

import sys
from dataclasses import dataclass

import numpy as np

from harness.scoring.answers import Bools, Interval, Ints
from harness.scoring.clusters import SEED
from harness.scoring.differences import agreeing, confidence_for
from harness.scoring.intervals import DRAWS, tail_for
from harness.scoring.paired import Outcome, direction, outcome_of


@dataclass(frozen=True, slots=True)
class SampledDifference:
    delta: float
    """B less A, over the whole corpus."""
    ci: Interval
    p: float
    """Two-sided and unadjusted."""
    p_adjusted: float
    """One-sided in the direction of `delta`, and adjusted for the metrics tested."""

    @property
    def p_shown(self) -> float:
        return self.p_adjusted


@dataclass(frozen=True, slots=True)
class SampledVerdict:
    verdict: Outcome
    alpha: float
    confidence: float
    """The level of the intervals."""
    metrics: dict[str, SampledDifference]
    """`accuracy`, and `parsed_rate` if it differs on enough posts to be tested."""
    dropped: tuple[str, ...]
    gained: tuple[str, ...]

    @property
    def gated(self) -> tuple[str, ...]:
        return tuple(self.metrics)


def compare_on_disagreements(
    *, cluster: Ints, differs: Bools, parsed: Ints, labelled: Ints, gains: Ints, alpha: float, tolerance: float = 0.0
) -> SampledVerdict:
    """B against A on a corpus, from gold labels for a random sample of the rows on which they disagree.

    For each row of the corpus, `cluster` is its cluster's number, `differs` says whether the runs disagree, and
    `parsed` is 1 if only B gave a label, -1 if only A did, else 0. `labelled` has the sample's rows, and `gains`
    has for each 1 if B fixed it, -1 if B broke it, else 0.

    The change in accuracy is the share of the rows that differ, times the sample's mean gain. It is tested by
    flipping signs, and its interval is a Bayesian bootstrap (Rubin, 1981).
    Labelling every disagreement leaves doubt all the same, since asking again would give other ones.
    """
    _, cluster = np.unique(cluster, return_inverse=True)
    tables = {"accuracy": _by_cluster(cluster, differs, labelled, gains)}
    # `parsed_rate` needs no gold labels. It takes half of alpha only if it could reach alpha (Tarone, 1990).
    parsing = _by_cluster(cluster, parsed != 0, np.flatnonzero(parsed), parsed[parsed != 0])
    if 0.5 ** np.count_nonzero(parsing[:, -1]) <= alpha:
        tables["parsed_rate"] = parsing
    confidence = confidence_for(alpha, len(tables))

    metrics, moves = {}, {}
    for name, table in tables.items():
        rows, disagreements, sampled, net = table.sum(axis=0).tolist()
        delta = disagreements * net / (rows * sampled) if sampled else 0.0
        one_sided = _sign_flip_test(table[:, -1]) if delta else 1.0
        p_adjusted = min(1.0, len(tables) * one_sided)
        ci = agreeing(_interval(table, confidence), delta, p_adjusted, alpha)
        metrics[name] = SampledDifference(delta, ci, min(1.0, 2 * one_sided), p_adjusted)
        moves[name] = direction(delta, p_adjusted, alpha, tolerance)
    dropped = tuple(name for name, move in moves.items() if move < 0)
    gained = ("accuracy",) if moves["accuracy"] > 0 else ()
    verdict = outcome_of(fell=bool(dropped), rose=bool(gained))
    return SampledVerdict(verdict, alpha, confidence, metrics, dropped, gained)


def _by_cluster(cluster: Ints, differs: Bools, labelled: Ints, gains: Ints) -> Ints:
    """A line for each cluster: its rows, its disagreements, those of them in the sample, and their net gain."""
    count = cluster.max() + 1
    sums = [(cluster, None), (cluster, differs), (cluster[labelled], None), (cluster[labelled], gains)]
    return np.column_stack([np.bincount(rows, weights, count) for rows, weights in sums]).astype(np.int64)


def _sign_flip_test(gains: Ints) -> float:
    """The exact chance of a total so far out, on its side, if each cluster's gain were as likely to be a loss.

    This is Fisher's randomisation test for pairs (1935). Where no post has copies, it is the sign test.
    """
    # `chances[n]` is the chance that the clusters which fall on the side of gains add up to n.
    chances = np.ones(1)
    for size in np.abs(gains[gains != 0]):
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    lesser_side = min(gains[gains > 0].sum(), -gains[gains < 0].sum())
    return max(float(chances[: lesser_side + 1].sum()), sys.float_info.min)


def _interval(table: Ints, confidence: float) -> Interval:
    """The bootstrap of `intervals.py`, for how often the runs disagree times how much B gains where they do."""
    rng = np.random.default_rng(SEED)
    lines, clusters = np.unique(table, axis=0, return_counts=True)
    rows, disagreements, sampled, net = (rng.standard_gamma(clusters, (DRAWS, len(lines))) @ lines).T
    # The imagined post has as many copies as the sample's average row.
    copies = max((table[:, 2] ** 2).sum() / max(table[:, 2].sum(), 1), 1)
    post = copies * rng.standard_exponential(DRAWS)
    scale = (disagreements + post) / ((rows + post) * (sampled + post))
    tail = tail_for(confidence)
    return float(np.sort(scale * (net - post))[tail - 1]), float(np.sort(scale * (net + post))[-tail])
