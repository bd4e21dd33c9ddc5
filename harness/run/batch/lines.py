"""The lines of a batch's input, and their ids."""

import hashlib
from collections.abc import Iterator
from typing import IO, NamedTuple

import orjson

from harness.model.batch.vendors import BatchTerms
from harness.model.cache import Key
from harness.model.evidence import controls
from harness.model.evidence.truncation import SMALLEST_CONTEXT
from harness.model.tokens import guess_prompt_tokens
from harness.model.types import Request
from harness.run.batch.ledger import BatchLedger, BatchPart
from harness.run.batch.strikes import keeps_failing_unexplained
from harness.run.info import RunInfo
from harness.run.plan import Plan

_CHECKS = 2
DOUBLED = _CHECKS
"""Among a part's checks, the number of the doubled prompt. Those before it ask for a number."""
_BYTES_FOR_CHECKS = 100_000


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


class _Checks(NamedTuple):
    """What the lines at a part's end, which only test the server, are made from."""

    suspect: Request | None = None
    to_double: Request | None = None
    longest_size: int = 0
    """The bytes in the part's longest line."""

    @property
    def lines(self) -> int:
        return (_CHECKS if self.suspect else 0) + (1 if self.to_double else 0)

    @property
    def size(self) -> int:
        return _BYTES_FOR_CHECKS + 2 * self.longest_size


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
        ledger, part = self._ledger, self._ledger.new_part()
        most_lines = min(self._terms.lines, ledger.notes.most_lines or self._terms.lines)
        size, checks = 0, _Checks()
        while (number := self._next) is not None:
            request = self._plan.request_at(number)
            line = self._line(self._ids.of(self._plan.askers.key(number)), request)
            needed = self._checks_with(checks, number, request, len(line))
            is_full = part.lines + 1 + needed.lines > most_lines or size + len(line) + needed.size > self._terms.size
            if part.lines and is_full:
                break
            file.write(line)
            ledger.out[number] = part.number
            part.lines, size, checks = part.lines + 1, size + len(line), needed
            self._next = next(self._numbers, None)
        self._write_checks(file, part, checks)
        file.flush()
        return part

    def _checks_with(self, checks: _Checks, number: int, request: Request, size: int) -> _Checks:
        """The checks that a part needs once it has this request too."""
        ledger = self._ledger
        if not checks.suspect and (ledger.doubted.item(number) or keeps_failing_unexplained(ledger, number)):
            checks = checks._replace(suspect=request)
        if size > checks.longest_size:
            is_long = ledger.notes.doubles_always or guess_prompt_tokens(request) >= SMALLEST_CONTEXT
            checks = checks._replace(longest_size=size, to_double=request if is_long else checks.to_double)
        return checks

    def _write_checks(self, file: IO[bytes], part: BatchPart, checks: _Checks) -> None:
        if checks.suspect:
            part.checks = _CHECKS
            for check in range(_CHECKS):
                file.write(self._line(self._ids.of_check(part, check), controls.for_a_number(checks.suspect)[0]))
        if checks.to_double:
            part.longest_prompt = guess_prompt_tokens(checks.to_double)
            file.write(self._line(self._ids.of_check(part, DOUBLED), controls.twice_as_long(checks.to_double)))

    def _line(self, custom_id: str, request: Request) -> bytes:
        line = {"custom_id": custom_id, "method": "POST", "url": self._terms.url, "body": request.body()}
        return orjson.dumps(line, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE)
