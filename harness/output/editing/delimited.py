"""Editing CSV and its kin. A row that does not change stays as it was, to the character."""

import csv
import io
import re
from collections.abc import Sequence

from harness.inputs.tables.delimited import guard, split_lines
from harness.output.editing.edit import Edit

_LINE_END = re.compile(r"\r*\n|\r")


def edit_delimited(text: str, edit: Edit) -> str:
    table, dialect = edit.table, edit.table.storage.dialect

    def line(cells: Sequence[str]) -> str:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=dialect["delimiter"]).writerow(cells)
        return buffer.getvalue().removesuffix("\r\n")

    labels = {table.numbers[position]: label for position, label in edit.labels.items()}
    dropped = {table.numbers[position] for position in edit.dropped}
    # A file with no quoting reads so only as a whole, so one that gains or loses rows is quoted throughout.
    requote = dialect.get("quoting") == csv.QUOTE_NONE and bool(edit.appended or dropped)
    lines = list(split_lines(text))
    reader = csv.reader(lines, **dialect)
    records, start = [], 0
    for number, cells in enumerate(reader, 1):
        record, start = "".join(lines[start : reader.line_num]), reader.line_num
        ending = record[len(record.rstrip("\r\n")) :]
        if number in labels:
            cells += [""] * (edit.label_column + 1 - len(cells))
            cells[edit.label_column] = guard(labels[number])
        if requote or (number in labels and "quoting" not in dialect):
            record = line(cells) + ending
        elif number in labels:
            record = dialect["delimiter"].join(cells) + ending
        if number not in dropped and not (edit.appended and number > table.numbers[-1]):
            records.append(record)
    if not edit.appended:
        return "".join(records)
    ending = found[0] if (found := _LINE_END.search(text)) else "\n"
    added = (line([guard(cell) for cell in row]) for row in edit.appended)
    return ending.join(["".join(records).rstrip("\r\n"), *added, ""])
