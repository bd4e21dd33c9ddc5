"""CSV, TSV and their kin."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from harness.inputs.tables.problems import Problems
from harness.inputs.tables.raw import (
    HEADER_WITHIN,
    RawTable,
    Storage,
    Wanted,
    check_size,
    count_wanted,
    filled,
    find_header,
)
from harness.inputs.text_file import MAX_BYTES, TextFile
from harness.language import tr
from harness.lazy import Spool

_SEPARATORS = ",\t;|，"
_NO_SEPARATOR = "\ud800"  # Decoded text never holds a surrogate.
_SAMPLE = 300_000
_ROWS_SEEN = 2100
# Text that already begins with apostrophes gets one more, so that taking one off is always right.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r" *[+-](?:[0-9][0-9,]*+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?%? *")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')

csv.field_size_limit(MAX_BYTES)


def guard(cell: str) -> str:
    """Keeps a spreadsheet from taking the cell for a formula. A number with a sign is none."""
    return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


@dataclass(frozen=True)
class _Layout:
    separator: str
    spaced: bool
    """A space follows each separator."""
    start: int
    """The index of the header, or of the first row where there is none."""
    width: int
    header: bool
    recognised: bool
    """The user named the columns, or the header has one that is wanted."""


@dataclass
class _Parsed:
    """The rows of one reading of the text, and the numbers of those whose cells may have slipped."""

    dialect: dict[str, Any]
    rows: Spool[list[str]] = field(default_factory=Spool)
    numbers: "array[int]" = field(default_factory=lambda: array("q"))
    usual_width: int = 0
    too_wide: list[int] = field(default_factory=list)
    """These cannot be read, and are not among the rows."""
    uneven: list[int] = field(default_factory=list)


class _BadQuotes(Exception):
    def __init__(self, number: int) -> None:
        self.number = number


def read_delimited(text: TextFile, wanted: Wanted, columns: Sequence[str] | None, problems: Problems) -> RawTable:
    sample = text.head[:_SAMPLE] if "\n" in text.head else text.head[:_SAMPLE].replace("\r", "\n")
    layout = _find_layout(sample, wanted, columns)
    parsed = _parse(text, sample, layout, problems)
    _note_widths(parsed, layout, problems)
    storage = Storage("delimited", dialect=parsed.dialect)
    return RawTable(parsed.rows, parsed.numbers, storage, surplus=parsed.usual_width - layout.width)


def _lines_of(text: TextFile) -> Iterator[str]:
    # Where a carriage return alone ends each line, it stands for a line break within a cell too.
    return text.lines("" if "\n" in text.head else None)


def first_lines(text: str) -> list[list[str]]:
    """The first rows of a text with no header. Unless nearly all split alike, each line is one cell."""
    sample = text[:_SAMPLE]
    # Prose has Chinese commas too, and a space after the others.
    for separator in (one for one in "\t,;|" if one == "\t" or 2 * sample.count(one + " ") < sample.count(one)):
        rows = list(islice(filter(filled, csv.reader(split_lines(sample), delimiter=separator)), HEADER_WITHIN))
        for width, count in Counter(map(len, rows)).most_common(1):
            if width > 1 and count >= 0.9 * len(rows):
                return [row for row in rows if len(row) == width]
    return [[line] for line in islice(filter(str.strip, split_lines(sample)), HEADER_WITHIN)]


def split_lines(text: str) -> Iterator[str]:
    """Each line with its own ending. StringIO would do the same, but holds four bytes for each character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")


def _find_layout(sample: str, wanted: Wanted, columns: Sequence[str] | None) -> _Layout:
    """The separator under which the wanted columns appear, or else under which most rows are equally wide."""
    fits: dict[_Layout, tuple[int, int, bool]] = {}
    for separator in _SEPARATORS:
        reader = csv.reader(split_lines(sample), delimiter=separator, skipinitialspace=True)
        rows = list(islice(reader, HEADER_WITHIN)) or [[]]
        start = 0 if columns else find_header(rows, wanted)
        width = len(columns or rows[start])
        even = sum(len(row) == width for row in rows)
        found = even if columns else count_wanted(rows[start], wanted)
        as_written = next(islice(csv.reader(split_lines(sample), delimiter=separator), start, None), [])
        spaced = len(as_written) > 1 and all(cell.startswith(" ") for cell in as_written[1:])
        # With one column there is nothing to separate, and a comma is part of the post.
        layout = _Layout(
            separator if width > 1 else _NO_SEPARATOR, spaced, start, width, not columns, bool(columns or found)
        )
        majority = 2 * even - sum(map(bool, rows[start:])) if width > 1 else 0
        # Among equals the tab wins, since posts hold it least.
        fits.setdefault(layout, (found, width if found else majority, layout.separator == "\t"))
    return max(fits, key=fits.__getitem__)


