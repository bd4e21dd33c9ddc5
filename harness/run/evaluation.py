"""Asking a model about posts, and reading its replies. Nothing is named or stored here."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.inputs.dataset import Item
from harness.model.cache import Cache, Key
from harness.model.types import WITNESSES, Model, Questions, Reply, Request
from harness.run.budget import Budget
from harness.run.confidence import first_replies_watch, logprob_trimmer
from harness.run.parameters import constraint_of
from harness.run.plan import Plan
from harness.run.records import Charge, Origin, Record, Records, reader_of

Progress = Callable[[int, int], None]
"""Told how many replies are in, and of how many."""


def evaluate(
    plan: Plan,
    model: Model,
    *,
    cache: Cache | None = None,
    budget: Budget | None = None,
    on_record: Callable[[Item, Record], None] | None = None,
    on_overhead: Callable[[Charge], None] | None = None,
    progress: Progress | None = None,
    answered: Sequence[Request] = (),
) -> Sequence[Record]:
    """A record for each item and repeat of the plan, in order of arrival.

    If the endpoint fails, this raises NoResultError, and `on_record` has had every record so far. If the budget runs
    out, `budget.exhausted` says that records are missing. `answered` are other requests that got a label earlier.
    """
    records = Records()
    Evaluation(plan, records, cache or Cache(), budget, on_record, on_overhead, progress).ask(model, answered)
    return records


class Evaluation:
    """The plan's requests that have no reply among the records, and the way in for replies to them.

    Making one takes what the records' duplicates or the cache can answer. It holds a few numbers for each post.
    """

    def __init__(
        self,
        plan: Plan,
        records: Records,
        cache: Cache,
        budget: Budget | None,
        store: Callable[[Item, Record], int | None] | None,
        on_overhead: Callable[[Charge], None] | None,
        progress: Progress | None,
    ) -> None:
        """`store` gets each new record before it joins the others, and says where in a file it has put it."""
        self._plan, self._askers, self._records, self._cache, self._budget = plan, plan.askers, records, cache, budget
        self._store, self._on_overhead, self._progress = store, on_overhead, progress
        self._read = reader_of(plan.experiment)
        self._trim, self._watch = logprob_trimmer(plan.experiment), first_replies_watch(plan.experiment)
        self._constraint = constraint_of(plan.experiment)
        self._under_way: dict[int, int] = {}
        self._witnesses: list[int] = []
        self._replies = np.full(len(plan.askers), -1)
        """For each request, the place of a record that answers it."""

        places, numbers = records.latest(len(plan.items), plan.experiment.repeats), plan.askers.numbers()
        self._has_reply = np.append(records.by_kind(lambda kind: kind.status != "failed"), 0)[places] > 0
        """Items by repeats."""
        np.maximum.at(self._replies, numbers[self._has_reply], places[self._has_reply])
        self._done = int(self._has_reply.sum())
        self.left = int((self._replies < 0).sum())
        """How many distinct requests have no reply."""
        labelled = np.append(records.by_kind(lambda kind: kind.status == "ok"), 0)[self._replies]
        self._witnesses += np.flatnonzero(labelled)[:WITNESSES].tolist()

        for number in map(int, np.unique(numbers[~self._has_reply & (self._replies[numbers] >= 0)])):
            known = records[self._replies.item(number)]
            self._record(number, known.reply, "duplicate", known.receipt)
        for key, (reply, receipt) in cache.each(self.missing()):
            number = self._askers.number(key)
            if len(self._witnesses) < WITNESSES and self._read(reply)[1] is not None:
                self._witnesses.append(number)
            self._record(number, reply, "cache", receipt)
        if progress and self._done:
            progress(self._done, self._has_reply.size)

    def ask(self, model: Model, answered: Sequence[Request] = ()) -> None:
        if self._constraint:
            model = self._constraint.enforced(model)
        if self.left:
            questions = self.questions()
            model(replace(questions, answered=[*questions.answered, *answered]))

    def missing(self) -> Iterator[Key]:
        """In the posts' order, without those that get their reply meanwhile."""
        return map(self._askers.key, self.missing_numbers())

    def lacks(self, key: Key) -> bool:
        return bool(self._replies.item(self._askers.number(key)) < 0)

    def reply_to(self, key: Key) -> Reply | None:
        place = self._replies.item(self._askers.number(key))
        return None if place < 0 else self._records[place].reply

    def add(self, key: Key, reply: Reply) -> None:
        """Takes the model's reply to a request that lacks one, for every post that the request answers."""
        self._add(self._askers.number(key), reply)

    def charge(self, request: Request, reply: Reply) -> None:
        """Takes a reply that is billed but does not count."""
        if self._on_overhead:
            self._on_overhead(Charge(reply.time, reply.usage, reply.batched))
        if self._budget:
            self._budget.add_overhead(request, reply)

    def questions(self) -> Questions:
        return Questions(
            requests=self._requests(),
            on_reply=self._receive,
            on_overhead=self.charge,
            read=lambda reply: self._read(reply)[1],
            answered=list(map(self._plan.request_at, self._witnesses)),
        )

    def missing_numbers(self) -> Iterator[int]:
        return (number for number in range(len(self._replies)) if self._replies.item(number) < 0)

    def _requests(self) -> Iterator[Request]:
        for number in self.missing_numbers():
            request = self._plan.request_at(number)
            if self._budget and not self._budget.admit(request):
                return
            self._under_way[id(request)] = number
            yield request

    def _receive(self, request: Request, reply: Reply) -> None:
        self._add(self._under_way.pop(id(request)), reply)
        if self._budget:
            self._budget.settle(request, reply)

    def _add(self, number: int, reply: Reply) -> None:
        receipt = secrets.token_hex(8)
        if self._constraint and self._constraint.is_met_by(reply.text):
            reply = replace(reply, in_schema=True)
        self._record(number, reply, "model", receipt)
        # An empty reply, a refusal or a cut-off may be the endpoint's doing, which need not last.
        if (reply.outcome == "answered" and reply.text.strip()) or self._read(reply)[1] is not None:
            self._cache.add(self._askers.key(number), reply, receipt)

    def _record(self, number: int, reply: Reply, origin: Origin, receipt: str) -> None:
        (request_hash, repeat), (status, predicted) = self._askers.key(number), self._read(reply)
        reply = self._trim(reply)
        for position in self._askers.posts(number):
            if self._has_reply.item(position, repeat):
                continue
            item = self._plan.items[position]
            record = Record(item.id, repeat, status, predicted, reply, origin, receipt, request_hash)
            self._watch(record)
            self._records.add(position, record, self._store(item, record) if self._store else None)
            origin = "duplicate" if origin == "model" else origin
            if status != "failed":
                self._has_reply[position, repeat] = True
                self._done += 1
                if self._replies.item(number) < 0:
                    self._replies[number] = len(self._records) - 1
                    self.left -= 1
        if self._progress:
            self._progress(self._done, self._has_reply.size)
