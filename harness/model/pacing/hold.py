"""What holds the next request back, and how the progress line learns of it."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import NamedTuple


class Bottleneck(Enum):
    """From the mildest to the gravest."""

    CPU = auto()
    LATENCY = auto()
    SYSTEM = auto()
    CAP = auto()
    WIDTH = auto()
    RPM = auto()
    RATE = auto()
    PAUSE = auto()
    OUTAGE = auto()


class Hold(NamedTuple):
    cause: Bottleneck
    amount: float
    """Requests in flight, or for RPM and RATE requests a minute, or for PAUSE seconds."""
    seconds: float = math.inf
    """Until it ends, unless a reply ends it first."""


_reporters: list[Callable[[], Hold]] = []


@contextmanager
def reporting_holds(reporter: Callable[[], Hold]) -> Iterator[None]:
    _reporters.append(reporter)
    try:
        yield
    finally:
        _reporters.remove(reporter)


def gravest_hold() -> Hold | None:
    """Among all the endpoints that are being asked. Any thread may call this."""
    holds = (reporter() for reporter in list(_reporters))
    return max(holds, key=lambda hold: hold.cause.value, default=None)
