"""Everything that is read and checked before a run's first request.

The analysis is imported only where it is used, so that most runs load it while they wait for a reply.
"""

import os
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.inputs.dataset import Dataset, Item, load_dataset, load_either
from harness.inputs.experiment import Experiment, ModelSettings
from harness.inputs.experiment_file import dataset_in, dataset_set_aside, key_of, load_experiment, relative_path
from harness.inputs.prompt import Prompt, read_templates
from harness.jobs.garbage import collecting_seldom
from harness.language import tr
from harness.model.batch.vendors import batch_terms
from harness.model.function import Function
from harness.run.info import BatchJob, DatasetFacts, RunInfo, prompt_of
from harness.run.parameters import with_added_params
from harness.run.plan import Plan
from harness.run.store import Store
from harness.text import labelled, printable


@dataclass(frozen=True)
class RunOptions:
    """The command line's options for a run, under the same names."""

    name: str | None = None
    prompt: str | Path | None = None
    provider: str | None = None
    model: str | Function | None = None
    settings: Iterable[str] = ()
    """`KEY=VALUE` texts, as for --set."""
    limit: int | None = None
    fresh: bool = False
    batch: bool = False
    no_wait: bool = False
    batch_files: str | Path | None = None


@dataclass(frozen=True)
class Setup:
    """An experiment that is ready to be asked about some posts."""

    path: Path
    options: RunOptions
    experiment: Experiment
    templates: dict[str, str]
    prompt: Prompt


@dataclass(frozen=True)
class PlannedRun:
    info: RunInfo
    items: Sequence[Item]
    plan: Plan
    function: Function | None = None
    """The model, where that is a function, which no run can store."""
    wait: bool = True
    """Whether to wait for its batches."""


def set_up(path: Path, options: RunOptions) -> Setup:
    options = replace(options, settings=tuple(options.settings))
    experiment = load_experiment(
        path,
        prompt=Path(options.prompt) if options.prompt else None,
        provider=options.provider,
        model=None if callable(options.model) else options.model,
        settings=options.settings,
    )
    if experiment.prompt is None:
        raise InputError(tr("{path}: prompt is missing. Add a line such as `prompt: prompts/demand.j2`.", path=path))
    experiment = experiment.model_copy(update={"model": _resolved_model(experiment.model, path, options)})
    experiment = with_added_params(experiment)
    templates = templates_of(experiment, path)
    return Setup(path, options, experiment, templates, prompt_of(experiment, templates))


def _resolved_model(model: ModelSettings | None, path: Path, options: RunOptions) -> ModelSettings:
    if callable(options.model):
        # The file's concurrency was meant for its endpoint, and a function may not be safe in threads.
        asked_for = any(key_of(setting) == "model.concurrency" for setting in options.settings)
        name = getattr(options.model, "__name__", type(options.model).__name__)
        return ModelSettings(name=name, concurrency=model.concurrency if model and asked_for else None)
    if model is None:
        raise InputError(
            tr("{path}: model is missing. Add `model: {{provider: deepseek}}`, or use --provider.", path=path)
        )
    try:
        return model.resolved()
    except InputError as error:
        raise InputError(labelled(path, error)) from None


def templates_of(experiment: Experiment, path: Path) -> dict[str, str]:
    return read_templates(path.parent, [name for name in (experiment.prompt, experiment.system) if name])


def dataset_of(experiment: Experiment, path: Path, columns: set[str] | None) -> Dataset:
    if experiment.dataset is None:
        raise InputError(tr("{path}: dataset is missing. Add a line such as `dataset: datasets/posts.csv`.", path=path))
    source = other = experiment.dataset.source(path.parent)
    if not source.path.exists() and (here := Path(experiment.dataset.path)).is_file():
        raise InputError(
            tr(
                "{path} does not exist. Paths start from the experiment's folder, also in --set: write {right}",
                path=source.path,
                right=relative_path(here, path.parent),
            )
        )
    own = dataset_in(path)
    if own.get("path") != experiment.dataset.path:
        # A file that takes the dataset's place may have the experiment's columns, or those of our sheets.
        text, label = own.get("text"), own.get("label")
        if not (source.text or source.label):
            other = replace(source, text=text, label=label)
        elif (source.text, source.label) == (text, label):
            other = replace(source, text=None, label=None)
    return load_either(source, other, lambda each: load_dataset(each, experiment.label_set, keep=columns))[1]


