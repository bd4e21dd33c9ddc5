"""Which line of some results answers which request, by their ids alone. Nothing is changed or stored here."""

import time
from array import array

import numpy as np

from harness.errors import InputError
from harness.language import tr
from harness.model import codec
from harness.model.attempt import Attempt, AttemptKind
from harness.model.endpoint import Endpoint
from harness.model.redaction import Redactor
from harness.model.types import Reply
from harness.run.batch.ledger import BatchLedger, BatchPart
from harness.run.batch.lines import Ids
from harness.run.batch.results import Results
from harness.run.evaluation import Evaluation
from harness.run.plan import Plan
from harness.run.types import Run
from harness.text import excerpt


class Delivery:
    """Making one reads every line, and raises InputError if the user has given results that can't be right."""

    def __init__(
        self, results: Results, run: Run, plan: Plan, work: Evaluation, ledger: BatchLedger, endpoint: Endpoint
    ) -> None:
        self._results, self._askers, self._work, self._ledger = results, plan.askers, work, ledger
        self._provider, self._redactor = endpoint.provider, Redactor(endpoint)
        self._began, self._now = run.info.created.timestamp(), int(time.time())
        self.places = np.full(len(plan.askers), -1)
        """For each request, the place of the line that is to be judged, or -1."""
        self.checks: dict[int, tuple[BatchPart, int, int]] = {}
        """By its mark, each new line that only tests the server: its part, its number there, and its place."""
        self.spares = array("q")
        """The places of lines that answer a request a second time. They are only to be paid for."""
        self._sort(Ids(run.info), run.name)

    def attempt_at(self, place: int) -> Attempt:
        attempt, created = codec.decode_result(self._results.at(place), self._provider)
        when = created if created and self._began <= created <= self._now else self._now
        return Attempt(attempt.kind, self._redactor.clean(attempt.reply, time=when, batched=True), attempt.status)

    def mark(self, place: int) -> int:
        return self._results.mark(place)

    def was_seen(self, place: int) -> bool:
        """Whether an earlier delivery held this very line, and did not store it."""
        if not len(seen := self._ledger.seen):
            return False
        mark = self.mark(place)
        return bool(seen.item(min(int(seen.searchsorted(mark)), len(seen) - 1)) == mark)

    def _sort(self, ids: Ids, run_name: str) -> None:
        for place, line in self._results:
            key = ids.key_in(line["custom_id"])
            if key and key in self._askers:
                number = self._askers.number(key)
                if self.was_seen(place):
                    continue
                if self.places.item(number) < 0 and self._work.lacks(key):
                    self.places[number] = place
                else:
                    self._sort_another(number, place)
            elif key and 0 < (part := ids.part_checked_by(key)) <= len(self._ledger.notes.parts):
                if not self.was_seen(place):
                    self.checks[self.mark(place)] = self._ledger.part(part), key[1], place
            elif self._results.from_user:
                raise InputError(
                    tr(
                        "{where} answers {id}, which is no request of the run {run}: its ids begin with {tag}. "
                        "Give these results to the run that wrote their requests. Nothing was changed.",
                        where=self._results.where(place),
                        id=excerpt(line["custom_id"], 60),
                        run=run_name,
                        tag=ids.tag,
                    )
                )

    def _sort_another(self, number: int, place: int) -> None:
        """For a request that has an earlier line here, or a stored reply. An answer outranks a failure."""
        attempt, earlier = self.attempt_at(place), self.places.item(number)
        if earlier < 0:
            rival = self._work.reply_to(self._askers.key(number))
        else:
            first = self.attempt_at(earlier)
            rival = first.reply if first.kind is AttemptKind.ANSWER else None

        if rival and _is_copy(attempt.reply, rival):
            # If it was stored just before a kill, the ledger has yet to learn of it.
            if earlier < 0 and self._ledger.out.item(number):
                self.places[number] = place
        elif attempt.kind is not AttemptKind.ANSWER:
            self.spares.append(place)
        elif rival is None:
            self.spares.append(earlier)
            self.places[number] = place
        elif self._results.from_user and rival.batched and rival.outcome != "refused" and rival.text.strip():
            raise InputError(
                tr(
                    '{id} has two different answers: "{first}" in {first_where}, and "{second}" in {second_where}. '
                    "Its shard was probably run twice: leave out one of the results. Nothing was changed.",
                    id=self._results.at(place)["custom_id"],
                    first=excerpt(rival.text),
                    first_where=tr("the run") if earlier < 0 else self._results.where(earlier),
                    second=excerpt(attempt.reply.text),
                    second_where=self._results.where(place),
                )
            )
        else:
            self.spares.append(place)


def _is_copy(reply: Reply, earlier: Reply) -> bool:
    return earlier.batched and earlier.text == reply.text and earlier.is_billed and reply.is_billed
