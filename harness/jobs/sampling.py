"""`harness sample`: sheets of posts to label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness.analysis.disagreements import disagreements_to_label
from harness.analysis.holdout import held_out_beside, split_holdout, without_copies
from harness.analysis.matching import match
from harness.analysis.pairing import pair
from harness.analysis.shuffling import shuffled
from harness.errors import InputError, log, warn
from harness.inputs.columns import NoSuchColumn
from harness.inputs.dataset import LABEL_COLUMNS, Item, Source, load_dataset, load_either
from harness.inputs.experiment import Experiment
from harness.inputs.experiment_file import load_experiment
from harness.inputs.periods import is_worked_out
from harness.inputs.survey import guess_columns
from harness.jobs.corpora import open_corpus
from harness.jobs.labels.origin import columns_of, open_sheet
from harness.jobs.planning import templates_of
from harness.language import tr, trn
from harness.output.sheet import require_new, write_sheet
from harness.run.info import prompt_of
from harness.run.types import Run
from harness.text import fold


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
    if holdout >= size:
        raise InputError(tr("--holdout takes every post drawn. It must be smaller than -n."))
    held_sheet = held_out_beside(sheet)
    for path in [sheet, held_sheet] if holdout else [sheet]:
        require_new(path)
    experiment = load_experiment(experiment_file) if experiment_file else None
    keep: set[str] | None = set()
    if experiment and experiment.prompt and experiment_file:
        keep = prompt_of(experiment, templates_of(experiment, experiment_file)).columns()
    _, corpus = open_corpus(source, experiment, keep)
    pool = corpus.items
    for taken in _excluded(exclude, columns_of(experiment)):
        # A sheet's key finds its post even if Excel has damaged the text.
        pool, _ = without_copies(pool, [*taken, *(pool[position] for position in pair(pool, taken).values())])
    if not pool:
        raise InputError(tr("Every post is labelled already, so there is none to draw."))
    rest, held, _ = split_holdout(pool, holdout, seed=seed, total=size)
    if not rest:
        raise InputError(tr("The held-out posts and their copies are all that there is to draw. Lower --holdout."))
    warn_if_short(len(rest) + len(held), size)
    parts = {sheet: rest, held_sheet: held} if holdout else {sheet: rest}
    for path, items in parts.items():
        write_posts(path, items, experiment)
    return Sample({path: len(items) for path, items in parts.items()}, len(pool))


def _excluded(files: Sequence[Path], like: Source | None) -> Iterator[Sequence[Item]]:
    """The posts that each file labels, and those held out of it, which would otherwise be drawn and tuned on."""
    load = partial(load_dataset, labels=None, disagreements=True)
    for path in files:
        try:
            source, labelled = load_either(Source(path), Source(path).named_like(like), load)
        except NoSuchColumn:  # No option names this file's columns, so they are found as `init --from` finds them.
            source = guess_columns(Source(path))
            labelled = load(source)
        yield labelled.items
        if (held := held_out_beside(path)).is_file() and held not in files:
            log.info(tr("The held-out posts of {path} are left out too.", path=held))
            yield open_sheet(Source(held), source)[1].items


def sample_disagreements(a: Run, b: Run, size: int, sheet: Path, seed: int) -> Sample:
    """Neither answer is in the sheet, where it would sway whoever labels it."""
    require_new(sheet)
    pool = disagreements_to_label(match(a, b))
    if not pool:
        raise InputError(tr("{a} and {b} agree on every post, so no label can tell them apart.", a=a.name, b=b.name))
    items = shuffled(pool, seed, size)
    warn_if_short(len(items), size)
    write_posts(sheet, items, b.experiment)
    return Sample({sheet: len(items)}, len(pool))


def warn_if_short(drawn: int, wanted: int) -> None:
    if drawn < wanted:
        warn(
            trn(
                "There is only {n:,} post to draw from, so the sheet has it.",
                "There are only {n:,} posts to draw from, so the sheet has them all.",
                drawn,
            )
        )


def write_posts(path: Path, items: Sequence[Item], experiment: Experiment | None) -> None:
    """With the columns that the experiment's template and slices read, so that it can run on the sheet."""
    ours = ("key", "text", *LABEL_COLUMNS)
    extra = [name for name in items[0].row if fold(name) not in ours and not is_worked_out(name, items[0].row)]
    rows = ([item.key, item.text, None, *(item.row[name] for name in extra)] for item in items)
    choices = {"label": experiment.labels} if experiment else None
    write_sheet(path, ["key", "text", "label", *extra], rows, choices=choices)
