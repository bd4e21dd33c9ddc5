"""Carrying a run's parts to a Batch API, and their results back.

Creating a batch can't be undone or safely repeated. So the ledger is saved before each step at the vendor, and a part
whose batch may exist is never sent again until the user has been told and has asked for it.
"""

import tempfile
import time
from contextlib import suppress

import numpy as np

from harness.errors import NoResultError, log
from harness.foreign import retold
from harness.language import tr, trn
from harness.model.advice import explain, explain_notice
from harness.model.attempt import OUTAGE, SETUP, AttemptKind
from harness.model.batch.api import Batch, BatchApi, CallFailed
from harness.run.batch.desk import Desk
from harness.run.batch.intake import Taken
from harness.run.batch.ledger import BatchPart
from harness.run.batch.leftovers import Leftovers
from harness.run.batch.results import ResultFile, Results
from harness.run.batch.room import Room, is_queue_limit
from harness.run.cost import estimate
from harness.run.location import resume_command

_SECONDS_TO_APPEAR = 10
"""How long we look for a batch whose creation got no answer, before we stop and tell the user."""
_LOOKS_FOR_RESULTS = 5
_FRUITLESS_BATCHES = 3


class _Missing(NoResultError):
    """The vendor does not give a part's results, though it may have been paid for them."""


