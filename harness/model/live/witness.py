"""Testing the endpoint itself, mostly by asking again about a post that it has answered: a witness."""

import asyncio
import random
from collections import deque
from collections.abc import Callable, Sequence

from harness.errors import NoResultError, log
from harness.foreign import retold
from harness.language import tr
from harness.model.advice import explain, explain_cut_prompt, explain_notice
from harness.model.attempt import OUTAGE, SETUP, Attempt, AttemptKind
from harness.model.endpoint import Endpoint
from harness.model.evidence import controls
from harness.model.evidence.notices import Held
from harness.model.evidence.suspects import FaultCount
from harness.model.evidence.truncation import PromptSizes
from harness.model.live.dispatcher import Dispatcher
from harness.model.types import WITNESSES, Questions, Reply, Request
from harness.text import excerpt

A_MINUTE_AND_MORE = 65
"""The seconds after which any limit by the minute has been renewed."""
_SHORT_PATIENCE, _FIRST_PATIENCE = 10, 2
"""The seconds given to failures that look like no outage, and to an endpoint that has never answered."""
_PROBES, _FIRST_PROBES = 8, 3
"""So many tests in a row must fail before a run stops: fewer if the endpoint has never answered."""
_THOROUGH = 3
"""So many tests must pass in a thorough one."""
_LONGEST_PAUSE = 15
_NO_OUTAGE = tuple(kind for kind in AttemptKind if kind not in OUTAGE)


