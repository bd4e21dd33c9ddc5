"""One reader for tables in every format, which finds the sheet and the header by the columns wanted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from harness.errors import InputError
from harness.inputs.tables.delimited import first_lines, read_delimited
from harness.inputs.tables.json_rows import looks_like_json, read_json_rows
from harness.inputs.tables.problems import Problems
from harness.inputs.tables.raw import HEADER_WITHIN, RawTable, Storage, Wanted, count_wanted, filled, find_header
from harness.inputs.tables.workbook import looks_like_workbook, read_workbook
from harness.inputs.text_file import TextFile, open_text, opened, read_bytes
from harness.language import tr
from harness.lazy import View
from harness.text import excerpt, fold, labelled, listing, suggestion

_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table|meta)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    path: Path
    header: tuple[str, ...]
    rows: Sequence[list[str]]
    """Each is as long as the header."""
    numbers: Sequence[int]
    """Each row's number, as a spreadsheet shows it."""
    names: int
    """How many columns the header names. Blank names follow where the rows reach further."""
    surplus: int
    """How many more cells than names the usual row was written with. Negative where it has fewer."""
    storage: Storage

    def matching(self, names: Sequence[str]) -> list[int]:
        """Every column that has one of the names."""
        forms = set(map(fold, names))
        return [index for index, name in enumerate(self.header) if fold(name) in forms]

    def column(self, name: str) -> int:
        found = self.matching([name])
        if len(found) != 1:
            raise InputError(labelled(self.path, self.why_not_one([name])))
        return found[0]

    def why_not_one(self, names: Sequence[str]) -> str:
        """Says why the names do not lead to exactly one column."""
        found = [self.header[index] for index in self.matching(names)]
        if len(set(map(fold, found))) > 1:
            return tr("the columns {names} could each be meant.", names=listing(found))
        if found:
            return tr("{n} columns are named {name}. Rename all but one.", n=len(found), name=excerpt(found[0]))
        named = [name for name in self.header if name]
        close = next(filter(None, (suggestion(name, named) for name in names)), "")
        return (
            tr(
                "there is no column {wanted}. The columns are: {names}.",
                wanted=" / ".join(names),
                names=listing(named, 30),
            )
            + close
        )


def read_table(
    problems: Problems,
    wanted: Wanted,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    columns: Sequence[str] | None = None,
) -> Table:
    """Reads `problems.path`. Rows that cannot be read are left out, and noted there as errors."""
    candidates = [raw for raw in _read_raw(problems, wanted, encoding, columns) if any(map(filled, raw.rows))]
    if not candidates:
        raise problems.fatal(tr("the file holds no rows."))
    raw = _choose_sheet(candidates, wanted, sheet, columns, problems)
    header, start = _header(raw, wanted, columns)
    for number, row in zip(raw.numbers, raw.rows[: max(start - 1, 0)], strict=False):
        if sum(map(bool, row)) >= max(sum(map(bool, header)) - 1, min(2, len(header))):
            problems.warning(tr("not read, being above the header. If this is data, move the header up."), number)
    _fill_merged(raw, header, start, wanted)
    return _rectangle(problems.path, header, raw, start)


def first_rows(path: Path, *, sheet: str | None = None, encoding: str | None = None) -> list[list[str]]:
    """The first rows of a table that may have no header, or none where its format names the columns."""
    problems = Problems(path)
    content = _content(problems, [], encoding)
    if isinstance(content, TextFile):
        return first_lines(content.head)
    raw = _choose_sheet(content, [["text"]], sheet, None, problems)
    return [] if raw.header else list(filter(filled, raw.rows[:HEADER_WITHIN]))


def _read_raw(
    problems: Problems, wanted: Wanted, encoding: str | None, columns: Sequence[str] | None
) -> list[RawTable]:
    content = _content(problems, wanted, encoding)
    return [read_delimited(content, wanted, columns, problems)] if isinstance(content, TextFile) else content


def _content(problems: Problems, wanted: Wanted, encoding: str | None) -> list[RawTable] | TextFile:
    """The sheets of a workbook or of JSON, or else the text, which is still to be split into cells."""
    with opened(problems.path) as file:
        if looks_like_workbook(file.read(8)):
            return read_workbook(read_bytes(problems.path), problems)
    text = open_text(problems.path, encoding)
    problems.doubt_of_encoding = text.doubt
    if looks_like_json(text.head):
        return read_json_rows(text, wanted, problems)
    if _MARKUP.match(text.head):
        raise problems.fatal(tr("this is a web page or XML. Open it in Excel and save it as .xlsx."))
    return text


def _header(raw: RawTable, wanted: Wanted, columns: Sequence[str] | None) -> tuple[Sequence[str], int]:
    """The header, and the index of the first row under it."""
    if header := raw.header or columns:
        return header, 0
    index = find_header(raw.rows, wanted)
    return raw.rows[index], index + 1


def _choose_sheet(
    candidates: list[RawTable], wanted: Wanted, sheet: str | None, columns: Sequence[str] | None, problems: Problems
) -> RawTable:
    names = [raw.sheet for raw in candidates if raw.sheet]
    if sheet is not None and names:
        for raw in sorted(candidates, key=lambda raw: raw.sheet != sheet):
            if fold(raw.sheet) == fold(sheet):
                return raw
        raise problems.fatal(
            tr("the sheet {sheet} is missing or empty. These have rows: {names}.", sheet=sheet, names=listing(names))
            + suggestion(sheet, names)
        )

    def fit(raw: RawTable) -> tuple[int, bool, bool]:
        header, start = _header(raw, wanted, columns)
        return count_wanted(header, wanted), any(map(filled, islice(raw.rows, start, None))), not raw.hidden

    fits = list(map(fit, candidates))
    top = max(fits)
    best = [raw for raw, its in zip(candidates, fits, strict=True) if its == top]
    if len(best) > 1 and top[0] == len(wanted):
        raise problems.fatal(
            tr(
                "the sheets {names} could each be meant. Choose one with dataset.sheet or --sheet.",
                names=listing(raw.sheet for raw in best),
            )
        )
    return max(best, key=lambda raw: len(raw.rows))


def _fill_merged(raw: RawTable, header: Sequence[str], start: int, wanted: Wanted) -> None:
    """A label merged down over several posts is each one's label. A merged post is still one post."""
    posts = [column for column, name in enumerate(header) if count_wanted([name], wanted[:1])]
    for column, first, last in raw.merged:
        if start <= first < len(raw.rows) and 0 <= column < len(raw.rows[first]) and column not in posts:
            for row in filter(None, raw.rows[first + 1 : last + 1]):
                row[column] = row[column] or raw.rows[first][column]


def _rectangle(path: Path, header: Sequence[str], raw: RawTable, start: int) -> Table:
    """Drops the blank rows around the data and the blank columns to its right, and pads short rows."""
    below = range(start, len(raw.rows))
    first = next((index for index in below if filled(raw.rows[index])), start)
    end = next((index + 1 for index in reversed(below) if filled(raw.rows[index])), start)
    names = [name.strip() for name in header]
    while names and not names[-1]:
        names.pop()
    width = len(names)
    for row in islice(raw.rows, first, end):
        while len(row) > width and filled(row[width:]):
            width += 1

    def padded(index: int) -> list[str]:
        row = raw.rows[index]
        return row if len(row) == width else row[:width] + [""] * (width - len(row))

    rows, numbers = View(padded, range(first, end)), raw.numbers[first:end]
    surplus = len(header) + raw.surplus - len(names) if raw.surplus else 0
    return Table(path, (*names, *[""] * (width - len(names))), rows, numbers, len(names), surplus, raw.storage)
