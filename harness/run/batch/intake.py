"""Judging a delivery of results, and storing the replies that are the model's own.

Every new line ends in one of two ways. It is stored as its request's reply, or it is set aside: paid for, marked as
seen, and its request is free to be sent again. So taking the same lines again changes nothing, and a process that was
killed halfway just does it anew.
"""

from array import array
from collections import Counter
from dataclasses import dataclass

import numpy as np

from harness.errors import NoResultError
from harness.language import tr
from harness.model.advice import explain_cut_prompt
from harness.model.attempt import Attempt, AttemptKind
from harness.model.constraint import Report, SchemaWatch
from harness.model.endpoint import Endpoint
from harness.model.types import Reply
from harness.run.batch.delivery import Delivery
from harness.run.batch.ledger import NO_REQUEST, BatchLedger, BatchPart
from harness.run.batch.lines import DOUBLED
from harness.run.batch.notices import BatchNotices, Said
from harness.run.batch.strikes import Strikes
from harness.run.batch.truncation import BatchPromptSizes
from harness.run.evaluation import Evaluation
from harness.run.parameters import constraint_of
from harness.run.plan import Plan
from harness.run.types import Run


@dataclass
class Taken:
    """What came of a delivery, counted in requests."""

    answered: int = 0
    refused: int = 0
    failed: int = 0
    failure: Attempt | None = None
    """One of the failures."""
    suspects: int = 0
    """How many of the failures may be their posts' doing."""
    strikes: int = 0
    """How many failures, of this delivery or an earlier one, now count against their posts."""
    doubted: int = 0
    notice: str | None = None
    """The text of one of the doubted replies."""
    cut_to: int | None = None
    """If the server cuts long prompts, how many tokens it leaves."""
    schema_ignored: NoResultError | None = None

    def require_sound_server(self, endpoint: Endpoint) -> None:
        """To be called once the ledger is saved, so that what was paid for is counted although the run stops."""
        if self.cut_to:
            raise explain_cut_prompt(endpoint, self.cut_to)
        if self.schema_ignored:
            raise self.schema_ignored


