"""Every combination of a grid, checked and named before the first request."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import TypeVar

from harness.analysis.contest import shared_posts
from harness.analysis.ranking import MOST_RUNS
from harness.errors import InputError, log
from harness.inputs.experiment import TRANSPORT
from harness.jobs.grid.naming import free_name, name_from, short_names
from harness.jobs.planning import PlannedRun, RunOptions, plan_scored_run, set_up
from harness.language import tr
from harness.run.folder import read_info, read_run
from harness.run.info import RunInfo
from harness.run.store import Store
from harness.run.types import Run, make_run

T = TypeVar("T")
_AS_IN_THE_FILE = ((None, ""),)


@dataclass(frozen=True)
class Member:
    """One combination."""

    planned: PlannedRun
    stored: Run | None
    """The run that an earlier grid made of the same combination, complete or not."""

    @property
    def name(self) -> str:
        return self.planned.info.run


def plan_grid(
    experiments: Sequence[Path], prompts: Sequence[Path], models: Sequence[str], options: RunOptions, store: Store
) -> list[Member]:
    """With no prompts or no models, each experiment keeps its own."""
    combinations = list(
        product(
            _axis(experiments, short_names(experiments)),
            _axis(prompts, short_names(prompts)) or _AS_IN_THE_FILE,
            _axis(models, models) or _AS_IN_THE_FILE,
        )
    )
    if len(combinations) > MOST_RUNS:
        message = tr("That makes {runs:,} runs, and a grid has at most {most}.", runs=len(combinations), most=MOST_RUNS)
        raise InputError(message)
    wanted, plans = [], []
    with _each_warning_once():
        for (path, path_word), (prompt, prompt_word), (model, model_word) in combinations:
            wanted.append("-".join(filter(None, (options.name, name_from([path_word, prompt_word, model_word])))))
            plans.append(plan_scored_run(set_up(path, replace(options, name=None, prompt=prompt, model=model)), store))
    _require_distinct(plans, wanted)

    stored = _stored_runs(plans, wanted if options.name else None, options.fresh, store)
    names: list[str] = []
    for name, run in zip(wanted, stored, strict=True):
        names.append(run.name if run else free_name(name, names, store))
    plans = [
        replace(planned, info=planned.info.model_copy(update={"run": name, "grid": tuple(names)}))
        for planned, name in zip(plans, names, strict=True)
    ]
    shared_posts([make_run(store.folder / each.info.run, each.info, each.items) for each in plans])
    return [Member(planned, run) for planned, run in zip(plans, stored, strict=True)]


def _axis(values: Sequence[T], words: Sequence[str]) -> Sequence[tuple[T, str]]:
    """Each value with its word in a run's name, which says only what differs between the runs."""
    return [(value, word if len(values) > 1 else "") for value, word in zip(values, words, strict=True)]


def _require_distinct(plans: Sequence[PlannedRun], names: Sequence[str]) -> None:
    essences = [_essence(planned.info) for planned in plans]
    for index, essence in enumerate(essences):
        if (first := essences.index(essence)) < index:
            raise InputError(
                tr(
                    "{first} and {second} would be the same run. Give each experiment, --prompt and --model once, "
                    "and no --set or --provider that overrides them.",
                    first=names[first],
                    second=names[index],
                )
            )


def _essence(info: RunInfo) -> object:
    """Equal for runs that ask the same, and read and price the replies in the same way. The posts are not in it."""
    settings = info.experiment.model_dump(exclude={"model": {*TRANSPORT, "cache_hours", "prices"}, "language": True})
    price = info.experiment.model and info.experiment.model.price
    return info.experiment_file, settings, price, info.templates, info.items, info.version, info.readers


def _stored_runs(
    plans: Sequence[PlannedRun], names: Sequence[str] | None, fresh: bool, store: Store
) -> list[Run | None]:
    """For each plan, the newest run of a grid that has its essence and its posts, and its name if names matter."""
    earlier = [
        (entry.folder, _essence(read_info(entry.folder)))
        for entry in reversed(store.entries())
        if entry.info.get("grid") and (entry.info.get("fresh") or not fresh)
    ]
    found: list[Run | None] = []
    for index, planned in enumerate(plans):
        essence, pattern = _essence(planned.info), re.escape(names[index]) + r"(-\d+)?" if names else ".*"
        alike = (folder for folder, other in earlier if other == essence and re.fullmatch(pattern, folder.name))
        found.append(next((run for run in map(read_run, alike) if run.items == planned.items), None))
    if not fresh:
        return found
    # A fresh grid wants new replies, so it takes up only one that was left unfinished.
    unfinished = {run.info.grid for run in found if run and not run.info.finished}
    return [run if run and run.info.grid in unfinished else None for run in found]


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """The runs read the same files, and would each warn of the same things."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)
