"""The rules of `model/evidence/suspects.py`, for failures that come a batch apart and are kept in the ledger."""

import numpy as np

from harness.model.attempt import SETUP, Attempt, AttemptKind
from harness.model.evidence.suspects import Case, FaultCount, Symptom
from harness.model.types import Reply
from harness.run.batch.ledger import NO_REQUEST, BatchLedger, BatchPart

_RISK_FOR_A_RUN = 0.005
"""Of any wrong conviction. Live requests can afford a far smaller one, but here each further try may take a day."""
_SAY_NOTHING_OF_THE_POST = SETUP | {AttemptKind.THROTTLED, AttemptKind.OVER_QUOTA, AttemptKind.NOT_RUN}
_NAME_THE_POST = (AttemptKind.MODERATED, AttemptKind.TOO_LONG)
"""No outage gives these, so they count without other lines that pass beside them."""


class Strikes:
    def __init__(self, ledger: BatchLedger, *, had_answers: bool) -> None:
        self._ledger, self._notes, self._had_answers = ledger, ledger.notes, had_answers

    def note_answer(self, number: int) -> None:
        """The request's strikes have proved to be passing faults. Its other failures were an outage's."""
        self._notes.answers += 1
        if strikes := self._ledger.strikes.item(number):
            symptom = _latest_symptom(self._ledger, number)
            self._notes.faults[symptom] = self._notes.faults.get(symptom, 0) + strikes

    def note_failure(self, number: int, attempt: Attempt, part: BatchPart) -> bool:
        """Says whether it may be the post's doing."""
        if attempt.kind in _SAY_NOTHING_OF_THE_POST:
            return False
        ledger, symptoms, symptom = self._ledger, self._notes.symptoms, f"{attempt.kind.name} {attempt.status}"
        if symptom not in symptoms:
            symptoms.append(symptom)
        code = symptoms.index(symptom) + 1
        ledger.mixed[number] |= ledger.symptom.item(number) not in (0, code)
        ledger.symptom[number], ledger.failed_in[number] = code, part.number
        ledger.failures[number] += 1
        return True

    def add_strikes(self) -> int:
        """Makes a strike of each failure that came while others passed, and says how many those are."""
        ledger, notes = self._ledger, self._notes
        # Parts and symptoms are numbered from 1.
        worked = np.array([False, *(part.worked for part in notes.parts)])
        names_the_post = np.array([False, *(_parsed(name)[0] in _NAME_THE_POST for name in notes.symptoms)])
        waiting = np.flatnonzero(ledger.failed_in)
        counts = worked[ledger.failed_in[waiting]] | (names_the_post[ledger.symptom[waiting]] & self._has_answers)
        struck = waiting[counts]
        ledger.strikes[struck] += 1
        ledger.failed_in[struck] = 0
        return len(struck)

    def fault_count(self) -> FaultCount:
        faults = {_parsed(name): count for name, count in self._notes.faults.items()}
        risk = _RISK_FOR_A_RUN / len(self._ledger.out)
        return FaultCount(self._notes.answers, faults, risk=risk, comes_in_bursts=False)

    def verdict(self, number: int, attempt: Attempt, faults: FaultCount) -> Reply | None:
        """The reply to store, if the post is shown to be the cause."""
        # The ledger keeps no earlier failures. One with another status stands for them if they differed.
        others = [attempt._replace(status=-1)] if self._ledger.mixed.item(number) else []
        case = Case(NO_REQUEST, failures=[*others, attempt])
        is_final = self._has_answers and case.is_cut_off_in_thought
        if is_final or self._ledger.strikes.item(number) >= faults.strikes_needed(case):
            return case.final_reply()
        return None

    @property
    def _has_answers(self) -> bool:
        return self._had_answers or self._notes.answers > 0


def keeps_failing_unexplained(ledger: BatchLedger, number: int) -> bool:
    """Most failures pass at the second try. After that, only other lines that pass can show whose fault it is."""
    return ledger.failures.item(number) >= 2 and _parsed(_latest_symptom(ledger, number))[0] not in _NAME_THE_POST


def _latest_symptom(ledger: BatchLedger, number: int) -> str:
    return ledger.notes.symptoms[int(ledger.symptom.item(number)) - 1]


def _parsed(symptom: str) -> Symptom:
    kind, status = symptom.split()
    return AttemptKind[kind], int(status)
