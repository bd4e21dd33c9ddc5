"""Resampling runs quickly, for the bootstrap and the permutation tests alike.

A *cluster* is a post with all its copies and repeats. It is the unit of chance: a resample weighs it, or swaps
it, as a whole (the cluster bootstrap of Field and Welsh, 2007).

A *group* is all the clusters to which the same thing happened, such as "gold x, which A got right and B called
y". They count the same in every metric, so a resample need only decide how much of each group goes in. Thus
140,000 posts in six labels cost a few hundred random numbers a resample, not 140,000.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from harness.scoring.answers import Answers, Floats, Ints
from harness.scoring.metrics import contributions, margin_count

SEED = 20_240_229
_GROUPS_AT_ONCE = 48
"""So few groups touch few margins, which keeps their matrix small with any number of labels."""
_MARGINS_AT_ONCE = 500_000
"""Resamples come in batches of at most this many numbers, which bounds the memory."""
_thread_pools = cache(ThreadpoolController)

Weigh = Callable[[Ints, int], NDArray[Any]]
"""From some groups' sizes and a number of resamples, to how many clusters of each group go into each resample."""


@dataclass(frozen=True, slots=True, eq=False)
class Groups:
    sizes: Ints
    """How many clusters each group stands for."""
    rows: Ints
    """The rows of one example cluster for each group, group after group."""
    starts: Ints
    """Where each group's example begins in `rows`, and where the last one ends."""


def replies(run: Answers) -> Ints:
    """Rows by repeats: a code for each reply, equal where two replies score the same."""
    return 2 * run.predicted + run.exact