class Intake:
    def __init__(self, delivery: Delivery, run: Run, plan: Plan, work: Evaluation, ledger: BatchLedger) -> None:
        self._delivery, self._run, self._plan, self._work, self._ledger = delivery, run, plan, work, ledger
        self._questions = work.questions()
        self._notices = BatchNotices(ledger.notes, (*run.experiment.labels, *run.experiment.aliases))
        self._strikes = Strikes(ledger, had_answers=work.left < len(plan.askers))
        self._sizes = BatchPromptSizes(plan)
        self._aside = array("q", delivery.spares)
        """The places of the lines that are set aside."""
        self._convicting = array("q")
        """The marks of failures that are stored as refusals. They too must not count again."""
        self._taken, self._charged_before = Taken(), 0

    def take(self) -> Taken:
        """Afterwards the ledger is changed, but not saved."""
        notes, charges = self._ledger.notes, len(self._run.overhead)
        if notes.charges is None:
            notes.charges = charges
            self._ledger.save()
        self._charged_before = charges - notes.charges
        if constraint := constraint_of(self._run.experiment):
            watch = SchemaWatch(constraint, self._store, is_obeyed=bool(self._questions.answered))
            self._judge(watch.receive)
            watch.fail_held()
            self._taken.schema_ignored = watch.ignored
        else:
            self._judge(self._store)
        self._pay_for_what_is_set_aside()
        notes.charges = None
        return self._taken

    def _judge(self, store: Report[int]) -> None:
        """Ordinary answers are stored at once. The rest wait for the evidence of all the other lines."""
        checks = self._delivery.checks.values()
        for part, check, place in checks:
            self._aside.append(place)
            if check == DOUBLED:
                self._sizes.note_doubled(part, self._delivery.attempt_at(place))
        unusual, suspects = self._go_through(store)
        for part, check, place in checks:
            if check != DOUBLED:
                part.checks_passed += self._notices.passes_check(self._delivery.attempt_at(place))
        self._trust_what_came_again(unusual)
        self._judge_unusual(unusual, store)
        self._judge_suspects(suspects, store)

    def _go_through(self, store: Report[int]) -> tuple["array[int]", "array[int]"]:
        """Gives the requests whose replies may be notices, and those whose failures may be their posts' doing."""
        unusual, suspects = array("q"), array("q")
        for number in map(int, np.flatnonzero(self._delivery.places >= 0)):
            attempt, part = self._attempt(number), self._ledger.part_of(number)
            if attempt.kind is not AttemptKind.ANSWER:
                if self._strikes.note_failure(number, attempt, part):
                    suspects.append(number)
                else:
                    self._fail(number, attempt)
            elif self._sizes.may_be_cut(number, attempt.reply, part):
                self._set_aside_as_cut(number, attempt.reply, part)
            elif self._notices.is_ordinary(attempt.reply, label := self._questions.read(attempt.reply)):
                part.passed += label is not None
                self._accept(number, attempt.reply, store)
            else:
                unusual.append(number)
        self._notices.finish()
        return unusual, suspects

    def _set_aside_as_cut(self, number: int, reply: Reply, part: BatchPart) -> None:
        if part.doubled_tokens is not None:
            self._taken.cut_to = reply.prompt_tokens
            self._set_aside(number)
        else:
            self._ledger.notes.doubles_always = True
            error = tr("the server may have cut the prompt, and no result of a check rules that out")
            self._fail(number, Attempt(AttemptKind.BROKEN, Reply("failed", error=error)))

    def _trust_what_came_again(self, unusual: "array[int]") -> None:
        """A text is the model's own if most of those who were asked again say it again, while the checks pass."""
        doubted = self._ledger.doubted
        again: Counter[Said] = Counter()
        for number in unusual:
            was_asked_again = doubted.item(number) and self._ledger.part_of(number).is_checked
            if was_asked_again and (notice := self._notices.doubted_like(self._said(self._attempt(number).reply))):
                again[notice] += 1
        said_otherwise = np.count_nonzero(doubted & (self._delivery.places >= 0)) - again.total()
        for notice, count in again.items():
            if count > said_otherwise:
                self._notices.trust(notice)

    def _judge_unusual(self, unusual: "array[int]", store: Report[int]) -> None:
        for number in unusual:
            reply = self._attempt(number).reply
            if self._notices.doubted_like(self._said(reply)):
                self._ledger.doubted[number] = True
                self._taken.doubted += 1
                self._taken.notice = reply.text
                self._set_aside(number)
            else:
                self._accept(number, reply, store)

    def _judge_suspects(self, suspects: "array[int]", store: Report[int]) -> None:
        self._taken.strikes, self._taken.suspects = self._strikes.add_strikes(), len(suspects)
        faults = self._strikes.fault_count()
        for number in suspects:
            attempt = self._attempt(number)
            if reply := self._strikes.verdict(number, attempt, faults):
                self._taken.refused += reply.outcome == "refused"
                self._taken.answered += reply.outcome != "refused"
                self._convicting.append(self._delivery.mark(self._delivery.places.item(number)))
                store(number, reply)
            else:
                self._fail(number, attempt)

    def _accept(self, number: int, reply: Reply, store: Report[int]) -> None:
        self._strikes.note_answer(number)
        self._taken.answered += 1
        store(number, reply)

    def _fail(self, number: int, attempt: Attempt) -> None:
        self._taken.failed += 1
        self._taken.failure = attempt
        self._set_aside(number)

    def _set_aside(self, number: int) -> None:
        self._ledger.out[number] = 0
        self._aside.append(self._delivery.places.item(number))

    def _store(self, number: int, reply: Reply) -> None:
        self._ledger.out[number] = 0
        if reply.outcome == "failed":  # It is outside the schema of `model.constrain`.
            self._taken.answered -= 1
            self._set_aside(number)
        elif self._work.lacks(key := self._plan.askers.key(number)):
            self._work.add(key, reply)

    def _pay_for_what_is_set_aside(self) -> None:
        """A line that stands in two of the files is paid for once."""
        marks, firsts = np.unique(np.fromiter(map(self._delivery.mark, self._aside), np.int64), return_index=True)
        for index in firsts:
            if (reply := self._delivery.attempt_at(self._aside[index]).reply).is_billed:
                self._charge(reply)
        self._ledger.seen = np.unique(np.concatenate([self._ledger.seen, marks, np.array(self._convicting, np.int64)]))

    def _charge(self, reply: Reply) -> None:
        """Charges come in the same order each time, so those that were made before a kill are the first ones."""
        if self._charged_before > 0:
            self._charged_before -= 1
        else:
            self._work.charge(NO_REQUEST, reply)

    def _attempt(self, number: int) -> Attempt:
        return self._delivery.attempt_at(self._delivery.places.item(number))

    def _said(self, reply: Reply) -> Said:
        return reply.text, self._questions.read(reply)
