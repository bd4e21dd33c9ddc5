"""An OpenAI-compatible endpoint as a Model: a blocking call that works in scripts and notebooks alike."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.model.types import OnReply, Request

DEFAULT_TIMEOUT = 120.0


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    api_key: str = field(repr=False)
    """A placeholder where there is none."""
    key_variable: str | None
    """Where the key came from. None means that `api_key` is a placeholder, and no secret."""
    model: str
    params: Mapping[str, Any] = field(default_factory=dict)
    """Merged into the body as written."""
    concurrency: int | None = None
    """A cap on the requests in flight."""
    timeout: float | None = None
    """Seconds for one attempt, from connecting to the last byte."""

    @property
    def deadline(self) -> float:
        return self.timeout or DEFAULT_TIMEOUT

    def __call__(self, requests: Iterator[Request], on_reply: OnReply, has_answered: bool) -> None:
        if (first := next(requests, None)) is None:
            return
        # The SDK takes most of a second to import, which a run answered from the cache never pays.
        from harness.model.background import run_in_background
        from harness.model.dispatch import dispatch

        run_in_background(lambda: dispatch(self, itertools.chain([first], requests), on_reply, has_answered))
