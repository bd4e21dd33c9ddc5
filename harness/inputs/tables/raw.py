"""What every table format is read into: rows of text, among which the header is still to be found."""

import datetime
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from harness.inputs.tables.problems import Problems
from harness.language import later, tr
from harness.text import fold

MAX_ROWS = 1_000_000
"""Of a table that is read whole. So is the limit on cells."""
MAX_STREAMED_ROWS = 10_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 20_000_000
HEADER_WITHIN = 100
"""The header is looked for in this many rows."""

_SURROGATE = re.compile("[\ud800-\udfff]")

Wanted = Sequence[Sequence[str]]
"""The columns that a caller looks for, each as the names that it may have. The posts' comes first."""


@dataclass(frozen=True)
class Storage:
    """Where and how a file holds a table, for whoever edits a copy of it."""

    kind: Literal["delimited", "json", "workbook"]
    sheet: str = ""
    left: int = 0
    """How many empty columns of the sheet come before the table's first."""
    dialect: Mapping[str, Any] = field(default_factory=dict)
    """The arguments with which `csv.reader` reads it."""


@dataclass(frozen=True)
class RawTable:
    """A sheet or a file as it stands, with any title above its header, and rows of any length."""

    rows: Sequence[list[str]]
    numbers: Sequence[int]
    storage: Storage
    hidden: bool = False
    header: Sequence[str] | None = None
    """Where the format itself names the columns."""
    merged: Sequence[tuple[int, int, int]] = ()
    """Cells that span rows: the indices of the column, the first row and the last."""
    surplus: int = 0
    """How many more cells than the header the usual row was written with. Negative where it has fewer."""

    @property
    def sheet(self) -> str:
        return self.storage.sheet


def filled(row: Sequence[str]) -> bool:
    return any(map(str.strip, row))


def count_wanted(row: Sequence[str], wanted: Wanted) -> int:
    forms = {fold(cell) for cell in row[:MAX_COLUMNS]}
    return sum(any(fold(name) in forms for name in names) for names in wanted)


def find_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> int:
    """The first row that has most of the wanted columns; where none has any, the first of the fullest."""
    top = rows[:HEADER_WITHIN]
    counts = []
    for row in top:
        counts.append(count_wanted(row, wanted))
        if counts[-1] == len(wanted):
            break
    if not any(counts):
        counts = [min(2, sum(map(bool, row))) for row in top]
    return counts.index(max(counts))


def check_size(
    problems: Problems, height: int, width: int, advice: str | None = None, *, streamed: bool = False
) -> None:
    for count, limit, cause in (
        (
            height,
            MAX_STREAMED_ROWS if streamed else MAX_ROWS,
            later("the table has more than the limit of {n:,} rows."),
        ),
        (width, MAX_COLUMNS, later("the table has more than the limit of {n:,} columns.")),
        (0 if streamed else height * width, MAX_CELLS, later("the table has more than the limit of {n:,} cells.")),
    ):
        if count > limit:
            raise problems.fatal(tr(cause, n=limit) + " " + (advice or tr("Split the file.")))


def cell_text(value: object) -> str:
    """A typed value as a spreadsheet shows it."""
    match value:
        case str():
            # Crawlers cut posts in the middle of an emoji, and the half cannot be encoded.
            return _SURROGATE.sub("\ufffd", value)
        case None:
            return ""
        case bool():
            return "TRUE" if value else "FALSE"
        case float():
            return _number_text(value)
        case list() | dict():
            return cell_text(json.dumps(value, ensure_ascii=False))
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _number_text(value: float) -> str:
    if math.isnan(value):  # pandas writes a missing value so.
        return ""
    # Past 2**53 the last digits are not the ones that were typed, and the exponent says so.
    return str(int(value)) if value.is_integer() and abs(value) <= 2**53 else f"{value:.15G}"
