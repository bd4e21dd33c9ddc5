"""Every reply that a search got, kept on disk so that an interrupted search pays for nothing twice."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

import orjson
from filelock import FileLock, Timeout

from harness.errors import InputError
from harness.language import tr
from harness.model.cache import Key
from harness.model.types import Reply, Usage
from harness.run.disk import keep_out_of_git

SEARCHES = ".searches"
_REPLIES, _FINISHED = "replies.jsonl", "finished"

Role = Literal["classifier", "editor"]


def mark_of(*facts: object) -> str:
    """A short hash that names some facts in a file's or a folder's name."""
    return hashlib.sha256(orjson.dumps(facts, option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)).hexdigest()[:12]


@dataclass(frozen=True, slots=True)
class JournalLine:
    role: Role
    key: Key | None
    """None for a reply that was billed but answers no question of the search, such as a control's."""
    reply: Reply
    paid: bool


class Journal:
    """One search's replies. Unlike the cache's they never expire, and each is written as it comes."""

    def __init__(self, runs_folder: Path, mark: str) -> None:
        """Takes up the unfinished search with this mark, if there is one. Nothing is written yet."""
        folders = (runs_folder / SEARCHES / f"{mark}-{number}" for number in count(1))
        self.number, self.folder = next(found for found in enumerate(folders, 1) if not (found[1] / _FINISHED).exists())
        self.lines: list[JournalLine] = []
        self.replies: dict[tuple[Role, Key | None], Reply] = {}
        self._read()

    @contextmanager
    def opened(self) -> Iterator[None]:
        keep_out_of_git(self.folder.parent)
        self.folder.mkdir(exist_ok=True)
        try:
            with FileLock(self.folder / ".lock", timeout=0), (self.folder / _REPLIES).open("ab") as self._file:
                self._file.write(b"\n")  # A crash may have torn the last line.
                yield
        except Timeout:
            raise InputError(tr("Another process is making the same search. Wait for it, or stop it.")) from None

    def add(self, line: JournalLine) -> None:
        self._file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
        self._file.flush()
        self._hold(line)

    def finish(self) -> None:
        """The same command then begins a new search."""
        (self.folder / _FINISHED).touch()

    def _hold(self, line: JournalLine) -> None:
        self.lines.append(line)
        self.replies[line.role, line.key] = line.reply

    def _read(self) -> None:
        path = self.folder / _REPLIES
        for written in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, KeyError, TypeError):  # A reply that can't be read is asked for again.
                found = orjson.loads(written)
                usage = found["reply"].pop("usage")
                reply = Reply(**found["reply"], usage=usage and Usage(**usage))
                self._hold(JournalLine(found["role"], found["key"] and tuple(found["key"]), reply, found["paid"]))
