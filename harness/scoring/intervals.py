"""Intervals by Rubin's Bayesian bootstrap (1981), which gives each cluster a random weight.

A bootstrap cannot draw what the sample lacks, so it is certain of a label whose five posts were all right.
Therefore each end also counts one *imagined post* against it: a wrong one for the lower end, and a right one for
the upper. For a plain proportion, that gives the interval of Clopper and Pearson (1934).
"""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from harness.scoring.answers import Answers, Floats, Ints
from harness.scoring.clusters import SEED, Groups, common_unit, group_clusters, resample, without_each_group
from harness.scoring.metrics import AVERAGED, BY_LABEL, POOLED, Formulas, Margins, margins_of, measure, or_zero

DRAWS = 3999
_NO_SPREAD = 1e-6
"""Draws that differ by less than this differ only by rounding."""


def tail_for(confidence: float) -> int:
    """An interval ends at the draw of this rank from either side."""
    return round((DRAWS + 1) * (1 - confidence) / 2)


def run_intervals(run: Answers) -> Floats:
    """From one run, the 95% intervals of its `measured_names`: a row of lower ends, and a row of upper ones."""
    return _intervals([run], 0.95)


def difference_intervals(a: Answers, b: Answers, confidence: float = 0.95) -> Floats:
    """From two runs on the same posts, the same for B less A.

    The imagined post is one that B broke, and then one that B fixed.
    """
    return _intervals([a, b], confidence)


def _intervals(runs: Sequence[Answers], confidence: float) -> Floats:
    """The ends for one run's metrics, or for the differences between two runs."""
    rng, groups, tail = np.random.default_rng(SEED), group_clusters(runs), tail_for(confidence)
    copies = _copies_by_label(runs[0])
    label_shares = np.bincount(runs[0].gold, minlength=len(copies)) / max(len(runs[0].gold), 1)
    pooled, by_label, averages = _Tails(tail), _Tails(tail), []
    for margins in _bootstrap(groups, runs, rng):
        weight = common_unit(runs) * rng.standard_exponential(margins.shape[1:2])
        by_label.add(*_with_imagined_post(margins, np.outer(copies, weight).T, BY_LABEL))
        if len(runs) == 2:
            # A difference rests on the few posts that changed, where a whole imagined post is too cautious.
            # Counting it in half of the draws gives the mid-p interval (Lancaster, 1961).
            weight[::2] = 0
        pooled.add(*_with_imagined_post(margins, np.outer(copies * label_shares, weight).T, POOLED))
        averages.append(_contrast(or_zero(measure(margins, AVERAGED))))
    return np.hstack([pooled.ends(), _ends_of_averages(runs, groups, np.vstack(averages), confidence), by_label.ends()])


def _bootstrap(groups: Groups, runs: Sequence[Answers], rng: np.random.Generator) -> Iterator[Floats]:
    """Batches of resampled margins, of the shape runs by draws by margins. All runs get the same weights."""

    def weigh(sizes: Ints, count: int) -> NDArray[np.float32]:
        # Each cluster's weight is exponential, so the sum for a group is gamma.
        weights = np.empty((len(sizes), count), np.float32)
        for row, size in zip(weights, sizes.tolist(), strict=True):
            rng.standard_gamma(size, dtype=np.float32, out=row)
        return weights

    return resample(groups, [[run.take(groups.rows) for run in runs]], weigh, DRAWS)


def _contrast(values: Floats, others: Floats | None = None) -> Floats:
    """What the interval is of, from values with the runs along the first axis: the only run's, or B's less A's.

    Given `others`, A's values are taken from there.
    """
    last: Floats = values[-1]
    return last if len(values) == 1 else last - (values if others is None else others)[0]


def _copies_by_label(run: Answers) -> Floats:
    """How many rows a label's imagined post fills: as many as its average row's cluster, so copies buy no certainty."""
    labels = len(run.labels)
    _, cluster = np.unique(run.cluster, return_inverse=True)
    cells, copies = np.unique(cluster * labels + run.gold, return_counts=True)
    rows = np.bincount(run.gold, minlength=labels)
    return np.maximum(np.bincount(cells % labels, copies**2, labels) / np.maximum(rows, 1), 1.0)


