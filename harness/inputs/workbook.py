"""Excel workbooks."""

import io

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from harness.inputs.findings import Findings
from harness.inputs.grid import Grid, cell_text, check_size

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def looks_like_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE))


def read_workbook(data: bytes, findings: Findings) -> list[Grid]:
    grids = []
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            for about in book.sheets_metadata:
                if about.typ != SheetTypeEnum.WorkSheet:
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                check_size(findings, sheet.height - 1, sheet.width)
                rows = [[cell_text(cell) for cell in row] for row in sheet.to_python()]
                first = (sheet.start or (0, 0))[0] + 1
                hidden = about.visible != SheetVisibleEnum.Visible
                grids.append(Grid(rows, list(range(first, first + len(rows))), about.name, hidden))
    except PasswordError:
        raise findings.fatal("the workbook has a password. Save a copy without one.") from None
    except CalamineError as error:
        raise findings.fatal(f"this is no workbook, or a damaged one ({error}).") from None
    return grids
