"""Progress on standard error, with the time left and what holds the run back: a bar on a terminal, lines in a log."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from datetime import timedelta

from harness.errors import log
from harness.language import later, tr
from harness.model.pacing.hold import Bottleneck, Hold, gravest_hold

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_FRAMES = 0.25
_SECONDS_OF_HISTORY = 30

_CAUSES = {
    Bottleneck.CPU: later("as fast as this computer can send"),
    Bottleneck.LATENCY: later("waiting for replies, {amount:,.0f} in flight"),
    Bottleneck.CAP: later("held to {amount:,.0f} in flight by model.concurrency"),
    Bottleneck.SYSTEM: later("held to {amount:,.0f} in flight by the limit on connections"),
    Bottleneck.WIDTH: later("the endpoint takes {amount:,.0f} at a time"),
    Bottleneck.RPM: later("held to {amount:,g} a minute by model.rpm"),
    Bottleneck.RATE: later("the endpoint takes about {amount:,.0f} a minute"),
    Bottleneck.PAUSE: later("waiting {amount:,.0f} s for the endpoint's rate limit"),
    Bottleneck.OUTAGE: later("waiting for the endpoint to come back"),
}


@contextmanager
def progress_display() -> Iterator[Callable[[int, int], None]]:
    """It is drawn by the clock, and not as replies come, since it matters most when none does."""
    tally = _Tally()
    if sys.stderr.isatty():
        with _bar(tally) as draw, _every(_SECONDS_BETWEEN_FRAMES, draw):
            yield tally.update
        return

    last_done = -1

    def write() -> None:
        nonlocal last_done
        # A batch may stand still for hours, with nothing to say of why.
        if last_done != tally.done < tally.total or gravest_hold():
            last_done = tally.done
            log.info(tally.line())

    with _every(_SECONDS_BETWEEN_LINES, write):
        yield tally.update
    if tally.total and tally.done == tally.total:
        log.info(tally.line())


class _Tally:
    def __init__(self) -> None:
        self.done = self.total = 0
        self._most_in_flight = 0.0
        self._history: deque[tuple[float, int]] = deque()

    def update(self, done: int, total: int) -> None:
        self.done, self.total = done, total
        # The cache's replies come at once, and say nothing of the time that the others will take.
        if not self._history and gravest_hold():
            self._history.append((time.monotonic(), done))

    def line(self) -> str:
        hold = gravest_hold()
        parts = [tr("{done:,} of {total:,} replies", done=self.done, total=self.total)] if self.total else []
        if seconds := self._seconds_left(hold):
            parts.append(tr("{time} left", time=str(timedelta(seconds=round(seconds))).removeprefix("0:")))
        if hold:
            parts.append(tr(_CAUSES[hold.cause], amount=hold.amount))
        return " · ".join(parts)

    def _seconds_left(self, hold: Hold | None) -> float | None:
        if not self._history or (hold and hold.cause in (Bottleneck.PAUSE, Bottleneck.OUTAGE)):
            return None
        now, left = time.monotonic(), self.total - self.done
        if hold and hold.cause is Bottleneck.LATENCY and hold.amount > 1.5 * self._most_in_flight:
            self._most_in_flight = hold.amount
            self._history.clear()  # The pace is still growing, so what went before says little.
        self._history.append((now, self.done))
        while len(self._history) > 2 and self._history[1][0] < now - _SECONDS_OF_HISTORY:
            self._history.popleft()
        if hold and hold.cause in (Bottleneck.RPM, Bottleneck.RATE):
            return left / hold.amount * 60
        then, done_then = self._history[0]
        return left * (now - then) / (self.done - done_then) if self.done > done_then else None


@contextmanager
def _bar(tally: _Tally) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = BarColumn(12), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda: bar.update(
            task, completed=tally.done, total=tally.total or None, description=tally.line(), refresh=True
        )


@contextmanager
def _every(seconds: float, action: Callable[[], object]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            action()

    thread = threading.Thread(target=copy_context().run, args=[repeat], name="harness-progress", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
