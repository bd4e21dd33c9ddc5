"""JSON arrays and JSON Lines."""

import json
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from harness.foreign import retold
from harness.inputs.tables.label_studio import flatten_tasks, is_task
from harness.inputs.tables.problems import MOST_SHOWN, Problems
from harness.inputs.tables.raw import MAX_COLUMNS, RawTable, Storage, Wanted, cell_text, check_size, count_wanted
from harness.inputs.text_file import TextFile
from harness.language import tr
from harness.lazy import Spool
from harness.text import excerpt

# Stricter than a bracket, since the title of a CSV file may begin with one. A comment or a code fence
# in front is no JSON, but it is as JSON that the user should hear of it.
_START = re.compile(r"""(?:\s*+(?:```|//|#).*+)*+\s*+(?:\[\s*[\[\]{"]|\{\s*["'}])""")
VALUE_START = re.compile(r"[^\s,\ufeff]")
_LAST_COMMA = re.compile(r",\s*[\]}]$")
_LINES_A_PIECE = 2000

Numbered = tuple[int, Any]
"""A value, after the number of its row."""


def looks_like_json(text: str) -> bool:
    return _START.match(text) is not None


def read_json_rows(text: TextFile, wanted: Wanted, problems: Problems) -> list[RawTable]:
    """A row's number is its line in JSON Lines, and its place from 1 in an array."""
    found = _parse(_pieces(text), problems)
    top = list(islice(found, 2))
    if not top:
        problems.raise_errors()
    if len(top) != 1 or problems.errors:
        return [_raw_table(chain(top, found), wanted, problems, streamed=True)]
    whole = top[0][1]
    if isinstance(whole, list):
        return [_array(whole, wanted, problems)]
    if is_task(whole):
        return [_raw_table(top, wanted, problems)]
    if isinstance(whole.get("columns"), list) and _holds(list, whole.get("data")):  # pandas, with orient="split"
        return [_raw_table(enumerate([whole["columns"], *whole["data"]]), wanted, problems)]
    if not all(isinstance(part, list | dict) for part in whole.values()):
        tables = [_raw_table(top, wanted, problems)]
    elif _keyed_by_row(whole, wanted):
        tables = [_array([{"id": key} | record for key, record in whole.items()], wanted, problems)]
    elif not any(_holds(dict, part) for part in whole.values()):
        tables = [_array(_records_of_columns(whole), wanted, problems)]
    else:
        tables = []
    # An export such as {"user": ..., "posts": [...]} holds its tables as a workbook holds sheets.
    return tables + [_array(part, wanted, problems, name) for name, part in whole.items() if _holds(dict, part)]


def _pieces(text: TextFile) -> Iterator[str]:
    """JSON Lines in pieces that each end with a value. Any other JSON can only be read whole."""
    first, _, rest = text.head.lstrip().partition("\n")
    if not (first.rstrip().endswith(("}", "]")) and rest.lstrip().startswith(("{", "["))):
        yield text.whole()
        return
    lines: list[str] = []
    for line in text.lines("\n"):
        if len(lines) >= _LINES_A_PIECE and line.startswith(("{", "[")) and lines[-1].rstrip().endswith(("}", "]")):
            yield "".join(lines)
            lines.clear()
        lines.append(line)
    yield "".join(lines)


def _parse(pieces: Iterable[str], problems: Problems) -> Iterator[Numbered]:
    """The values that follow one another in the text, by the line on which each begins."""
    decoder, before = json.JSONDecoder(object_pairs_hook=_without_repeats), 0
    for text in pieces:
        line, start, end = before + 1, 0, 0
        while found := VALUE_START.search(text, end):
            line += text.count("\n", start, found.start())
            start = found.start()
            try:
                value, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                problems.error(_describe(error, line, before))
                end = text.find("\n{", start)
                if len(problems.errors) >= MOST_SHOWN or text[start] != "{":
                    return
                if end < 0:
                    break
            else:
                yield line, value
        before += text.count("\n")


