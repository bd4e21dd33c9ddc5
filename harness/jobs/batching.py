"""`--batch`, `--batch-files` and `--results`: a run whose requests go out together and are answered later."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from harness.errors import InputError, NoResultError, Pending, log
from harness.inputs.experiment_file import relative_path
from harness.jobs.planning import PlannedRun
from harness.jobs.running import announce, endpoint_of, finish, incomplete, open_cache
from harness.language import joined, tr
from harness.model.cache import Cache
from harness.model.endpoint import Endpoint
from harness.output.wording import batches as wording
from harness.run.batch.desk import Desk, requests_hash
from harness.run.batch.ledger import notes_in
from harness.run.batch.results import Results, result_files
from harness.run.budget import Purse
from harness.run.disk import locked
from harness.run.evaluation import Progress
from harness.run.folder import BATCHES, read_info, write_info
from harness.run.info import BatchJob, RunInfo
from harness.run.location import resume_command
from harness.run.plan import Plan
from harness.run.runner import answering, own_purse, stopped_by_budget
from harness.run.store import Store
from harness.run.types import Run

if TYPE_CHECKING:
    from harness.analysis.summary import Summary
    from harness.run.batch.courier import Courier

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 60


@dataclass(frozen=True)
class Errand:
    """A run that goes by batches, and what to do for it besides sending what is missing."""

    run: Run
    plan: Plan
    results: Sequence[Path] = ()
    resend: bool = False
    """Whether to pay again for batches that the vendor was found not to give."""


def start_in_batches(
    planned: PlannedRun, store: Store, progress: Progress | None, copies: Mapping[str, Path]
) -> "Summary":
    batch_endpoint(planned.info, store.folder)  # A missing key or price shows before anything is stored.
    _require_not_waiting(planned, store)
    run = store.create(planned.info, planned.items, copies=copies)
    with locked(run.folder):
        return complete_in_batches(Errand(run, planned.plan), store, progress, wait=planned.wait)


def complete_in_batches(errand: Errand, store: Store, progress: Progress | None, *, wait: bool) -> "Summary":
    """The caller holds the run's lock."""
    run = errand.run
    announce(run)
    try:
        (stop,) = ask_in_batches([errand], store, progress, own_purse(run), wait=wait)
    except KeyboardInterrupt:
        log.info(
            tr(
                "Nothing is lost, and batches that were sent go on. Come back with: {resume}",
                resume=resume_command(run.folder),
            )
        )
        raise
    summary = finish(run)
    if isinstance(stop, Pending):
        raise Pending(str(stop), summary.as_json() | stop.details)
    if stop:
        raise incomplete(summary, str(stop), resume_command(run.folder))
    return summary


def ask_in_batches(
    errands: Sequence[Errand], store: Store, progress: Progress | None, purse: Purse | None, *, wait: bool
) -> list[NoResultError | None]:
    """For each run, why it is still incomplete. All have their batches out before any is waited for."""
    display = _Display(progress, sum(len(errand.run.items) * errand.run.experiment.repeats for errand in errands))
    stops: dict[Desk, NoResultError | None] = {}
    couriers = display.couriers

    def step() -> bool:
        """Says whether there is more to wait for."""
        is_waiting, stored_before = False, display.stored
        for desk, courier in couriers.items():
            try:
                is_waiting |= desk not in stops and courier.step()
            except NoResultError as error:
                stops[desk] = error
        display.show()
        # What one run did not spend may let another go on.
        is_held = any(desk.is_held_by_budget for desk in couriers if desk not in stops)
        return is_waiting or (is_held and display.stored > stored_before)

    with ExitStack() as stack:
        desks = [stack.enter_context(_desk(errand, store, display.for_one_run(), purse)) for errand in errands]
        for errand, desk in zip(errands, desks, strict=True):
            try:
                news = _take_results(desk, errand.results)
                if folder := _job(desk.run).folder:
                    stops[desk] = _through_files(desk, folder, news)
                else:
                    _tell(news)
                    couriers[desk] = _courier(desk, give_up_missing=errand.resend)
            except NoResultError as error:
                stops[desk] = error
        if couriers and step() and wait:
            log.info(tr("Waiting for the vendor, which may take a day. After Ctrl-C the batches go on."))
            _wait_while(step)
        return [stops[desk] if desk in stops else _still_out(desk, couriers[desk]) for desk in desks]


class _Display:
    """The progress of several runs as one: the replies that are stored, and those that wait at a vendor."""

    def __init__(self, progress: Progress | None, total: int) -> None:
        self._progress, self._total, self._stored = progress, total, list[int]()
        self.couriers: dict[Desk, Courier] = {}

    @property
    def stored(self) -> int:
        return sum(self._stored)

    def for_one_run(self) -> Progress:
        index = len(self._stored)
        self._stored.append(0)

        def note(done: int, _: int) -> None:
            self._stored[index] = done
            if not self.couriers:  # While a batch is being stored, its replies would count twice.
                self.show()

        return note

    def show(self) -> None:
        if self._progress:
            at_vendor = sum(courier.answered_at_vendor for courier in self.couriers.values())
            self._progress(min(self._total, self.stored + at_vendor), self._total)


