"""Taking results into a run, by their ids alone. All are checked before any is stored.

Taking the same lines again changes nothing, so a process that was killed halfway just does it anew.
"""

import time
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from harness.errors import InputError
from harness.language import tr
from harness.model import codec
from harness.model.attempt import Attempt, AttemptKind
from harness.model.endpoint import Endpoint
from harness.model.redaction import Redactor
from harness.model.types import Questions, Reply, Request
from harness.run.batch.ledger import BatchLedger
from harness.run.batch.lines import Ids
from harness.run.batch.notices import BatchNotices, Text
from harness.run.batch.results import Results
from harness.run.batch.strikes import Strikes
from harness.run.evaluation import Evaluation
from harness.run.parameters import constraint_of
from harness.run.plan import Plan
from harness.run.types import Run
from harness.text import excerpt


@dataclass(frozen=True, slots=True)
class _Numbered(Request):
    """Stands for a request of the plan. Rendering each prompt again would take longer than all the rest."""

    number: int = 0


@dataclass
class Taken:
    answered: int = 0
    failed: int = 0
    refused: int = 0
    doubted: int = 0
    strikes: int = 0
    suspects: int = 0
    """How many of the failures may be their posts' doing."""
    failure: Attempt | None = None
    notice: str | None = None
    """These two are examples."""


