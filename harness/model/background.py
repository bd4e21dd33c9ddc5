"""Running a coroutine from synchronous code, whether or not the caller's thread has an event loop."""

import asyncio
import contextlib
import sys
import threading
from collections.abc import Callable, Coroutine
from typing import Any

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

_SECONDS_TO_WIND_UP = 3


def run_in_background(work: Callable[[], Coroutine[Any, Any, BaseException | None]]) -> None:
    """Blocks until the work is done, and raises the exception that it returns or raises.

    The work gets a loop and a thread of its own. So Ctrl-C lands here, never while a reply is stored.
    """
    loop = new_event_loop()
    task = loop.create_task(work())
    done = threading.Event()

    def run() -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(asyncio.wait([task]))
        finally:
            done.set()

    try:
        threading.Thread(target=run, name="harness-requests", daemon=True).start()
        while not done.wait(0.1):  # On Windows, Ctrl-C does not end a wait that has no time-out.
            pass
    except BaseException:
        with contextlib.suppress(RuntimeError):  # The loop has just closed.
            loop.call_soon_threadsafe(task.cancel)
        done.wait(_SECONDS_TO_WIND_UP)
        raise
    if error := task.result():
        raise error
