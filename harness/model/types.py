"""What the runner and a model say to each other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

Outcome = Literal["answered", "cut_off", "refused", "failed"]


@dataclass(frozen=True, slots=True)
class Request:
    system: str | None
    user: str
    post: str
    """The post inside `user`. It is not sent apart."""
    repeat: int = 0


@dataclass(frozen=True, slots=True)
class Usage:
    input: int
    """All prompt tokens, the prefix-cached ones included."""
    cached_input: int
    output: int


@dataclass(frozen=True, slots=True)
class Reply:
    outcome: Outcome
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


OnReply = Callable[[Request, Reply], None]
Model = Callable[[Iterator[Request], OnReply, bool], None]
"""Takes each request only when it can send it, and reports each reply as it arrives.

The flag says whether the run already holds answers to this prompt, from the cache or from before a resume. What is
left to ask may then be just the posts that were refused before, which is no sign of a bad prompt.

Raises NoResultError when going on is pointless.
"""