class Witness:
    def __init__(self, endpoint: Endpoint, dispatcher: Dispatcher, questions: Questions, faults: FaultCount) -> None:
        self._endpoint, self._dispatcher, self._questions, self._faults = endpoint, dispatcher, questions, faults
        self._labelled = deque(questions.answered, maxlen=WITNESSES)
        self._unlabelled: deque[Request] = deque(maxlen=WITNESSES)
        """The latest answered requests. Those whose replies had no label serve only until some have one."""
        self._last_answer = asyncio.get_running_loop().time()
        self._was_answering = False
        self._sizes, self._measuring = PromptSizes(), asyncio.Lock()
        self._cut: NoResultError | None = None

    def note_answer(self, request: Request, *, is_sure: bool) -> None:
        """`is_sure` says that the reply named a label, and so was no notice."""
        (self._labelled if is_sure else self._unlabelled).append(request)
        self._last_answer, self._was_answering = asyncio.get_running_loop().time(), True

    @property
    def exists(self) -> bool:
        """Whether any post has been answered, in this call or before."""
        return bool(self._labelled or self._unlabelled)

    def seconds_since_answer(self) -> float:
        return asyncio.get_running_loop().time() - self._last_answer

    async def is_up(self, failing: Request) -> bool:
        """Whether the endpoint answers at the first try. If not, this waits until it does, or raises."""
        _, failures = await self._ask_until_answered(
            lambda: self._next_witness() or controls.with_harmless_post(failing)
        )
        return not failures

    async def rule_out_notice(self, held: Sequence[Held], *, thorough: bool) -> None:
        """Raises if the text that these replies hold comes back whatever is asked.

        A `thorough` test asks several times, since one key of a gateway's pool may be used up while the others work.
        """

        def is_back(reply: Reply) -> bool:
            label = self._questions.read(reply)
            return any(earlier.is_like(reply, label) for earlier in held)

        tests = _THOROUGH if thorough else 1
        if self._labelled:
            passed = returned = 0
            while passed < tests and passed + returned < WITNESSES:
                reply, _ = await self._ask_until_answered(lambda: self._next_witness() or held[0].request)
                is_good = self._questions.read(reply) is not None and not is_back(reply)
                passed, returned = passed + is_good, returned + (not is_good)
            if not passed and is_back(reply):
                raise explain_notice(self._endpoint, reply.text)
            # A model that often rambles may do so to a witness too, but not when it is asked for a number.
            tests = _THOROUGH if returned else 0
        for _ in range(tests):
            if (unexpected := await self._ask_for_a_number(held[0].request)) and is_back(unexpected):
                raise explain_notice(self._endpoint, unexpected.text)

    async def says_again(self, held: Held) -> bool:
        reply, _ = await self._ask_until_answered(lambda: held.request, or_else=_NO_OUTAGE)
        return held.is_like(reply, self._questions.read(reply))

    async def rule_out_cut(self, request: Request, reply: Reply) -> None:
        """Raises if the server answered without having seen the whole prompt."""
        if not self._sizes.may_be_cut(request, reply):
            return
        async with self._measuring:
            if self._sizes.may_be_cut(request, reply) and not self._cut:
                # A server that refuses the longer prompt does not cut prompts.
                second, _ = await self._ask_until_answered(lambda: controls.twice_as_long(request), or_else=_NO_OUTAGE)
                if self._sizes.was_cut(request, reply, second):
                    self._cut = explain_cut_prompt(self._endpoint, reply.prompt_tokens)
            if self._cut:
                raise self._cut

    async def _ask_for_a_number(self, like: Request) -> Reply | None:
        """The reply, unless it holds the number."""
        request, number = controls.for_a_number(like)
        # Reasoning may use up the reply's tokens, and a strict server may refuse such a question.
        reply, _ = await self._ask_until_answered(
            lambda: request, or_else=(AttemptKind.ONLY_REASONING, AttemptKind.EMPTY, AttemptKind.REJECTED)
        )
        return None if number in reply.text else reply

    async def _ask_once(self, request: Request) -> Attempt:
        await self._dispatcher.turn()
        attempt = await self._dispatcher.send(request)
        if attempt.reply.is_billed:
            self._questions.on_overhead(request, attempt.reply)
        return attempt

    def _next_witness(self) -> Request | None:
        witnesses = self._labelled or self._unlabelled
        witnesses.rotate()
        return witnesses[0] if witnesses else None

    async def _ask_until_answered(
        self, request: Callable[[], Request], or_else: Sequence[AttemptKind] = ()
    ) -> tuple[Reply, list[Attempt]]:
        """A reply, and the failures before it. It raises once the patience for that kind of failure is used up.

        A failure of a kind in `or_else` counts as the reply once such have come three times.
        """
        failures: list[Attempt] = []
        has_said_so = False
        while (attempt := await self._ask_once(request())).kind is not AttemptKind.ANSWER:
            failures.append(attempt)
            if sum(failure.kind in or_else for failure in failures) >= _FIRST_PROBES:
                return attempt.reply, failures
            patience, waited = self._patience(attempt.kind), self.seconds_since_answer()
            # A few failures in a row may be chance, unless they took long.
            probes = 1 if waited > A_MINUTE_AND_MORE else _PROBES if self._was_answering else _FIRST_PROBES
            if waited >= patience and len(failures) >= probes:
                raise explain(self._endpoint, attempt, was_answering=self._was_answering)
            if len(failures) >= _FIRST_PROBES and patience > _SHORT_PATIENCE and not has_said_so:
                has_said_so = True
                self._say_waiting(attempt, patience - waited)
            pause = min(0.1 * 2 ** min(len(failures) - 1, 10), _LONGEST_PAUSE, max(0.1, patience - waited))
            await asyncio.sleep(attempt.retry_after + pause * random.uniform(0.8, 1))
        if has_said_so:
            log.info(tr("{url} answers again.", url=self._endpoint.base_url))
        self._last_answer = asyncio.get_running_loop().time()
        self._faults.add_answer(failures)
        return attempt.reply, failures

    def _patience(self, kind: AttemptKind) -> float:
        if kind in SETUP:
            return 0
        if kind is AttemptKind.THROTTLED:  # An earlier run may have used up this minute's requests.
            return max(self._endpoint.patience if self._was_answering else 0, A_MINUTE_AND_MORE)
        if not self._was_answering:  # An endpoint that never worked is more likely wrong than down.
            return _FIRST_PATIENCE if kind in OUTAGE else 0
        return self._endpoint.patience if kind in OUTAGE else min(self._endpoint.patience, _SHORT_PATIENCE)

    def _say_waiting(self, attempt: Attempt, seconds: float) -> None:
        log.info(
            tr(
                "{url} is not answering ({error}). Waiting up to {seconds:,.0f} s for it to come back.",
                url=self._endpoint.base_url,
                error=retold(excerpt(attempt.reply.error or "", 100)),
                seconds=max(0, seconds),
            )
        )
