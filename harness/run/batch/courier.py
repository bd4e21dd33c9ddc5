"""Carrying a run's parts to a Batch API, and their results back.

Creating a batch can't be undone or safely repeated. So the ledger is saved before each step at the vendor, and a part
whose batch may exist is looked for before it is ever sent again.
"""

import re
import tempfile
import time
from contextlib import suppress
from itertools import islice

import numpy as np

from harness.errors import NoResultError, log, warn
from harness.foreign import retold
from harness.language import tr, trn
from harness.model.advice import explain, explain_notice
from harness.model.attempt import OUTAGE, SETUP, AttemptKind
from harness.model.batch.api import Batch, BatchApi, CallFailed, is_queue_limit
from harness.run.batch.desk import Desk
from harness.run.batch.intake import Taken
from harness.run.batch.ledger import BatchPart
from harness.run.batch.results import ResultFile, Results
from harness.run.cost import estimate

_SECONDS_TO_APPEAR = 10
"""A request that was on its way when we were killed may still make a batch for so long."""
_LOOKS_FOR_RESULTS = 5
_FRUITLESS_BATCHES = 3
_RECENT_BATCHES = 100


class Courier:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._ledger, self._notes = desk, desk.ledger, desk.ledger.notes
        self._api, self._url = BatchApi(desk.endpoint), desk.endpoint.base_url
        self._seen: dict[int, Batch] = {}
        """By part, its batch as it last was."""
        self._fruitless = self._rivals = 0
        self._is_cancelling = False
        self._undeletable: set[str] = set()

    @property
    def answered_at_vendor(self) -> int:
        return sum(batch.answered for part in self._ledger.open_parts if (batch := self._seen.get(part.number)))

    def status_of(self, part: BatchPart) -> str | None:
        return batch.status if (batch := self._seen.get(part.number)) else None

    def step(self) -> bool:
        """Stores the results that are ready, and sends what can go. Says whether there is more to wait for."""
        try:
            for part in self._ledger.open_parts:
                self._look_at(part)
            if self._desk.work.left and not self._is_cancelling:
                self._send_all()
        except NoResultError as error:
            if not (isinstance(error, CallFailed) and error.attempt.kind in OUTAGE):
                self._tidy()
            raise
        self._tidy()
        return bool(self._ledger.open_parts or self._rivals)

    def cancel(self) -> None:
        """From now on `step` sends nothing."""
        self._is_cancelling = True
        for part in self._ledger.open_parts:
            self._look_at(part)
            if part.is_open and part.batch:
                with suppress(CallFailed):  # It has just ended, or else it will by itself.
                    self._api.cancel(part.batch)

    def _send_all(self) -> None:
        if self._rivals and self._count_rivals() >= self._rivals:
            return
        self._rivals = 0
        while not self._rivals and len(self._ledger.open_parts) < (self._notes.most_open or np.inf):
            if not (writer := self._desk.writer()).has_more:
                return
            with tempfile.TemporaryFile(dir=self._desk.run.folder) as file:
                alone, part = not self._ledger.open_parts, writer.write_part(file)
                part.is_open, part.alone, had_strays = True, alone, self._notes.may_have_strays
                self._notes.may_have_strays = True
                self._ledger.save()
                started = self._api.failures
                part.file = self._api.upload(f"{self._mark(part)}.jsonl", file)
                self._notes.may_have_strays = had_strays or self._api.failures > started
            self._create(part)
            # A full queue shows only once a batch is validated, and would make further uploads useless.
            for earlier in self._ledger.open_parts:
                if earlier is not part and self.status_of(earlier) == "validating":
                    self._look_at(earlier)

    def _create(self, part: BatchPart) -> None:
        assert part.file is not None
        part.asked_at = time.time()
        self._ledger.save()
        try:
            batch: Batch | None = self._api.create(part.file, self._desk.terms.url, self._mark(part))
        except CallFailed as error:
            part.asked_at = time.time()  # The server may still be at it.
            if (batch := None if error.was_refused else self._find(part)) is None:
                return self._not_created(part, error)
        assert batch is not None
        self._adopt(part, batch)
        sent = trn(
            "Sent {n:,} request as the batch {id}.", "Sent {n:,} requests as the batch {id}.", part.lines, id=batch.id
        )
        return log.info(sent)

    def _not_created(self, part: BatchPart, error: CallFailed) -> None:
        if is_queue_limit(words := error.attempt.reply.error or ""):
            return self._make_room(part, words)
        self._close(part)
        self._fruitless += 1
        if error.attempt.kind not in OUTAGE or self._fruitless >= _FRUITLESS_BATCHES:
            raise error
        return time.sleep(error.attempt.retry_after + self._fruitless)

    def _adopt(self, part: BatchPart, batch: Batch) -> None:
        part.batch, self._seen[part.number] = batch.id, batch
        self._ledger.save()

    def _find(self, part: BatchPart) -> Batch | None:
        deadline = min(part.asked_at or 0, time.time()) + _SECONDS_TO_APPEAR
        while True:
            is_late = time.time() > deadline
            for batch in self._api.batches():
                if batch.mark == self._mark(part) or batch.input_file == part.file:
                    return batch
            if is_late:
                return None
            time.sleep(1)

    def _look_at(self, part: BatchPart) -> None:
        try:
            if part.batch is None:
                if (found := self._find(part) if part.asked_at else None) is None:
                    return self._close(part)
                self._adopt(part, found)
            assert part.batch is not None
            batch = self._seen[part.number] = self._api.retrieve(part.batch)
            if batch.has_ended:
                self._collect(part, batch)
        except CallFailed as error:
            if not error.is_not_found:
                raise
            self._miss(part, error.attempt.reply.error or "")
        return None

    def _collect(self, part: BatchPart, batch: Batch) -> None:
        for look in range(_LOOKS_FOR_RESULTS):
            with tempfile.TemporaryFile(dir=self._desk.run.folder) as file:
                for name in batch.result_files:
                    self._api.download(name, file)
                results = Results([ResultFile(batch.id, lambda: file, batch.id)], from_user=False)
                lines = sum(1 for _ in results)
                # A batch may be called completed before its files are there.
                expected = part.lines if batch.status == "completed" and not batch.result_files else 0
                if lines >= max(batch.answered, expected if not batch.failed else 0) or part.was_missed:
                    return self._settle(part, batch, self._desk.take(results))
            time.sleep(0.25 * 2**look)
            batch = self._api.retrieve(batch.id)
        return self._miss(part, tr("its files hold only {lines:,} results", lines=lines))

    def _settle(self, part: BatchPart, batch: Batch, taken: Taken) -> None:
        self._notes.leftovers += batch.result_files
        if batch.status == "failed" and is_queue_limit(batch.error):
            return self._make_room(part, batch.error)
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
        if taken.answered or taken.refused or taken.strikes or self._is_cancelling:
            self._fruitless = 0
        else:
            self._stop_if_hopeless(part, batch, taken)
        return None

    def _stop_if_hopeless(self, part: BatchPart, batch: Batch, taken: Taken) -> None:
        endpoint, failure = self._desk.endpoint, taken.failure
        was_answering = self._desk.work.left < len(self._ledger.out)
        # Suspects that went without checks show nothing of the server. They get checks at their next try.
        self._fruitless += not (was_answering and taken.suspects and not part.checks)
        if taken.notice and not part.is_checked:
            raise explain_notice(endpoint, taken.notice)
        if batch.status == "failed":
            cause = batch.error or tr("no reason given")
            raise NoResultError(tr("{url} failed the batch {id}: {error}", url=self._url, id=batch.id, error=cause))
        if failure and failure.kind is not AttemptKind.NOT_RUN:
            may_pass = failure.kind in OUTAGE or (
                was_answering and failure.kind not in SETUP | {AttemptKind.OVER_QUOTA}
            )
            if not may_pass or self._fruitless >= _FRUITLESS_BATCHES:
                raise explain(endpoint, failure, was_answering=was_answering)
        if self._fruitless >= _FRUITLESS_BATCHES:
            raise NoResultError(tr("{url} keeps ending batches with no answer. Resume the run later.", url=self._url))

    def _make_room(self, part: BatchPart, error: str) -> None:
        """The queue did not take the part. Fewer batches go at a time, or smaller ones if it was the only one."""
        tokens = estimate(self._desk.plan.request_at(int(np.argmax(self._ledger.out == part.number)))).input
        self._close(part)
        notes, others = self._notes, len(self._ledger.open_parts)
        notes.most_open = max(1, others)
        if part.alone and (rivals := self._count_rivals()):
            self._rivals = rivals
            log.info(tr("The vendor's queue is full, so this run waits for the account's other batches."))
        elif part.alone and part.lines == 1:
            notes.most_lines = notes.most_open = None
            self._ledger.save()
            raise NoResultError(
                tr("{url} has no room in its queue ({error}). Resume the run later.", url=self._url, error=error)
            )
        elif part.alone:
            limit = re.search(r"limit\W+([0-9][0-9,]*)", error, re.IGNORECASE)
            fitting = int(limit[1].replace(",", "")) * 4 // (5 * max(1, tokens)) if limit else part.lines
            notes.most_lines = max(1, min(part.lines // 2, fitting))
            log.info(
                tr(
                    "That is more than the vendor's queue takes, so batches of {lines:,} go in turn.",
                    lines=notes.most_lines,
                )
            )
        self._ledger.save()

    def _count_rivals(self) -> int:
        """The account's batches that are running, and are not this run's."""
        ours = {part.batch for part in self._notes.parts}
        with suppress(CallFailed):
            recent = islice(self._api.batches(), _RECENT_BATCHES)
            return sum(not batch.has_ended and batch.id not in ours for batch in recent)
        return 0

    def _miss(self, part: BatchPart, cause: str) -> None:
        """Sending it again may pay twice, so that happens only once the user has been told."""
        if part.was_missed:
            return self._close(part)
        part.was_missed = True
        self._ledger.save()
        raise NoResultError(
            tr(
                "{url} does not give the results of the batch {id} ({error}). Check that the key is the one that sent "
                "it, or give its files from the vendor's console with --results. If they are still missing at the "
                "next resume, those requests are sent again.",
                url=self._url,
                id=part.batch or self._mark(part),
                error=retold(cause),
            )
        )

    def _close(self, part: BatchPart) -> None:
        self._ledger.close(part)
        self._notes.leftovers += [part.file] if part.file else []
        self._ledger.save()
        self._desk.update_purse()

    def _tidy(self) -> None:
        """Deletes our files at the vendor, which hold the posts. One that stays is tried again at the next resume."""
        notes = self._notes
        if not (notes.leftovers or notes.may_have_strays):
            return
        if notes.may_have_strays:
            with suppress(CallFailed):
                needed = {part.file for part in self._ledger.open_parts}
                notes.leftovers += set(self._api.files_named(f"harness-{self._desk.ids.tag}-")) - needed
            notes.may_have_strays = False
        notes.leftovers = [file for file in dict.fromkeys(notes.leftovers) if not self._delete(file)]
        self._ledger.save()

    def _delete(self, file: str) -> bool:
        if file in self._undeletable:
            return False
        try:
            self._api.delete(file)
        except CallFailed as error:
            if not error.is_not_found:
                self._undeletable.add(file)
                warn(tr("The file {id} stays at the vendor ({error}).", id=file, error=error.attempt.reply.error))
                return False
        return True

    def _mark(self, part: BatchPart) -> str:
        return f"harness-{self._desk.ids.tag}-{part.number}"
