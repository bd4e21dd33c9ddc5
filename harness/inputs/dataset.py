"""From a table to the posts in it."""

import re
from array import array
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.inputs.columns import Columns, NoColumnOfPosts, NoSuchColumn, find_columns
from harness.inputs.gold import note_conflicts, read_gold
from harness.inputs.ids import sheet_keys, text_keys, unique_ids
from harness.inputs.keys import Purpose, is_key, purpose_of
from harness.inputs.slices import read_period_cells
from harness.inputs.tables.alignment import check_alignment, note_surplus
from harness.inputs.tables.problems import Problems
from harness.inputs.tables.table import Table, read_table
from harness.language import later, tr, trn
from harness.lazy import Spool, View
from harness.scoring.labels import Labels
from harness.text import fold

MAX_POST = 100_000
TEXT_COLUMNS = ("微博原文", "微博正文", "text")
LABEL_COLUMNS = ("需求层次", "label")

_LINE_END = re.compile(r"(?<!\r)\r+\n")
# What is left of a post that began with = or - once a spreadsheet took it for a formula.
_FORMULA_RESULTS = frozenset({"#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#N/A", "0"})
_NO_RANDOM_SAMPLE = {
    Purpose.COMPARE: later(
        "these are posts on which two runs disagree, and no random sample, so scores on them would "
        "mislead. The sheet is meant for `harness compare A B --gold`."
    ),
    Purpose.REVIEW: later(
        "these are posts whose labels the models dispute, and no random sample, so scores on them would "
        "mislead. The sheet is meant for `harness labels merge`."
    ),
    Purpose.UNSURE: later(
        "these are the posts of which the model was least sure, and no random sample, so scores on them would "
        "mislead. The sheet is meant for `harness labels merge`."
    ),
    Purpose.SETTLE: later(
        "these are posts on which annotators disagree, and no random sample, so scores on them would "
        "mislead. The sheet is meant for `harness labels merge`."
    ),
}


@dataclass(frozen=True)
class Source:
    path: Path
    text: str | None = None
    label: str | None = None
    id: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    columns: tuple[str, ...] | None = None
    """Names for a file with no header."""
    slices: tuple[str, ...] = ()

    @property
    def text_names(self) -> Sequence[str]:
        """The names that the posts' column may have."""
        return [self.text] if self.text else TEXT_COLUMNS

    @property
    def label_names(self) -> Sequence[str]:
        return [self.label] if self.label else LABEL_COLUMNS

    def named_like(self, other: "Source | None") -> "Source":
        """With the other's names for the posts' and the labels' columns, where it has none itself."""
        return replace(self, text=self.text or other.text, label=self.label or other.label) if other else self


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    text: str
    gold: str | None
    key: str
    """Ties the post to its row in a sheet that `harness sample` wrote."""
    row: dict[str, str]
    """Other cells of the row; never the gold label."""

    @staticmethod
    def of(fields: dict[str, Any]) -> "Item":
        return Item(**fields)


@dataclass(frozen=True)
class Dataset:
    table: Table
    columns: Columns
    items: Sequence[Item]
    positions: Sequence[int]
    """Each item's index in `table.rows`."""
    labels: Labels | None
    id_column: str | None
    slices: tuple[str, ...]
    empty: int
    """How many rows were skipped for having no post."""
    unlabelled: int

    @cached_property
    def keyed(self) -> bool:
        """Whether the file has a column of our keys."""
        key = self.columns.key
        return key is not None and any(is_key(row[key].strip().lower()) for row in self.table.rows)


def load_dataset(
    source: Source, labels: Labels | None, *, keep: Collection[str] | None = (), disagreements: bool = False
) -> Dataset:
    """The labelled posts. `keep` names the columns for `Item.row` besides the slices; None means all.

    A sheet that is no random sample is refused, unless `disagreements` says that the caller expects one.
    """
    dataset, problems = _load(source, labels, keep, labelled=True)
    if not disagreements and (purpose := next(filter(None, (purpose_of(item.key) for item in dataset.items)), None)):
        problems.error(tr(_NO_RANDOM_SAMPLE[purpose]))
    problems.raise_errors()
    numbers = View(dataset.table.numbers.__getitem__, dataset.positions)
    note_conflicts([item.text for item in dataset.items], [item.gold for item in dataset.items], numbers, problems)
    problems.tell_warnings()
    return dataset


def load_corpus(source: Source, *, keep: Collection[str] | None = ()) -> Dataset:
    """Every post, with no gold label."""
    dataset, problems = _load(source, None, keep, labelled=False)
    problems.raise_errors()
    problems.tell_warnings()
    return dataset


def load_sheet(source: Source) -> Dataset:
    """Every post of a file that is being labelled, with whatever is written as its label, or None."""
    dataset, problems = _load(source, None, (), labelled=True, blanks=True)
    problems.raise_errors()
    problems.tell_warnings()
    return dataset


