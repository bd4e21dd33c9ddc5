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

from harness.run.disk import damaged
from harness.run.folder import BATCHES
from harness.scoring.answers import Ints


@dataclass
class BatchPart:
    """Some requests that went out together, as one shard or one batch."""

    number: int
    lines: int = 0
    checks: int = 0
    """How many lines at its end only test the server."""
    checks_passed: int = 0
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
    """Whether the user has been told that the vendor does not have it."""

    @property
    def is_checked(self) -> bool:
        return 0 < self.checks <= self.checks_passed

    @property
    def worked(self) -> bool:
        """Whether the server is shown to have worked while it had this part."""
        return self.passed > 0 or self.is_checked


@dataclass
class Notes:
    requests: str = ""
    """A digest of all the run's requests, and of where they go."""
    parts: list[BatchPart] = field(default_factory=list)
    answers: int = 0
    faults: dict[str, int] = field(default_factory=dict)
    """By symptom, the failures of requests that were answered later."""
    symptoms: list[str] = field(default_factory=list)
    notices: list[tuple[str, str | None]] = field(default_factory=list)
    """Texts that may be a gateway's, each with the label that it reads as."""
    own_texts: list[tuple[str, str | None]] = field(default_factory=list)
    """Those that proved to be the model's."""
    charges: int | None = None
    """While results are being stored: how many charges the run had before."""
    leftovers: list[str] = field(default_factory=list)
    """Our files at the vendor that are no longer needed."""
    may_have_strays: bool = False
    """Whether an upload broke off, so that a file may be there whose id we never learned."""
    most_lines: int | None = None
    most_open: int | None = None
    """These two are what the vendor's queue was found to take."""


_COLUMNS = {
    "out": "i4",  # the part whose result is awaited, or 0
    "failed_in": "i4",  # the part of a failure that is a strike once that part is shown to have worked
    "failures": "i2",
    "strikes": "i2",
    "symptom": "i2",  # of the latest failure, counted from 1 among `Notes.symptoms`
    "mixed": "?",  # whether it has failed in several ways
    "doubted": "?",  # whether its latest reply may be a notice
}


class BatchLedger:
    def __init__(self, folder: Path, requests: int) -> None:
        self._path, self.notes = folder / BATCHES, notes_in(folder)
        self.columns = {name: np.zeros(requests, kind) for name, kind in _COLUMNS.items()}
        """Each has a value for every distinct request, by its number in the plan."""
        self.seen: Ints = np.zeros(0, np.int64)
        """Sorted marks of the result lines that were taken but not stored, so that none counts twice."""
        if self._path.exists():
            with _opened(self._path) as stored:
                self.seen = stored["seen"]
                for name in self.columns.keys() & stored.keys():
                    self.columns[name][:] = stored[name]
        self.out = self.columns["out"]

    def new_part(self) -> BatchPart:
        self.notes.parts.append(part := BatchPart(len(self.notes.parts) + 1))
        return part

    def part(self, number: int) -> BatchPart:
        """Number 0 gives a part that never worked."""
        return self.notes.parts[number - 1] if number else BatchPart(0)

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
            used = {name: column for name, column in self.columns.items() if column.any()}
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
