"""The file that `predict` writes, and when it may take the place of another."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from harness.errors import InputError, log, warn
from harness.inputs.dataset import Dataset, Item, load_corpus
from harness.inputs.experiment_file import relative_path
from harness.language import tr
from harness.output.columns import AddedColumns
from harness.output.sheet import Cell, check_sheet_fits, check_sheet_path, write_sheet
from harness.run.folder import read_run
from harness.run.info import RunInfo
from harness.run.location import resume_command
from harness.run.types import CorpusRun, Run
from harness.scoring.arrays import find, hashes

_DIGEST = "output.sha256"
_EMPTY = -2
"""In the place of a record, for a row with no text. A post with no record has -1."""


def new_columns(info: RunInfo) -> list[str]:
    assert info.corpus is not None
    prefix = info.corpus.column_prefix
    return [f"{prefix}_predicted", f"{prefix}_status", *AddedColumns(info).header]


def check_output(output: Path, corpus: Dataset, info: RunInfo, items: Sequence[Item], runs_folder: Path) -> None:
    """Refuses, before any request, an output that could not be written or whose writing would lose something."""
    table = corpus.table
    if taken := table.matching(new_columns(info)):
        raise InputError(
            tr(
                "{path} has a column {column} already. Choose another prefix with --name.",
                path=table.path,
                column=table.header[taken[0]],
            )
        )
    check_sheet_path(output)
    check_sheet_fits(output, [*table.header, *new_columns(info)], table.rows)
    if not output.exists():
        return
    digest = _digest(output)
    writer = next((path.parent for path in runs_folder.glob(f"*/{_DIGEST}") if path.read_bytes() == digest), None)
    if writer is None:
        raise InputError(
            tr("{path} exists, and is not an untouched output of `predict`. Move it, or choose another.", path=output)
        )
    if len(items) < info.dataset.posts:
        old = hashes(item.text for item in read_run(writer, with_records=False).items)
        if lost := int((find(hashes(item.text for item in items), old) < 0).sum()):
            raise InputError(
                tr(
                    "{path} holds answers that a run with --limit would not replace, {lost:,} in all. "
                    "Choose another name with -o.",
                    path=output,
                    lost=lost,
                )
            )


def stored_corpus(run: CorpusRun) -> Dataset:
    assert run.experiment.dataset is not None
    return load_corpus(run.experiment.dataset.source(run.folder))


def output_of(run: CorpusRun) -> Path:
    return Path(relative_path(run.folder.resolve().parent / run.job.output, Path.cwd()))


def is_delivered(run: CorpusRun) -> bool:
    """Whether the run wrote its output, and a file is still there. It may have been edited since."""
    return (run.folder / _DIGEST).exists() and output_of(run).exists()


def deliver(run: CorpusRun, corpus: Dataset) -> None:
    """Writes every row and column of the corpus, in order, with the label, its status and what else is kept."""
    output = output_of(run)
    try:
        _write(output, run, corpus)
    except InputError as error:
        # The answers are paid for, so they go somewhere.
        warn(
            tr(
                "{error} The output goes into the run's folder. To put it elsewhere: {resume} -o FILE",
                error=error,
                resume=resume_command(run.folder),
            )
        )
        spare = run.folder / f"output{output.suffix}"
        with suppress(InputError):
            return _write(spare, run, corpus)
        _write(spare.with_suffix(".csv"), run, corpus)  # A CSV file holds what a workbook cannot.
    return None


def _write(output: Path, run: CorpusRun, corpus: Dataset) -> None:
    check_output(output, corpus, run.info, run.items, run.folder.resolve().parent)
    header = [*corpus.table.header, *new_columns(run.info)]
    others = [column for column in range(len(corpus.table.header)) if column != corpus.columns.text]
    added = AddedColumns(run.info)
    others += [len(header) - len(added.header) + at for at in added.fields]
    write_sheet(output, header, _labelled_rows(run, corpus, added), may_be_numbers=others)
    (run.folder / _DIGEST).write_bytes(_digest(output))
    log.info(tr("Wrote {path}", path=output))


def _labelled_rows(run: Run, corpus: Dataset, added: AddedColumns) -> Iterator[Sequence[Cell]]:
    positions = np.arange(len(run.items))
    if corpus.items is not run.items:  # The run was limited, or the corpus has been read again.
        positions = find(hashes(item.id for item in run.items), hashes(item.id for item in corpus.items))
    places = np.full(len(corpus.table.rows), _EMPTY)
    places[np.asarray(corpus.positions)] = np.append(run.places[:, 0], -1)[positions]
    for place, row in zip(map(int, places), corpus.table.rows, strict=True):
        if place >= 0:
            record = run.records.at(place)
            yield [*row, record.predicted, record.status, *added.cells(record)]
        else:
            yield [*row, None, "empty" if place == _EMPTY else "not_asked", *added.cells(None)]


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()