def load_either(first: Source, second: Source, load: Callable[[Source], Dataset]) -> tuple[Source, Dataset]:
    """One file, by the first's names for its columns if it has those, and else by the second's.

    A sheet that we wrote has `text` and `label`, while the user's own files go by the experiment's names.
    """
    try:
        return first, load(first)
    except NoSuchColumn as error:
        if second == first:
            raise
        try:
            return second, load(second)
        except NoSuchColumn as other:
            # Whichever reading found the posts has the message that helps.
            raise (error if isinstance(other, NoColumnOfPosts) else other) from None


def _load(
    source: Source, labels: Labels | None, keep: Collection[str] | None, *, labelled: bool, blanks: bool = False
) -> tuple[Dataset, Problems]:
    problems = Problems(source.path)
    wanted = [source.text_names, source.label_names] if labelled else [source.text_names]
    try:
        table = read_table(problems, wanted, sheet=source.sheet, encoding=source.encoding, columns=source.columns)
        if labelled:
            # Labelled posts are gone through many times, and so are all held, with the rows that share their texts.
            table = replace(table, rows=list(table.rows))
        columns = find_columns(table, source, keep, labelled, problems)
        check_alignment(table, columns.text, table.matching(source.label_names), problems)
        dataset = _read_posts(table, columns, labels, blanks, problems)
        note_surplus(table, problems)
        return dataset, problems
    except MemoryError:
        pass  # Leaving the handler frees what was read, and the message needs some memory.
    raise InputError(tr("{path} does not fit in the memory that is free. Split the file.", path=source.path))


def _read_posts(table: Table, columns: Columns, labels: Labels | None, blanks: bool, problems: Problems) -> Dataset:
    """With `blanks`, a post that has no label yet is kept."""

    def cells(column: int) -> Sequence[str]:
        return View(lambda position: _clean(table.rows[position][column]), positions)

    posts = array("q")
    # Unlabelled posts count as occurrences too, so that labelling one more changes no other key.
    keys = text_keys(_texts(table, columns.text, posts, problems))
    gold: dict[int, str] = {}
    if columns.label is not None:
        labels, gold = read_gold(table, posts, columns.label, labels, problems, tell_blanks=not blanks)
    positions: Sequence[int] = posts
    if columns.label is not None and not blanks:
        positions, keys = list(gold), [key for position, key in zip(posts, keys, strict=True) if position in gold]
    if not positions and not problems.errors:
        no_posts = tr("there are no posts in the column {name}.", name=table.header[columns.text])
        problems.error(tr("no post has a label yet.") if posts else no_posts)

    texts, numbers = cells(columns.text), View(table.numbers.__getitem__, positions)
    ids = keys
    if columns.key is not None:
        keys = sheet_keys(cells(columns.key), keys, texts, numbers, problems)
    if columns.id is not None:
        ids = unique_ids(cells(columns.id), texts, numbers, problems)
    kept, periods = columns.kept.items(), read_period_cells(table, columns.periods, positions, problems).items()
    items: Spool[Item] | list[Item] = Spool(Item.of) if columns.label is None else []
    for index, (position, key) in enumerate(zip(positions, keys, strict=True)):
        row = table.rows[position]
        others = {name: _clean(row[at]) for name, at in kept}
        for name, values in periods:
            others[name] = values[index]
        items.append(
            Item(key if ids is keys else ids[index], _clean(row[columns.text]), gold.get(position), key, others)
        )
    id_column = None if columns.id is None else table.header[columns.id]
    empty, unlabelled = len(table.rows) - len(posts), len(posts) - len(items)
    return Dataset(table, columns, items, positions, labels, id_column, columns.slices, empty, unlabelled)


def _clean(cell: str) -> str:
    return (_LINE_END.sub("\n", cell) if "\r" in cell else cell).strip()


def _texts(table: Table, column: int, positions: "array[int]", problems: Problems) -> Iterator[str]:
    """The posts. The position of each one's row is added to `positions`."""
    empty = array("q")
    name = table.header[column]
    for position, (number, row) in enumerate(zip(table.numbers, table.rows, strict=True)):
        text = _clean(row[column])
        if not text or (not text[0].isprintable() and not fold(text)):
            empty.append(number)
        elif text.endswith(name) and len(row) > 1 and list(map(fold, row)) == list(map(fold, table.header)):
            problems.warning(tr("skipped, since it repeats the header."), number)
        else:
            positions.append(position)
            yield text
            if len(text) > MAX_POST:
                problems.error(tr("the post is over the limit of {n:,} characters. Shorten it.", n=MAX_POST), number)
            elif text in _FORMULA_RESULTS:
                problems.warning(tr("{text} looks like the result of a formula. Restore the post.", text=text), number)
    if empty:
        problems.warning(trn("{n:,} row with no text skipped.", "{n:,} rows with no text skipped.", len(empty)), *empty)
