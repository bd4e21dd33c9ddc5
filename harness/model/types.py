"""What the runner and a model say to each other."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import orjson

from harness.text import well_formed

WITNESSES = 8
"""How many answered requests are kept, to test the endpoint by asking them again."""

Ending = Literal["answered", "cut_off", "refused", "failed"]
Message = dict[str, str]
"""A `role` and its `content`."""
Token = tuple[int, int, float]
"""Where a token starts and ends in a reply's text, and the logarithm of its probability."""


def chat(system: str | None, user: str) -> list[Message]:
    turns = ("system", system), ("user", user)
    return [{"role": role, "content": well_formed(text)} for role, text in turns if text is not None]


@dataclass(frozen=True, slots=True)
class Request:
    model: str
    messages: list[Message]
    params: Mapping[str, Any]
    """Merged into the body as written."""
    post: str = ""
    """The post inside the messages. It is not sent apart."""
    repeat: int = 0

    def body(self) -> dict[str, Any]:
        return {"model": self.model, "messages": self.messages, **self.params}

    def hash(self) -> str:
        """The same for two requests only if they say the same to the same model, at any address and in any repeat."""
        body = orjson.dumps(self.body(), option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)
        return hashlib.sha256(body).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Usage:
    input: int
    """All prompt tokens, the prefix-cached ones included."""
    cached_input: int
    output: int
    """Reasoning included, also where the server hides it."""


@dataclass(frozen=True, slots=True)
class Reply:
    outcome: Ending
    text: str = ""
    """The message's content as it came. Reasoning that came in a field of its own is not part of it."""
    error: str | None = None
    """Why the post was refused or the request failed."""
    usage: Usage | None = None
    latency: float | None = None
    """Seconds, for the attempt that was answered."""
    model: str | None = None
    """The model that the server says it used."""
    fingerprint: str | None = None
    time: int | None = None
    """When it arrived, in seconds since 1970. Prices may depend on the hour."""
    logprobs: Sequence[Token] | None = None
    """In the order of the text. None where the server sent none, and empty where they tell nothing."""
    in_schema: bool = False
    """Whether it is just the object that `model.constrain` asked for."""
    batched: bool = False
    """Whether it came in a batch's results, which have their own price."""

    @property
    def prompt_tokens(self) -> int:
        """As the server counted them, or 0 if it did not."""
        return self.usage.input if self.usage else 0

    @property
    def is_billed(self) -> bool:
        return self.usage is not None or self.outcome in ("answered", "cut_off")


@dataclass(frozen=True)
class Questions:
    """A model's work, and where the results go."""

    requests: Iterator[Request]
    """Each is taken only when it can be sent."""
    on_reply: Callable[[Request, Reply], None]
    """Called once for a request, with the reply that counts."""
    on_overhead: Callable[[Request, Reply], None]
    """Called for each reply that is billed but does not count: a control's, or one whose post was asked again."""
    read: Callable[[Reply], str | None]
    """The label that a reply names. A gateway's notice names none."""
    answered: Sequence[Request] = ()
    """Some that got a label earlier, from the cache or before a resume. Asking one again tests the endpoint."""
    is_follow_up: bool = False
    """The endpoint answered such requests a moment ago, so the first need not go ahead alone."""


Model = Callable[[Questions], None]
"""Raises NoResultError when going on is pointless."""
