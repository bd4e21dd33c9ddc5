"""Asking a server to allow nothing but a label, and seeing that it does."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from harness.errors import NoResultError
from harness.language import tr
from harness.model.types import Model, Questions, Reply, Request
from harness.scoring.reading.structure import without_reasoning
from harness.text import excerpt

Asked = TypeVar("Asked")
Report = Callable[[Asked, Reply], None]
"""Takes a reply, with its request or whatever stands for that."""

_ENOUGH = 5
"""So many replies outside the schema, with none inside it, show that the server ignores it."""


@dataclass(frozen=True)
class Constraint:
    """The reply must be `{field: label}`. OpenAI enforces a schema only if it is an object."""

    field: str
    labels: Sequence[str]

    def params(self) -> dict[str, Any]:
        schema = {
            "type": "object",
            "properties": {self.field: {"type": "string", "enum": list(self.labels)}},
            "required": [self.field],
            "additionalProperties": False,
        }
        named = {"name": "label", "strict": True, "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}

    def is_met_by(self, text: str) -> bool:
        try:
            value = json.loads(without_reasoning(text))
        except (ValueError, RecursionError):
            return False
        return isinstance(value, dict) and list(value) == [self.field] and value[self.field] in self.labels

    def enforced(self, model: Model) -> Model:
        """The same model, which stops if the server ignores it."""

        def ask(questions: Questions) -> None:
            watch = SchemaWatch(self, questions.on_reply, is_obeyed=bool(questions.answered))

            def on_reply(request: Request, reply: Reply) -> None:
                was_ignored = watch.ignored
                watch.receive(request, reply)
                if watch.ignored and not was_ignored:  # Replies that are in flight come after the stop.
                    raise watch.ignored

            try:
                model(replace(questions, on_reply=on_reply))
            finally:
                watch.fail_held()
            if watch.ignored:
                raise watch.ignored

        return ask


class SchemaWatch(Generic[Asked]):
    """Holds back replies outside the schema until one inside it shows that they are exceptions, such as refusals."""

    def __init__(self, constraint: Constraint, report: Report[Asked], *, is_obeyed: bool) -> None:
        """`receive` takes the place of `report`. `is_obeyed` says that earlier replies have met the schema."""
        self._constraint, self._is_obeyed = constraint, is_obeyed
        self._report: Report[Asked] = report
        self._held: list[tuple[Asked, Reply]] = []
        self.ignored: NoResultError | None = None
        """The reason to stop, once the server is taken to ignore the schema."""

    def receive(self, request: Asked, reply: Reply) -> None:
        if self._constraint.is_met_by(reply.text):
            self._is_obeyed = self.ignored is None
            self._report(request, reply)
            while self._held:
                self._report(*self._held.pop())
        elif self._is_obeyed or _proves_nothing(reply):
            self._report(request, reply)
        else:
            self._held.append((request, reply))
            if self.ignored or len(self._held) >= _ENOUGH:
                self.fail_held()

    def fail_held(self) -> None:
        """They are paid for, so they are stored, but never scored or cached as if they had been constrained."""
        while self._held:
            request, reply = self._held.pop()
            self.ignored = self.ignored or _ignored(reply.text)
            error = f"outside the schema: {reply.text[:300]}"
            self._report(request, replace(reply, outcome="failed", text="", error=error, logprobs=None))


def _proves_nothing(reply: Reply) -> bool:
    text = without_reasoning(reply.text).strip()
    return not text or (reply.outcome != "answered" and (reply.outcome != "cut_off" or text.startswith("{")))


def _ignored(example: str) -> NoResultError:
    return NoResultError(
        tr(
            'The server accepts the schema of model.constrain but does not enforce it: it replied "{reply}". '
            "Make a new run without model.constrain, or on a server that enforces json_schema.",
            reply=excerpt(example, 80),
        )
    )
