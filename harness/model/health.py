"""Telling one post's trouble from the endpoint's."""

import time
from dataclasses import replace
from typing import NamedTuple

from harness.model.failures import Attempt, Kind
from harness.model.types import Reply, Request

_HARMLESS = "Hello"
FEW_POSTS = 8
"""So many posts may each fail for reasons of their own."""


class Outage:
    """The passing failures since the endpoint last gave anything else."""

    _MANY_FAILURES, _SOME_FAILURES = 12, 5

    def __init__(self) -> None:
        self._ever_up = False
        self._failures = 0
        self._requests: set[int] = set()
        self._since = self._latest = self._attempted = 0.0
        self.is_throttling = False

    def end(self) -> None:
        self._ever_up = True
        self._failures = 0
        self._requests.clear()
        self.is_throttling = False

    def attempted(self) -> None:
        self._attempted = time.monotonic()

    def add(self, request: Request, kind: Kind) -> None:
        self._latest = time.monotonic()
        if not self._failures:
            self._since = self._latest
        self._failures += 1
        self._requests.add(id(request))
        self.is_throttling = kind is Kind.THROTTLED

    def pause(self) -> float:
        """Seconds until the next attempt. While everything fails, one a second is enough."""
        if self._failures < self._MANY_FAILURES or len(self._requests) < FEW_POSTS:
            return 0
        return max(0, self._attempted + 1 - time.monotonic())

    def is_lasting(self, kind: Kind, more_to_ask: bool) -> bool:
        if (
            kind in (Kind.BROKEN, Kind.OVERLOADED, Kind.TIMED_OUT)
            and not more_to_ask
            and len(self._requests) < FEW_POSTS
        ):
            return False  # The last few posts use up their own attempts.
        # A limit per minute clears within one. An endpoint that never worked is more likely wrong than down.
        patience = (65 if self._ever_up else 20) if kind is Kind.THROTTLED else (15 if self._ever_up else 2)
        seconds = self._latest - self._since
        if self._failures >= self._MANY_FAILURES:
            return seconds >= patience
        return self._failures >= self._SOME_FAILURES and seconds >= 3 * patience


class Doubt(NamedTuple):
    request: Request
    attempt: Attempt
    sent: int
    """The attempt's place in the order of sending."""

    def as_failure(self) -> Reply:
        reply = self.attempt.reply
        return replace(reply, outcome="failed", error=reply.error or "the reply holds no answer")


class Doubts:
    """Refusals and empty replies, held back until it is clear that the post is the cause.

    They score as wrong and are never asked again, which would be false if the prompt, a parameter or the
    account were at fault. An answer to a later request clears them. Failing that, the control does:
    the same request with a harmless post.
    """

    _BEFORE_CONTROL, _BEFORE_GIVING_UP = 4, 12

    def __init__(self, any_answered: bool) -> None:
        self.held: list[Doubt] = []
        self.any_answered = any_answered
        self._in_a_row = 0
        self._control_passed = False

    def add(self, doubt: Doubt) -> None:
        self.held.append(doubt)
        self._in_a_row += 1

    def cleared_by_answer(self, sent: int) -> list[Doubt]:
        self.any_answered, self._in_a_row = True, 0
        cleared = [doubt for doubt in self.held if doubt.sent < sent]
        self.held = [doubt for doubt in self.held if doubt.sent > sent]
        return cleared

    def cleared_by_control(self, sent: int) -> list[Doubt]:
        """Before any real answer it only buys time: a harmless post may pass where no real one does."""
        self._control_passed = True
        return self.cleared_by_answer(sent) if self.any_answered else []

    def need_control(self, at_end: bool) -> bool:
        if not self.any_answered:
            return not self._control_passed and len(self.held) >= (1 if at_end else self._BEFORE_CONTROL)
        is_unexplained = any(doubt.attempt.kind is Kind.REJECTED for doubt in self.held)
        return self._in_a_row >= self._BEFORE_CONTROL or (at_end and is_unexplained)

    def control(self) -> Request:
        request = self.held[-1].request
        system, user = request.system, request.user
        if request.post in user:
            # Only the last occurrence, since a short post may also be a word of the instructions.
            user = _HARMLESS.join(user.rsplit(request.post, 1)) if request.post else user + _HARMLESS
        elif system:
            system = _HARMLESS.join(system.rsplit(request.post, 1))
        return Request(system, user, _HARMLESS)

    @property
    def are_hopeless(self) -> bool:
        return not self.any_answered and len(self.held) >= self._BEFORE_GIVING_UP
