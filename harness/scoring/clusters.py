"""Clusters grouped by what happened to them, so that a resample costs one draw a group, not one a post."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from harness.scoring.answers import Answers, Floats, Ints
from harness.scoring.metrics import contributions, margin_count

SEED = 20_240_229
_BLOCK = 48
"""Groups handled at once. They touch few margins, so their matrix stays small with any number of labels."""
_CELLS = 500_000
"""Resampled margins held at once."""


@dataclass(frozen=True, slots=True, eq=False)
class Groups:
    sizes: Ints
    """How many clusters each group stands for."""
    rows: Ints
    """The rows of one cluster of each group, group after group."""
    starts: Ints
    """Where each group begins in `rows`, and where the last one ends."""


def replies(run: Answers) -> Ints:
    """A number for each reply, equal where two replies score the same."""
    return 2 * run.predicted + run.exact


def with_replies(run: Answers, codes: Ints) -> Answers:
    return replace(run, predicted=codes // 2, exact=codes % 2 == 1)


def group_clusters(runs: Sequence[Answers], *, keep_repeat_order: bool = False) -> Groups:
    """The groups come in an order that depends on neither the rows' order nor the clusters' numbers."""
    codes = [replies(run) if keep_repeat_order else np.sort(replies(run), axis=1) for run in runs]
    kind = runs[0].gold
    for column in np.hstack(codes).T:
        _, example, kind = np.unique(
            kind * (column.max(initial=0) + 1) + column, return_index=True, return_inverse=True
        )
    order = np.lexsort((kind, runs[0].cluster))
    edges = np.flatnonzero(np.diff(runs[0].cluster[order], prepend=-1, append=-1)).tolist()
    kinds = tuple(kind[order].tolist())
    groups = sorted(Counter(kinds[start:end] for start, end in pairwise(edges)).items())
    return Groups(
        sizes=np.array([size for _, size in groups], dtype=np.int64),
        rows=example[[kind for members, _ in groups for kind in members]],
        starts=np.cumsum([0, *(len(members) for members, _ in groups)]),
    )


def common_unit(runs: Sequence[Answers]) -> int:
    """What one row weighs in resampled margins: the same in each run, with whole numbers for replies."""
    return math.lcm(*(run.repeats for run in runs))


def resample(
    groups: Groups,
    arrangements: Sequence[Sequence[Answers]],
    weigh: Callable[[Ints, int], Floats | Ints],
    count: int,
) -> Iterator[Floats]:
    """Margins as runs by resamples by margins, a batch of resamples at a time.

    An arrangement is one version of all the runs, cut down to `groups.rows`. Given some groups' sizes and a
    number of resamples, `weigh` says how much of each group goes in: arrangements by groups by resamples.
    """
    runs, width = len(arrangements[0]), margin_count(arrangements[0][0].labels)
    blocks = list(_blocks(groups, arrangements))
    batch = min(1000, _CELLS // (runs * width))
    for done in range(0, count, batch):
        size = min(batch, count - done)
        # Resamples lie side by side in memory, which makes sums over a handful of labels fast.
        totals = np.zeros((runs * width, size))
        for sizes, touched, matrix in blocks:
            totals[touched] += matrix @ weigh(sizes, size).reshape(-1, size).astype(float)
        yield totals.reshape(runs, width, size).transpose(0, 2, 1)


def _blocks(groups: Groups, arrangements: Sequence[Sequence[Answers]]) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Some groups' sizes, the margins that they touch, and what each arrangement of each adds to those."""
    tables = [_side_by_side(runs) for runs in arrangements]
    places, amounts = (np.stack(part) for part in zip(*tables, strict=True))
    for first in range(0, len(groups.sizes), _BLOCK):
        sizes, starts = groups.sizes[first : first + _BLOCK], groups.starts[first : first + _BLOCK + 1]
        rows = slice(starts[0], starts[-1])
        touched, place = np.unique(places[:, rows], return_inverse=True)
        group = np.repeat(np.arange(len(sizes)), np.diff(starts))
        matrix = np.zeros((len(touched), len(tables), len(sizes)))
        np.add.at(matrix, (place, np.arange(len(tables))[:, None, None], group[:, None]), amounts[:, rows])
        yield sizes, touched, matrix.reshape(len(touched), -1)


def _side_by_side(runs: Sequence[Answers]) -> tuple[Ints, Ints]:
    """The rows' contributions to several runs' margins, laid end to end."""
    places, amounts = [], []
    for index, run in enumerate(runs):
        place, amount = contributions(run)
        places.append(place + index * margin_count(run.labels))
        amounts.append(amount * (common_unit(runs) // run.repeats))
    return np.hstack(places), np.hstack(amounts)
