"""Asking for all the runs of a grid at once, under one budget and one count of progress."""

import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import takewhile

from harness.analysis.summary import Summary, summarise
from harness.errors import InputError, NoResultError, log
from harness.jobs.batching import Errand, ask_in_batches, batch_endpoint
from harness.jobs.grid.planning import Member
from harness.jobs.running import connect, dry_run, finish, open_cache
from harness.language import tr, trn
from harness.model.background import interrupt_all
from harness.model.types import Model, Questions
from harness.run.budget import Budget, Purse
from harness.run.cost import Tariff, spending
from harness.run.disk import locked
from harness.run.estimate import GridEstimate
from harness.run.evaluation import Progress
from harness.run.folder import read_run, write_info
from harness.run.info import BatchJob
from harness.run.runner import ask_missing
from harness.run.store import Store
from harness.run.types import Run
from harness.text import listing

_SECONDS_BETWEEN_LOOKS = 0.1
"""On Windows, Ctrl-C does not end a wait that has no time-out."""


@dataclass(frozen=True)
class GridResult:
    complete: list[Summary]
    failed: dict[str, str]
    """Why each of the other runs is incomplete, by its name."""


def estimate_grid(members: Sequence[Member], store: Store) -> GridEstimate:
    estimates = {}
    for member in members:
        records = member.stored.replies(lambda kind: kind.status != "failed") if member.stored else ()
        known = {(record.request or "", record.repeat) for record in records}
        estimates[member.name] = dry_run(member.planned, store, known)
    purse = _purse(members)
    return GridEstimate(estimates, purse.limit - purse.spent if purse else None)


def run_grid(members: Sequence[Member], store: Store, progress: Progress | None) -> GridResult:
    """A run that fails does not stop the others."""
    done = {each.name: summarise(each.stored) for each in members if each.stored and each.stored.info.finished}
    open_ones = [member for member in members if member.name not in done]
    # A missing key or price shows here, before anything is stored.
    live = [member for member in open_ones if not _batch_job(member)]
    models = [connect(member.planned.info, store.folder) for member in live]
    batched = [member for member in open_ones if _batch_job(member)]
    for member in batched:
        batch_endpoint(member.planned.info.model_copy(update={"batch": _batch_job(member)}), store.folder)
    purse = _purse(members)
    log.info(tr("A grid of {count} runs: {runs}", count=len(members), runs=listing(each.name for each in members)))
    if done:
        log.info(
            trn(
                "{n} of them is stored already, and is not asked again; --fresh makes new runs.",
                "{n} of them are stored already, and are not asked again; --fresh makes new runs.",
                len(done),
            )
        )
    failed: dict[str, str] = {}
    with ExitStack() as locks:
        runs = [_open(member, store, locks) for member in live]
        errands = [Errand(_open(member, store, locks), member.planned.plan) for member in batched]
        outcomes = _Asking(store, purse, progress).all(live, runs, models)
        stops = ask_in_batches(errands, store, progress, purse, wait=members[0].planned.wait)
        outcomes += [
            (errand.run, None if stop is None else stop.args[0]) for errand, stop in zip(errands, stops, strict=True)
        ]
        for run, cause in outcomes:
            summary = finish(run)
            if cause is None:
                done[run.name] = summary
            else:
                failed[run.name] = cause
    names = [member.name for member in members]
    return GridResult([done[name] for name in names if name in done], {n: failed[n] for n in names if n in failed})


def _batch_job(member: Member) -> BatchJob | None:
    """A run that has batches out stays with them, whatever the command says now, or it would pay twice."""
    return (member.stored and member.stored.info.batch) or member.planned.info.batch


def _open(member: Member, store: Store, locks: ExitStack) -> Run:
    """The member's run, stored and locked."""
    planned = member.planned
    if member.stored is None:
        run = store.create(planned.info, planned.items)
        locks.enter_context(locked(run.folder))
        return run
    locks.enter_context(locked(member.stored.folder))
    run = read_run(member.stored.folder)  # Another process may have added to it before we had the lock.
    info = run.info.model_copy(update={"experiment": planned.info.experiment, "batch": _batch_job(member)})
    write_info(run.folder, info)
    return replace(run, info=info)


def _purse(members: Sequence[Member]) -> Purse | None:
    """The smallest of the experiments' budgets, for all the runs together."""
    models = [model for member in members if (model := member.planned.info.experiment.model) and model.base_url]
    if not (limits := [model.budget for model in models if model.budget]):
        return None
    if unpriced := dict.fromkeys(model.name for model in models if not model.price):
        raise InputError(
            tr("model.budget is for the whole grid, so add these to model.prices: {models}.", models=listing(unpriced))
        )
    currencies = {price.currency for model in models if (price := model.price) and price.input + price.output}
    if len(currencies) > 1:
        raise InputError(
            tr(
                "model.budget is for the whole grid, so its prices need one currency, and not {currencies}.",
                currencies=listing(sorted(currencies)),
            )
        )
    return Purse(min(limits), sum(spending(member.stored).spent or 0 for member in members if member.stored))


class _Asking:
    """Each run waits for its model in a thread of its own. Those on one endpoint share its pace by themselves."""

    def __init__(self, store: Store, purse: Purse | None, progress: Progress | None) -> None:
        self._store, self._purse, self._progress = store, purse, progress
        self._stop, self._counting = threading.Event(), threading.Lock()
        self._replies: dict[str, int] = {}
        self._total = 0

    def all(
        self, members: Sequence[Member], runs: Sequence[Run], models: Sequence[Model]
    ) -> list[tuple[Run, str | None]]:
        """Each run with its new records, and the cause if it is still incomplete."""
        self._total = sum(len(run.items) * run.experiment.repeats for run in runs)
        with ThreadPoolExecutor(len(runs) or 1, "harness-grid") as threads:
            futures = []
            try:
                for work in zip(members, runs, models, strict=True):
                    futures.append(threads.submit(self._one, *work))
                waiting = set(futures)
                while waiting:
                    ended, waiting = wait(waiting, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED)
                    for future in ended:
                        future.result()  # A full disk or a bug is everyone's trouble.
            except BaseException:
                self._stop.set()
                interrupt_all()
                while wait(futures, _SECONDS_BETWEEN_LOOKS).not_done:
                    interrupt_all()  # A run may have been just about to ask.
                log.info(tr("Every reply so far is stored. Run the same command again to go on."))
                raise
        return [future.result() for future in futures]

    def _one(self, member: Member, run: Run, model: Model) -> tuple[Run, str | None]:
        def until_stopped(questions: Questions) -> None:
            model(replace(questions, requests=takewhile(lambda _: not self._stop.is_set(), questions.requests)))

        def count(done: int, _: int) -> None:
            with self._counting:
                self._replies[run.name] = done
                if self._progress:
                    self._progress(sum(self._replies.values()), self._total)

        tariff = Tariff.of(run.experiment.model)
        budget = Budget(self._purse, tariff) if self._purse and tariff else None
        try:
            with closing(open_cache(run.info, self._store)) as cache:
                return ask_missing(run, member.planned.plan, until_stopped, cache, count, budget), None
        except NoResultError as error:
            with self._counting:
                self._total -= len(run.items) * run.experiment.repeats - self._replies.get(run.name, 0)
            if budget and budget.exhausted:
                cause = tr("The grid stopped before going over its budget. To go on, add: --set model.budget=AMOUNT")
                return read_run(run.folder), cause
            log.info(tr("{run} has stopped, and the others go on.", run=run.name))
            return read_run(run.folder), str(error)
        finally:
            if budget:
                budget.release()
