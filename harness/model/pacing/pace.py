"""When the next request may go to one endpoint. It reads no clock and no network: it is told what happened, and when.

A request goes when there is room in flight and its time has come. Each has three bounds, and the tightest holds:

| from                  | in flight              | by time                   |
| --------------------- | ---------------------- | ------------------------- |
| the user              | (`Dispatcher` caps it) | `model.rpm`               |
| the server's answers  | `Ramp`, by latency     | `QuotaKeeper`, by headers |
| the server's refusals | `Diagnosis.width`      | `Diagnosis.rate`          |
"""

import math
from dataclasses import replace

from harness.model.pacing.diagnosis import Diagnosis, Refusal
from harness.model.pacing.hold import Bottleneck, Hold
from harness.model.pacing.memory import Memory
from harness.model.pacing.quota import Quota, QuotaKeeper
from harness.model.pacing.ramp import Ramp
from harness.model.pacing.rate import MINUTE
from harness.model.pacing.ticket import Ticket

_SHARE_OF_RATE = 0.98
"""Requests do not arrive as evenly as they leave, so a rate is not used to the full."""
_CLOCK_TICK, _TIMER_SLACK = 0.001, 0.02


class Pace:
    def __init__(self, now: float, deadline: float, memory: Memory, *, counts_by_time: bool = False) -> None:
        self.rpm: float | None = None
        """The user's. It may change while requests are in flight."""
        self.in_flight = self._sent = 0
        self._next_at = self._asked_to_wait_until = now
        self._ramp = Ramp(deadline, memory.ramp, memory.latency)
        self._quota = QuotaKeeper()
        width, rate = (limit and replace(limit) for limit in (memory.width, memory.rate))
        if width and memory.latency:  # Testing a width is cheap, so one that an earlier run found is tested at once.
            width.answers = max(width.answers, int(width.plateau))
        self._diagnosis = Diagnosis(width, rate, counts_by_time=counts_by_time)
        # The last run's requests still count against this minute. Numbers from 0 down keep them apart from ours.
        for earlier in range(memory.last_minute if memory.age < MINUTE else 0):
            self._diagnosis.admissions.add(-earlier, now - memory.age)

    def hold(self, now: float) -> Hold | None:
        """None if a request may go now."""
        pause, width = self._diagnosis.pause, self._diagnosis.width
        if (wait := max(pause.until if pause else self._asked_to_wait_until, self._quota.renewed_at) - now) > 0:
            return Hold(Bottleneck.PAUSE, wait, wait)
        if self.in_flight and self._quota.awaits_news:
            return Hold(Bottleneck.WIDTH, self.in_flight)
        if now < self._next_at:
            rpm = self._requests_a_minute()
            return Hold(Bottleneck.RPM if rpm == self.rpm else Bottleneck.RATE, rpm, self._next_at - now)
        if width and self.in_flight + 1 > width.value:
            return Hold(Bottleneck.WIDTH, self.in_flight)
        return Hold(Bottleneck.LATENCY, self.in_flight) if self.in_flight + 1 > self._ramp.value else None

    def sent(self, now: float) -> Ticket:
        """The ticket comes back through one of `answered`, `refused`, `timed_out` and `ended`."""
        self._sent += 1
        self.in_flight += 1
        ticket = Ticket(self._sent, now, self.in_flight)
        self._diagnosis.sent(ticket)
        self._quota.sent(ticket.number)
        # A timer that fires late must not lower the rate.
        self._next_at = max(self._next_at, now - _TIMER_SLACK) + MINUTE / self._requests_a_minute() / _SHARE_OF_RATE
        return ticket

    def answered(self, ticket: Ticket, now: float) -> None:
        self.in_flight -= 1
        self._ramp.answered(ticket, max(now - ticket.time, _CLOCK_TICK))
        self._diagnosis.answered(ticket)

    def refused(self, ticket: Ticket, now: float, *, throttled: bool, retry_after: float = 0) -> None:
        """The server had no room."""
        self.in_flight -= 1
        if not self.in_flight:  # With nothing being served, the wait that it asks for is not just one request's.
            self._asked_to_wait_until = now + retry_after
        self._diagnosis.refused(Refusal(ticket, now, self.in_flight, throttled, retry_after))

    def is_probe(self, ticket: Ticket) -> bool:
        return self._diagnosis.is_probe(ticket)

    def timed_out(self, ticket: Ticket) -> None:
        self.in_flight -= 1
        self._ramp.timed_out(ticket)

    def ended(self, ticket: Ticket, *, was_let_in: bool = True) -> None:
        """In a way that says nothing about the server's room."""
        self.in_flight -= 1
        if not was_let_in:
            self._diagnosis.admissions.discard(ticket.number)

    def told(self, ticket: Ticket, quota: Quota, now: float) -> None:
        """What the headers of a response said."""
        self._diagnosis.counts_by_time = True
        if not self.rpm:
            self._quota.told(ticket.number, quota, now)

    def memory(self, now: float) -> Memory | None:
        """None until the endpoint has answered."""
        if not self._ramp.latency_alone:
            return None
        found, last_minute = self._diagnosis, self._diagnosis.admissions.count(now - MINUTE, now)
        return Memory(self._ramp.value, self._ramp.latency_alone, found.width, found.rate, last_minute)

    def _requests_a_minute(self) -> float:
        found = MINUTE * self._diagnosis.rate.value if self._diagnosis.rate else math.inf
        return min(self.rpm or self._quota.rpm, found)
