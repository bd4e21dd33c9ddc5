"""Posts in a random order that a seed fixes."""

import hashlib
from collections.abc import Sequence

import numpy as np

from harness.inputs.dataset import Item
from harness.lazy import pick
from harness.scoring.answers import Ints


def random_order(items: Sequence[Item], seed: int = 0) -> Ints:
    """The positions in an order that depends on the posts and not on their rows, so that any two prefixes nest."""
    digests = (hashlib.sha256(f"{seed} {item.key}".encode()).digest() for item in items)
    return np.argsort(np.fromiter((int.from_bytes(digest[:8]) for digest in digests), np.uint64), kind="stable")


def shuffled(items: Sequence[Item], seed: int = 0, most: int | None = None) -> list[Item]:
    return list(pick(items, random_order(items, seed)[:most]))


def random_subset(items: Sequence[Item], size: int) -> Sequence[Item]:
    return pick(items, np.sort(random_order(items)[:size]))