def by_another_way(errand: Errand, store: Store, job: BatchJob | None) -> Run:
    """The run, set to go on as that job, or live. Shards are no longer waited for, and open batches are cancelled."""
    run = errand.run
    if run.info.batch and (job != run.info.batch or run.info.batch.folder):
        with _desk(errand, store, None, None) as desk:
            _tell(_take_results(desk, errand.results))
            if desk.ledger.open_parts:
                log.info(tr("Cancelling the run's batches, and waiting for the answers that they have."))
                (courier := _courier(desk, give_up_missing=True)).cancel()
                _wait_while(courier.step)
            if not (errand.results and job and job.folder):  # With results, a folder only says where new shards go.
                desk.ledger.out[:] = 0
            desk.ledger.save()
    info = run.info.model_copy(update={"batch": job})
    write_info(run.folder, info)
    return replace(run, info=info)


def take_results(errand: Errand, store: Store) -> None:
    """For a run that is complete, or has gone on live. Another run's results are an error all the same."""
    with _desk(errand, store, None, None) as desk:
        _tell(_take_results(desk, errand.results))


def has_loose_ends(run: Run) -> bool:
    """Whether a batch or a file of a complete run may still be at the vendor."""
    if not (run.info.batch and run.info.batch.folder is None):
        return False
    notes = notes_in(run.folder)
    return bool(notes.leftovers or any(part.is_open for part in notes.parts))


def batch_endpoint(info: RunInfo, runs_folder: Path) -> Endpoint:
    """Files need no key, but one that is set is still kept out of what is stored."""
    return endpoint_of(info, runs_folder, needs_key=bool(info.batch and info.batch.folder is None))


@contextmanager
def _desk(errand: Errand, store: Store, progress: Progress | None, purse: Purse | None) -> Iterator[Desk]:
    run = errand.run
    endpoint = batch_endpoint(run.info, run.folder.resolve().parent)
    # Once requests are out, their replies come from there and not from the cache, since they are paid for anyway.
    info = run.info.model_copy(update={"fresh": True}) if (run.folder / BATCHES).exists() else run.info
    # Nobody knows which server answered the files that a user brings, so they feed no cache.
    cache = Cache() if errand.results else open_cache(info, store)
    with closing(cache), answering(run, errand.plan, cache, progress) as work:
        yield Desk(run, errand.plan, work, endpoint, purse)


def _job(run: Run) -> BatchJob:
    assert run.info.batch is not None
    return run.info.batch


def _courier(desk: Desk, *, give_up_missing: bool) -> "Courier":
    from harness.run.batch.courier import Courier  # The SDK is slow to import, and files need none.

    return Courier(desk, give_up_missing=give_up_missing)


def _take_results(desk: Desk, paths: Sequence[Path]) -> list[str]:
    if not paths:
        return []
    taken = desk.take(Results(result_files(paths), from_user=True))
    desk.ledger.save()
    taken.require_sound_server(desk.endpoint)
    return wording.of_results(taken)


def _tell(sentences: list[str]) -> None:
    for sentence in sentences:
        log.info(sentence)


def _through_files(desk: Desk, folder: str, news: list[str]) -> NoResultError | None:
    if not desk.work.left:
        _tell(news)
        return None
    written = desk.write_shards(Path(relative_path(desk.run.folder.resolve().parent / folder, Path.cwd())))
    awaited = {desk.path_of(part): count for part, count in desk.ledger.awaited()}
    if not awaited:
        return stopped_by_budget(desk.run)
    sentences = wording.of_shards(written, awaited, resume_command(desk.run.folder), desk.is_held_by_budget)
    details = {"written": written, "shards": list(awaited), "awaited": sum(awaited.values())}
    return Pending(joined([*news, *sentences], "\n"), {"batch": details})


def _still_out(desk: Desk, courier: "Courier") -> NoResultError | None:
    if not desk.work.left:
        return None
    parts = desk.ledger.open_parts
    if not parts and desk.is_held_by_budget:
        return stopped_by_budget(desk.run)
    batches = [{"id": part.batch, "status": courier.status_of(part), "requests": part.lines} for part in parts]
    awaited = sum(count for _, count in desk.ledger.awaited())
    message = wording.of_batches(desk.run.name, awaited, desk.work.left, resume_command(desk.run.folder))
    return Pending(message, {"batch": {"batches": batches, "awaited": awaited}})


def _wait_while(step: Callable[[], bool]) -> None:
    """The longer it has taken, the less often it asks."""
    started = time.monotonic()
    while True:
        time.sleep(min(max(_SHORTEST_PAUSE, (time.monotonic() - started) / 20), _LONGEST_PAUSE))
        if not step():
            return


def _require_not_waiting(planned: PlannedRun, store: Store) -> None:
    """The cache keeps a live run that is started twice from paying twice, but knows nothing of an open batch."""
    info = planned.info
    if info.fresh or (info.batch and info.batch.folder):
        return
    for entry in store.entries(info.experiment.name):
        if entry.info.get("batch") and not entry.info.get("finished"):
            notes = notes_in(entry.folder)
            if notes.requests == requests_hash(planned.plan) and any(
                part.is_open and part.asked_at for part in notes.parts
            ):
                raise InputError(
                    tr(
                        "The run {run} has sent the same requests, and waits for them. Go on with: {resume} "
                        "To pay for them again, add --fresh.",
                        run=read_info(entry.folder).run,
                        resume=resume_command(entry.folder),
                    )
                )
