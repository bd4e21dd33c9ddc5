"""Working out an endpoint's limits from its refusals.

A server limits its *width*, the requests in flight, or its *rate*, the requests in a second, and a refusal does not
say which. `refusals.py` raises an *alarm* when too many requests are refused: a *wall* if most are, else a *trickle*.
The cheapest remedy is tried first, and each alarm that follows at once moves on to the next:

1. The width becomes the number of requests that the server was serving.
2. The width is cut, at first by a little and then by much.
3. The cuts did not help, and are undone. A wall of 429s is then a limit by time: we pause, measure the rate, and
   space requests evenly. Any other wall is an outage, and a trickle is random faults. Neither is ours to pace.

Once a rate is known, 429s are blamed on it from the start.
"""

from dataclasses import dataclass
from typing import NamedTuple

from harness.model.pacing.limit import Limit
from harness.model.pacing.rate import MINUTE, Admissions, Pause
from harness.model.pacing.refusals import WALL, Refusals
from harness.model.pacing.ticket import Ticket

_CUTS = (0, 0.03, 0.3, 0.3)
"""The share taken off the width at each alarm in a row. The larger one is CUBIC's (RFC 9438)."""
_FIRST_DEEP_CUT = 3
_RATE_CUTS, _DEEP_RATE_CUT = 2, 0.2
"""A rate that has been lowered so often is not lowered again by this share or more."""
_CALM = 40
"""With so many requests for each refusal, the pace counts as right. Rarer faults hardly ever raise an alarm."""


class Refusal(NamedTuple):
    ticket: Ticket
    time: float
    in_flight: int
    """How many other requests were in flight at that time."""
    throttled: bool
    """Whether it is a 429 or the like, since nothing else can mean a limit by time."""
    retry_after: float


@dataclass
class _Trouble:
    """Alarms that follow each other with no calm between them."""

    width_before: Limit | None
    rate_before: Limit | None
    """A remedy that fails is undone by going back to these two."""
    alarms: int = 0
    walls: int = 0
    at_a_rate: int = 0
    """How many of the alarms came while a rate was being kept."""
    is_over: bool = False

    def outlasts_every_cut(self, share: float) -> bool:
        """Whether slowing down has been tried enough. A cut of the rate should work at once, so it gets fewer tries."""
        return self.alarms > len(_CUTS) or (self.at_a_rate > _RATE_CUTS and share >= _DEEP_RATE_CUT)


