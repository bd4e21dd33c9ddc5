"""Excel workbooks."""

import io
from collections.abc import Sequence
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from harness.errors import InputError
from harness.inputs.tables.problems import Problems
from harness.inputs.tables.raw import RawTable, Storage, cell_text, check_size
from harness.language import tr

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def looks_like_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE))


def read_workbook(data: bytes, problems: Problems) -> list[RawTable]:
    from harness.inputs.tables.workbook_size import check_xlsx

    try:
        if data.startswith(_ZIP):
            check_xlsx(data, problems)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            return [
                _raw_table(
                    book.get_sheet_by_name(about.name, load_merged_cells=True),
                    about.visible != SheetVisibleEnum.Visible,
                    problems,
                )
                for about in book.sheets_metadata
                if about.typ == SheetTypeEnum.WorkSheet
            ]
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Damage raises errors of many kinds, and calamine's panic is no Exception.
        raise problems.fatal(
            tr(
                "the workbook is damaged or has a password ({error}). "
                "Open it in Excel and save a copy as .xlsx, with no password.",
                error=error,
            )
        ) from None


def sheet_values(data: bytes, name: str) -> list[Sequence[Any]]:
    """A sheet's cells as numbers, dates and text, laid out as in its raw table."""
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
        return list(book.get_sheet_by_name(name, load_merged_cells=False).iter_rows())


def _raw_table(sheet: CalamineSheet, hidden: bool, problems: Problems) -> RawTable:
    if sheet.start is None:
        return RawTable([], [], Storage("workbook", sheet.name), hidden)
    left = sheet.start[1]  # The rows begin at the top of the sheet, but at the first column in use.
    check_size(problems, sheet.height - 1, sheet.width)
    rows = [_row(cells) for cells in sheet.iter_rows(preserve_errors=True)]
    merged = [(column - left, first, last) for (first, column), (last, _) in sheet.merged_cell_ranges if last > first]
    return RawTable(rows, list(range(1, len(rows) + 1)), Storage("workbook", sheet.name, left), hidden, merged=merged)


def _row(cells: Sequence[object]) -> list[str]:
    if cells.count("") == len(cells):
        return []
    return [
        cell if isinstance(cell, str) else cell.value if isinstance(cell, CellError) else cell_text(cell)
        for cell in cells
    ]