class Courier:
    def __init__(self, desk: Desk, *, give_up_missing: bool = False) -> None:
        """With `give_up_missing`, parts that an earlier command found missing are closed if they still are."""
        self._desk, self._ledger, self._notes = desk, desk.ledger, desk.ledger.notes
        self._api, self._url = BatchApi(desk.endpoint), desk.endpoint.base_url
        self._prefix = f"harness-{desk.ids.tag}-"
        self._room = Room(self._api, desk.ledger, self._url)
        self._leftovers = Leftovers(self._api, desk.ledger, self._prefix)
        self._given_up = {part.number for part in desk.ledger.open_parts if part.was_missed and give_up_missing}
        self._batches: dict[int, Batch] = {}
        """By its part's number, each batch as it last was."""
        self._fruitless = 0
        """How many batches in a row have brought nothing."""
        self._is_cancelling = False

    @property
    def answered_at_vendor(self) -> int:
        return sum(batch.answered for part in self._ledger.open_parts if (batch := self._batches.get(part.number)))

    def status_of(self, part: BatchPart) -> str | None:
        return batch.status if (batch := self._batches.get(part.number)) else None

    def step(self) -> bool:
        """Stores the results that are ready, and sends what can go. Says whether there is more to wait for."""
        try:
            if missing := self._look_at_all():
                raise missing
            if self._desk.work.left and not self._is_cancelling:
                self._send_all()
        except NoResultError as error:
            if not (isinstance(error, CallFailed) and error.attempt.kind in OUTAGE):
                self._leftovers.delete()
            raise
        self._leftovers.delete()
        return bool(self._ledger.open_parts or self._room.rivals)

    def cancel(self) -> None:
        """From now on `step` sends nothing."""
        self._is_cancelling = True
        self._look_at_all()
        for part in self._ledger.open_parts:
            if part.batch:
                with suppress(CallFailed):  # It has just ended, or else it will by itself.
                    self._api.cancel(part.batch)

    def _send_all(self) -> None:
        self._room.look_again()
        while self._room.takes_another and (writer := self._desk.writer()).has_more:
            with tempfile.TemporaryFile(dir=self._desk.run.folder) as file:
                alone, part = not self._ledger.open_parts, writer.write_part(file)
                part.is_open, part.alone = True, alone
                # A try that breaks off, or a kill, may leave a file whose id we never learn.
                had_strays, self._notes.may_have_strays = self._notes.may_have_strays, True
                self._ledger.save()
                failures = self._api.failures
                part.file = self._api.upload(f"{self._mark(part)}.jsonl", file)
                self._notes.may_have_strays = had_strays or self._api.failures > failures
            self._create(part, part.file)
            # A full queue shows only once a batch is validated, and would make further uploads useless.
            for earlier in self._ledger.open_parts:
                if earlier is not part and self.status_of(earlier) == "validating":
                    self._look_at(earlier)

    def _create(self, part: BatchPart, file: str) -> None:
        part.asked_at = time.time()
        self._ledger.save()
        try:
            self._adopt(part, self._api.create(file, self._desk.terms.url, self._mark(part)))
        except CallFailed as error:
            if error.was_refused:
                self._after_refusal(part, error)
                return
            part.asked_at = time.time()  # The server may still be at it.
            self._find(part)
        if part.batch:
            lines, batch = part.lines, part.batch
            log.info(
                trn("Sent {n:,} request as the batch {id}.", "Sent {n:,} requests as the batch {id}.", lines, id=batch)
            )

    def _after_refusal(self, part: BatchPart, error: CallFailed) -> None:
        """No batch was made, so it is safe to try again."""
        if is_queue_limit(error.reason):
            self._make_room(part, error.reason)
            return
        self._close(part)
        self._fruitless += 1
        if error.attempt.kind not in OUTAGE or self._fruitless >= _FRUITLESS_BATCHES:
            raise error
        time.sleep(error.attempt.retry_after + self._fruitless)

    def _adopt(self, part: BatchPart, batch: Batch) -> None:
        part.batch, self._batches[part.number] = batch.id, batch
        self._ledger.save()

    def _find(self, part: BatchPart) -> None:
        """Looks in the vendor's list for the batch of a part whose creation got no answer."""
        patience = min(_SECONDS_TO_APPEAR, self._desk.endpoint.patience)
        deadline, is_last_look = min(part.asked_at or 0, time.time()) + patience, False
        while not is_last_look:
            is_last_look = time.time() >= deadline
            if batch := self._api.find(self._mark(part), part.file):
                self._adopt(part, batch)
                return
            time.sleep(0 if is_last_look else 1)
        self._miss(
            part,
            tr(
                "{url} did not say whether it made a batch of the file {name}, and lists none so far. Look again "
                "later, and add --resend if the vendor's console shows no such batch either: {resume}",
                url=self._url,
                name=f"{self._mark(part)}.jsonl",
                resume=resume_command(self._desk.run.folder),
            ),
        )

    def _look_at_all(self) -> _Missing | None:
        """A part that is missing does not keep the others' results from being stored."""
        missing = None
        for part in self._ledger.open_parts:
            try:
                self._look_at(part)
            except _Missing as error:
                missing = missing or error
        return missing

    def _look_at(self, part: BatchPart) -> None:
        if part.asked_at is None:  # We stopped before creating its batch.
            self._close(part)
        elif part.batch is None:
            self._find(part)
        if part.batch is None:
            return
        try:
            batch = self._batches[part.number] = self._api.retrieve(part.batch)
            if batch.has_ended:
                self._collect(part, batch)
        except CallFailed as error:
            if not error.is_not_found:
                raise
            self._miss_results(part, error.reason)

    def _collect(self, part: BatchPart, batch: Batch) -> None:
        """A batch may be said to have ended before its files are there."""
        for look in range(_LOOKS_FOR_RESULTS):
            with tempfile.TemporaryFile(dir=self._desk.run.folder) as file:
                for name in batch.result_files:
                    self._api.download(name, file)
                results = Results([ResultFile(batch.id, lambda: file, batch.id)], from_user=False)
                lines = sum(1 for _ in results)
                if batch.is_delivered(lines) or part.number in self._given_up:
                    self._settle(part, batch, self._desk.take(results))
                    return
            time.sleep(0.25 * 2**look)
            batch = self._api.retrieve(batch.id)
        self._miss_results(part, tr("its files hold only {lines:,} results", lines=lines))

    def _settle(self, part: BatchPart, batch: Batch, taken: Taken) -> None:
        self._notes.leftovers += batch.result_files
        if batch.status == "failed" and is_queue_limit(batch.error):
            self._make_room(part, batch.error)
            return
        self._close(part)
        log.info(
            tr(
                "The batch {id} has ended as {status}, and answered {answered:,} of its {lines:,} requests.",
                id=batch.id,
                status=retold(batch.status),
                answered=taken.answered,
                lines=part.lines,
            )
        )
        if self._is_cancelling:
            return
        taken.require_sound_server(self._desk.endpoint)
        if taken.answered or taken.refused or taken.strikes:
            self._fruitless = 0
        else:
            self._stop_if_hopeless(part, batch, taken)

    def _stop_if_hopeless(self, part: BatchPart, batch: Batch, taken: Taken) -> None:
        """After a batch that brought nothing, only a cause that may pass by itself is worth another."""
        endpoint, failure = self._desk.endpoint, taken.failure
        was_answering = self._desk.work.left < len(self._ledger.out)
        # Suspects that went without checks show nothing of the server. They get checks at their next try.
        self._fruitless += not (was_answering and taken.suspects and not part.checks)
        is_last_try = self._fruitless >= _FRUITLESS_BATCHES
        if taken.notice and not part.is_checked:
            raise explain_notice(endpoint, taken.notice)
        if batch.status == "failed":
            cause = batch.error or tr("no reason given")
            raise NoResultError(tr("{url} failed the batch {id}: {error}", url=self._url, id=batch.id, error=cause))
        if failure and failure.kind is not AttemptKind.NOT_RUN:
            needs_the_user = failure.kind in SETUP or failure.kind is AttemptKind.OVER_QUOTA
            may_pass = failure.kind in OUTAGE or (was_answering and not needs_the_user)
            if is_last_try or not may_pass:
                raise explain(endpoint, failure, was_answering=was_answering)
        if is_last_try:
            raise NoResultError(tr("{url} keeps ending batches with no answer. Resume the run later.", url=self._url))

    def _make_room(self, part: BatchPart, error: str) -> None:
        first_request = self._desk.plan.request_at(int(np.argmax(self._ledger.out == part.number)))
        self._close(part)
        self._room.make(part, error, estimate(first_request).input)

    def _miss_results(self, part: BatchPart, cause: str) -> None:
        self._miss(
            part,
            tr(
                "{url} does not give the results of the batch {id} ({error}). Check that the key is the one that sent "
                "it, or give its files from the vendor's console with --results. To pay for those requests again: "
                "{resume} --resend",
                url=self._url,
                id=part.batch,
                error=retold(cause),
                resume=resume_command(self._desk.run.folder),
            ),
        )

    def _miss(self, part: BatchPart, message: str) -> None:
        """Stops the run, unless the user has given the part up, or has brought all its results by hand."""
        if part.number in self._given_up or part.number not in self._ledger.out:
            self._close(part)
            return
        part.was_missed = True
        self._ledger.save()
        raise _Missing(message)

    def _close(self, part: BatchPart) -> None:
        self._ledger.close(part)
        self._notes.leftovers += [part.file] if part.file else []
        self._ledger.save()
        self._desk.update_purse()

    def _mark(self, part: BatchPart) -> str:
        return f"{self._prefix}{part.number}"
