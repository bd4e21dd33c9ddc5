"""The search's classifier and editor: from its own stored replies, then the cache, then the models."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from harness.errors import NoResultError
from harness.foreign import retold
from harness.inputs.dataset import Item
from harness.inputs.experiment import Experiment, ModelSettings
from harness.inputs.prompt import Prompt
from harness.language import tr
from harness.model.cache import Cache, Key
from harness.model.tokens import guess_tokens
from harness.model.types import WITNESSES, Model, Questions, Reply, Request, chat
from harness.run.budget import Budget, OverBudget, Purse
from harness.run.evaluation import Progress, evaluate
from harness.run.plan import Askers, Plan, request_for
from harness.run.records import Charge, Record, reader_of
from harness.search.funds import Funds
from harness.search.goal import Answer
from harness.search.journal import Journal, JournalLine, Role
from harness.search.loop import OutOfMoneyError
from harness.text import excerpt


@dataclass(frozen=True)
class _MixedPlan(Plan):
    """Requests of several templates, which go out together to save round trips."""

    requests: dict[Key, Request] = field(default_factory=dict)

    def request_at(self, number: int) -> Request:
        return self.requests[self.askers.key(number)]


class Respondents:
    """`classify` and `edit` are the two functions that `Search` takes. Both keep to the funds."""

    def __init__(
        self,
        experiment: Experiment,
        editor: ModelSettings,
        models: dict[Role, Model],
        prompt_for: Callable[[str], Prompt],
        journal: Journal,
        funds: Funds,
        cache: Cache,
        progress: Progress | None,
        most_requests: int,
    ) -> None:
        # The search has no use for a confidence, and would be told of a missing one after every few posts.
        self._experiment = experiment.model_copy(update={"confidence": None})
        self._editor, self._models = editor, models
        self._prompt_for = lru_cache(maxsize=16)(prompt_for)
        self._journal, self._funds, self._cache = journal, funds, cache
        self._progress, self._most_requests, self._done = progress, most_requests, 0
        self._read = reader_of(experiment)
        self._longest = ""
        self._has_answered: set[Role] = set()
        self._briefings: Counter[str] = Counter()
        # The model layer tells a bad candidate from a bad endpoint by asking again what was answered before.
        self._witnesses: dict[Role, deque[Request]] = {role: deque(maxlen=WITNESSES) for role in models}

    def classify(self, questions: Sequence[tuple[str, Item]]) -> list[Answer]:
        requests = [request_for(self._experiment, self._prompt_for(template), post) for template, post in questions]
        keys = [(request.hash(), 0) for request in requests]
        self._longest = max([self._longest, *{template for template, _ in questions}], key=guess_tokens)
        if missing := {
            key: request for key, request in zip(keys, requests, strict=True) if not self._has("classifier", key)
        }:
            posts = {key: post for key, (_, post) in zip(keys, questions, strict=True) if key in missing}
            prompt, askers = self._prompt_for(self._longest), Askers((key[0] for key in posts), 1)
            once = self._experiment.model_copy(update={"repeats": 1})
            self._evaluate(_MixedPlan(once, prompt, list(posts.values()), askers, missing))
        self._done += len(questions)
        answers = []
        for key, request in zip(keys, requests, strict=True):
            reply = self._journal.replies["classifier", key]
            self._funds.learn(request, reply)
            answers.append(Answer(self._read(reply)[1], reply.text))
            if answers[-1].label is not None:
                self._witnesses["classifier"].append(request)
        return answers

    def edit(self, briefings: Sequence[str]) -> list[Reply]:
        """Never from the cache, so that a new search gets new ideas."""
        assert self._editor.name is not None
        requests = {}
        for text in briefings:
            request = Request(self._editor.name, chat(None, text), self._editor.params, "", self._briefings[text])
            requests[request.hash(), request.repeat] = request
            self._briefings[text] += 1
        if missing := {key: request for key, request in requests.items() if not self._has("editor", key)}:
            self._ask_editor(missing)
        replies = [self._journal.replies["editor", key] for key in requests]
        self._witnesses["editor"].extend(r for r, reply in zip(requests.values(), replies, strict=True) if reply.text)
        return replies

    def _evaluate(self, plan: _MixedPlan) -> None:
        budget, tariff = None, self._funds.tariffs["classifier"]
        if self._funds.limit and tariff:
            left, cached = self._funds.left(self._longest), self._cache.find(plan.requests)
            if self._funds.expected([request for key, request in plan.requests.items() if key not in cached]) > left:
                raise OutOfMoneyError
            budget = Budget(Purse(left), tariff)

        def keep(_: Item, record: Record) -> None:
            assert record.request is not None
            self._keep("classifier", (record.request, 0), record.reply, paid=record.origin == "model")

        def charge(charge: Charge) -> None:
            self._journal.add(
                JournalLine("classifier", None, Reply("answered", usage=charge.usage, time=charge.time), True)
            )

        def progress(done: int, _: int) -> None:
            if self._progress:
                self._progress(self._done + done, self._most_requests)

        try:
            records = evaluate(
                plan,
                partial(self._ask, "classifier"),
                cache=self._cache,
                budget=budget,
                on_record=keep,
                on_overhead=charge,
                progress=progress,
                answered=list(self._witnesses["classifier"]),
            )
        except OverBudget:
            raise OutOfMoneyError from None
        if budget and budget.exhausted:
            raise OutOfMoneyError
        _require_answers([record.reply for record in records])

    def _ask_editor(self, requests: dict[Key, Request]) -> None:
        if self._funds.limit or self._editor.budget:
            left = self._funds.left_for_editor(self._longest)
            if self._funds.expected_of_editor(list(requests.values()), self._longest) > left:
                raise OutOfMoneyError
        replies = []

        def keep(request: Request, reply: Reply) -> None:
            replies.append(reply)
            self._keep("editor", (request.hash(), request.repeat), reply, paid=True)

        def charge(_: Request, reply: Reply) -> None:
            self._journal.add(JournalLine("editor", None, replace(reply, text=""), True))

        # A classifier's request is far cheaper to ask again than a briefing, where it tests the same model.
        own = self._experiment.model
        shared = own is not None and (own.base_url, own.name) == (self._editor.base_url, self._editor.name)
        witnesses = list(self._witnesses["classifier" if shared else "editor"])
        # Any text is an answer here: the checks tell a template from prose.
        self._ask("editor", Questions(iter(requests.values()), keep, charge, lambda _: "", witnesses))
        _require_answers(replies)

    def _ask(self, role: Role, questions: Questions) -> None:
        self._models[role](replace(questions, is_follow_up=role in self._has_answered))
        self._has_answered.add(role)

    def _has(self, role: Role, key: Key) -> bool:
        return (role, key) in self._journal.replies

    def _keep(self, role: Role, key: Key, reply: Reply, *, paid: bool) -> None:
        if reply.outcome != "failed":
            self._journal.add(JournalLine(role, key, reply, paid))


def _require_answers(replies: Sequence[Reply]) -> None:
    if failed := [reply for reply in replies if reply.outcome == "failed"]:
        raise NoResultError(
            tr("A request failed on every attempt: {cause}", cause=retold(excerpt(failed[0].error or "", 300)))
        )
