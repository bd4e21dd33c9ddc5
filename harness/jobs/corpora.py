"""Reading a table of posts that goes with an experiment, but is not its dataset."""

from collections.abc import Collection
from dataclasses import replace

from harness.errors import InputError
from harness.inputs.dataset import Dataset, Source, load_corpus
from harness.inputs.experiment import Experiment


def open_corpus(source: Source, experiment: Experiment | None, keep: Collection[str] | None) -> tuple[Source, Dataset]:
    """The corpus, and how it was read. It takes the dataset's text column and slices where it has them."""
    settings = experiment.dataset if experiment else None
    if settings is None:
        return source, load_corpus(source, keep=keep)
    source = replace(source, label=settings.label)  # so that a template can't read it from `row`
    try:
        chosen = replace(source, text=source.text or settings.text)
        corpus = load_corpus(chosen, keep=keep)
    except InputError:
        if source.text or not settings.text:
            raise
        chosen, corpus = source, load_corpus(source, keep=keep)
    return chosen, corpus if source.slices else _with_slices(corpus, settings.slices)


def _with_slices(corpus: Dataset, names: Collection[str]) -> Dataset:
    table = corpus.table
    columns = {table.header[index]: index for index in table.matching(list(names))}
    for item, position in zip(corpus.items, corpus.positions, strict=True):
        item.row.update({name: table.rows[position][index].strip() for name, index in columns.items()})
    return replace(corpus, slices=tuple(columns))
