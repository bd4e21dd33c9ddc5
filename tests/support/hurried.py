"""A clock that skips every wait during which no request is in flight, so that minutes over real HTTP take seconds."""

import asyncio
import selectors
import time

from harness.model import background
from harness.model.sdk import ChatClient


class HurriedClock:
    def __init__(self, monkeypatch):
        self._skipped = self._in_flight = 0
        clock, send = self, ChatClient.send

        class Selector(selectors.DefaultSelector):
            def select(self, timeout=None):
                if clock._in_flight or not timeout:
                    return super().select(timeout)
                ready = super().select(0)
                clock._skipped += 0 if ready else timeout
                return ready

        class Loop(asyncio.SelectorEventLoop):
            def time(self):
                return clock()

            async def shutdown_default_executor(self, timeout=None):
                """Since Python 3.12 it has a time-out, to the end of which this clock would skip."""
                await super().shutdown_default_executor()

        async def counted(*arguments):
            self._in_flight += 1
            try:
                return await send(*arguments)
            finally:
                self._in_flight -= 1

        monkeypatch.setattr(background, "new_event_loop", lambda: Loop(Selector()))
        monkeypatch.setattr(ChatClient, "send", counted)

    def __call__(self):
        return time.monotonic() + self._skipped
