"""Whether a header's names stand over the right cells. Crawlers often write a name too many, or too few."""

import re
from collections.abc import Collection, Iterable

from harness.inputs.tables.problems import Problems
from harness.inputs.tables.raw import filled
from harness.inputs.tables.table import Table
from harness.language import tr
from harness.text import excerpt, listing

_ROWS_SEEN = 200
_NOT_WORDS = re.compile(r"https?://\S+|[A-Za-z]*+\d\w*+|[\W_]+(?<![^\x00-\x7f])", re.ASCII)
_SHORT = 20
"""The most characters in a place, a topic or a date that could be taken for a post."""


def wordiness(cells: Iterable[str]) -> int:
    """The letters in a column's distinct cells. Posts have many; ids, links, dates and categories have few."""
    return sum(sum(map(str.isalpha, _NOT_WORDS.sub("", cell[:500]))) for cell in set(cells))


def check_alignment(table: Table, text: int, labels: Collection[int], problems: Problems) -> None:
    """Refuses a table whose posts are plainly in another column than `text`, the one that is named for them."""
    rows = table.rows[:_ROWS_SEEN]
    posts = {row[text].strip() for row in rows}
    shift = table.surplus
    if shift:
        others = range(max(text + min(shift, 0), 0), min(text + max(shift, 0) + 1, len(table.header)))
    elif len(rows) >= 3 and max(map(len, posts)) <= _SHORT and (len(posts) == 1 or not wordiness(posts)):
        others = range(len(table.header))  # A spreadsheet evens out the rows, and leaves only this sign.
    else:
        return
    least = max(3 * wordiness(posts), (2 if shift else 4) * len(rows))
    for column in others:
        if column != text and column not in labels and wordiness(row[column] for row in rows) > least:
            index = next(index for index, row in enumerate(rows) if row[column].strip())
            raise problems.fatal(
                tr(
                    "the header does not fit the rows: {name} holds '{cell}', and the post seems to be "
                    "'{post}'. Add or remove a name in the header, or name the right column.\n{both}",
                    name=table.header[text],
                    cell=excerpt(rows[index][text]),
                    post=excerpt(rows[index][column]),
                    both=_header_and_row(table, index),
                ),
                table.numbers[index],
            )


def note_surplus(table: Table, problems: Problems) -> None:
    """Says that the rows are all longer or shorter than the header, where that may have done harm."""
    if not table.surplus or not table.rows:
        return
    spilling = (index for index, row in enumerate(table.rows) if filled(row[table.names :]))
    index = next(spilling, 0) if len(table.header) > table.names else 0
    cause = tr(
        "the header has {names} names, but the rows have {cells} cells. Check that each name stands over "
        "its own column.\n{both}",
        names=table.names,
        cells=table.names + table.surplus,
        both=_header_and_row(table, index),
    )
    if problems.errors or len(table.header) > table.names:
        problems.errors = {cause: [table.numbers[index]]} | problems.errors  # First, as the likely cause of the others.
    elif table.surplus < 0:
        problems.warning(cause, table.numbers[index])


def _header_and_row(table: Table, index: int) -> str:
    header, row = table.header[: table.names], table.rows[index][: table.names + table.surplus]
    return tr("  The header: {header}\n  The row: {row}", header=listing(header, 30), row=listing(row, 30))
