"""The gold labels in a table's column."""

import ast
from collections.abc import Iterable, Sequence

from harness.errors import InputError
from harness.inputs.tables.problems import MOST_SHOWN, Problems, name_rows
from harness.inputs.tables.table import Table
from harness.language import joined, tr, trn
from harness.scoring.labels import Labels
from harness.text import excerpt, fold, listing, suggestion

_LONGEST_LIST = 1000


def labels_in(cell: str) -> list[str]:
    """What a cell names. Labelling tools write a list even of one label: ["a"], ['a'] or {"choices": ["a"]}."""
    cell = cell.strip()
    if cell.startswith(("[", "{")) and len(cell) <= _LONGEST_LIST:
        try:
            value = ast.literal_eval(cell)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return [cell]
        value = value.get("choices") if isinstance(value, dict) else value
        if isinstance(value, list) and all(isinstance(part, str | int | float) for part in value):
            return [name for name in dict.fromkeys(str(part).strip() for part in value) if fold(name)]
    return [cell] if fold(cell) else []


def read_gold(
    table: Table, positions: Iterable[int], column: int, labels: Labels | None, problems: Problems, *, tell_blanks: bool
) -> tuple[Labels, dict[int, str]]:
    """The labels, and each labelled post's by its row's position."""
    by_cell: dict[str, list[int]] = {}
    for position in positions:
        by_cell.setdefault(table.rows[position][column].strip(), []).append(position)
    if labels is None:
        try:
            labels = Labels.seen_in(name for cell in by_cell for name in labels_in(cell))
        except InputError as error:
            cause = tr("is {name} the column of the labels? {error}", name=table.header[column], error=error)
            raise problems.fatal(cause) from None
    gold: dict[int, str] = {}
    unlabelled: list[int] = []
    for cell, rows in by_cell.items():
        names = [cell] if labels.find(cell) else labels_in(cell)
        meant = {labels.find(name) or name for name in names}
        numbers = (table.numbers[position] for position in rows)
        if not names:
            unlabelled += numbers
        elif len(meant) > 1:
            problems.error(tr("the post has several labels ({names}). Keep one.", names=listing(names)), *numbers)
        elif label := labels.find(names[0]):
            gold.update(dict.fromkeys(rows, label))
        else:
            problems.error(_unknown(names[0], labels, problems), *numbers)
    if unlabelled and tell_blanks:
        cause = trn("{n:,} post with no label skipped.", "{n:,} posts with no label skipped.", len(unlabelled))
        problems.warning(cause, *sorted(unlabelled))
    return labels, dict(sorted(gold.items()))


def note_conflicts(
    texts: Sequence[str], golds: Sequence[str | None], numbers: Sequence[int], problems: Problems
) -> None:
    """Warns of the posts that are repeated with different labels. `numbers` are those of the posts' rows."""
    first: dict[str, str | None] = {}
    conflicts: dict[str, dict[int, str | None]] = {
        text: {} for text, gold in zip(texts, golds, strict=True) if first.setdefault(text, gold) != gold
    }
    if not conflicts:
        return
    for text, gold, number in zip(texts, golds, numbers, strict=True):
        if text in conflicts:
            conflicts[text][number] = gold
    shown = [
        tr("{rows} ({labels})", rows=name_rows(list(by_row)), labels=listing(dict.fromkeys(by_row.values())))
        for by_row in list(conflicts.values())[:5]
    ]
    problems.warning(
        trn(
            "{n:,} post repeated with different labels: {rows}. Each row is kept and counts.",
            "{n:,} posts repeated with different labels: {rows}. Each row is kept and counts.",
            len(conflicts),
            rows=joined(shown + ["…"] * (len(conflicts) > len(shown)), tr("; ")),
        )
    )


def _unknown(name: str, labels: Labels, problems: Problems) -> str:
    cause = tr("'{name}' is not a label or an alias.", name=excerpt(name))
    # Suggestions are slow, and only the first few are shown.
    close = suggestion(name, labels.names) if len(problems.errors) < MOST_SHOWN else ""
    return cause + (close or " " + tr("The labels are: {labels}.", labels=listing(labels.names)))
