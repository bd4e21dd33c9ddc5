"""A first look at a labelled file with no experiment: its columns, its language and its misspelt labels."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Literal

from harness.errors import InputError
from harness.inputs.dataset import LABEL_COLUMNS, TEXT_COLUMNS, Source
from harness.inputs.gold import labels_in
from harness.inputs.tables.alignment import wordiness
from harness.inputs.tables.problems import Problems
from harness.inputs.tables.table import Table, read_table
from harness.language import joined, later, tr
from harness.text import excerpt, fold, labelled, listing

_ROWS_SEEN = 2000
_POST_NAMES = (
    *TEXT_COLUMNS,
    *("内容", "正文", "文本", "评论", "微博内容", "content", "review", "sentence", "tweet", "post"),
)
_LABEL_NAMES = (
    *LABEL_COLUMNS,
    *("标签", "类别", "分类", "情感", "情绪", "labels", "category", "class", "sentiment", "emotion"),
)
_LONGEST_LABEL = 60
_LONGEST_NAME = 40
"""In bytes. A longer cell in the first row is a post, and no column's name."""

_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")
_OTHER_WORD = re.compile(r"[^\W\d\u3400-\u9fff]+")
# These make another label, and no slip: 满意 and 不满意, happy and unhappy, level 1 and level 2.
_MEANINGFUL = re.compile(r"[\d一二三四五六七八九十不非无未正负]|^(?:un|non|not|dis|in)[ _-]?")


def guess_columns(source: Source) -> Source:
    """The source with its posts' and labels' columns named. Where it is unclear, the error lists the candidates."""
    problems = Problems(source.path)
    wanted = [[source.text] if source.text else _POST_NAMES, [source.label] if source.label else _LABEL_NAMES]
    table = read_table(problems, wanted, sheet=source.sheet, encoding=source.encoding, columns=source.columns)
    if not table.rows:
        raise problems.fatal(tr("there are no posts under the header."))
    rows = table.rows[:: len(table.rows) // _ROWS_SEEN + 1]  # From all over, since files are often sorted by label.
    cells = {
        column: [row[column].strip() for row in rows if row[column].strip()]
        for column, name in enumerate(table.header)
        if name
    }
    label = _named(table, source.label, LABEL_COLUMNS)
    text = _named(table, source.text, TEXT_COLUMNS)
    if text is None:
        text = _column_of_posts(table, {column: its for column, its in cells.items() if column != label})
    if label is None:
        label = _column_of_labels(table, {column: its for column, its in cells.items() if column != text})
    first_row_is_data = table.header[label] in cells[label] or len(table.header[text].encode()) > _LONGEST_NAME
    if first_row_is_data and not (source.columns or source.text or table.matching(_POST_NAMES)):
        names = {text: "text", label: "label"}
        columns = tuple(names.get(column, f"column{column + 1}") for column in range(len(table.header)))
        return replace(source, text="text", label="label", columns=columns)
    return replace(source, text=table.header[text], label=table.header[label])


def _named(table: Table, given: str | None, usual: Sequence[str]) -> int | None:
    if given:
        return table.column(given)
    found = table.matching(usual)
    return found[0] if len(found) == 1 else None


def _column_of_posts(table: Table, cells: dict[int, list[str]]) -> int:
    words = {column: wordiness(its) for column, its in cells.items()}
    candidates = [column for column in words if 2 * words[column] > max(words.values())]
    if not candidates:
        raise _no_column(later("{path}: no column seems to hold posts. Name it with --text."), table, cells)
    return _choose(
        table,
        {column: cells[column] for column in candidates},
        _POST_NAMES,
        later("{path}: several columns could hold the posts. Name one with --text."),
    )


def _column_of_labels(table: Table, cells: dict[int, list[str]]) -> int:
    def recurs(its: list[str]) -> bool:
        # In a small table of two columns, the labels have had no chance to.
        small = len(cells) == 1 and len(its) < 20 and not all(map(str.isdigit, its))
        return bool(its) and max(map(len, its)) <= _LONGEST_LABEL and (small or 2 * len(set(its)) <= len(its))

    by_name = table.matching(_LABEL_NAMES)
    possible = {column: its for column, its in cells.items() if (its and column in by_name) or recurs(its)}
    candidates = {column: its for column, its in possible.items() if len(set(its)) > 1 or column in by_name} or possible
    if not candidates:
        message = later(
            "{path}: no column seems to hold labels. Name it with --label, or draw posts to label with "
            "`harness sample`."
        )
        raise _no_column(message, table, cells)
    return _choose(
        table, candidates, _LABEL_NAMES, later("{path}: several columns could hold the labels. Name one with --label.")
    )


def _choose(table: Table, candidates: dict[int, list[str]], names: Sequence[str], message: str) -> int:
    """The only candidate, or the only one with a telling name."""
    for some in (list(candidates), [column for column in table.matching(names) if column in candidates]):
        if len(some) == 1:
            return some[0]
    raise _no_column(message, table, candidates)


def _no_column(message: str, table: Table, cells: dict[int, list[str]]) -> InputError:
    lines = [tr(message, path=table.path)]
    for column, its in list(cells.items())[:30]:
        commonest = (name for cell, _ in Counter(its).most_common(4) for name in labels_in(cell))
        lines.append("- " + labelled(excerpt(table.header[column]), listing(excerpt(name, 20) for name in commonest)))
    return InputError(joined(lines, "\n"), {"candidates": [table.header[column] for column in cells]})


def language_of(posts: Sequence[str]) -> Literal["en", "zh"]:
    """Chinese if most of the words are, and otherwise English."""
    text = "\n".join(post[:200] for post in posts[:: len(posts) // _ROWS_SEEN + 1])
    han = len(_HAN.findall(text))
    return "zh" if han > len(_OTHER_WORD.findall(text)) and han > 5 * len(_KANA.findall(text)) else "en"


def misspellings(counts: Counter[str]) -> dict[str, str]:
    """Each rare label that looks like a slip for a much commoner one, with that one."""
    slips = {}
    for rare, count in counts.items():
        commoner = (label for label, its in counts.most_common(100) if its >= (2 if count == 1 else 5 * count))
        if meant := _closest(rare, commoner, very_rare=count <= 2):
            slips[rare] = meant
    return slips


def _closest(rare: str, labels: Iterable[str], *, very_rare: bool) -> str | None:
    form = fold(rare)
    # One wrong character is half of a short Chinese label.
    least = (0.5 if very_rare else 0.6) if _HAN.search(form) else 0.75
    alike = {
        label: SequenceMatcher(None, form, fold(label)).ratio()
        for label in labels
        if _MEANINGFUL.findall(form) == _MEANINGFUL.findall(fold(label))
    }
    best = max(alike, key=alike.__getitem__, default=None)
    return best if best and alike[best] >= least else None
