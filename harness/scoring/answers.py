"""A run's replies as numbers: all that the statistics see of it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Interval = tuple[float, float]


@dataclass(frozen=True, slots=True, eq=False)
class Answers:
    labels: tuple[str, ...]
    gold: Ints
    """An index into `labels` for each row."""
    predicted: Ints
    """Rows by repeats. With K labels, K is an unparsed reply and K + 1 a refused one."""
    exact: Bools
    """Rows by repeats: whether the reply was exactly a label."""
    cluster: Ints
    """A number for each row, shared by the duplicates of a post."""

    @property
    def repeats(self) -> int:
        return int(self.predicted.shape[1])

    def take(self, indices: ArrayLike) -> "Answers":
        """The rows at some positions, or under a boolean mask."""
        rows = np.asarray(indices)
        if not rows.size:  # numpy reads an empty list as floats
            rows = rows.astype(np.int64)
        return replace(
            self,
            gold=self.gold[rows],
            predicted=self.predicted[rows],
            exact=self.exact[rows],
            cluster=self.cluster[rows],
        )
