"""Where each of a run's requests is, and how it has fared. It lives in the run's folder, and changes all at once."""

import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from harness.model.types import Request
from harness.run.disk import damaged
from harness.run.folder import BATCHES
from harness.scoring.answers import Ints

NO_REQUEST = Request("", [], {})
"""For rules that take a request but do not read it. Here a request goes by its number, and rendering it is slow."""
_COLUMNS = ("out", "failed_in", "failures", "strikes", "symptom", "mixed", "doubted")


@dataclass
class BatchPart:
    """Some requests that went out together, as one shard or one batch."""

    number: int
    lines: int = 0
    """How many requests it has. The lines that only test the server come on top."""
    checks: int = 0
    """How many lines ask for a number, to test that the server works."""
    checks_passed: int = 0
    longest_prompt: int = 0
    """Its guessed tokens, if one more line has it written twice to test that the server cuts no prompts. Else 0."""
    doubled_tokens: int | None = None
    """What the server counted in that line, once its result has come."""
    passed: int = 0
    """How many of its requests got a label."""
    shard: str | None = None
    """Its path from the runs folder."""
    is_open: bool = False
    """Whether the vendor may have a batch of it whose results we have not stored."""
    file: str | None = None
    batch: str | None = None
    asked_at: float | None = None
    """When we set about creating its batch. From then on the batch may exist."""
    alone: bool = True
    """Whether no other batch of the run was open by then."""
    was_missed: bool = False
    """Whether a run has stopped because the vendor did not give its batch or its results."""

    @property
    def is_checked(self) -> bool:
        return 0 < self.checks <= self.checks_passed

    @property
    def worked(self) -> bool:
        """Whether the server is shown to have worked while it had this part."""
        return self.passed > 0 or self.is_checked


@dataclass
class Notes:
    """What the ledger knows of the run as a whole."""

    requests: str = ""
    """A hash of all the run's requests, and of where they go."""
    parts: list[BatchPart] = field(default_factory=list)
    answers: int = 0
    faults: dict[str, int] = field(default_factory=dict)
    """By symptom, the failures of requests that were answered later."""
    symptoms: list[str] = field(default_factory=list)
    """Each kind and status of failure that has been met, as in "BROKEN 500"."""
    notices: list[tuple[str, str | None]] = field(default_factory=list)
    """Texts that may be a gateway's, each with the label that it reads as."""
    own_texts: list[tuple[str, str | None]] = field(default_factory=list)
    """Those that proved to be the model's."""
    doubles_always: bool = False
    """Whether a prompt has seemed cut, so that every later part is tested for it, however short its prompts."""
    charges: int | None = None
    """While results are being stored: how many charges the run had before."""
    leftovers: list[str] = field(default_factory=list)
    """Our files at the vendor that are no longer needed."""
    may_have_strays: bool = False
    """Whether an upload broke off, so that a file may be there whose id we never learned."""
    most_lines: int | None = None
    most_open: int | None = None
    """These two are what the vendor's queue was found to take."""


class BatchLedger:
    def __init__(self, folder: Path, requests: int) -> None:
        """Each column has a value for every distinct request, by its number in the plan."""
        self._path, self.notes = folder / BATCHES, notes_in(folder)
        self.out = np.zeros(requests, np.int32)
        """The part whose result is awaited, or 0."""
        self.failed_in = np.zeros(requests, np.int32)
        """The part of a failure that becomes a strike once that part is shown to have worked, or 0."""
        self.failures = np.zeros(requests, np.int16)
        self.strikes = np.zeros(requests, np.int16)
        self.symptom = np.zeros(requests, np.int16)
        """That of the latest failure, counted from 1 among `Notes.symptoms`."""
        self.mixed = np.zeros(requests, bool)
        """Whether it has failed in several ways."""
        self.doubted = np.zeros(requests, bool)
        """Whether it has had a reply that may be a notice."""
        self.seen: Ints = np.zeros(0, np.int64)
        """Sorted marks of the result lines that were taken but not stored as answers, so that none counts twice."""
        if self._path.exists():
            with _opened(self._path) as stored:
                self.seen = stored["seen"]
                for name in stored.keys() & _COLUMNS:
                    getattr(self, name)[:] = stored[name]

    def new_part(self) -> BatchPart:
        self.notes.parts.append(part := BatchPart(len(self.notes.parts) + 1))
        return part

    def part(self, number: int) -> BatchPart:
        """Number 0 gives a part that never worked."""
        return self.notes.parts[number - 1] if number else BatchPart(0)

    def part_of(self, request: int) -> BatchPart:
        return self.part(self.out.item(request))

    @property
    def open_parts(self) -> list[BatchPart]:
        return [part for part in self.notes.parts if part.is_open]

    def awaited(self) -> list[tuple[BatchPart, int]]:
        """The parts with results to come, and how many."""
        counts = np.bincount(self.out, minlength=len(self.notes.parts) + 1).tolist()
        return [(part, counts[part.number]) for part in self.notes.parts if counts[part.number]]

    def close(self, part: BatchPart) -> None:
        """What it has not answered is free to be sent again."""
        part.is_open = False
        self.out[self.out == part.number] = 0

    def save(self) -> None:
        draft = self._path.with_name(f".{self._path.name}")
        with draft.open("wb") as file:
            notes = np.frombuffer(orjson.dumps(self.notes), np.uint8)
            used = {name: getattr(self, name) for name in _COLUMNS if getattr(self, name).any()}
            np.savez_compressed(file, allow_pickle=False, notes=notes, seen=self.seen, **used)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._path)


def notes_in(folder: Path) -> Notes:
    if not (folder / BATCHES).exists():
        return Notes()
    with _opened(folder / BATCHES) as stored:
        notes = orjson.loads(stored["notes"].tobytes())
        return Notes(**notes | {"parts": [BatchPart(**part) for part in notes["parts"]]})


@contextmanager
def _opened(path: Path) -> Iterator[Mapping[str, Any]]:
    try:
        with np.load(path) as stored:
            yield stored
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path, error) from None
