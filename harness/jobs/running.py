"""`harness run`: asking the model, then storing what follows from its replies."""

from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.errors import InputError, NoResultError, log
from harness.inputs.providers import BUILTIN, find_key
from harness.jobs.garbage import collecting_seldom
from harness.jobs.planning import PlannedRun, RunOptions, plan_scored_run, set_up
from harness.language import tr, trn
from harness.model.builtin import WordOverlap
from harness.model.cache import Cache, Key
from harness.model.endpoint import DEFAULT_PATIENCE, Endpoint
from harness.model.function import Function, FunctionModel
from harness.model.live.model import LiveModel
from harness.model.types import Model
from harness.run.budget import Budget
from harness.run.disk import locked
from harness.run.estimate import Estimate, estimate_run
from harness.run.evaluation import Progress
from harness.run.folder import write_info
from harness.run.info import RunInfo
from harness.run.location import resume_command
from harness.run.plan import Plan
from harness.run.reply_lengths import expected_reply_length
from harness.run.runner import ask_missing
from harness.run.store import CACHE, Store
from harness.run.types import Run

if TYPE_CHECKING:
    from harness.analysis.summary import Summary


def run_experiment(
    path: str | Path, *, runs_dir: str | Path | None = None, progress: Progress | None = None, **options: Any
) -> "Summary":
    """Classifies, scores and stores. The options are name, prompt, provider, model, settings, limit,
    fresh, batch, no_wait and batch_files.

    `model` is a model's name, or a function from chat messages to the reply's text, whose replies are never cached.

    Raises InputError before any request, or NoResultError with every reply so far stored.
    """
    store = Store(runs_dir)
    return start(plan_scored_run(set_up(Path(path), RunOptions(**options)), store), store, progress)


def dry_run(planned: PlannedRun, store: Store, known: Collection[Key] = ()) -> Estimate:
    """The `known` requests have their replies already."""
    with closing(open_cache(planned.info, store) if store.has_cache() else Cache()) as cache:
        answered = chain(known, (key for key, _ in cache.each(planned.plan.askers)))
        return estimate_run(planned.info, planned.plan, answered, expected_reply_length(planned.info, store))


def start(planned: PlannedRun, store: Store, progress: Progress | None, copies: Mapping[str, Path] = {}) -> "Summary":
    if planned.info.batch:
        from harness.jobs.batching import start_in_batches

        return start_in_batches(planned, store, progress, copies)
    model = connect(planned.info, store.folder, planned.function)
    run = store.create(planned.info, planned.items, copies=copies)
    with locked(run.folder):
        return complete(run, planned.plan, model, store, progress)


def connect(info: RunInfo, runs_folder: Path, function: Function | None = None) -> Model:
    settings = info.experiment.model
    assert settings is not None and settings.name is not None
    if function:
        return FunctionModel(function, settings.concurrency or 1)
    if settings.is_function:
        raise InputError(
            tr(
                "The model of {run} is a Python function, so only run_experiment can ask it: make the run again.",
                run=info.run,
            )
        )
    if settings.provider == BUILTIN:
        return WordOverlap(info.experiment.labels)
    return LiveModel(endpoint_of(info, runs_folder), meanwhile=_load_what_finishing_needs)


def endpoint_of(info: RunInfo, runs_folder: Path, *, needs_key: bool = True) -> Endpoint:
    settings = info.experiment.model
    assert settings is not None and settings.name is not None
    if settings.budget and not settings.price:
        raise InputError(
            tr("model.budget needs to know what a request costs: add {model} to model.prices.", model=settings.name)
        )
    assert settings.base_url is not None
    beside_experiment = (runs_folder / (info.experiment_file or "")).resolve().parent
    try:
        key = find_key(settings.api_key_env, [beside_experiment, Path.cwd()])
    except InputError:
        if needs_key:
            raise
        key = ""
    return Endpoint(
        base_url=settings.base_url,
        api_key=key,
        key_variable=settings.api_key_env,
        model=settings.name,
        provider=settings.provider,
        concurrency=settings.concurrency,
        rpm=settings.rpm,
        timeout=settings.timeout,
        patience=DEFAULT_PATIENCE if settings.patience is None else settings.patience,
        memory_folder=runs_folder / CACHE,
        constrained=settings.constrain,
        asks_for_logprobs=info.experiment.confidence == "logprobs" and "logprobs" in settings.params,
    )


def complete(
    run: Run, plan: Plan, model: Model, store: Store, progress: Progress | None, budget: Budget | None = None
) -> "Summary":
    """Asks for what is missing. The caller holds the run's lock."""
    announce(run)
    resume = None if isinstance(model, FunctionModel) else resume_command(run.folder)
    try:
        with closing(open_cache(run.info, store)) as cache:
            run = ask_missing(run, plan, model, cache, progress, budget)
    except KeyboardInterrupt:
        if resume:
            log.info(tr("Every reply so far is stored. Go on with: {resume}", resume=resume))
        raise
    except NoResultError as error:
        raise incomplete(finish(run), str(error), resume) from error.__cause__
    return finish(run)


def announce(run: Run) -> None:
    log.info(trn("Run {run}: {n:,} post", "Run {run}: {n:,} posts", len(run.items), run=run.name))


@collecting_seldom()
def finish(run: Run) -> "Summary":
    """Writes the derived files. A run counts as finished only once they are all there."""
    from harness.analysis.summary import summarise
    from harness.output.run_files import write_derived_files

    # Asking the copy keeps a large run's records from being indexed twice.
    finished = replace(run, info=run.info.model_copy(update={"finished": datetime.now(UTC)}))
    summary = summarise(finished if finished.complete else run)
    write_derived_files(summary)
    write_info(run.folder, summary.run.info)
    return summary


def _load_what_finishing_needs() -> None:
    for name in ("harness.output.run_files", "harness.output.terminal.run", "numpy.ma", "PIL.PngImagePlugin"):
        import_module(name)


def incomplete(summary: "Summary", cause: str, resume: str | None) -> NoResultError:
    missing, total = summary.counts["failed"], summary.counts["items"] * summary.run.experiment.repeats
    state = tr(
        "The run {run} is incomplete, so it has no scores: {done:,} of {total:,} replies are in, and stored.",
        run=summary.name,
        done=total - missing,
        total=total,
    )
    advice = " " + tr("Ask for the rest with: {resume}", resume=resume) if resume and resume not in cause else ""
    return NoResultError(cause + "\n" + state + advice, summary.as_json())


def open_cache(info: RunInfo, store: Store) -> Cache:
    settings = info.experiment.model
    if settings is None or settings.base_url is None or not settings.cache_hours:
        return Cache()
    return Cache(store.cache_file(), settings.base_url, settings.cache_hours, fresh=info.fresh)
