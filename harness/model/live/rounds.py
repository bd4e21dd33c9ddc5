"""One attempt each at many requests, stopping to test the endpoint whenever what comes back looks wrong."""

import asyncio
import random
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from harness.errors import NoResultError
from harness.model.advice import explain
from harness.model.attempt import SETUP, Attempt, AttemptKind
from harness.model.endpoint import Endpoint
from harness.model.evidence.notices import Held, Notices
from harness.model.evidence.suspects import Case, FaultCount
from harness.model.live.dispatcher import Dispatcher
from harness.model.live.witness import A_MINUTE_AND_MORE, Witness
from harness.model.pacing.rate import MINUTE
from harness.model.types import Questions

_STREAK, _FIRST_STREAK, _FIRST_SETUP_STREAK = 8, 4, 2
"""So many failures in a row have the endpoint tested: fewer before any answer, and fewest for a bad key or the like."""
_HOPELESS, _HOPELESS_IF_BILLED = 200, 24
"""So many posts may fail before the first is answered."""
_THROTTLES = 5
"""A post that has been throttled so often counts as failing like any other."""
_ASKED_AGAIN = 3
"""So many posts of a stretch must now answer otherwise, to show that it was a notice."""


class Rounds:
    def __init__(self, endpoint: Endpoint, dispatcher: Dispatcher, questions: Questions) -> None:
        self._endpoint, self._dispatcher, self._questions = endpoint, dispatcher, questions
        self.faults = FaultCount()
        self.witness = Witness(endpoint, dispatcher, questions, self.faults)
        self.failing: dict[Case, None] = {}
        """The cases that have failed, and have neither an answer nor a conviction yet."""
        self._notices = Notices(questions.on_reply)
        self._go_first: deque[Case] = deque()
        """Cases to send before any new one. They were throttled or got a notice, which says nothing of their posts."""
        self._streak: list[Case] = []
        """The failures since the latest answer or test."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._error: BaseException | None = None
        self._sent = self._in_flight = 0
        self._slowest = 0.0
        """The longest that an answer has taken, in seconds."""
        self._has_answer = questions.is_follow_up
        self._throttled: set[int] = set()
        """The places of throttled requests in the order of sending."""
        self._singled_out: set[Case] = set()
        """Cases that were throttled while the next request was not, which is no sign of a limit."""

    async def ask(self, cases: Iterable[Case], *, alone: bool = False) -> None:
        """Afterwards each case has been reported, is held back as a possible notice, or is among `failing`.

        With `alone`, only one request is out at a time.
        """
        waiting, more = iter(cases), True
        self._streak.clear()
        while more or self._go_first or self._tasks or self._notices.stretch or self._error:
            if self._error:
                raise self._error
            if self._notices.stretch:
                await self._test_stretch(self._notices.stretch)
            elif self._is_all_failing():
                await self._wait_for_endpoint()
            elif self._notices.is_full:
                await self._test_held()
            elif (more or self._go_first) and not self._must_go_alone(alone):
                if seconds := self._dispatcher.long_wait():
                    more = await self._sit_out(seconds, waiting) and more
                    continue
                await self._dispatcher.turn()
                if not (self._error or self._notices.stretch or self._is_all_failing()):
                    more = self._send_next(waiting) and more
            else:
                await self._wait()

    async def clear_held(self) -> None:
        """At the end, no later answer can show that the last unusual replies were the model's own."""
        if self._notices.ended_well:
            self._notices.release_before(self._sent + 1)
        elif self._notices.held:
            await self._test_held()

    def convict(self, case: Case) -> None:
        del self.failing[case]
        self._questions.on_reply(case.request, case.final_reply())

    def hopeless(self) -> NoResultError:
        return explain(self._endpoint, next(reversed(self.failing)).failures[-1])

    async def wait_for_last_answers(self) -> None:
        """Answers in flight are paid for, but one that hangs is not worth its whole deadline."""
        with suppress(TimeoutError):
            async with asyncio.timeout(max(10, 3 * self._slowest)):
                while self._in_flight:
                    await self._wait()

    async def give_up(self) -> None:
        """Reports what is still undecided as failed, so that its cost is stored and a resume asks it again."""
        await self.cancel()
        for case in self.failing:
            self._questions.on_reply(case.request, case.unfinished_reply())
        for held in self._notices.held:
            reply = replace(held.reply, outcome="failed", text="", error=f"perhaps a notice: {held.reply.text[:300]}")
            self._questions.on_reply(held.request, reply)

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _must_go_alone(self, alone: bool) -> bool:
        """A prompt's first request catches a bad key, and warms the server's prefix cache for the others."""
        return bool(self._tasks if alone else self._in_flight and not self._has_answer)

    def _send_next(self, waiting: Iterable[Case]) -> bool:
        """Says whether there was a case to send."""
        case = self._go_first.popleft() if self._go_first else next(iter(waiting), None)
        if case:
            self._sent += 1
            self._in_flight += 1
            case.number = self._sent
            is_suspect = case.is_suspect or case in self._singled_out
            task = asyncio.create_task(self._hear(case, self._dispatcher.send(case.request, suspect=is_suspect)))
            self._tasks.add(task)
            task.add_done_callback(self._finished)
        return case is not None

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        self._changed.set()

    async def _wait(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    async def _sit_out(self, seconds: float, waiting: Iterable[Case]) -> bool:
        """Waits for a turn that may be a minute away, or until a reply comes. Says whether a case is left to send.

        The next case is taken first, so that a run with nothing left to send does not wait at all.
        """
        if not self._go_first:
            self._go_first.extend(islice(waiting, 1))
        if self._go_first:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._wait()
        return bool(self._go_first)

    async def _hear(self, case: Case, sending: asyncio.Task[Attempt]) -> None:
        """Takes in how an attempt ended. An error is kept for `ask` to raise, since nobody awaits this task."""
        try:
            try:
                attempt = await sending
            finally:
                self._in_flight -= 1
                self._changed.set()
            if attempt.kind is AttemptKind.ANSWER:
                await self._answered(case, attempt)
            else:
                await self._failed(case, attempt)
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            self._error = self._error or error

    async def _answered(self, case: Case, attempt: Attempt) -> None:
        request, reply = case.request, attempt.reply
        try:
            await self.witness.rule_out_cut(request, reply)
        except BaseException:
            self._questions.on_overhead(request, reply)
            raise
        self.failing.pop(case, None)
        self._singled_out.discard(case)
        self._has_answer = True
        self.faults.add_answer(case.failures)
        self._streak.clear()
        self._slowest = max(self._slowest, reply.latency or 0)
        label = self._questions.read(reply)
        is_ordinary = self._notices.add(request, reply, label, case.number, self._sent)
        self.witness.note_answer(request, is_sure=is_ordinary and label is not None)
        if case.bill:
            self._questions.on_overhead(request, case.bill)

    async def _failed(self, case: Case, attempt: Attempt) -> None:
        case.throttled += attempt.kind is AttemptKind.THROTTLED
        case.failures.append(attempt)
        case.not_before = asyncio.get_running_loop().time() + attempt.retry_after
        self.failing[case] = None
        if attempt.reply.is_billed:
            earlier, case.bill = case.bill, attempt.reply
            if earlier:
                self._questions.on_overhead(case.request, earlier)
        if attempt.kind is AttemptKind.THROTTLED and self._has_only_been_throttled_for_a_minute():
            raise explain(self._endpoint, attempt)
        is_overdue = self.witness.seconds_since_answer() > A_MINUTE_AND_MORE
        if attempt.kind is AttemptKind.THROTTLED and case.throttled < _THROTTLES and not is_overdue:
            await self._queue_again(case, attempt.retry_after)
        elif not case.is_suspect or is_overdue:  # A suspect is expected to fail, which is no sign of an outage.
            self._streak.append(case)

    async def _queue_again(self, case: Case, retry_after: float) -> None:
        self._throttled.add(case.number)
        await asyncio.sleep(retry_after + random.uniform(0.05, 0.2) * 2**case.throttled)
        if case.number < self._sent and case.number + 1 not in self._throttled:
            self._singled_out.add(case)
        self._go_first.append(case)

    def _has_only_been_throttled_for_a_minute(self) -> bool:
        """An earlier run may have used up one minute's requests, but no more."""
        return not self._dispatcher.has_answered and self.witness.seconds_since_answer() >= MINUTE

    def _is_all_failing(self) -> bool:
        if not self._streak:
            return False
        if self.faults.answers:
            enough = _STREAK
        else:
            enough = _FIRST_SETUP_STREAK if self._streak[-1].failures[-1].kind in SETUP else _FIRST_STREAK
        return len(self._streak) >= enough or self.witness.seconds_since_answer() > A_MINUTE_AND_MORE

    async def _wait_for_endpoint(self) -> None:
        last = self._streak[-1]
        await asyncio.sleep(max(0, last.not_before - asyncio.get_running_loop().time()))
        await self.witness.is_up(last.request)
        self._streak.clear()
        if not self.witness.exists and len(self.failing) >= (_HOPELESS_IF_BILLED if last.bill else _HOPELESS):
            raise self.hopeless()

    async def _test_held(self) -> None:
        """Releases the replies that are held back, if the endpoint now shows that it works."""
        sent = self._sent
        await self.witness.rule_out_notice(list(self._notices.held), thorough=False)
        self._sent += 1  # The test takes a place in the order of sending.
        if not self._notices.stretch:
            self._notices.release_before(sent + 1)

    async def _test_stretch(self, example: Held) -> None:
        """Alike replies in a row are a notice that lasts, which raises, one that has passed, or the model's own."""
        await self.witness.rule_out_notice([example], thorough=True)
        while self._in_flight:
            await self._wait()
        stretch = self._notices.like(example)
        if self._notices.is_beyond_chance(stretch) and not await self._comes_again(stretch):
            self._notices.withdraw(stretch)  # It was a notice, and has passed.
            for held in stretch:
                self._questions.on_overhead(held.request, held.reply)
                self._go_first.append(Case(held.request))
        else:
            self._notices.trust(example)
        self._notices.end_stretch()

    async def _comes_again(self, stretch: list[Held]) -> bool:
        """Whether any of a few of these posts gets the same text again from an endpoint that works."""
        for held in random.sample(stretch, _ASKED_AGAIN):
            if await self.witness.says_again(held):
                # The notice may have come back meanwhile.
                await self.witness.rule_out_notice([held], thorough=False)
                return True
        return False
