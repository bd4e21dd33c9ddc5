"""`harness sample`: sheets of posts to label."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.analysis.comparison import match
from harness.analysis.pairing import pair
from harness.analysis.sampling import disagreements_to_label, shuffled, split_off
from harness.errors import InputError, warn
from harness.inputs.dataset import LABEL_COLUMNS, Item, Source, load_dataset
from harness.inputs.experiment import Experiment
from harness.inputs.experiment_file import load_experiment
from harness.jobs.corpora import open_corpus
from harness.jobs.planning import templates_of
from harness.output.sheet import check_sheet_path, write_sheet
from harness.run.types import Run, prompt_of
from harness.text import fold, plural


@dataclass(frozen=True)
class Sample:
    sheets: dict[Path, int]
    """How many posts each holds. A second one is the held-out part."""
    pool: int
    """How many posts they were drawn from."""

    def as_json(self) -> dict[str, Any]:
        sheets = [{"path": str(path), "items": size} for path, size in self.sheets.items()]
        return {"items": sum(self.sheets.values()), "pool": self.pool, "sheets": sheets}


def sample_corpus(
    source: Source,
    size: int,
    sheet: Path,
    *,
    experiment_file: Path | None,
    exclude: Sequence[Path],
    holdout: int,
    seed: int,
) -> Sample:
    held_sheet = sheet.with_stem(f"{sheet.stem}-holdout")
    _require_new([sheet, held_sheet] if holdout else [sheet])
    experiment = load_experiment(experiment_file) if experiment_file else None
    keep: set[str] | None = set()
    if experiment and experiment.prompt and experiment_file:
        keep = prompt_of(experiment, templates_of(experiment, experiment_file)).columns()
    _, corpus = open_corpus(source, experiment, keep)
    pool = corpus.items
    for path in exclude:
        # Any label will do, and a sheet's key finds its post even if Excel has damaged the text.
        labelled = load_dataset(Source(path), None, disagreements=True).items
        texts = {pool[position].text for position in pair(pool, labelled).values()}
        pool = [item for item in pool if item.text not in texts]
    rest, held = split_off(_draw(pool, size, seed), holdout)
    if not rest:
        raise InputError("--holdout takes every post drawn. It must be smaller than -n.")
    parts = {sheet: rest, held_sheet: held} if holdout else {sheet: rest}
    for path, items in parts.items():
        _write(path, items, experiment)
    return Sample({path: len(items) for path, items in parts.items()}, len(pool))


def sample_disagreements(a: Run, b: Run, size: int, sheet: Path, seed: int) -> Sample:
    """Neither answer is in the sheet, where it would sway whoever labels it."""
    _require_new([sheet])
    pool = disagreements_to_label(match(a, b))
    if not pool:
        raise InputError(f"{a.name} and {b.name} agree on every post, so no label can tell them apart.")
    items = _draw(pool, size, seed)
    _write(sheet, items, b.experiment)
    return Sample({sheet: len(items)}, len(pool))


def _require_new(sheets: Sequence[Path]) -> None:
    for sheet in sheets:
        check_sheet_path(sheet)
        if sheet.exists():
            raise InputError(f"{sheet} exists, and may hold labels. Move it, or choose another name.")


def _draw(pool: Sequence[Item], size: int, seed: int) -> list[Item]:
    if not pool:
        raise InputError("Every post is labelled already, so there is none to draw.")
    if size > len(pool):
        warn(f"There are only {plural(len(pool), 'post')} to draw from, so the sheet has them all.")
    return shuffled(pool, seed)[:size]


def _write(path: Path, items: Sequence[Item], experiment: Experiment | None) -> None:
    """With the columns that the experiment's template and slices read, so that it can run on the sheet."""
    ours = ("key", "text", *LABEL_COLUMNS)
    extra = [name for name in items[0].row if fold(name) not in ours]
    rows = ([item.key, item.text, None, *(item.row[name] for name in extra)] for item in items)
    choices = {"label": experiment.labels} if experiment else None
    write_sheet(path, ["key", "text", "label", *extra], rows, choices=choices)
