"""How one attempt at a request can end.

A kind names the cause in a message, and says how long to wait. It never decides alone whether a post or the
endpoint is at fault, since every gateway words and numbers its errors anew.
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from harness.model.types import Reply


class AttemptKind(Enum):
    ANSWER = auto()

    THROTTLED = auto()
    OVERLOADED = auto()
    TIMED_OUT = auto()
    UNREACHABLE = auto()
    BROKEN = auto()

    OVER_QUOTA = auto()
    MODERATED = auto()
    TOO_LONG = auto()
    REJECTED = auto()
    EMPTY = auto()
    ONLY_REASONING = auto()

    BAD_KEY = auto()
    NO_BALANCE = auto()
    FREE_TIER_OVER = auto()
    DAILY_CAP = auto()
    NOT_FOUND = auto()
    REDIRECTED = auto()
    BAD_TLS = auto()
    LONG_WAIT = auto()

    NOT_RUN = auto()
    """Its batch expired or was cancelled first."""


CROWDED = frozenset({AttemptKind.THROTTLED, AttemptKind.OVER_QUOTA, AttemptKind.OVERLOADED, AttemptKind.TIMED_OUT})
"""May come from sending too much at once."""
OUTAGE = frozenset(
    {AttemptKind.THROTTLED, AttemptKind.OVERLOADED, AttemptKind.TIMED_OUT, AttemptKind.UNREACHABLE, AttemptKind.BROKEN}
)
"""If every request ends so, waiting may help."""
SETUP = frozenset(
    {
        *(AttemptKind.BAD_KEY, AttemptKind.NO_BALANCE, AttemptKind.FREE_TIER_OVER, AttemptKind.DAILY_CAP),
        *(AttemptKind.NOT_FOUND, AttemptKind.REDIRECTED, AttemptKind.BAD_TLS, AttemptKind.LONG_WAIT),
    }
)
"""If every request ends so, only the user can help."""

LONGEST_WAIT = 120


class Attempt(NamedTuple):
    kind: AttemptKind
    reply: Reply
    status: int = 0
    """Of HTTP, or 0 where no response came."""
    retry_after: float = 0
    headers: Mapping[str, str] = {}
