"""A run's records, and the few numbers for each from which its counts, costs and comparisons are worked out."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from harness.inputs.experiment import Experiment
from harness.lazy import Lazy, Spool, View
from harness.model.types import Ending, Reply, Usage
from harness.scoring.answers import Ints
from harness.scoring.labels import label_form

Status = Literal["ok", "unparsed", "refused", "failed"]
STATUSES: tuple[Status, ...] = get_args(Status)
Origin = Literal["model", "cache", "duplicate", "stored", "file"]
"""Where a reply came from. Only those from the model were paid for by this run."""


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    repeat: int
    status: Status
    predicted: str | None
    reply: Reply
    origin: Origin
    receipt: str
    """Names one answer of the model wherever it is reused, so that a copy is never taken for a new one."""
    request: str | None = None
    """The hash of the request that the reply answers, or None where that is unknown."""

    @property
    def outcome(self) -> str:
        """The label, or else why there is none, in brackets, since a label may be called `refused` too."""
        return self.predicted or f"({self.status})"


class Charge(NamedTuple):
    """A reply on the bill."""

    time: int | None
    usage: Usage | None
    batched: bool = False


def reader_of(experiment: Experiment) -> Callable[[Reply], tuple[Status, str | None]]:
    """Gives a reply's status, and its label."""
    parse, forms = lru_cache(maxsize=4096)(experiment.parser()), experiment.label_set.by_form

    @lru_cache(maxsize=4096)
    def is_whole(text: str) -> bool:
        """Whether a reply that was cut off is a label that could not have gone on to be another."""
        start = label_form(text)
        return start in forms and all(forms[form] == forms[start] for form in forms if form.startswith(start))

    def read(reply: Reply) -> tuple[Status, str | None]:
        if reply.outcome in ("refused", "failed"):
            return reply.outcome, None
        label = parse(reply.text) if reply.outcome == "answered" or reply.in_schema or is_whole(reply.text) else None
        return "unparsed" if label is None else "ok", label

    return read


class Kind(NamedTuple):
    """What many records have in common."""

    status: Status
    predicted: str | None
    origin: Origin
    ending: Ending
    model: str | None
    fingerprint: str | None
    billed: bool
    batched: bool

    @property
    def answered(self) -> bool:
        return self.status in ("ok", "unparsed")


# `request` and `receipt` are hashes, or 0 if there is none. A float that is unknown is NaN.
_COLUMNS = {"position": "i", "repeat": "i", "kind": "i", "request": "q", "receipt": "q"} | dict.fromkeys(
    ("input", "cached_input", "output", "latency", "time"), "d"
)
_ROW = struct.Struct("=" + "".join(_COLUMNS.values()))
_ROW_TYPE = np.dtype(list(_COLUMNS.items()))


class Records(Lazy[Record]):
    """In order of arrival, with those that a later one replaced. By default all are held in memory."""

    def __init__(self, spool: Spool[Record] | None = None) -> None:
        self._spool = Spool[Record](held=math.inf) if spool is None else spool
        self._values: Lazy[Record] = self._spool
        self._rows = bytearray()
        self._kinds: dict[tuple[Any, ...], int] = {}

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Record]:
        return iter(self._values)

    def at(self, index: int) -> Record:
        return self._values.at(index)

    def add(self, position: int, record: Record, start: int | None = None) -> None:
        """`position` is that of the record's item, and `start` that of its line in the run's file."""
        self._spool.append(record, start)
        self._note(position, record)

    def reopen(self) -> None:
        self._spool.reopen()

    def changed(self, change: Callable[[Record], Record]) -> "Records":
        """The records as a function changes them. Nothing can be added to those."""
        others = Records()
        others._values = View(lambda index: change(self.at(index)), range(len(self)))
        for position, record in zip(self.column("position"), others, strict=True):
            others._note(position, record)
        return others

    @property
    def kinds(self) -> Sequence[Kind]:
        """The column `kind` counts among these."""
        return [Kind(*fields) for fields in self._kinds]

    def column(self, name: str, places: NDArray[Any] | None = None) -> NDArray[Any]:
        """A number for each record, or for those at some places. The place -1, where there is no record, gives 0."""
        values = np.frombuffer(self._rows, _ROW_TYPE)[name]
        if places is None:
            return values.copy()
        return np.where(places >= 0, values[places], 0) if len(values) else np.zeros(places.shape, values.dtype)

    def by_kind(self, value: Callable[[Kind], int]) -> Ints:
        """For each record, what a function gives for its kind."""
        values: Ints = np.array(list(map(value, self.kinds)), np.int64)[self.column("kind")]
        return values

    def latest(self, items: int, repeats: int) -> Ints:
        """Items by repeats: the place of the last record, or -1."""
        latest, places = np.full((items, repeats), -1), np.flatnonzero(self.column("repeat") < repeats)
        np.maximum.at(latest, (self.column("position", places), self.column("repeat", places)), places)
        return latest

    def _note(self, position: int, record: Record) -> None:
        reply, usage, nan = record.reply, record.reply.usage, math.nan
        kind = (
            record.status,
            record.predicted,
            record.origin,
            reply.outcome,
            reply.model,
            reply.fingerprint,
            reply.is_billed,
            reply.batched,
        )
        self._rows += _ROW.pack(
            position,
            record.repeat,
            self._kinds.setdefault(kind, len(self._kinds)),
            hash(record.request or ""),
            hash(record.receipt or ""),
            *((usage.input, usage.cached_input, usage.output) if usage else (nan, nan, nan)),
            nan if reply.latency is None else reply.latency,
            reply.time or 0,
        )