def _parse(text: TextFile, sample: str, layout: _Layout, problems: Problems) -> _Parsed:
    dialect = {"delimiter": layout.separator, "skipinitialspace": layout.spaced}
    try:
        parsed, joins_lines = _read_rows(text, dialect, layout, problems)
    except _BadQuotes as error:
        # Many programs join the cells with no quoting at all, so a quotation mark is part of the post.
        if _every_line_is_a_row(text, layout) and not _quotes_cells(sample, layout):
            return _read_rows(text, {"delimiter": layout.separator, "quoting": csv.QUOTE_NONE}, layout, problems)[0]
        raise problems.fatal(
            tr(
                'a cell begins with a quotation mark (") but does not end with one. '
                "Put the whole cell in quotation marks, and double those inside it."
            ),
            error.number,
        ) from None
    if joins_lines and (layout.width > 1 or not layout.header) and _every_line_is_a_row(text, layout):
        problems.warning(
            tr("quotation marks join lines that look like rows of their own. They were read as one cell."),
            *(number for number, row in zip(parsed.numbers, parsed.rows, strict=True) if "\n" in "".join(row)),
        )
    return parsed


def _read_rows(text: TextFile, dialect: dict[str, Any], layout: _Layout, problems: Problems) -> tuple[_Parsed, bool]:
    """The rows, and whether any of them takes several lines."""
    # In a table with none of the wanted columns, that is what the user should hear of, and not its quotes.
    reader = csv.reader(_lines_of(text), strict=layout.recognised, **dialect)
    # Python's csv module doubles line ends on Windows. The blank rows between are nobody's data.
    doubled = text.head.partition("\n")[0].endswith("\r\r") and "\n" in text.head
    parsed, width, number = _Parsed(dialect), layout.width, 0
    top: list[list[str]] = []
    try:
        top.extend(islice(reader, _ROWS_SEEN))
        parsed.usual_width = usual = _usual_width(top, layout)
        for number, row in enumerate(chain(top, reader), 1):
            if len(row) != width or not number % 1000:
                check_size(problems, number - layout.start - 1, len(row), streamed=True)
            if len(row) not in (width, usual) and layout.recognised and number > layout.start and filled(row):
                if filled(row[width:]):
                    parsed.too_wide.append(number)
                    continue
                parsed.uneven.append(number)
            if row or not doubled:
                parsed.rows.append(list(map(_unguard, row)) if "'" in "".join(row) else row)
                parsed.numbers.append(number)
    except csv.Error:
        raise _BadQuotes(max(number, len(top)) + 1) from None
    check_size(problems, number - layout.start - 1, width, streamed=True)
    return parsed, reader.line_num > number


def _every_line_is_a_row(text: TextFile, layout: _Layout) -> bool:
    lines = islice(_lines_of(text), layout.start, None)
    return all(line.count(layout.separator) == layout.width - 1 for line in lines if line.strip())


def _quotes_cells(sample: str, layout: _Layout) -> bool:
    """Whether the file's writer used quotation marks as CSV does: doubled within a cell, or around most rows."""
    rows = list(filter(filled, csv.reader(split_lines(sample), delimiter=layout.separator, quoting=csv.QUOTE_NONE)))
    quoted = [[cell for cell in map(str.strip, row) if _QUOTED.fullmatch(cell)] for row in rows]
    doubled = any('""' in cell[1:-1] for cells in quoted for cell in cells)
    return doubled or 2 * sum(map(bool, quoted)) >= len(rows) - layout.start - layout.header


def _usual_width(rows: list[list[str]], layout: _Layout) -> int:
    """The header's width, unless nearly all of the first rows agree on another."""
    widths = Counter(map(len, islice(filter(filled, islice(rows, layout.start + layout.header, None)), 1000)))
    for width, count in widths.most_common(1):
        if count >= 0.8 * widths.total():
            return width
    return layout.width


def _note_widths(parsed: _Parsed, layout: _Layout, problems: Problems) -> None:
    width = layout.width
    fix = tr(
        "If a cell holds {separator!r} or a line break, put it in quotation marks.",
        separator=layout.separator,
    )
    if parsed.too_wide:
        problems.error(tr("there are more cells than the {width} columns.", width=width) + " " + fix, *parsed.too_wide)
    if parsed.uneven:
        cause = tr("the number of cells differs from the {width} columns.", width=width)
        problems.warning(cause + " " + fix, *parsed.uneven)
