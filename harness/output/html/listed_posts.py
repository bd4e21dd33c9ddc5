"""Which posts a large report lists. No browser opens a page with millions."""

from collections.abc import Callable, Iterable

import numpy as np

from harness.scoring.answers import Ints
from harness.scoring.arrays import occurrences

LISTED_WHOLE = 20_000
"""A report of so many posts lists them all."""
MOST_POSTS, MOST_BYTES = 10_000, 5_000_000
_SEED = 0


def sample_of_cells(size: int, divisions: Iterable[Ints], bytes_of: Callable[[int], int]) -> list[int]:
    """The positions, in order, of a seeded sample of `size` posts that has some from every cell.

    A division gives each post the number of its cell. The posts are shuffled once, and the cells of all divisions
    then take turns to give their next post until the page is full. So a small cell is listed whole.
    """
    order = np.random.default_rng(_SEED).permutation(size)
    turns = np.full(size, size)
    for cells in divisions:
        np.minimum(turns, occurrences(cells[order]), out=turns)
    chosen, room = [], MOST_BYTES
    for position in order[np.argsort(turns, kind="stable")[:MOST_POSTS]].tolist():
        if (needed := bytes_of(position)) <= room:
            chosen.append(position)
            room -= needed
    return sorted(chosen)