def _describe(error: Exception, line: int, lines_before: int) -> str:
    return tr(
        "the JSON that begins on line {line} cannot be read ({cause}). Correct it, or export it again.",
        line=line,
        cause=_cause(error, lines_before),
    )


def _cause(error: Exception, lines_before: int) -> str:
    if isinstance(error, RecursionError):
        return tr("the nesting is too deep")
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    line = lines_before + error.lineno
    if error.doc.startswith(("```", "//", "/*", "#"), error.pos):
        return tr("line {line} has a comment or a code fence, which JSON does not allow", line=line)
    if _LAST_COMMA.search(error.doc, max(error.pos - 200, 0), error.pos + 1) or "trailing comma" in error.msg:
        return tr("line {line} has a comma before a closing bracket", line=line)
    return tr("{error}: line {line} column {column}", error=retold(error.msg), line=line, column=error.colno)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        name = Counter(name for name, _ in pairs).most_common(1)[0][0]
        raise ValueError(tr("an object has the key '{name}' twice", name=excerpt(name)))
    return record


def _holds(kind: type, value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(part, kind) for part in value)


def _keyed_by_row(whole: dict[str, Any], wanted: Wanted) -> bool:
    """Tells {row: {column: cell}} from {column: {row: cell}}: by the wanted names, or else by where the numbers are."""
    if not _holds(dict, list(whole.values())):
        return False

    def as_columns(keys: list[str]) -> tuple[int, bool, int]:
        return count_wanted(keys, wanted), not all(map(str.isdigit, keys)), -len(keys)

    return as_columns(list(next(iter(whole.values())))) > as_columns(list(whole))


def _records_of_columns(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """pandas writes {column: {index: cell}} unless told otherwise, and others {column: [cell]}."""
    records: dict[object, dict[str, Any]] = {}
    for name, cells in columns.items():
        for index, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            records.setdefault(index, {})[name] = cell
    return list(records.values())


def _array(values: list[Any], wanted: Wanted, problems: Problems, name: str = "") -> RawTable:
    check_size(problems, len(values) - _holds(list, values), 1)
    if _holds(str, values):
        values = [{"text": post} for post in values]
    return _raw_table(enumerate(values, 1), wanted, problems, name)


def _raw_table(
    values: Iterable[Numbered], wanted: Wanted, problems: Problems, name: str = "", *, streamed: bool = False
) -> RawTable:
    """The first value says whether the rows are arrays or objects. A row lacks the keys that only later ones have."""
    values = iter(values)
    top = list(islice(values, 1))
    are_arrays = any(isinstance(value, list) for _, value in top)
    values = chain(top, values)
    if any(isinstance(value, dict) and is_task(value) for _, value in top):
        tasks = [(number, _record(number, value, problems)) for number, value in values]
        flat = flatten_tasks([task for _, task in tasks], wanted)
        values = zip((number for number, _ in tasks), flat, strict=True)
    rows: Spool[list[str]] = Spool()
    numbers, keys = array("q"), dict[str, None]()
    for number, value in values:
        if are_arrays:
            if not isinstance(value, list | None):
                problems.error(tr("this is not an array, as the first row is."), number)
            row = list(map(cell_text, value)) if isinstance(value, list) else []
        else:
            record = _record(number, value, problems)
            if not record.keys() <= keys.keys():
                keys |= dict.fromkeys(record)
            row = [cell_text(record.get(key)) for key in keys]
        rows.append(row)
        numbers.append(number)
        if not len(numbers) % 1000 or len(row) > MAX_COLUMNS:
            check_size(problems, len(numbers) - are_arrays, len(row), streamed=streamed)
    check_size(problems, len(numbers) - are_arrays, len(keys), streamed=streamed)
    return RawTable(rows, numbers, Storage("json", name), header=None if are_arrays else list(map(cell_text, keys)))


def _record(number: int, value: object, problems: Problems) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        problems.error(tr('this is not an object such as {{"text": "...", "label": "..."}}.'), number)
    return value if isinstance(value, dict) else {}
