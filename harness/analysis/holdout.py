"""Setting posts aside, so that a prompt is judged on posts that it was not tuned on."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.analysis.shuffling import random_order
from harness.inputs.dataset import Item
from harness.lazy import pick
from harness.scoring.answers import Bools
from harness.scoring.copies import copy_key


class Split(NamedTuple):
    rest: list[Item]
    """The posts to tune on. They lack the copies of the held-out posts, so they are no random sample."""
    held: list[Item]
    """A simple random sample of the rows, which may therefore correct a corpus's shares."""
    left_out: Sequence[Item]
    """The further copies of held-out posts, which are in neither part."""


def held_out_beside(path: Path) -> Path:
    """The file that takes the posts which are held out of this one."""
    return path.with_stem(f"{path.stem}-holdout")


def split_holdout(items: Sequence[Item], size: int, *, seed: int = 0, total: int | None = None) -> Split:
    """Holds out `size` random rows. Each part is in a random order that does not depend on the rows' order.

    With `total`, the two parts have that many rows together, as far as the items allow: other posts take the
    place of the copies left out. The caller must refuse an empty `rest` in its own words.
    """
    order = random_order(items, seed)
    end = len(order) if total is None else min(total, len(order))
    start = max(end - size, 0)
    held, others = list(pick(items, order[start:end])), np.append(order[:start], order[end:])
    is_copy = _are_copies(items, held)[others]
    return Split(list(pick(items, others[~is_copy][:start])), held, pick(items, others[is_copy]))


def without_copies(items: Sequence[Item], of: Sequence[Item]) -> tuple[Sequence[Item], Sequence[Item]]:
    """The items that are no copy of any post in `of`, and then those that are."""
    is_copy = _are_copies(items, of)
    return pick(items, np.flatnonzero(~is_copy)), pick(items, np.flatnonzero(is_copy))


def _are_copies(items: Sequence[Item], of: Sequence[Item]) -> Bools:
    if not (taken := {copy_key(item.text) for item in of}):
        return np.zeros(len(items), bool)
    return np.fromiter((copy_key(item.text) in taken for item in items), bool)