class Diagnosis:
    def __init__(self, width: Limit | None, rate: Limit | None, *, counts_by_time: bool) -> None:
        self.width, self.rate = width, rate
        self.counts_by_time = counts_by_time
        """Whether the server is known to limit the rate, from its headers or its vendor's documentation."""
        self.pause: Pause | None = None
        self.admissions = Admissions()
        self._refusals = Refusals()
        self._trouble = _Trouble(width, rate, is_over=True)
        """The latest."""
        self._is_down = False
        self._sent = self._sent_at_old_pace = 0
        self._probe: tuple[int, Pause] | None = None
        """The number of the first request after the latest pause, and that pause."""

    def sent(self, ticket: Ticket) -> None:
        if pause := self.pause:
            self._measure_rate(pause)
            self.pause, self._probe = None, (ticket.number, pause)
        self._sent = ticket.number
        self.admissions.add(ticket.number, ticket.time)

    def answered(self, ticket: Ticket) -> None:
        if self._is_down and ticket.number > self._sent_at_old_pace:
            self._is_down, self._trouble.is_over = False, True
        self.width, self.rate = _after_answer(self.width), _after_answer(self.rate)

    def is_probe(self, ticket: Ticket) -> bool:
        """Whether it was the first request after a pause, whose refusal shows that the pause was too short."""
        return self._probe is not None and ticket.number == self._probe[0]

    def refused(self, refusal: Refusal) -> None:
        self.admissions.discard(refusal.ticket.number)
        if self._probe and self.is_probe(refusal.ticket) and refusal.throttled:
            self.pause = self._probe[1].longer(refusal.time, refusal.retry_after)
            self._sent_at_old_pace = self._sent
        elif refusal.ticket.number <= self._sent_at_old_pace:
            self._correct_width(refusal)
        elif (refusal.throttled or not self._is_down) and (share := self._alarm(refusal)):
            self._try_next_remedy(share, refusal)

    def _correct_width(self, refusal: Refusal) -> None:
        """A request from before the last change says nothing of the new pace, but a cut counted it as being served."""
        was_cut = self.width is not self._trouble.width_before
        if self.width and was_cut and self.width.found > refusal.in_flight:
            self._set_width(self.width.found - 1, refusal)

    def _alarm(self, refusal: Refusal) -> float | None:
        """The share of requests refused, if this refusal makes it too large to ignore."""
        limit, number, refusals = self.rate or self.width, refusal.ticket.number, self._refusals
        tested = limit if limit and limit.is_being_tested else None
        was_calm = number - self._sent_at_old_pace > _CALM * max(5, len(refusals))
        # A limit that is being tested has held for long, so its first refusal is new trouble too.
        if was_calm or (tested and (refusals.faults or not refusals)):
            self._trouble.is_over = True
        return refusals.add(number, limit_known=bool(limit), enough=tested.evidence if tested else None)

    def _try_next_remedy(self, share: float, refusal: Refusal) -> None:
        if self._trouble.is_over:
            self._trouble = _Trouble(self.width, self.rate)
        trouble, is_wall = self._trouble, share >= WALL
        trouble.alarms += 1
        trouble.walls += is_wall
        trouble.at_a_rate += bool(self.rate)
        self._sent_at_old_pace = self._sent

        if self._is_not_the_width(is_wall, refusal):
            self._pause_or_give_up(refusal)
        elif trouble.outlasts_every_cut(share) and not is_wall:  # Such a trickle is random faults.
            self.width, self.rate = trouble.width_before, trouble.rate_before
            self._refusals.faults, trouble.is_over = share, True
        elif self.rate and refusal.throttled:
            let_in = (1 - share) / (1 - self._refusals.faults)
            self.rate = Limit.after(trouble.rate_before, self.rate.value * let_in, self.rate.window)
        else:
            served = max(refusal.in_flight, refusal.ticket.in_flight - 1)
            cut = _CUTS[min(trouble.alarms, len(_CUTS)) - 1]
            self._set_width(served - int(served * cut), refusal)

    def _is_not_the_width(self, is_wall: bool, refusal: Refusal) -> bool:
        trouble = self._trouble
        every_cut_failed = trouble.walls >= len(_CUTS)
        is_by_time = refusal.throttled and bool(self.rate or self.counts_by_time)
        if is_wall and (every_cut_failed or is_by_time):
            return True
        # A server that names a time to come back most likely counts by time, so it is spared the deep cuts.
        return bool(refusal.retry_after and trouble.walls and trouble.alarms == _FIRST_DEEP_CUT and not self.rate)

    def _set_width(self, found: float, refusal: Refusal) -> None:
        if found < 1:
            self._pause_or_give_up(refusal)
        else:
            self.width = Limit.after(self._trouble.width_before, found)

    def _pause_or_give_up(self, refusal: Refusal) -> None:
        """Undoes the cuts. After 429s a pause shows the rate, and other refusals are ignored until an answer comes."""
        self.width, self._sent_at_old_pace = self._trouble.width_before, self._sent
        self._is_down = not refusal.throttled
        if refusal.throttled:
            # The server may have counted the refused requests, and under a low rate they take long to wear off.
            wear_off = self.rate.evidence / self.rate.found if self.rate else 0
            self.pause = Pause.after(refusal.time, wear_off, refusal.retry_after)

    def _measure_rate(self, pause: Pause) -> None:
        """Sets the rate to what the server let in before the wall that led to this pause."""
        trouble, wall, count = self._trouble, pause.wall, self.admissions.count
        rate, earlier = self.admissions.rate_before(wall, pause.window), trouble.rate_before
        if earlier and earlier.is_being_tested and trouble.alarms == 1 and not trouble.is_over:
            # Only a test has failed. What held before it still holds, and so does what the last window let in.
            window = max(pause.window, earlier.window)
            rate = max(rate, 0.98 * earlier.found, (count(wall - window, wall) - 1) / window)
        # A sliding minute that was filled in a burst opens a few requests at a time, which say little of its size.
        if (over_the_minute := count(wall - MINUTE, wall) / MINUTE) > 2 * rate:
            self.rate = Limit.after(earlier or self.rate, over_the_minute, MINUTE)
        elif rate:
            self.rate = Limit.after(earlier or self.rate, rate, pause.window)


def _after_answer(limit: Limit | None) -> Limit | None:
    """A limit that has been far outgrown with no refusal is forgotten."""
    if limit:
        limit.answers += 1
    return None if limit and limit.is_gone else limit
