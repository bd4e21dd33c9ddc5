"""Editing JSON and JSON Lines. Each value keeps its type, and each record its fields."""

import copy
import json
import re
from itertools import count
from typing import Any

from harness.inputs.tables.json_rows import VALUE_START
from harness.inputs.tables.label_studio import choice_results, is_task
from harness.output.editing.edit import Edit, written_like

_INDENT = re.compile(r"\n([ \t]+)\S")
_SURROGATE = re.compile("[\ud800-\udfff]")


def edit_json(text: str, edit: Edit) -> str:
    values, spans, end = [], [], 0
    decoder = json.JSONDecoder()
    while found := VALUE_START.search(text, end):
        value, end = decoder.raw_decode(text, found.start())
        values.append(value)
        spans.append((found.start(), end))
    escaped = text.isascii() and "\\u" in text  # The file writes other characters as \u5730, and so will its copy.
    if len(values) == 1 and not _is_record(values[0], edit):
        _edit_document(values[0], edit)
        indent = found[1] if (found := _INDENT.search(text)) else None
        return text[: spans[0][0]] + _dump(values[0], escaped, indent) + text[end:]

    # Rows are numbered by their lines here, and only an array of names can stand above the first.
    first = len(values) - len(edit.table.rows) - _blank_at_end(values)
    added = _edit_records(values, [first + at for at in range(len(edit.table.rows))], edit)
    newline = "\r\n" if "\r\n" in text else "\n"
    kept = [
        _dump(value, escaped) if at in edit.labels else text[start:stop]
        for at, value, (start, stop) in zip(count(-first), values, spans)
        if at not in edit.dropped
    ]
    return newline.join([*kept, *(_dump(record, escaped) for record in added), ""])


def _is_record(value: Any, edit: Edit) -> bool:
    """Whether a file's only value is its only row."""
    if isinstance(value, list) or edit.table.storage.sheet or _is_split(value):
        return False
    return is_task(value) or not all(isinstance(part, list | dict) for part in value.values())


def _is_split(value: dict[str, Any]) -> bool:
    """As pandas writes with orient="split"."""
    return isinstance(value.get("columns"), list) and isinstance(value.get("data"), list)


def _blank_at_end(values: list[Any]) -> int:
    def is_blank(value: Any) -> bool:
        cells = value.values() if isinstance(value, dict) else value or ()
        return all(cell is None or not str(cell).strip() for cell in cells)

    return next((number for number, value in enumerate(reversed(values)) if not is_blank(value)), 0)


def _dump(value: Any, escaped: bool, indent: str | None = None) -> str:
    text = json.dumps(value, ensure_ascii=escaped, indent=indent)
    return _SURROGATE.sub(lambda half: f"\\u{ord(half[0]):04x}", text)  # Half an emoji has no encoding.


def _edit_document(whole: Any, edit: Edit) -> None:
    table = edit.table
    places = [number - 1 for number in table.numbers]
    gone = {places[position] for position in edit.dropped}
    if isinstance(whole, list) or table.storage.sheet or _is_split(whole):
        records = whole if isinstance(whole, list) else whole[table.storage.sheet or "data"]
        added = _edit_records(records, places, edit)
        if isinstance(whole, dict) and not table.storage.sheet and "index" in whole:
            index = whole["index"]
            whole["index"] = [key for at, key in enumerate(index) if at not in gone] + _new_keys(index, len(added))
        records[:] = [record for at, record in enumerate(records) if at not in gone] + added
    elif table.header[edit.label_column] in map(str.strip, whole):
        _edit_columns(whole, places, gone, edit)
    else:
        keys = list(whole)
        added = _edit_records(list(whole.values()), places, edit)
        whole.update(zip(map(str, _new_keys(keys, len(added))), added, strict=True))
        for at in gone:
            del whole[keys[at]]


def _new_keys(taken: list[Any], size: int) -> list[int]:
    start = max((int(key) + 1 for key in map(str, taken) if key.isdecimal()), default=len(taken))
    return list(range(start, start + size))


def _edit_columns(columns: dict[str, Any], places: list[int], gone: set[int], edit: Edit) -> None:
    """For {column: {row: cell}} and {column: [cell]}."""
    cells: list[dict[Any, Any]] = [
        dict(part) if isinstance(part, dict) else dict(enumerate(part)) for part in columns.values()
    ]
    keys = list({key: None for part in cells for key in part})
    labels = cells[edit.label_column]
    example = next((label for label in labels.values() if label not in (None, "", [])), "")
    for position, label in edit.labels.items():
        labels[keys[places[position]]] = written_like(label, example)
    for key, row in zip(_new_keys(keys, len(edit.appended)), edit.appended, strict=True):
        keys.append(str(key))
        for part, cell in zip(cells, row, strict=False):
            part[str(key)] = written_like(cell, example) if part is labels else cell or None
    kept = [key for at, key in enumerate(keys) if at not in gone]
    for (name, old), part in zip(list(columns.items()), cells, strict=True):
        columns[name] = {k: part[k] for k in kept if k in part} if isinstance(old, dict) else list(map(part.get, kept))


def _edit_records(records: list[Any], places: list[int], edit: Edit) -> list[Any]:
    """Sets the labels in objects, arrays or tasks, and returns the records to append. `places` finds each row's."""
    table, column = edit.table, edit.label_column
    rows = [records[place] for place in places]
    if isinstance(rows[0], dict) and is_task(rows[0]):
        return _edit_tasks(rows, edit)
    labelled = next((at for at, row in enumerate(table.rows) if row[column].strip() not in ("", "[]")), None)
    if isinstance(rows[0], list):
        example = "" if labelled is None else rows[labelled][column]
        for position, label in edit.labels.items():
            rows[position] += [None] * (column + 1 - len(rows[position]))
            rows[position][column] = written_like(label, example)
        return [
            [written_like(cell, example) if at == column else cell or None for at, cell in enumerate(row)]
            for row in edit.appended
        ]
    spelling = {name.strip(): name for row in rows for name in row or ()}
    name = spelling[table.header[column]]
    example = rows[0].get(name) if labelled is None else rows[labelled][name]
    for position, label in edit.labels.items():
        rows[position][name] = written_like(label, example)
    return [
        {spelling[title]: cell for title, cell in zip(table.header, row, strict=True) if cell and title in spelling}
        | {name: written_like(row[column], example)}
        for row in edit.appended
    ]


def _edit_tasks(tasks: list[Any], edit: Edit) -> list[Any]:
    """Label Studio's export, where a label is the choice in a task's annotations."""
    header, column = edit.table.header, edit.label_column
    results = [result for task in tasks for result in choice_results(task)]
    example = next((result for result in results if result.get("from_name") == header[column]), results[0])

    def set_label(task: Any, label: str) -> Any:
        ours = [result for result in choice_results(task) if result.get("from_name") == example.get("from_name")]
        if not ours:
            ours = [{name: copy.deepcopy(part) for name, part in example.items() if name != "id"}]
            field = "completions" if task.get("completions") else "annotations"
            task[field] = [*(task.get(field) or ()), {"result": ours}]
        for result in ours:
            result["value"]["choices"] = [label]
        return task

    for position, label in edit.labels.items():
        set_label(tasks[position], label)
    data = tasks[0]["data"]
    return [
        set_label(
            {"data": {header[at]: cell for at, cell in enumerate(row) if cell and at != column and header[at] in data}},
            row[column],
        )
        for row in edit.appended
    ]
