"""An endpoint as a Model: a blocking call that works in scripts and notebooks alike."""

import itertools
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from harness.model.endpoint import Endpoint
from harness.model.types import Questions

_SECONDS_TO_SEND = 0.03


@dataclass(frozen=True)
class LiveModel:
    endpoint: Endpoint
    meanwhile: Callable[[], object] = lambda: None
    """Done while the first request is out alone, when the CPU has nothing else to do."""

    def __call__(self, questions: Questions) -> None:
        if (first := next(questions.requests, None)) is None:
            return
        # The SDK is slow to import, and a run that the cache answers does not need it.
        import asyncio

        from harness.model.background import run_in_background
        from harness.model.live.inquiry import Inquiry
        from harness.model.live.sharing import dispatcher_for

        questions = replace(questions, requests=itertools.chain([first], questions.requests))
        first_is_out = threading.Event()

        async def ask() -> BaseException | None:
            try:
                async with dispatcher_for(self.endpoint) as dispatcher:
                    asyncio.get_running_loop().call_later(_SECONDS_TO_SEND, first_is_out.set)
                    return await Inquiry(self.endpoint, dispatcher, questions).run()
            finally:
                first_is_out.set()

        run_in_background(ask(), lambda: first_is_out.wait(1) and self.meanwhile())