def with_replies(run: Answers, codes: Ints) -> Answers:
    """The same posts with other replies, in the codes of `replies`."""
    return replace(run, predicted=codes // 2, exact=codes % 2 == 1)


def group_clusters(runs: Sequence[Answers], *, keep_repeat_order: bool = False, smallest: int = 1) -> Groups:
    """Groups the clusters of some runs on the same posts, by their gold labels and every run's replies.

    The order of a post's repeats matters only with `keep_repeat_order`. The clusters of a group with fewer than
    `smallest` each stand alone. The result depends on neither the rows' order nor the clusters' numbers.
    """
    codes = [replies(run) if keep_repeat_order else np.sort(replies(run), axis=1) for run in runs]
    kind_of_row, example_of_kind = _kinds(runs[0].gold, np.hstack(codes))
    groups: list[tuple[tuple[int, ...], int]] = []
    for description, size in alike_clusters(runs[0].cluster, kind_of_row):
        groups += [(description, size)] if size >= smallest else [(description, 1)] * size
    return Groups(
        sizes=np.array([size for _, size in groups], dtype=np.int64),
        rows=example_of_kind[[kind for description, _ in groups for kind in description]],
        starts=np.cumsum([0, *(len(description) for description, _ in groups)]),
    )


def alike_clusters(cluster: Ints, kind: Ints) -> list[tuple[tuple[int, ...], int]]:
    """From each row's cluster and kind: each mix of kinds that makes up a cluster, and how many clusters have it."""
    order = np.lexsort((kind, cluster))
    edges = np.flatnonzero(np.diff(cluster[order], prepend=-1, append=-1)).tolist()
    kinds = tuple(kind[order].tolist())
    return sorted(Counter(kinds[start:end] for start, end in pairwise(edges)).items())


def _kinds(gold: Ints, codes: Ints) -> tuple[Ints, Ints]:
    """A number for each row, shared by the rows with the same gold label and codes; and a row for each number."""
    kind = gold
    for column in codes.T:
        # Numbering afresh after each column keeps the numbers small with any number of columns.
        combined = kind * (column.max(initial=0) + 1) + column
        _, example, kind = np.unique(combined, return_index=True, return_inverse=True)
    return kind, example


def common_unit(runs: Sequence[Answers]) -> int:
    """What one row weighs in resampled margins: the same in each run, and a whole number for each reply."""
    return math.lcm(*(run.repeats for run in runs))


def resample(groups: Groups, arrangements: Sequence[Sequence[Answers]], weigh: Weigh, count: int) -> Iterator[Floats]:
    """The margins of `count` resamples, in batches of the shape runs by resamples by margins.

    An *arrangement* is one version of the runs, cut down to `groups.rows`. A bootstrap has one, the runs as they
    are, and `weigh` gives groups by resamples. A permutation test has one for each way to deal the replies, and
    `weigh` gives arrangements by groups by resamples. Where it gives float32, the sums are made in that, which
    is twice as fast, and exact for whole numbers up to 16 million.
    """
    runs, width = len(arrangements[0]), margin_count(arrangements[0][0].labels)
    blocks = list(_blocks(groups, arrangements))
    batch = max(1, min(2000, _MARGINS_AT_ONCE // (runs * width)))
    for done in range(0, count, batch):
        size = min(batch, count - done)
        # Resamples lie side by side in memory, which makes sums over a handful of labels fast.
        totals = np.zeros((runs * width, size), np.float32)
        # Threads gain nothing on products this small, and on a busy machine they wait for each other for seconds.
        with _thread_pools().limit(limits=1, user_api="blas"):
            for block in blocks:
                weights = weigh(block.sizes, size).reshape(-1, size)
                totals = totals.astype(np.result_type(totals, weights), copy=False)
                totals[block.margins] += block.amounts @ weights
        yield totals.astype(float, copy=False).reshape(runs, width, size).transpose(0, 2, 1)


def without_each_group(groups: Groups, runs: Sequence[Answers]) -> Iterator[Floats]:
    """For a jackknife: the margins less one cluster of each group, in batches of runs by groups by margins."""
    blocks = list(_blocks(groups, [[run.take(groups.rows) for run in runs]]))
    whole = np.zeros(len(runs) * margin_count(runs[0].labels))
    for block in blocks:
        whole[block.margins] += block.amounts @ block.sizes
    for block in blocks:
        margins = np.repeat(whole[:, None], len(block.sizes), axis=1)
        margins[block.margins] -= block.amounts
        yield margins.reshape(len(runs), -1, len(block.sizes)).transpose(0, 2, 1)


class _Block(NamedTuple):
    """A few neighbouring groups."""

    sizes: Ints
    margins: Ints
    """The margins that they add to, numbered through all the runs."""
    amounts: NDArray[np.float32]
    """What one cluster adds: a row for each of `margins`, and a column for each group in each arrangement."""


def _blocks(groups: Groups, arrangements: Sequence[Sequence[Answers]]) -> Iterator[_Block]:
    tables = [_contributions_to_all(runs) for runs in arrangements]
    places, amounts = (np.stack(part) for part in zip(*tables, strict=True))
    arrangement = np.arange(len(arrangements))[:, None, None]
    for first in range(0, len(groups.sizes), _GROUPS_AT_ONCE):
        last = first + _GROUPS_AT_ONCE
        sizes, starts = groups.sizes[first:last], groups.starts[first : last + 1]
        rows = slice(starts[0], starts[-1])
        margins, margin = np.unique(places[:, rows], return_inverse=True)
        group = np.repeat(np.arange(len(sizes)), np.diff(starts))[:, None]
        matrix = np.zeros((len(margins), len(arrangements), len(sizes)), np.float32)
        np.add.at(matrix, (margin, arrangement, group), amounts[:, rows].astype(np.float32))
        yield _Block(sizes, margins, matrix.reshape(len(margins), -1))


def _contributions_to_all(runs: Sequence[Answers]) -> tuple[Ints, Ints]:
    """For each row, the margins to which it adds in any run, and how much. The runs' margins lie end to end."""
    places, amounts = [], []
    for index, run in enumerate(runs):
        place, amount = contributions(run)
        places.append(place + index * margin_count(run.labels))
        amounts.append(amount * (common_unit(runs) // run.repeats))
    return np.hstack(places), np.hstack(amounts)
