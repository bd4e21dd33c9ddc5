"""Telling refusals that come from a limit from those that come at random."""

from bisect import insort

WALL = 2 / 3
"""The share of refusals, among requests sent in a row, that random faults hardly ever reach. Less is a trickle."""
_HARMLESS = 0.08
"""A smaller share of refusals costs less than slowing down would."""
_DENSE = 0.33
"""A trickle with a larger share is believed sooner."""
_FEW, _SOME, _MANY = 8, 20, 64
"""The numbers of refusals over which a share is judged."""


class Refusals:
    """Those since the pace last changed, by their places in the order of sending.

    The order of arrival would mislead, since a refusal comes back much sooner than an answer.
    """

    def __init__(self) -> None:
        self.faults = 0.0
        """The share that has proved to come whatever the pace."""
        self._numbers: list[int] = []

    def __len__(self) -> int:
        return len(self._numbers)

    def add(self, number: int, *, limit_known: bool, enough: int | None) -> float | None:
        """The share refused, once it is too large to ignore. `enough` refusals suffice where they are expected."""
        insort(self._numbers, number)
        del self._numbers[:-_MANY]
        share = self._share_among_last(self._enough_for_a_wall(enough))
        if share < WALL:
            share = self._share_among_last(self._enough_for_a_trickle(limit_known, enough))
        if share < min(WALL, _HARMLESS + 1.3 * self.faults):
            return None
        self._numbers.clear()
        return share

    def _enough_for_a_wall(self, enough: int | None) -> int:
        """The more refusals have come without making a wall, the longer a streak mere chance can produce."""
        so_far = min(0.3, self._share_among_last(len(self))) if len(self) > _FEW else 0
        return (enough or _FEW) + round(60 * max(self.faults, so_far))

    def _enough_for_a_trickle(self, limit_known: bool, enough: int | None) -> int:
        """The likelier it is to be random faults, the more refusals it takes."""
        if self.faults:
            return _MANY
        if limit_known:
            few = max(enough or _FEW, _FEW // 2)  # Fewer would say too little about the share.
            return few if self._share_among_last(few) > _DENSE else _FEW
        return _SOME if self._share_among_last(_SOME) > _DENSE else _MANY

    def _share_among_last(self, count: int) -> float:
        """The share of the last so many refusals among the requests that they span, or 0 if there are fewer."""
        return count / (self._numbers[-1] - self._numbers[-count] + 1) if len(self._numbers) >= count else 0
