"""Replies that were paid for recently, shared by the runs in one folder."""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import orjson

from harness.errors import warn
from harness.model.types import Reply, Request, Usage

_SECONDS_BETWEEN_SAVES = 1
_SCHEMA = """
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, time REAL, expires REAL, receipt TEXT, reply BLOB);
    CREATE INDEX IF NOT EXISTS by_expiry ON replies (expires);
"""


def request_keys(base_url: str | None, model: str | None, params: dict[str, Any]) -> Callable[[Request], bytes]:
    """Two requests get the same key only if they say the same to the same endpoint, in the same repeat."""
    endpoint = orjson.dumps([base_url, model, params], option=orjson.OPT_SORT_KEYS)

    def key(request: Request) -> bytes:
        message = orjson.dumps([request.system, request.user, request.repeat])
        return hashlib.sha256(endpoint + message).digest()[:20]

    return key


class Cache:
    """A broken cache costs money but never a result, so it gives a warning and the run goes on without it."""

    def __init__(self, path: Path | None, hours: float) -> None:
        self._path, self._seconds = path, hours * 3600
        self._unsaved: list[tuple[bytes, float, float, str, bytes]] = []
        self._saved_at = time.monotonic()
        self._database: sqlite3.Connection | None = None
        if path:
            self._use(lambda database: database.executescript(_SCHEMA), opening=path)
            self._use(lambda database: database.execute("DELETE FROM replies WHERE expires < ?", [time.time()]))

    def find(self, keys: Iterable[bytes]) -> dict[bytes, tuple[Reply, str]]:
        """The reply and its receipt, for each key that has one young enough."""
        found: dict[bytes, tuple[Reply, str]] = {}
        oldest = time.time() - self._seconds

        def look_up(database: sqlite3.Connection) -> None:
            database.execute("BEGIN")  # one lock for all the look-ups
            for key in keys:
                query = "SELECT reply, receipt FROM replies WHERE key = ? AND time > ?"
                if row := database.execute(query, (key, oldest)).fetchone():
                    fields = orjson.loads(row[0])
                    usage = fields.pop("usage")
                    found[key] = Reply(**fields, usage=usage and Usage(**usage)), row[1]

        self._use(look_up)
        return found

    def add(self, key: bytes, reply: Reply, receipt: str) -> None:
        if reply.outcome == "answered":
            now = time.time()
            self._unsaved.append((key, now, now + self._seconds, receipt, orjson.dumps(reply)))
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self._save()

    def close(self) -> None:
        self._save()
        if self._database:
            self._database.close()

    def _save(self) -> None:
        rows, self._unsaved, self._saved_at = self._unsaved, [], time.monotonic()
        self._use(lambda database: database.executemany("REPLACE INTO replies VALUES (?, ?, ?, ?, ?)", rows))

    def _use(self, action: Callable[[sqlite3.Connection], object], *, opening: Path | None = None) -> None:
        try:
            if opening:
                # In a notebook, replies arrive on another thread.
                self._database = sqlite3.connect(opening, timeout=30, check_same_thread=False)
            if self._database:
                with self._database:
                    action(self._database)
        except (sqlite3.Error, orjson.JSONDecodeError) as error:
            warn(f"The reply cache can't be used ({error}). Delete {self._path} to start a new one.")
            if self._database:
                self._database.close()
            self._database = None
