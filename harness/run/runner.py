"""Getting the replies that a stored run lacks, and storing each as it arrives."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness.errors import NoResultError
from harness.language import tr
from harness.model.cache import Cache
from harness.model.types import Model
from harness.run.budget import Budget, OverBudget, Purse
from harness.run.cost import Tariff, spending
from harness.run.evaluation import Evaluation, Progress
from harness.run.folder import append_charge, appending
from harness.run.location import resume_command
from harness.run.plan import Plan
from harness.run.records import Charge
from harness.run.types import AnyRun, Run


def ask_missing(
    run: AnyRun, plan: Plan, model: Model, cache: Cache, progress: Progress | None, budget: Budget | None = None
) -> AnyRun:
    """The run with its new records. If the endpoint or the budget ends it early, they are all on disk.

    The budget is the run's own, unless one is given.
    """
    budget = budget or _own_budget(run)
    try:
        with answering(run, plan, cache, progress, budget) as work:
            work.ask(model)
    except OverBudget:
        raise stopped_by_budget(run) from None
    if budget and budget.exhausted:
        raise stopped_by_budget(run)
    return run


@contextmanager
def answering(
    run: Run, plan: Plan, cache: Cache, progress: Progress | None = None, budget: Budget | None = None
) -> Iterator[Evaluation]:
    """Opens a run for new replies, which go to its files and into `run` itself. The caller holds its lock."""

    def charge(charge: Charge) -> None:
        append_charge(run.folder, charge)
        run.overhead.append(charge)

    run.refresh()
    try:
        with appending(run.folder) as append:
            run.records.reopen()
            yield Evaluation(plan, run.records, cache, budget, append, charge, progress)
    finally:
        run.refresh()


def own_purse(run: Run) -> Purse | None:
    settings = run.experiment.model
    return Purse(settings.budget, spending(run).spent or 0) if settings and settings.budget else None


def _own_budget(run: Run) -> Budget | None:
    purse, tariff = own_purse(run), Tariff.of(run.experiment.model)
    return Budget(purse, tariff) if purse and tariff else None


def stopped_by_budget(run: Run) -> NoResultError:
    return NoResultError(
        tr(
            "The run stopped before going over its budget. To go on, raise it: {resume} --set model.budget=AMOUNT",
            resume=resume_command(run.folder),
        )
    )
