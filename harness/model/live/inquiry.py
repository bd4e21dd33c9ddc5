"""Asking an endpoint about many posts, so that only the model's own answers are reported.

Each post is asked once. Those that failed are asked again in rounds, until each has an answer or is shown to be the
cause of its own failure: it keeps failing while others pass.
"""

import asyncio
import random
from collections.abc import Iterator

from harness.errors import NoResultError
from harness.model.endpoint import Endpoint
from harness.model.evidence.suspects import Case
from harness.model.live.dispatcher import Dispatcher
from harness.model.live.rounds import Rounds
from harness.model.types import Questions

_BACKLOG = 2000
"""So many failed posts are kept in memory before they are asked again."""
_ALONE, _ALONE_IF_SEEN_TO_PASS = 8, 50
"""So many suspects have their last attempt alone: more if other posts have got over the same failure."""
_FRUITLESS_ROUNDS = 150


class Inquiry:
    def __init__(self, endpoint: Endpoint, dispatcher: Dispatcher, questions: Questions) -> None:
        self._requests, self._more_to_ask = questions.requests, True
        self._rounds = Rounds(endpoint, dispatcher, questions)
        self._one_by_one = False
        """Whether posts were seen to fail because of their neighbours."""

    async def run(self) -> BaseException | None:
        """Returns what ended the work early: asyncio would not pass on a callback's SystemExit as it is."""
        try:
            try:
                while self._more_to_ask:
                    await self._rounds.ask(self._new_cases())
                    await self._settle_failures()
                    await self._rounds.clear_held()
                    await self._settle_failures()
            except NoResultError:
                await self._rounds.wait_for_last_answers()
                await self._rounds.give_up()
                raise
            except asyncio.CancelledError:
                await self._rounds.give_up()
                raise
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            return error
        finally:
            await self._rounds.cancel()
        return None

    def _new_cases(self) -> Iterator[Case]:
        for request in self._requests:
            yield Case(request)
            if len(self._rounds.failing) >= _BACKLOG:
                return
        self._more_to_ask = False

    async def _settle_failures(self) -> None:
        """Asks the failed posts again in rounds, until each is answered or convicted."""
        rounds, fruitless = self._rounds, 0
        if rounds.witness.exists:  # Others have passed, so the first failure counts.
            for case in list(rounds.failing):
                case.strikes = 1
        while suspects := self._suspects():
            await self._pause(suspects, fruitless)
            unproven = [case for case in suspects if case.strikes + 1 < rounds.faults.strikes_needed(case)]
            if not rounds.witness.exists:  # With no answer at all, nothing can count against a post.
                await rounds.ask(suspects)
                await rounds.witness.is_up(suspects[0].request)
                if fruitless >= 2 and not rounds.witness.exists:
                    raise rounds.hopeless()
            elif unproven:
                await self._try(unproven)
            else:
                await self._try_for_the_last_time(suspects)
            fruitless = fruitless + 1 if len(rounds.failing) == len(suspects) else 0
            if fruitless > _FRUITLESS_ROUNDS:
                raise rounds.hopeless()

    def _suspects(self) -> list[Case]:
        """The posts that still fail, in a new order each time, so that none keeps the same neighbours."""
        for case in list(self._rounds.failing) if self._rounds.witness.exists else ():
            if case.is_cut_off_in_thought:
                self._rounds.convict(case)
        return random.sample(list(self._rounds.failing), len(self._rounds.failing))

    async def _pause(self, suspects: list[Case], fruitless: int) -> None:
        asked_for = max(case.not_before for case in suspects) - asyncio.get_running_loop().time()
        await asyncio.sleep(max(0, asked_for) + min(0.02 * 2**fruitless, 0.25) * random.uniform(0.5, 1))

    async def _try(self, suspects: list[Case]) -> None:
        """One more attempt each, or two. A failure is a strike if another request is answered after it."""
        rounds = self._rounds
        # Were a witness to follow every attempt, a fault that comes every other time would always meet the suspect.
        room = min(rounds.faults.strikes_needed(case) - case.strikes for case in suspects) - 1
        attempts = random.choice((1, 2)) if room > 1 and suspects[0].is_suspect else 1
        left = suspects
        for _ in range(attempts):
            await rounds.ask(left, alone=self._one_by_one)
            left = [case for case in left if case in rounds.failing]
        most_passed = 2 * len(left) <= len(suspects)
        if left and (most_passed or await rounds.witness.is_up(left[0].request)):
            for case in left:
                case.strikes += attempts

    async def _try_for_the_last_time(self, suspects: list[Case]) -> None:
        """The last attempt goes alone, since one overlong post can make a server abort its neighbours.

        Only a sample goes alone at first. If one of those then passes, all are tried anew, one by one.
        """
        rounds = self._rounds
        sample = _ALONE_IF_SEEN_TO_PASS if any(map(rounds.faults.has_seen_pass, suspects)) else _ALONE
        for case in suspects if self._one_by_one else suspects[:sample]:
            await rounds.ask([case])
            if case not in rounds.failing and not self._one_by_one:
                self._start_anew_one_by_one()
                return
        if not self._one_by_one:
            await rounds.ask(suspects[sample:])
        left = [case for case in suspects if case in rounds.failing]
        if left and await rounds.witness.is_up(left[0].request):
            for case in left:
                case.strikes += 1
                if case.strikes >= rounds.faults.strikes_needed(case):
                    rounds.convict(case)

    def _start_anew_one_by_one(self) -> None:
        self._one_by_one = True
        self._rounds.faults.forget()
        for case in self._rounds.failing:
            case.strikes = 0