class Intake:
    def __init__(
        self, run: Run, plan: Plan, work: Evaluation, ledger: BatchLedger, endpoint: Endpoint, results: Results
    ) -> None:
        self._run, self._plan, self._work, self._ledger, self._results = run, plan, work, ledger, results
        self._provider, self._redactor, self._ids = endpoint.provider, Redactor(endpoint), Ids(run.info)
        self._began, self._now = run.info.created.timestamp(), int(time.time())
        self._places = np.full(len(plan.askers), -1)
        """For each request, the line that is to be judged."""
        self._spares, self._marks = array("q"), array("q")
        """Places of lines that are only to be paid for, and marks of all those that are not stored."""
        self._checks: dict[int, int] = {}
        self._doubts, self._strikes = (
            BatchNotices(ledger.notes, (*run.experiment.labels, *run.experiment.aliases)),
            Strikes(ledger, work.left < len(plan.askers)),
        )
        self._taken, self._charges_to_skip = Taken(), 0

    def take(self) -> Taken:
        """Afterwards the ledger is changed, but not saved."""
        self._index()
        notes = self._ledger.notes
        if notes.charges is None:
            notes.charges = len(self._run.overhead)
            self._ledger.save()
        self._charges_to_skip = len(self._run.overhead) - notes.charges
        constraint = constraint_of(self._run.experiment)
        judge = constraint.enforced(self._judge) if constraint else self._judge
        judge(replace(self._work.questions(), on_reply=self._store))
        self._ledger.seen, notes.charges = np.union1d(self._ledger.seen, np.array(self._marks, np.int64)), None
        return self._taken

    def _index(self) -> None:
        askers, results = self._plan.askers, self._results
        for place, line in results:
            key = self._ids.key_in(line["custom_id"])
            if key and key in askers:
                number = askers.number(key)
                if self._places.item(number) < 0 and self._work.lacks(key):
                    self._places[number] = place
                elif not self._was_seen(place):
                    self._index_another(number, place)
            elif key and 0 < (part := self._ids.part_checked_by(key)) <= len(self._ledger.notes.parts):
                self._checks[place] = part
            elif results.from_user:
                raise InputError(
                    tr(
                        "{where} answers {id}, which is no request of the run {run}: its ids begin with {tag}. "
                        "Give these results to the run that wrote their requests. Nothing was changed.",
                        where=results.where(place),
                        id=excerpt(line["custom_id"], 60),
                        run=self._run.name,
                        tag=self._ids.tag,
                    )
                )

    def _index_another(self, number: int, place: int) -> None:
        """For a request that has a line or a stored reply already. An answer outranks a failure."""
        attempt, earlier = self._attempt(place), self._places.item(number)
        stored = self._work.reply_to(self._plan.askers.key(number))
        if earlier >= 0 and self._was_seen(earlier):
            self._places[number] = place
            return
        first = self._attempt(earlier) if earlier >= 0 else None
        rival = first.reply if first and first.kind is AttemptKind.ANSWER else stored
        if rival and rival.batched and rival.text == attempt.reply.text and rival.is_billed and attempt.reply.is_billed:
            if earlier < 0 and self._ledger.out.item(number):  # It was stored just before a kill.
                self._places[number] = place
        elif attempt.kind is not AttemptKind.ANSWER:
            self._spares.append(place)
        elif rival is None:
            self._spares.append(earlier)
            self._places[number] = place
        elif self._results.from_user and rival.batched and rival.outcome != "refused" and rival.text.strip():
            raise InputError(
                tr(
                    '{id} has two different answers: "{first}" in {first_where}, and "{second}" in {second_where}. '
                    "Its shard was probably run twice: leave out one of the results. Nothing was changed.",
                    id=self._results.at(place)["custom_id"],
                    first=excerpt(rival.text),
                    first_where=tr("the run") if rival is stored else self._results.where(earlier),
                    second=excerpt(attempt.reply.text),
                    second_where=self._results.where(place),
                )
            )
        else:
            self._spares.append(place)

    def _judge(self, questions: Questions) -> None:
        """Ordinary answers are stored at once. The rest wait for the evidence of all the other lines."""
        columns, unusual, failed = self._ledger.columns, array("q"), array("q")

        def accept(number: int, reply: Reply) -> None:
            self._strikes.note_answer(number)
            self._taken.answered += 1
            questions.on_reply(_Numbered("", [], {}, number=number), reply)

        for number, attempt in self._new_attempts():
            part = self._ledger.out.item(number)
            if attempt.kind is not AttemptKind.ANSWER:
                self._ledger.out[number] = 0
                self._taken.failed += 1
                if self._strikes.note_failure(number, attempt, part):
                    failed.append(number)
                else:
                    self._spares.append(self._places.item(number))
                    self._taken.failure = attempt
            elif self._doubts.is_ordinary(attempt.reply, label := questions.read(attempt.reply)):
                self._ledger.part(part).passed += label is not None
                accept(number, attempt.reply)
            else:
                unusual.append(number)
        self._doubts.finish()
        self._read_checks()
        self._trust_what_came_again(unusual, questions.read)
        for number in unusual:
            reply = self._attempt(place := self._places.item(number)).reply
            if self._doubts.is_doubted((reply.text, questions.read(reply))):
                self._ledger.out[number], columns["doubted"][number] = 0, True
                self._taken.doubted += 1
                self._taken.notice = reply.text
                self._spares.append(place)
            else:
                accept(number, reply)
        self._convict(failed, questions)
        self._pay_for_spares()

    def _pay_for_spares(self) -> None:
        marks, firsts = np.unique(np.fromiter(map(self._results.mark, self._spares), np.int64), return_index=True)
        self._marks.frombytes(marks.tobytes())
        for index in firsts[~np.isin(marks, self._ledger.seen)]:
            if (reply := self._attempt(self._spares[index]).reply).is_billed:
                self._charge(reply)

    def _new_attempts(self) -> Iterator[tuple[int, Attempt]]:
        for number in map(int, np.flatnonzero(self._places >= 0)):
            if not self._was_seen(place := self._places.item(number)):
                yield number, self._attempt(place)

    def _read_checks(self) -> None:
        for place, part in self._checks.items():
            if not self._was_seen(place) and self._results.mark(place) not in self._marks:
                attempt = self._attempt(place)
                # Reasoning may use up the tokens of any question, but no gateway reasons.
                is_answer = attempt.kind in (AttemptKind.ANSWER, AttemptKind.ONLY_REASONING)
                is_notice = self._doubts.is_doubted_whatever_its_label(attempt.reply.text)
                self._ledger.part(part).checks_passed += is_answer and not is_notice
                self._marks.append(self._results.mark(place))
                self._spares.append(place)

    def _trust_what_came_again(self, unusual: "array[int]", read: Callable[[Reply], str | None]) -> None:
        """A text is the model's own if most of those who were asked again say it again, while the checks pass."""
        doubted = self._ledger.columns["doubted"]
        again: Counter[Text] = Counter()
        for number in unusual:
            if doubted.item(number) and self._ledger.part(self._ledger.out.item(number)).is_checked:
                reply = self._attempt(self._places.item(number)).reply
                if text := self._doubts.doubt_of((reply.text, read(reply))):
                    again[text] += 1
        otherwise = np.count_nonzero(doubted & (self._places >= 0)) - again.total()
        for text, count in again.items():
            if count > otherwise:
                self._doubts.trust(text)

    def _convict(self, failed: "array[int]", questions: Questions) -> None:
        faults = self._strikes.count()
        self._taken.strikes, self._taken.suspects = self._strikes.added, len(failed)
        for number in failed:
            attempt, request = self._attempt(place := self._places.item(number)), _Numbered("", [], {}, number=number)
            if reply := self._strikes.verdict(number, request, attempt, faults):
                self._taken.failed -= 1
                self._taken.refused += reply.outcome == "refused"
                self._taken.answered += reply.outcome != "refused"
                self._marks.append(self._results.mark(place))
                questions.on_reply(request, reply)
            else:
                self._taken.failure = attempt
                self._spares.append(place)

    def _store(self, request: Request, reply: Reply) -> None:
        assert isinstance(request, _Numbered)
        self._ledger.out[request.number] = 0
        if reply.outcome == "failed":
            self._charge(reply)
        elif self._work.lacks(key := self._plan.askers.key(request.number)):
            self._work.add(key, reply)

    def _charge(self, reply: Reply) -> None:
        self._charges_to_skip -= 1
        if self._charges_to_skip < 0:
            self._work.charge(_Numbered("", [], {}), reply)

    def _was_seen(self, place: int) -> bool:
        if not len(seen := self._ledger.seen):
            return False
        mark = self._results.mark(place)
        return bool(seen.item(min(int(seen.searchsorted(mark)), len(seen) - 1)) == mark)

    def _attempt(self, place: int) -> Attempt:
        attempt, created = codec.decode_result(self._results.at(place), self._provider)
        when = created if created and self._began <= created <= self._now else self._now
        return Attempt(attempt.kind, self._redactor.clean(attempt.reply, time=when, batched=True), attempt.status)
