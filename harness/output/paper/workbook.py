"""Tables as a workbook, in the three-line style of journals: a rule above, one under the header and one below."""

import math
import re
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import xlsxwriter
from rich.cells import cell_len

from harness.errors import InputError
from harness.language import tr
from harness.output.paper.paper_table import TEXT, PaperTable
from harness.output.sheet import scratch_folder, write_text
from harness.text import printable

_MARK = b"harness tables"
"""The archive's comment. A spreadsheet drops it on saving, so only a workbook that nobody has edited has it."""
_THIN, _THICK = 1, 2
_NARROWEST, _WIDEST, _PROSE = 10, 44, 76
_LONGEST_NAME = 31
_LINE_HEIGHT = 15
_COLUMNS_ON_A_PAGE = 16


def check_tables_path(path: Path) -> None:
    """Refuses, before any work is done, a path that could not be written or whose writing would lose something."""
    if path.suffix.lower() != ".xlsx":
        raise InputError(tr("{path}: the name of the tables' workbook must end in .xlsx.", path=path))
    if path.is_file() and not _is_ours(path):
        raise InputError(
            tr("{path} exists, and is not an unedited workbook of --tables. Move it, or choose another.", path=path)
        )


def _is_ours(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == _MARK
    except zipfile.BadZipFile:
        return False


def write_workbook(path: Path, tables: Sequence[PaperTable], method: Sequence[str]) -> None:
    """`method` has the paragraphs of the last sheet."""
    check_tables_path(path)
    with scratch_folder(path) as folder:
        draft = folder / "tables"
        try:
            with xlsxwriter.Workbook(draft, {"tmpdir": folder}) as book:
                sheets = _Sheets(book)
                for table in tables:
                    sheets.add_table(table)
                sheets.add_prose(tr("Method"), method)
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        with zipfile.ZipFile(draft, "a") as archive:
            archive.comment = _MARK
        draft.replace(path)


class _Sheets:
    def __init__(self, book: Any) -> None:
        self._book = book
        self._style = cache(lambda **properties: book.add_format(properties))

    def add_table(self, table: PaperTable) -> None:
        widths = _widths(table)
        sheet = self._add_sheet(table.name, widths)
        sheet.freeze_panes(1, 1)
        sheet.repeat_rows(0)
        # The indent keeps words apart from the number on their left.
        sides = [
            {"align": "left", "indent": min(at, 1)} if column.shown_as == TEXT else {"align": "right"}
            for at, column in enumerate(table.columns)
        ]
        for at, (column, side) in enumerate(zip(table.columns, sides, strict=True)):
            style = self._style(bold=True, top=_THICK, bottom=_THIN, text_wrap=True, **side)
            write_text(sheet, 0, at, printable(column.heading), style)
        last = len(table.rows)
        for number, row in enumerate(table.rows, 1):
            rules = {"top": _THIN * (number == last - table.totals + 1), "bottom": _THICK * (number == last)}
            for at, (value, column, side) in enumerate(zip(row, table.columns, sides, strict=True)):
                style = self._style(num_format=column.shown_as, **side, **rules)
                if isinstance(value, str):
                    write_text(sheet, number, at, printable(value), style)
                elif value is None:
                    sheet.write_blank(number, at, None, style)
                else:
                    sheet.write_number(number, at, value, style)
        spanned = next((at for at in range(len(widths)) if sum(widths[: at + 1]) >= _PROSE), len(widths) - 1)
        for number, note in enumerate(table.notes, last + 2):
            style = self._style(text_wrap=True, valign="top", font_color="#5b6573")
            sheet.merge_range(number, 0, number, spanned, "", style)
            self._write_wrapped(sheet, number, note, sum(widths[: spanned + 1]), style)

    def add_prose(self, name: str, paragraphs: Sequence[str]) -> None:
        sheet = self._add_sheet(name, [_PROSE])
        for number, paragraph in enumerate(paragraphs):
            self._write_wrapped(sheet, number, paragraph, _PROSE, self._style(text_wrap=True, valign="top"))

    def _add_sheet(self, name: str, widths: Sequence[int]) -> Any:
        name = re.sub(r"[\[\]:*?/\\'\s]+", " ", printable(name)).strip()
        taken = {sheet.name.lower() for sheet in self._book.worksheets()}
        endings = ("", *(f" {number}" for number in range(2, len(taken) + 2)))
        names = (_cut(name, _LONGEST_NAME - len(ending)) + ending for ending in endings)
        sheet = self._book.add_worksheet(next(name for name in names if name.lower() not in taken))
        sheet.hide_gridlines(2)
        if len(widths) <= _COLUMNS_ON_A_PAGE:
            sheet.fit_to_pages(1, 0)
        for at, width in enumerate(widths):
            sheet.set_column(at, at, width)
        return sheet

    @staticmethod
    def _write_wrapped(sheet: Any, row: int, text: str, width: int, style: Any) -> None:
        """Excel fits no row to a merged cell, so the height is worked out here."""
        write_text(sheet, row, 0, printable(text), style)
        sheet.set_row(row, _LINE_HEIGHT * (math.ceil(1.05 * cell_len(text) / width) + 0.4))


def _cut(name: str, length: int) -> str:
    """Excel counts an emoji as two characters."""
    return name.encode("utf-16-le")[: 2 * length].decode("utf-16-le", "ignore").rstrip()


def _widths(table: PaperTable) -> list[int]:
    def width(at: int) -> int:
        texts = [table.columns[at].heading, *(row[at] for row in table.rows)]
        return max(cell_len(text) for text in texts if isinstance(text, str)) + 4

    return [min(max(width(at), _NARROWEST), _WIDEST) for at in range(len(table.columns))]
