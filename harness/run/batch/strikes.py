"""The rules of `model/evidence/suspects.py`, for failures that come a batch apart and are kept in the ledger."""

from collections import Counter

import numpy as np

from harness.model.attempt import SETUP, Attempt, AttemptKind
from harness.model.evidence.suspects import Case, FaultCount, Symptom
from harness.model.types import Reply, Request
from harness.run.batch.ledger import BatchLedger
from harness.run.batch.lines import NAME_THE_POST

_RISK_FOR_A_RUN = 0.005
"""Of any wrong conviction. Live requests can afford a far smaller one, but here each further try may take a day."""
_SAY_NOTHING_OF_THE_POST = SETUP | {AttemptKind.THROTTLED, AttemptKind.OVER_QUOTA, AttemptKind.NOT_RUN}


class Strikes:
    def __init__(self, ledger: BatchLedger, has_answers: bool) -> None:
        self._ledger, self._notes, self._columns = ledger, ledger.notes, ledger.columns
        self._had_answers = has_answers
        self.added = 0

    def note_answer(self, number: int) -> None:
        self._notes.answers += 1
        if strikes := self._columns["strikes"].item(number):  # Its other failures were an outage's.
            symptom = self._notes.symptoms[self._columns["symptom"].item(number) - 1]
            self._notes.faults[symptom] = self._notes.faults.get(symptom, 0) + strikes

    def note_failure(self, number: int, attempt: Attempt, part: int) -> bool:
        """Whether it may be the post's doing."""
        if attempt.kind in _SAY_NOTHING_OF_THE_POST:
            return False
        columns, symptoms, symptom = self._columns, self._notes.symptoms, f"{attempt.kind.name} {attempt.status}"
        if symptom not in symptoms:
            symptoms.append(symptom)
        code = symptoms.index(symptom) + 1
        columns["mixed"][number] |= columns["symptom"].item(number) not in (0, code)
        columns["symptom"][number], columns["failed_in"][number] = code, part
        columns["failures"][number] += 1
        return True

    def count(self) -> FaultCount:
        """Makes a strike of each failure that came while others passed. Gives the faults that have proved to pass."""
        notes, columns = self._notes, self._columns
        waiting = np.flatnonzero(columns["failed_in"])
        worked = np.array([False, *(part.worked for part in notes.parts)])
        is_plain = np.array([False, *(_symptom(name)[0] in NAME_THE_POST for name in notes.symptoms)])
        struck = waiting[worked[columns["failed_in"][waiting]] | (is_plain[columns["symptom"][waiting]] & self._any)]
        columns["strikes"][struck] += 1
        columns["failed_in"][struck] = 0
        self.added = len(struck)
        faults = Counter({_symptom(name): count for name, count in notes.faults.items()})
        return FaultCount(notes.answers, faults, risk=_RISK_FOR_A_RUN / len(self._ledger.out), comes_in_bursts=False)

    def verdict(self, number: int, request: Request, attempt: Attempt, faults: FaultCount) -> Reply | None:
        """The reply to store, if the post is shown to be the cause."""
        others = [attempt._replace(status=-1)] * self._columns["mixed"].item(number)
        case = Case(request, failures=[*others, attempt])
        is_final = self._any and case.is_cut_off_in_thought
        if is_final or self._columns["strikes"].item(number) >= faults.strikes_needed(case):
            return case.final_reply()
        return None

    @property
    def _any(self) -> bool:
        """Whether any request of the run has been answered."""
        return self._had_answers or self._notes.answers > 0


def _symptom(name: str) -> Symptom:
    kind, status = name.split()
    return AttemptKind[kind], int(status)
