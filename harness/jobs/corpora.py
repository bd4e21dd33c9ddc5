"""Reading a table of posts that goes with an experiment, but is not its dataset."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from harness.errors import log
from harness.inputs.columns import NoColumnOfPosts
from harness.inputs.dataset import LABEL_COLUMNS, TEXT_COLUMNS, Dataset, Item, Source, load_corpus
from harness.inputs.experiment import DatasetSettings, Experiment
from harness.inputs.slices import find_slices, read_period_cells
from harness.inputs.tables.problems import Problems
from harness.inputs.tables.raw import count_wanted
from harness.inputs.tables.table import first_rows
from harness.language import tr
from harness.lazy import View
from harness.scoring.labels import Labels
from harness.text import excerpt


def open_corpus(source: Source, experiment: Experiment | None, keep: Collection[str] | None) -> tuple[Source, Dataset]:
    """The corpus, and how it was read. It takes the dataset's columns and slices where they fit it."""
    if experiment is None or experiment.dataset is None:
        return source, load_corpus(source, keep=keep)
    settings = experiment.dataset
    source = replace(source, label=settings.label)  # so that a template can't read it from `row`
    chosen, corpus = _read_like(source, settings, experiment.label_set, keep)
    return chosen, corpus if source.slices else _with_slices(corpus, settings.slices)


def _read_like(
    source: Source, dataset: DatasetSettings, labels: Labels, keep: Collection[str] | None
) -> tuple[Source, Dataset]:
    """By the dataset's name for the posts' column, else by the usual names, else with no header as the dataset."""
    named = replace(source, text=source.text or dataset.text)
    if named != source:
        with suppress(NoColumnOfPosts):
            return named, load_corpus(named, keep=keep)
    try:
        return source, load_corpus(source, keep=keep)
    except NoColumnOfPosts:
        if source.columns or not (columns := _columns_that_fit(named, dataset.columns or (), labels)):
            raise
    named = replace(named, columns=columns)
    corpus = load_corpus(named, keep=keep)
    first = excerpt(corpus.items[0].text)
    log.info(tr("{path} has no header, like the dataset. Its first post is: {post}", path=source.path, post=first))
    return named, corpus


def _columns_that_fit(source: Source, columns: tuple[str, ...], labels: Labels) -> tuple[str, ...]:
    """The dataset's columns, those less the label, or the post's alone: whichever the corpus has, if any."""
    post = tuple(name for name in columns if count_wanted([name], [[source.text] if source.text else TEXT_COLUMNS]))
    gold = [name for name in columns if count_wanted([name], [[source.label] if source.label else LABEL_COLUMNS])]
    if not post or not (rows := first_rows(source.path, sheet=source.sheet, encoding=source.encoding)):
        return ()
    width = max(map(len, rows))
    if width == 1 or columns == post:
        return post
    if width == len(columns):
        cells = [row[columns.index(name)] for row in rows for name in gold]
        return () if 2 * sum(bool(cell.strip()) and not labels.find(cell) for cell in cells) > len(rows) else columns
    unlabelled = tuple(name for name in columns if name not in gold)
    return unlabelled if width == len(unlabelled) else ()


def _with_slices(corpus: Dataset, names: Collection[str]) -> Dataset:
    """Those that the corpus has no column for are left out."""
    table, problems = corpus.table, Problems(corpus.table.path)
    columns, periods = find_slices(table, names, lambda name: next(iter(table.matching([name])), None), problems)
    by_time = read_period_cells(table, periods, corpus.positions, problems)
    problems.raise_errors()
    problems.tell_warnings()
    if not columns:
        return corpus

    def with_cells(index: int) -> Item:
        item, row = corpus.items[index], table.rows[corpus.positions[index]]
        item.row.update({table.header[at]: row[at].strip() for at in columns.values()})
        item.row.update({name: values[index] for name, values in by_time.items()})
        return item

    return replace(corpus, items=View(with_cells, range(len(corpus.items))), slices=tuple(columns))
