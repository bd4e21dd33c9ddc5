"""The lines of a batch's input, and their ids."""

import hashlib
from collections.abc import Iterator
from typing import IO

import orjson

from harness.model.attempt import AttemptKind
from harness.model.batch.vendors import BatchTerms
from harness.model.cache import Key
from harness.model.evidence import controls
from harness.model.types import Request
from harness.run.batch.ledger import BatchLedger, BatchPart
from harness.run.info import RunInfo
from harness.run.plan import Plan

NAME_THE_POST = (AttemptKind.MODERATED, AttemptKind.TOO_LONG)
"""Failures that no outage gives, so that they need no check beside them."""
_CHECKS = 2
_ROOM_FOR_CHECKS = 100_000


class Ids:
    """An id is the run's tag, the request's hash and the repeat. A check has its part in place of a hash."""

    def __init__(self, info: RunInfo) -> None:
        self.tag = hashlib.sha256(f"{info.experiment.name} {info.created.timestamp()}".encode()).hexdigest()[:10]

    def of(self, key: Key) -> str:
        return f"{self.tag}-{key[0]}-{key[1]}"

    def of_check(self, part: BatchPart, number: int) -> str:
        return self.of((f"check{part.number}", number))

    def key_in(self, custom_id: str) -> Key | None:
        """None for another run's id."""
        match custom_id.split("-"):
            case [self.tag, request_hash, repeat] if repeat.isdecimal() and len(repeat) < 4:
                return request_hash, int(repeat)
        return None

    @staticmethod
    def part_checked_by(key: Key) -> int:
        """0 for a post's request."""
        return int(key[0][5:]) if key[0].startswith("check") and key[0][5:].isdecimal() else 0


class Writer:
    """Cuts requests into parts that the vendor takes."""

    def __init__(self, plan: Plan, ids: Ids, ledger: BatchLedger, terms: BatchTerms, numbers: Iterator[int]) -> None:
        self._plan, self._ids, self._ledger, self._terms, self._numbers = plan, ids, ledger, terms, numbers
        self._next = next(numbers, None)

    @property
    def has_more(self) -> bool:
        return self._next is not None

    def write_part(self, file: IO[bytes]) -> BatchPart:
        """The ledger gets the part, but is not saved."""
        ledger, part, size = self._ledger, self._ledger.new_part(), _ROOM_FOR_CHECKS
        most, suspect = min(self._terms.lines, ledger.notes.most_lines or self._terms.lines), None
        while (number := self._next) is not None:
            request = self._plan.request_at(number)
            line = self._line(self._ids.of(self._plan.askers.key(number)), request)
            suspect = suspect or (request if self._needs_checks(number) else None)
            size += len(line)
            if part.lines and (part.lines + (_CHECKS if suspect else 0) >= most or size > self._terms.size):
                break
            file.write(line)
            ledger.out[number] = part.number
            part.lines += 1
            self._next = next(self._numbers, None)
        if suspect and (part.lines == 1 or part.lines + _CHECKS <= most):
            part.checks = _CHECKS
            for check in range(_CHECKS):
                file.write(self._line(self._ids.of_check(part, check), controls.for_a_number(suspect)[0]))
        file.flush()
        return part

    def _needs_checks(self, number: int) -> bool:
        """Most failures pass at the second try. After that, only other lines that pass can show whose fault it is."""
        columns = self._ledger.columns
        if columns["failures"].item(number) < 2:
            return bool(columns["doubted"].item(number))
        kind = self._ledger.notes.symptoms[columns["symptom"].item(number) - 1].partition(" ")[0]
        return bool(columns["doubted"].item(number)) or AttemptKind[kind] not in NAME_THE_POST

    def _line(self, custom_id: str, request: Request) -> bytes:
        line = {"custom_id": custom_id, "method": "POST", "url": self._terms.url, "body": request.body()}
        return orjson.dumps(line, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE)
