"""Whether a post that keeps failing is itself the cause. Arithmetic only: no clock, no network.

A failure is a strike against its post once another request has been answered after it. The post is convicted when so
many strikes in a row would hardly ever come from the passing faults that this endpoint shows.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from harness.model.attempt import Attempt, AttemptKind
from harness.model.types import Reply, Request

_WRONG_CONVICTION = 1e-7
_FEWEST_STRIKES = 3
_FAULT_RATE, _HIGHEST_FAULT_RATE = 0.2, 0.7
"""The share of attempts that we take to fail by chance, at least and at most."""
_RARER = {
    # These say that the post is the cause, and vendors frown on sending it again and again.
    AttemptKind.MODERATED: 0.004,
    AttemptKind.TOO_LONG: 0.004,
    # These cost money or minutes each time. If they do come and go, the count of faults raises the rate.
    AttemptKind.ONLY_REASONING: 0.004,
    AttemptKind.TIMED_OUT: 0.01,
    AttemptKind.EMPTY: 0.03,
}

Symptom = tuple[AttemptKind, int]
"""A failure's kind and status. Its words are left out, since they may hold an id."""


@dataclass(eq=False, slots=True)
class Case:
    """A request, and how it has fared."""

    request: Request
    number: int = 0
    """Its latest attempt's place in the order of sending."""
    failures: list[Attempt] = field(default_factory=list)
    strikes: int = 0
    throttled: int = 0
    """How many of its attempts were throttled."""
    not_before: float = 0
    """The time that the server asked us to wait for."""
    bill: Reply | None = None
    """Its latest failure that was billed. Earlier ones have gone to the overhead."""

    @property
    def is_suspect(self) -> bool:
        """Whether it has failed more than once while others passed."""
        return self.strikes > 1

    def final_reply(self) -> Reply:
        """For a convicted post: its commonest failure, since passing faults may be mixed in."""
        ((commonest, _),) = Counter(map(_symptom, self.failures)).most_common(1)
        reply = next(failure.reply for failure in reversed(self.failures) if _symptom(failure) == commonest)
        return self._billed(replace(reply, outcome="refused") if reply.outcome == "failed" else reply)

    @property
    def is_cut_off_in_thought(self) -> bool:
        """Reasoning that was cut off is text, and asking again for better text would flatter the model."""
        return self.failures[-1].kind is AttemptKind.ONLY_REASONING and bool(self.failures[-1].reply.text.strip())

    def unfinished_reply(self) -> Reply:
        reply = self.failures[-1].reply
        return self._billed(replace(reply, outcome="failed", error=reply.error or "the reply holds no answer"))

    def _billed(self, reply: Reply) -> Reply:
        return replace(reply, usage=self.bill.usage, time=self.bill.time) if self.bill else reply


class FaultCount:
    """The answers, and the failures that proved to be passing."""

    def __init__(
        self,
        answers: int = 0,
        faults: Mapping[Symptom, int] = {},
        *,
        risk: float = _WRONG_CONVICTION,
        comes_in_bursts: bool = True,
    ) -> None:
        """`risk` is that of convicting a post wrongly. Attempts that are seconds apart may meet one burst of faults."""
        self.answers, self._faults = answers, Counter(faults)
        self._risk, self._comes_in_bursts = risk, comes_in_bursts

    def add_answer(self, after: list[Attempt]) -> None:
        """Counts an answer, and the failures that its request had before."""
        self.answers += 1
        for failure in after:
            self._faults[_symptom(failure)] += 1

    def forget(self) -> None:
        self.answers = 0
        self._faults.clear()

    def has_seen_pass(self, case: Case) -> bool:
        return any(self._faults[_symptom(failure)] for failure in case.failures)

    def strikes_needed(self, case: Case) -> int:
        """The fewest failures in a row that passing faults would give with a chance of at most `risk`."""
        symptoms = set(map(_symptom, case.failures))
        # A post that always fails in one way is not explained by faults of other kinds.
        faults = self._faults[_symptom(case.failures[0])] if len(symptoms) == 1 else self._faults.total()
        # This is the rate seen, plus two standard errors.
        seen = (faults + 1 + 2 * math.sqrt(faults)) / (self.answers + faults + 3)
        assumed = max(_RARER.get(kind, _FAULT_RATE) for kind, _ in symptoms) if self._comes_in_bursts else 0
        rate = min(max(seen, assumed), _HIGHEST_FAULT_RATE)
        return max(_FEWEST_STRIKES, math.ceil(math.log(self._risk, rate)))


def _symptom(failure: Attempt) -> Symptom:
    return failure.kind, failure.status
