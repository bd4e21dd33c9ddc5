"""Sending many requests: who goes next, who tries again, and when to stop."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from harness.model.advice import explain
from harness.model.client import Client, connect
from harness.model.concurrency import Limit, ceiling
from harness.model.endpoint import Endpoint
from harness.model.failures import CROWDED, DOUBTFUL, PASSING, Attempt, Kind
from harness.model.health import FEW_POSTS, Doubt, Doubts, Outage
from harness.model.retries import retry
from harness.model.types import OnReply, Reply, Request


async def dispatch(
    endpoint: Endpoint, requests: Iterator[Request], on_reply: OnReply, has_answered: bool
) -> BaseException | None:
    """Returns what ended the work early: asyncio would not pass on a callback's SystemExit as it is."""
    most = ceiling(endpoint.concurrency)
    limit = Limit(most, endpoint.deadline)
    async with connect(endpoint, most) as client:
        return await _Dispatcher(endpoint, client, limit, Doubts(has_answered), requests, on_reply).run()


@dataclass(eq=False, slots=True)
class _Job:
    request: Request
    number: int = 0
    """Its latest attempt's place in the order of sending."""
    in_flight: int = 0
    """How many were in flight then, itself included."""


class _Dispatcher:
    """One loop hands out slots: first to retries, then to the control, then to new requests."""

    def __init__(
        self,
        endpoint: Endpoint,
        client: Client,
        limit: Limit,
        doubts: Doubts,
        requests: Iterator[Request],
        on_reply: OnReply,
    ) -> None:
        self._endpoint, self._client, self._limit = endpoint, client, limit
        self._requests, self._on_reply = requests, on_reply
        self._outage, self._doubts = Outage(), doubts
        self._tasks: set[asyncio.Task[None]] = set()
        self._between_attempts: dict[_Job, Reply] = {}
        self._ready_to_retry: deque[tuple[_Job, asyncio.Event]] = deque()
        self._control: _Job | None = None
        self._changed = asyncio.Event()
        self._sent = self._in_flight = self._latest_answered = 0
        self._slowest = 0.0
        self._more_to_ask = True
        self._doom: Attempt | None = None
        self._error: BaseException | None = None

    async def run(self) -> BaseException | None:
        try:
            await self._hand_out_slots()
            if self._doom:
                await self._wind_down()
            else:
                self._report_cleared(self._doubts.held)
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._doom and not self._error:
            return explain(self._endpoint, self._doom)
        return self._error

    async def _hand_out_slots(self) -> None:
        while not (self._doom or self._error):
            if not (self._more_to_ask or self._tasks or self._needs_control()):
                return
            if self._in_flight >= int(self._limit):
                await self._wait()
            elif pause := self._outage.pause():
                await self._wait(pause)
            elif self._advance():
                await asyncio.sleep(0)  # Read what has arrived, so that a refusal ends a burst early.
            else:
                await self._wait()

    def _advance(self) -> bool:
        """Uses a free slot, if anything can."""
        if self._ready_to_retry:
            job, turn = self._ready_to_retry.popleft()
            self._take_slot(job)
            turn.set()
        elif self._control:
            return False
        elif self._needs_control():
            self._control = _Job(self._doubts.control())
            self._start(self._control)
        elif self._more_to_ask and self._has_room_for_new():
            self._start_new()
        else:
            return False
        return True

    def _needs_control(self) -> bool:
        return self._doubts.need_control(at_end=not (self._more_to_ask or self._tasks))

    def _has_room_for_new(self) -> bool:
        """Posts that keep failing must not block the others, but a server that says "wait" is obeyed."""
        spare = 0 if self._outage.is_throttling else FEW_POSTS - 1
        return len(self._between_attempts) < int(self._limit) + spare

    def _start_new(self) -> None:
        try:
            self._start(_Job(next(self._requests)))
        except StopIteration:
            self._more_to_ask = False
        except BaseException as error:
            self._error = error

    def _start(self, job: _Job) -> None:
        self._take_slot(job)
        task = asyncio.create_task(self._see_through(job))
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    def _take_slot(self, job: _Job) -> None:
        self._sent += 1
        self._in_flight += 1
        job.number, job.in_flight = self._sent, self._in_flight
        self._outage.attempted()

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if not task.cancelled():
            self._error = self._error or task.exception()
        self._changed.set()

    async def _wait(self, seconds: float | None = None) -> None:
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()

    async def _wind_down(self) -> None:
        """Answers in flight are paid for, but one that hangs is not worth its whole deadline."""
        with suppress(TimeoutError):
            async with asyncio.timeout(max(10, 3 * self._slowest)):
                while self._in_flight and not self._error:
                    await self._wait()
        for job, reply in self._between_attempts.items():
            if job is not self._control:
                self._report(job.request, reply)
        for doubt in self._doubts.held:
            self._report(doubt.request, doubt.as_failure())

    async def _see_through(self, job: _Job) -> None:
        attempt = await self._attempt(job)
        if attempt.kind in PASSING:
            attempt = await retry(attempt, lambda: self._attempt_again(job))
            self._between_attempts.pop(job, None)
        if job is self._control:
            self._conclude_control(job, attempt)
        else:
            self._conclude(job, attempt)

    async def _attempt_again(self, job: _Job) -> Attempt:
        turn = asyncio.Event()
        self._ready_to_retry.append((job, turn))
        self._changed.set()
        await turn.wait()
        del self._between_attempts[job]
        return await self._attempt(job)

    async def _attempt(self, job: _Job) -> Attempt:
        attempt = await self._client.send(job.request)
        kind, latency = attempt.kind, attempt.reply.latency or 0
        if kind is Kind.ANSWER:
            self._limit.answered(latency, job.in_flight)
            self._slowest = max(self._slowest, latency)
            self._latest_answered = max(self._latest_answered, job.number)
        # A request that timed out after later ones were answered stood in no queue: it hung.
        elif kind in CROWDED and not (kind is Kind.TIMED_OUT and job.number < self._latest_answered):
            self._limit.refused(self._in_flight)
        if kind in PASSING:
            self._between_attempts[job] = attempt.reply
            self._outage.add(job.request, kind)
            if self._outage.is_lasting(kind, self._more_to_ask):
                self._doom = self._doom or attempt
        elif kind is Kind.ANSWER or kind in DOUBTFUL:
            self._outage.end()
        else:
            self._doom = self._doom or attempt
        self._in_flight -= 1
        self._changed.set()
        return attempt

    def _conclude(self, job: _Job, attempt: Attempt) -> None:
        if attempt.kind in DOUBTFUL:
            self._doubts.add(Doubt(job.request, attempt, job.number))
            if self._doubts.are_hopeless:
                self._doom = self._doom or attempt
            return
        if attempt.kind is Kind.ANSWER:
            self._report_cleared(self._doubts.cleared_by_answer(job.number))
        self._report(job.request, attempt.reply)

    def _conclude_control(self, job: _Job, attempt: Attempt) -> None:
        self._control = None
        if attempt.kind is Kind.ANSWER:
            self._report_cleared(self._doubts.cleared_by_control(job.number))
        else:
            self._doom = self._doom or attempt

    def _report_cleared(self, doubts: list[Doubt]) -> None:
        for doubt in doubts:
            self._report(doubt.request, doubt.attempt.reply)

    def _report(self, request: Request, reply: Reply) -> None:
        if not self._error:
            try:
                self._on_reply(request, reply)
            except BaseException as error:
                self._error = error
