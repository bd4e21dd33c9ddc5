"""Asking a model for every reply that a run lacks."""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from harness.errors import NoResultError
from harness.inputs.dataset import Item
from harness.inputs.experiment import Experiment
from harness.inputs.prompt import Prompt
from harness.model.cache import Cache, request_keys
from harness.model.types import Model, Reply, Request
from harness.run import cost
from harness.run.folder import appending
from harness.run.types import Origin, Record, Run, answered, read_reply

Progress = Callable[[int, int], None]
"""Told how many replies are in, and of how many."""


@dataclass(frozen=True)
class Plan:
    """The distinct requests of a run, each with the items and repeats that it answers."""

    prompt: Prompt
    askers: dict[bytes, list[tuple[Item, int]]]

    @classmethod
    def make(cls, experiment: Experiment, prompt: Prompt, items: list[Item]) -> "Plan":
        """Renders every prompt, so that a template's fault shows before the first request.

        The texts are not kept: for a large corpus they would take most of the memory.
        """
        assert experiment.model is not None
        key = request_keys(experiment.model.base_url, experiment.model.name, experiment.model.params)
        askers: dict[bytes, list[tuple[Item, int]]] = {}
        for item in items:
            system, user = prompt.render(item)
            for repeat in range(experiment.repeats):
                askers.setdefault(key(Request(system, user, item.text, repeat)), []).append((item, repeat))
        return cls(prompt, askers)

    def request(self, key: bytes) -> Request:
        item, repeat = self.askers[key][0]
        return Request(*self.prompt.render(item), item.text, repeat)


def ask_missing(run: Run, plan: Plan, model: Model, cache: Cache, progress: Progress | None) -> Run:
    """The run with its new records. If the endpoint or the budget ends it early, they are all on disk.

    It uses up the plan, whose memory the records need.
    """
    with appending(run.folder) as append:
        runner = _Runner(run, plan, cache, append, progress)
        missing = runner.reuse_known_replies()
        if missing:
            model(runner.requests(missing), runner.receive, bool(answered(runner.records)))
    if runner.budget and runner.budget.exhausted:
        raise NoResultError(
            "The run stopped before going over its budget. To go on, raise it: "
            f"harness resume {run.name} --set model.budget=AMOUNT"
        )
    return replace(run, records=runner.records)


class _Runner:
    def __init__(
        self,
        run: Run,
        plan: Plan,
        cache: Cache,
        append: Callable[[Item, Record], None],
        progress: Progress | None,
    ) -> None:
        self._plan, self._cache, self._append, self._progress = plan, cache, append, progress
        self._fresh = run.info.fresh
        self._parser = lru_cache(maxsize=4096)(run.experiment.parser())
        self._had = {place: record for place, record in run.latest.items() if record.status != "failed"}
        self._done, self._total = len(self._had), len(run.items) * run.experiment.repeats
        self._keys: dict[int, bytes] = {}
        self.records = list(run.records)
        settings = run.experiment.model
        self.budget = None
        if settings and settings.budget and settings.price:
            self.budget = cost.Budget(settings.budget, settings.price, cost.spending(run).spent or 0)

    def reuse_known_replies(self) -> list[bytes]:
        """Takes what the run itself or the cache already holds, and returns the requests that are left."""
        missing = []
        for key in list(self._plan.askers):
            places = ((item.id, repeat) for item, repeat in self._plan.askers[key])
            if known := next(filter(None, map(self._had.get, places)), None):
                self._record(key, known.reply, "duplicate", known.receipt)
            else:
                missing.append(key)
        cached = {} if self._fresh else self._cache.find(missing)
        for key, (reply, receipt) in cached.items():
            self._record(key, reply, "cache", receipt)
        return [key for key in missing if key not in cached]

    def requests(self, keys: list[bytes]) -> Iterator[Request]:
        for key in keys:
            request = self._plan.request(key)
            if self.budget and not self.budget.admit(request):
                return
            self._keys[id(request)] = key
            yield request

    def receive(self, request: Request, reply: Reply) -> None:
        key, receipt = self._keys.pop(id(request)), secrets.token_hex(8)
        self._record(key, reply, "model", receipt)
        self._cache.add(key, reply, receipt)
        if self.budget:
            billed = reply.outcome in ("answered", "cut_off")
            self.budget.settle(reply.usage or (cost.estimate(request) if billed else None))

    def _record(self, key: bytes, reply: Reply, origin: Origin, receipt: str) -> None:
        status, predicted = read_reply(reply, self._parser)
        for item, repeat in self._plan.askers.pop(key):
            if (item.id, repeat) not in self._had:
                record = Record(item.id, repeat, status, predicted, reply, origin, receipt)
                self._append(item, record)
                self.records.append(record)
                self._done += status != "failed"
                origin = "duplicate" if origin == "model" else origin
        if self._progress:
            self._progress(self._done, self._total)
