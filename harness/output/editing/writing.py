"""Writing a changed copy of a dataset: in its own format if the name ends as the dataset's does, else as a sheet."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError, warn
from harness.inputs.dataset import Source
from harness.inputs.gold import labels_in
from harness.inputs.tables.problems import Problems
from harness.inputs.tables.raw import cell_text, filled
from harness.inputs.tables.table import Table, read_table
from harness.inputs.tables.workbook import sheet_values
from harness.inputs.text_file import open_text, read_bytes
from harness.language import tr
from harness.output.editing.delimited import edit_delimited
from harness.output.editing.edit import Edit
from harness.output.editing.json_rows import edit_json
from harness.output.sheet import Cell, check_sheet_fits, scratch_folder, write_sheet

_JSON_SUFFIXES = (".json", ".jsonl")


def write_copy(source: Source, edit: Edit, text_column: int, path: Path) -> Source:
    """Writes the copy, and returns how it is to be read."""
    copy, is_same_format = replace(source, path=path), path.suffix.lower() == source.path.suffix.lower()
    if edit.table.storage.kind == "workbook":
        from harness.output.editing.workbook import edit_workbook, is_xlsx

        data = read_bytes(source.path)
        # Taking rows out would break the formulas and merged cells below them.
        if not is_same_format or edit.dropped or not is_xlsx(data):
            return _convert(edit, copy)
        check_sheet_fits(path, edit.table.header, edit.appended)
        data = edit_workbook(data, edit)
    elif is_same_format:
        data, copy = _edit_text(source, edit, copy)
    else:
        return _convert(edit, copy)
    with scratch_folder(path) as folder:
        draft = folder / "copy"
        draft.write_bytes(data)
        if not _reads_back(replace(copy, path=draft), edit, text_column):
            raise InputError(
                tr(
                    "{path} is laid out in a way that cannot be copied exactly, so nothing was written. "
                    "Give -o another ending, .csv or .xlsx, to write its rows and columns as a plain table.",
                    path=source.path,
                )
            )
        draft.replace(path)
    return copy


def _edit_text(source: Source, edit: Edit, copy: Source) -> tuple[bytes, Source]:
    """The copy's bytes, in the dataset's encoding if that can hold them, and how they are to be read."""
    encoding = open_text(source.path, source.encoding).encoding
    text = read_bytes(source.path).decode(encoding)
    mark = "\ufeff" * text.startswith("\ufeff")
    text = mark + (edit_json if edit.table.storage.kind == "json" else edit_delimited)(text.lstrip("\ufeff"), edit)
    try:
        return text.encode(encoding), copy
    except UnicodeEncodeError:
        warn(tr("{path} is in UTF-8, since {encoding} cannot hold all that is new.", path=copy.path, encoding=encoding))
        return text.encode("utf-8-sig"), replace(copy, encoding=None)


def _reads_back(copy: Source, edit: Edit, text_column: int) -> bool:
    """Files are laid out in more ways than we foresee, so a copy counts only if it has just the rows that it should."""
    header = edit.table.header
    wanted = [[header[text_column]], [header[edit.label_column]]]
    problems = Problems(copy.path)
    try:
        table = read_table(problems, wanted, sheet=copy.sheet, encoding=copy.encoding, columns=copy.columns)
    except InputError:
        return False
    found = filter(filled, _under(header, table))
    for position, row in edit.rows().items():
        if filled(row) and not _is_same_row(next(found, [""] * len(row)), position, row, edit, text_column):
            return False
    return not problems.errors and next(found, None) is None


def _is_same_row(found: list[str], position: int, meant: list[str], edit: Edit, text_column: int) -> bool:
    if found == meant:
        return True
    # A label takes the form of the others in its column, such as ["a"] or TRUE. A new row may also be given a number,
    # or lack some of its cells.
    is_new = position >= len(edit.table.rows)
    others = [text_column] if is_new else [at for at in range(len(meant)) if at != edit.label_column]
    labels = {str(labels_in(row[edit.label_column])).casefold() for row in (found, meant)}
    return len(labels) == 1 and all(found[at] == meant[at] for at in others)


def _under(header: Sequence[str], table: Table) -> Iterator[list[str]]:
    """The table's rows under that header. In JSON, the columns' order and presence depend on the rows."""
    if table.storage.kind != "json" or table.header == header:
        return (row + [""] * (len(header) - len(row)) for row in table.rows)
    columns = [table.header.index(name) if name in table.header else None for name in header]
    return (["" if at is None else row[at] for at in columns] for row in table.rows)


def _convert(edit: Edit, copy: Source) -> Source:
    """The table alone, in another format. From one workbook to another, numbers and dates keep their types."""
    table, path, texts = edit.table, copy.path, edit.rows()
    if path.suffix.lower() in _JSON_SUFFIXES:
        if len(set(table.header)) < len(table.header):
            raise InputError(tr("{path} has columns of the same name, which JSON cannot hold.", path=table.path))
        lines = [json.dumps(dict(zip(table.header, row, strict=True)), ensure_ascii=False) for row in texts.values()]
        text = "\n".join(lines) if path.suffix.lower() == ".jsonl" else "[\n" + ",\n".join(lines) + "\n]"
        with scratch_folder(path) as folder:
            (folder / "copy").write_bytes(text.encode() + b"\n")
            (folder / "copy").replace(path)
    else:
        rows: dict[int, Sequence[Cell]] = dict(texts)
        if table.storage.kind == "workbook" and path.suffix.lower() == ".xlsx":
            values = sheet_values(read_bytes(table.path), table.storage.sheet)
            for position in rows.keys() & range(len(table.rows)):
                cells = zip(texts[position], values[table.numbers[position] - 1], strict=False)
                rows[position] = [value if cell_text(value) == text else text for text, value in cells]
        write_sheet(path, table.header, rows.values())
    return replace(copy, sheet=None, encoding=None, columns=None)