@collecting_seldom()
def plan_scored_run(setup: Setup, store: Store) -> PlannedRun:
    dataset = dataset_of(setup.experiment, setup.path, setup.prompt.columns())
    if setup.experiment.gate.floors or setup.experiment.gate.metrics:
        from harness.analysis.gate import require_measurable

        require_measurable(setup.experiment.gate, dataset.items)
    setup.prompt.warn_of_examples(dataset.items)
    return plan_run(setup, dataset, store)


def plan_run(setup: Setup, dataset: Dataset, store: Store) -> PlannedRun:
    options = setup.options
    store.check_free(options.name)
    job = batch_job(setup.experiment, options.batch, options.batch_files, store.folder)
    require_something_to_wait_for(job, options.no_wait)
    if options.limit is not None and options.limit < 1:
        raise InputError(tr("The limit must be at least 1."))
    items = dataset.items
    if options.limit:
        from harness.analysis.shuffling import random_subset

        items = random_subset(items, options.limit)
    setup.prompt.check_uses_post(items)
    plan = Plan.make(setup.experiment, setup.prompt, items)
    info = new_info(
        options.name,
        setup.experiment,
        dataset,
        items,
        experiment_file=relative_path(setup.path, store.folder),
        dataset_set_aside=dataset_set_aside(setup.path, options.settings),
        templates=setup.templates,
        fresh=options.fresh,
        batch=job,
        git_commit=_git_commit(setup.path.parent),
    )
    return PlannedRun(info, items, plan, options.model if callable(options.model) else None, not options.no_wait)


def batch_job(experiment: Experiment, batch: bool, files: str | Path | None, runs_folder: Path) -> BatchJob | None:
    """What --batch or --batch-files asks for, if the model allows it."""
    if not (batch or files):
        return None
    model = experiment.model
    if batch and files:
        raise InputError(tr("--batch sends the requests, and --batch-files writes them to files. Choose one."))
    if model is None or model.base_url is None:
        raise InputError(tr("Only a model at an endpoint can be asked in batches. Name one with --provider."))
    if files:
        folder = Path(files).resolve()
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise InputError(
                tr("--batch-files takes a folder that can be written to, which {path} is not.", path=files)
            )
        return BatchJob(folder=relative_path(folder, runs_folder))
    if model.provider == "deepseek":
        raise InputError(
            tr(
                "DeepSeek has no Batch API, so leave out --batch. Its live requests are half price off-peak: on "
                "weekdays 12:00-14:00 and 18:00-09:00 Beijing time (04:00-06:00 and 10:00-01:00 UTC), and at weekends."
            )
        )
    if not batch_terms(model).has_api:
        raise InputError(
            tr(
                "{url} has no Batch API like OpenAI's. Leave out --batch, or use --batch-files DIR.",
                url=model.base_url,
            )
        )
    return BatchJob()


def require_something_to_wait_for(job: BatchJob | None, no_wait: bool) -> None:
    if no_wait and not job:
        raise InputError(tr("--no-wait goes with --batch: live requests are answered only while harness runs."))


def new_info(name: str | None, experiment: Experiment, dataset: Dataset, items: Sequence[Item], **more: Any) -> RunInfo:
    facts = DatasetFacts(
        file=printable(dataset.table.path.name),
        posts=len(dataset.items),
        id_column=dataset.id_column,
        slices=dataset.slices,
        empty=dataset.empty,
        unlabelled=dataset.unlabelled,
    )
    created = datetime.now(UTC)
    return RunInfo(run=name or "", created=created, items=len(items), experiment=experiment, dataset=facts, **more)


def _git_commit(folder: Path) -> str | None:
    try:
        done = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode().strip() if done.returncode == 0 else None