def _with_imagined_post(margins: Floats, post: Floats, formulas: Formulas) -> tuple[Floats, Floats]:
    """Draws for the lower end and for the upper one. `post` has the post's weight, as draws by labels.

    A wrong post is wrong for every metric: a miss, a false positive, and neither parsed nor exact.
    """
    margins = margins.copy(order="K")
    m = Margins(margins)
    m.gold += post
    m.predicted += post
    wrong = or_zero(measure(margins, formulas))
    m.hits += post
    for rate in (m.parsed, m.exact):
        rate += post.sum(axis=-1, keepdims=True)
    right = or_zero(measure(margins, formulas))
    return _contrast(wrong, right), _contrast(right, wrong)


class _Tails:
    """Finds intervals' ends from batches of draws. It keeps only the outermost draws, which bounds the memory."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.kept: list[Floats] = []

    def add(self, lower: Floats, upper: Floats) -> None:
        draws = np.concatenate([*self.kept, np.stack([lower.T, -upper.T])], axis=-1)
        self.kept = [np.sort(draws)[..., : self.size]]

    def ends(self) -> Floats:
        return self.kept[0][..., -1] * [[1], [-1]]


def _ends_of_averages(runs: Sequence[Answers], groups: Groups, draws: Floats, confidence: float) -> Floats:
    """The ends for macro-F1 and the other means over labels, from plain draws of the shape draws by metrics.

    Small labels mislead the bootstrap in two ways, which do not average out over many labels. Their F1 is too
    low in a sample, and too low again in a resample, so the interval is centred on the bias-corrected estimate.
    And they vary too little in a resample, so the draws are stretched to the jackknife's standard error. Both
    are from Efron and Tibshirani, An Introduction to the Bootstrap (1993), chapters 10 and 11.
    """
    estimate = _contrast(or_zero(measure(np.stack([margins_of(run) for run in runs]), AVERAGED)))
    mean, spread, tail = draws.mean(axis=0), draws.std(axis=0), tail_for(confidence)
    in_errors = np.abs(np.sort(draws, axis=0)[[tail - 1, -tail]] - mean) / np.maximum(spread, _NO_SPREAD)
    in_errors[:, spread < _NO_SPREAD] = NormalDist().inv_cdf((1 + confidence) / 2)
    reach = np.hypot(in_errors * _jackknife_error(runs, groups), _reach_of_imagined_post(runs, confidence))
    ends: Floats = 2 * estimate - mean + reach * [[-1], [1]]
    return ends.clip(0 if len(runs) == 1 else -1, 1)


def _jackknife_error(runs: Sequence[Answers], groups: Groups) -> Floats:
    """The standard error of each mean over labels, from how it moves when one cluster is left out."""
    values = np.vstack([_contrast(or_zero(measure(part, AVERAGED))) for part in without_each_group(groups, runs)])
    deviations = values - np.average(values, axis=0, weights=groups.sizes)
    error: Floats = np.sqrt(groups.sizes @ deviations**2 * (1 - 1 / groups.sizes.sum()))
    return error


def _reach_of_imagined_post(runs: Sequence[Answers], confidence: float) -> Floats:
    """Two rows: how far down and up posts of a kind that the sample lacks could move each mean over labels.

    By the rule of three (Hanley and Lippman-Hand, 1983), up to three such posts were to be expected at 95%.
    Each is a miss for one label and a false positive for another. One of the two is the label where that
    matters most, as in Fay and Feuer (1997), and the other is an average one.
    """
    present = np.unique(runs[0].gold)
    margins = np.stack([margins_of(run) / run.repeats for run in runs])[:, None]
    posts = np.diag(-np.log(1 - confidence) * _copies_by_label(runs[0]))[present]

    def adding(*parts: str) -> Floats:
        """The metrics, as runs by labels by metrics, with the posts added to some parts of each label in turn."""
        changed = np.repeat(margins, len(present), axis=1)
        for part in parts:
            getattr(Margins(changed), part)[...] += posts
        return or_zero(measure(changed, AVERAGED))

    unchanged, right = adding(), adding("gold", "predicted", "hits")
    # In a difference, the other run got the missed post right, and did not make the false positive.
    cases = [(adding("gold"), right), (adding("predicted"), unchanged)]
    falls = [_contrast(unchanged) - _contrast(worse, better) for worse, better in cases]
    rises = [_contrast(better, worse) - _contrast(unchanged) for worse, better in cases]
    return np.stack([_largest_pair(*falls), _largest_pair(*rises)])


def _largest_pair(misses: Floats, false_positives: Floats) -> Floats:
    """From two effects as labels by metrics: the largest of one kind plus the mean of the other, and at least 0."""
    pairs = np.vstack([misses + false_positives.mean(axis=0), false_positives + misses.mean(axis=0)])
    largest: Floats = pairs.max(axis=0, initial=0)
    return largest
