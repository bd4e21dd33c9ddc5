"""Agreement between annotators: raw, Cohen's kappa and Krippendorff's alpha, each with a 95% interval.

Ratings are labels' indices as posts by annotators, with -1 where a post was not rated. Every post has at least two.

Sources: Cohen 1960, "A coefficient of agreement for nominal scales"; Krippendorff 2011, "Computing Krippendorff's
alpha-reliability", for nominal data with gaps; Rubin 1981, "The Bayesian bootstrap".
"""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from harness.scoring.answers import Floats, Interval, Ints
from harness.scoring.clusters import alike_clusters

NOT_RATED = -1
_DRAWS, _SEED = 1999, 1960
_BLOCK = 500
"""Kinds of cluster that are weighed at once, which bounds the memory."""


@dataclass(frozen=True)
class Coefficient:
    value: float
    ci: Interval


class _Sums(NamedTuple):
    """All that the coefficients need to know of some posts. Any leading dimensions are resamples."""

    posts: Floats
    agreement: Floats
    """Each post adds the share of its pairs of annotators who agree."""
    matched: Floats
    """The same, with each post counted once for each of its ratings: the diagonal of Krippendorff's coincidences."""
    first: Floats
    """How often the first annotator gave each label."""
    others: Floats
    """How often the others did."""

    @classmethod
    def of(cls, table: Floats) -> "_Sums":
        first, others = np.split(table[..., 3:], 2, axis=-1)
        return cls(table[..., 0], table[..., 1], table[..., 2], first, others)


def coefficients(ratings: Ints, cluster: Ints) -> dict[str, Coefficient | None]:
    """From the ratings, the coefficients `agreement`, `kappa` and `alpha`, each with its interval.

    Copies of a post share a number in `cluster`, and are resampled together.
    Kappa is None unless there are two annotators. Kappa and alpha are None where only one label was ever given,
    since chance alone then explains all agreement.
    """
    used = np.unique(ratings[ratings != NOT_RATED])
    ratings = np.where(ratings == NOT_RATED, NOT_RATED, np.searchsorted(used, ratings))
    count = int((ratings != NOT_RATED).sum())
    observed, resampled = _resample(ratings, cluster, len(used))

    # A bootstrap cannot draw what the sample lacks, and would be certain of two annotators who never differed. So
    # each end gets one imagined post that counts against it, which gives raw agreement the Clopper-Pearson interval.
    copies = float((np.unique(cluster, return_counts=True)[1] ** 2).sum() / len(cluster))
    weight = copies * np.random.default_rng(_SEED + 1).standard_exponential((_DRAWS, 1))
    lower, upper = (
        _Sums.of(resampled + weight * _imagined_post(len(used), count / len(ratings), agreed)) for agreed in (0, 1)
    )
    formulas = {"agreement": _raw}
    if len(used) > 1:
        formulas["alpha"] = lambda sums: _alpha(sums, count)
        if ratings.shape[1] == 2:
            formulas["kappa"] = _kappa
    found: dict[str, Coefficient | None] = dict.fromkeys(("agreement", "kappa", "alpha"))
    for name, formula in formulas.items():
        value = float(formula(_Sums.of(observed)))
        low, high = float(np.quantile(formula(lower), 0.025)), float(np.quantile(formula(upper), 0.975))
        found[name] = Coefficient(value, (min(low, value), max(high, value)))
    return found


def _raw(sums: _Sums) -> Floats:
    """The share of the pairs of annotators who agree, for the average post."""
    return sums.agreement / sums.posts


def _kappa(sums: _Sums) -> Floats:
    """How far agreement gets from chance towards 1, if each annotator guesses in their own proportions."""
    chance: Floats = (sums.first * sums.others).sum(axis=-1) / sums.posts**2
    return (_raw(sums) - chance) / (1 - chance)


def _alpha(sums: _Sums, ratings: int) -> Floats:
    """1 less the disagreement within posts, as a share of that between any two of the `ratings` given."""
    by_label = sums.first + sums.others
    total = by_label.sum(axis=-1)
    observed: Floats = 1 - sums.matched / total
    expected: Floats = (1 - (by_label**2).sum(axis=-1) / total**2) * ratings / (ratings - 1)
    return 1 - observed / expected


def _imagined_post(label_count: int, ratings: float, agreed: int) -> Floats:
    """A row of sums for a post on which all agree, or none do. Its ratings are spread evenly over the labels."""
    spread = np.full(label_count, 1 / label_count)
    return np.concatenate([[1, agreed, agreed * ratings], spread, spread * (ratings - 1)])


def _resample(ratings: Ints, cluster: Ints, label_count: int) -> tuple[Floats, Floats]:
    """The row of sums as observed, and one for each resample.

    Each cluster gets an exponential weight. Clusters that were rated alike are of one kind, whose weight is then
    gamma, so the cost grows with the kinds and not with the posts.
    """
    patterns, pattern = np.unique(ratings, axis=0, return_inverse=True)
    kinds = alike_clusters(cluster, pattern.ravel())

    rng = np.random.default_rng(_SEED)
    observed, resampled = np.zeros(3 + 2 * label_count), np.zeros((_DRAWS, 3 + 2 * label_count))
    for start in range(0, len(kinds), _BLOCK):
        members, sizes = zip(*kinds[start : start + _BLOCK], strict=True)
        rows = _rows_of_sums(patterns[np.concatenate(members)], label_count)
        table = np.add.reduceat(rows, np.cumsum([0, *map(len, members[:-1])]))
        observed += np.array(sizes) @ table
        resampled += rng.standard_gamma(sizes, (_DRAWS, len(sizes))) @ table
    return observed, resampled


def _rows_of_sums(ratings: Ints, label_count: int) -> Floats:
    """What each post adds to the sums, in the order of their fields."""
    first, others = _tally(ratings[:, :1], label_count), _tally(ratings[:, 1:], label_count)
    given = first + others
    count = given.sum(axis=1)
    agreement = (given * (given - 1)).sum(axis=1) / (count * (count - 1))
    return np.column_stack([np.ones(len(ratings)), agreement, agreement * count, first, others])


def _tally(ratings: Ints, label_count: int) -> Floats:
    """How often each post was given each label."""
    tally = np.zeros((len(ratings), label_count))
    posts, annotators = np.nonzero(ratings != NOT_RATED)
    np.add.at(tally, (posts, ratings[posts, annotators]), 1)
    return tally


def coincidences(ratings: Ints, label_count: int) -> Floats:
    """Krippendorff's table, labels by labels: where one annotator gave the row's label, another gave the column's.

    A row adds up to the number of times that its label was given. The share of that on the diagonal is the label's
    specific agreement, which for two annotators is the F1 of either one against the other.
    """
    table = np.zeros((label_count, label_count))
    weight = 1 / ((ratings != NOT_RATED).sum(axis=1) - 1)
    for one, other in combinations(ratings.T, 2):
        both = (one != NOT_RATED) & (other != NOT_RATED)
        np.add.at(table, (one[both], other[both]), weight[both])
    return table + table.T
