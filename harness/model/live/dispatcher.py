"""Sending requests to one endpoint, each when its pace allows. What to ask is not decided here."""

import asyncio
import math
from contextlib import suppress
from functools import partial

from harness.model.attempt import CROWDED, OUTAGE, Attempt, AttemptKind
from harness.model.endpoint import Endpoint
from harness.model.pacing.hold import Bottleneck, Hold
from harness.model.pacing.pace import Pace
from harness.model.pacing.quota import read_quota
from harness.model.pacing.ticket import Ticket
from harness.model.sdk import ChatClient
from harness.model.types import Request

_BURST, _CALM_BEFORE_BURSTS = 16, 128
"""Reading what has arrived before each request heeds a refusal soonest. Sending in bursts saves a fifth of the CPU."""
_FAILURES_OF_AN_OUTAGE = 8
_LONG_WAIT, _RECENT = 0.1, 0.5


class Dispatcher:
    def __init__(self, client: ChatClient, pace: Pace) -> None:
        self.pace = pace
        self.users: list[Endpoint] = []
        """The settings of each call that is using it."""
        self.has_answered = False
        self.cap = 1
        """The most requests in flight that the user and the system allow."""
        self.neighbours: list[Dispatcher] = []
        """Those for other models at the same address, with which it shares the cap."""
        self._client, self._loop = client, asyncio.get_running_loop()
        self._queue, self._changed = asyncio.Lock(), asyncio.Event()
        self._tokens_a_request: int | None = None
        self._calm_turns = self._failures_in_a_row = 0
        self._last_hold: Hold | None = None
        self._held_until = self._sent_at = -math.inf

    async def turn(self) -> None:
        """Returns when one more request may go. Nothing is reserved, so send before awaiting anything else."""
        async with self._queue:
            self._calm_turns += 1
            if self._calm_turns < _CALM_BEFORE_BURSTS or self._calm_turns % _BURST == 0:
                await asyncio.sleep(0)
            while hold := self._hold():
                self._changed.clear()
                await self._wait(hold.seconds)

    def long_wait(self) -> float:
        """The seconds until the next turn, if it is the clock that decides and they are many. Otherwise 0."""
        hold = self._hold()
        return hold.seconds if hold and _LONG_WAIT < hold.seconds < math.inf else 0

    def send(self, request: Request, *, suspect: bool = False) -> "asyncio.Task[Attempt]":
        """One attempt. The failure of a `suspect`, which keeps failing while others pass, says nothing of the pace."""
        self._sent_at = self._loop.time()
        task = asyncio.create_task(self._client.send(request, max(user.deadline for user in self.users)))
        task.add_done_callback(partial(self._learn, self.pace.sent(self._sent_at), suspect))
        return task

    def recent_hold(self) -> Hold:
        """What has held the run back of late. Any thread may ask."""
        now, hold = self._loop.time(), self._last_hold
        if self._failures_in_a_row >= _FAILURES_OF_AN_OUTAGE:
            return Hold(Bottleneck.OUTAGE, 0)
        if hold and now < self._held_until + _RECENT:
            return hold._replace(amount=max(0, self._held_until - now)) if hold.cause is Bottleneck.PAUSE else hold
        return Hold(Bottleneck.CPU if now < self._sent_at + 0.1 else Bottleneck.LATENCY, self.pace.in_flight)

    def _hold(self) -> Hold | None:
        now = self._loop.time()
        hold = self.pace.hold(now)
        sharers = self, *self.neighbours
        if not hold and sum(sharer.pace.in_flight for sharer in sharers) >= self.cap:
            is_users = any(user.concurrency == self.cap for sharer in sharers for user in sharer.users)
            hold = Hold(Bottleneck.CAP if is_users else Bottleneck.SYSTEM, self.cap)
        if hold:
            self._last_hold, self._held_until = hold, now + hold.seconds
        else:
            self._held_until = min(self._held_until, now)
        return hold

    async def _wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            # The loop's timers count whole milliseconds, and one of none would spin.
            async with asyncio.timeout(max(seconds, 0.001) if seconds < math.inf else None):
                await self._changed.wait()

    def _learn(self, ticket: Ticket, suspect: bool, task: "asyncio.Task[Attempt]") -> None:
        for sharer in (self, *self.neighbours):
            sharer._changed.set()
        if task.cancelled() or task.exception():
            self.pace.ended(ticket)
            return
        attempt, now = task.result(), self._loop.time()
        if usage := attempt.reply.usage:
            self._tokens_a_request = usage.input + usage.output
        if quota := read_quota(attempt.headers, self._tokens_a_request):
            self.pace.told(ticket, quota, now)
        if attempt.kind is AttemptKind.ANSWER:
            self.has_answered = True
            self.pace.answered(ticket, now)
        elif (suspect and not self.pace.is_probe(ticket)) or attempt.kind not in CROWDED:
            self.pace.ended(ticket, was_let_in=attempt.kind not in CROWDED)
        elif attempt.kind is AttemptKind.TIMED_OUT:
            self.pace.timed_out(ticket)
        else:
            self._calm_turns = 0
            self.pace.refused(
                ticket, now, throttled=attempt.kind is AttemptKind.THROTTLED, retry_after=attempt.retry_after
            )
        is_down = attempt.kind in OUTAGE and attempt.kind is not AttemptKind.THROTTLED
        self._failures_in_a_row = self._failures_in_a_row + 1 if is_down else 0
