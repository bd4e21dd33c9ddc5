"""`harness labels merge`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.analysis.labels.merging import Merge, Rating, merge_labels
from harness.errors import warn
from harness.inputs.dataset import Dataset, Source
from harness.inputs.keys import Purpose, digest, digest_in, purpose_of
from harness.inputs.tables.problems import Problems
from harness.jobs.labels.origin import Origin, columns_of, find_origin, open_sheet
from harness.language import tr
from harness.output.editing.edit import Edit
from harness.output.editing.writing import write_copy
from harness.output.sheet import require_new
from harness.run.store import Store
from harness.scoring.labels import Labels
from harness.text import listing


@dataclass(frozen=True)
class Merged:
    merge: Merge
    rows: int
    origin: Origin
    copy: Source
    labels: Labels
    is_output: bool = False
    """Whether the file is an output of `predict`. Its labels are mostly the model's, so no run is scored on it."""

    @property
    def next_command(self) -> list[str]:
        """Stored replies are scored again for nothing, but new posts have none."""
        if self.is_output:
            return ["history"]
        return self.origin.command_for(self.copy, self.labels.names, rescore=not self.merge.appended)

    def as_json(self) -> dict[str, Any]:
        return {"output": str(self.copy.path), "rows": self.rows, **self.merge.as_json(), "next": self.next_command}


def merge_sheets(given: Source, files: Sequence[Path], path: Path, experiment: Path | None, store: Store) -> Merged:
    require_new(path, any_format=True)
    origin = find_origin(given, experiment, store)
    source, dataset = open_sheet(origin.source, columns_of(origin.experiment))
    sheets = [open_sheet(Source(file), source)[1] for file in dict.fromkeys(files)]
    labels, advice = _labels(origin, dataset, sheets)
    merge = merge_labels(dataset, sheets, labels, advice)

    columns = dataset.columns
    assert columns.label is not None
    appended = _new_rows(dataset, merge.appended)
    edit = Edit(dataset.table, columns.label, {at: change.new for at, change in merge.changes.items()}, appended)
    copy = write_copy(source, edit, columns.text, path)
    _warn_of_gaps(dataset, merge.appended, appended)
    is_output = any(purpose_of(sheet.items[0].key) is Purpose.UNSURE for sheet in sheets)
    return Merged(merge, len(dataset.table.rows) + len(appended), origin, copy, labels, is_output)


def _labels(origin: Origin, dataset: Dataset, sheets: Sequence[Dataset]) -> tuple[Labels, str]:
    """The labels that a sheet may use, and what to advise if it has another."""
    if origin.experiment:
        return origin.experiment.label_set, ""
    advice = tr("If it is a label that the dataset does not use yet, add --experiment.")
    used = dataset.labels.names if dataset.labels else ()
    if (of_run := origin.labels_of_run) and all(map(of_run.find, used)):
        return of_run, advice
    if not used:  # There is nothing to check the sheets against.
        return Labels.seen_in(item.gold for sheet in sheets for item in sheet.items if item.gold), advice
    return Labels.seen_in([*used, *(label for sheet in sheets for label in _annotators_labels(sheet))]), advice


def _annotators_labels(sheet: Dataset) -> list[str]:
    """The labels between which a sheet of `labels agree` decides. The dataset may be one side's, and lack some."""
    if purpose_of(sheet.items[0].key) is not Purpose.SETTLE:
        return []
    files = [at for at, name in enumerate(sheet.table.header) if Path(name).suffix]
    return [row[at] for row in sheet.table.rows for at in files]


def _new_rows(dataset: Dataset, ratings: Sequence[Rating]) -> list[list[str]]:
    """Each with the cells that its sheet has under the dataset's column names."""
    header, columns = dataset.table.header, dataset.columns
    assert columns.label is not None
    rows = []
    sheets = {id(rating.sheet): rating.sheet.table for rating in ratings}
    cells = {key: dict(zip(table.numbers, table.rows, strict=True)) for key, table in sheets.items()}
    shared = {key: [table.matching([name]) if name else [] for name in header] for key, table in sheets.items()}
    for rating in ratings:
        its = cells[id(rating.sheet)][rating.row]
        row = [its[found[0]] if found else "" for found in shared[id(rating.sheet)]]
        row[columns.text], row[columns.label] = rating.item.text, rating.label
        # A column named key may be the user's own, in which one of ours would make all the others look changed.
        if columns.key is not None and (dataset.keyed or rating.sheet.keyed):
            row[columns.key] = rating.item.key if dataset.keyed else ""
        rows.append(row)
    return rows


def _warn_of_gaps(dataset: Dataset, ratings: Sequence[Rating], rows: Sequence[list[str]]) -> None:
    problems: dict[Path, Problems] = {}
    for rating in ratings:
        if "?" in rating.item.text and digest(rating.item.text) != digest_in(rating.item.key):
            path = rating.sheet.table.path
            problems.setdefault(path, Problems(path)).warning(
                tr("appended as it stands, with ? where the post had an emoji. A sheet saved as .xlsx keeps them."),
                rating.row,
            )
    for of_sheet in problems.values():
        of_sheet.tell_warnings()
    table = dataset.table
    empty = [
        name
        for at, name in enumerate(table.header)
        if rows and not any(row[at] for row in rows) and all(row[at] for row in table.rows)
    ]
    if empty:
        warn(tr("The appended rows are blank under {columns}, which the sheets lack.", columns=listing(empty)))
