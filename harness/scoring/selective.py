"""Whether a confidence tells right answers from wrong ones, and how much checking by hand it saves.

Each function takes one entry for each reply: its confidence, whether it is right, and the number of its cluster, which
the repeats and copies of a post share.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.scoring.answers import Answers, Bools, Floats, Interval, Ints
from harness.scoring.clusters import SEED
from harness.scoring.scores import score

NONE = -1.0
"""Stands for no confidence, which ranks below any."""
SHARES_KEPT = (1, 0.9, 0.75, 0.5, 0.25, 0.1)
_FEWEST = 5
_DRAWS = 999
_Z = 1.959964


@dataclass(frozen=True)
class Separation:
    verdict: Literal["better_than_chance", "no_better_than_chance", "too_few"]
    auroc: float | None
    """How often a right answer is surer than a wrong one, with ties as half. Chance gives 0.5."""
    ci: Interval | None


@dataclass(frozen=True)
class SurestPart:
    """The replies whose confidence reaches a threshold."""

    threshold: float | None
    """None takes every reply, also those with no confidence."""
    kept: float
    replies: int
    accuracy: float
    ci: Interval


@dataclass(frozen=True)
class Effort:
    """The shares of the replies to check, so that the whole reaches an accuracy once their mistakes are mended."""

    target: float
    share: float
    """If the least sure come first."""
    ci: Interval
    share_at_random: float


def separation(confidence: Floats, right: Bools, cluster: Ints) -> Separation:
    """The area under the ROC curve, with its 95% interval. It is better than chance if that lies above 0.5.

    The standard error is that of DeLong et al. (1988), summed by cluster as in Obuchowski (1997). With few mistakes
    that one can be far too small, so it is never less than the Mann-Whitney test's own.
    """
    posts = [len(np.unique(cluster[side])) for side in (right, ~right)]
    if min(posts) < _FEWEST:
        return Separation("too_few", None, None)
    beaten = _share_below(confidence[right], confidence[~right])
    beating = 1 - _share_below(confidence[~right], confidence[right])
    area = float(beaten.mean())
    influence = np.empty(len(right))
    influence[right], influence[~right] = (beaten - area) / len(beaten), (beating - area) / len(beating)
    by_chance = _share_below(confidence, confidence).var() * (1 / posts[0] + 1 / posts[1])
    reach = _Z * math.sqrt(max((np.bincount(cluster, influence) ** 2).sum(), by_chance))
    ci = max(area - reach, 0.0), min(area + reach, 1.0)
    return Separation("better_than_chance" if ci[0] > 0.5 + 1e-9 else "no_better_than_chance", area, ci)


def _share_below(values: Floats, others: Floats) -> Floats:
    """For each value, the share of the others that is lower, with ties as half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(others))


def accuracy_by_share_kept(confidence: Floats, right: Bools, cluster: Ints) -> list[SurestPart]:
    """The accuracy of ever fewer and surer replies (El-Yaniv and Wiener 2010), with the usual 95% interval.

    No threshold can part equal confidences, so each point is at the share nearest to the wanted one.
    """
    levels, counts = np.unique(confidence, return_counts=True)
    kept = counts[::-1].cumsum()[::-1]
    points = []
    for at in sorted({int(np.abs(kept - share * len(right)).argmin()) for share in SHARES_KEPT}):
        rows = confidence >= levels[at]
        hits = right[rows, None]
        as_answers = Answers(("right", "wrong"), np.zeros(kept[at], np.int64), 1 - hits, hits, cluster[rows])
        threshold = float(levels[at]) if at else None
        ci = score(as_answers).intervals["accuracy"]
        points.append(SurestPart(threshold, float(rows.mean()), int(kept[at]), float(hits.mean()), ci))
    return points


def effort_to_reach(target: float, confidence: Floats, right: Bools, cluster: Ints) -> Effort:
    """The share of the replies that a person must check, least sure first, for the whole to reach a target accuracy.

    The 95% interval is by the Bayesian bootstrap over clusters (Rubin, 1981), as in `intervals.py`. Its imagined
    post is among the surest: a wrong one for the upper end, and a right one for the lower.
    """
    _, level = np.unique(-confidence, return_inverse=True)
    _, cluster, sizes = np.unique(cluster, return_inverse=True, return_counts=True)
    rng, wrong, ends = np.random.default_rng(SEED), ~right, np.empty((_DRAWS, 2))
    for draw in ends:
        weights, imagined = rng.standard_exponential(len(sizes))[cluster], rng.standard_exponential() * sizes.mean()
        replies, mistakes = np.bincount(level, weights).cumsum(), np.bincount(level, weights * wrong).cumsum()
        draw[:] = [_to_check(target, replies + imagined, mistakes + more) for more in (0, imagined)]
    share = _to_check(target, np.bincount(level).cumsum(), np.bincount(level, wrong).cumsum())
    low, high = float(np.quantile(ends[:, 0], 0.025)), float(np.quantile(ends[:, 1], 0.975))
    at_random = _to_check(target, np.array([len(right)]), np.array([wrong.sum()]))
    return Effort(target, share, (min(low, share), max(high, share)), at_random)


def _to_check(target: float, replies: Floats | Ints, mistakes: Floats | Ints) -> float:
    """The share to check, from running totals of the replies and the mistakes, with the surest level first.

    Among equal confidences the mistakes are taken to be evenly spread.
    """
    allowed = (1 - target) * replies[-1]
    at = int(mistakes.searchsorted(allowed + 1e-9, "right"))
    if at == len(replies):
        return 0.0
    before, wrong_before = (replies[at - 1], mistakes[at - 1]) if at else (0, 0)
    unchecked = before + (replies[at] - before) * (allowed - wrong_before) / (mistakes[at] - wrong_before)
    return float(1 - unchecked / replies[-1])
