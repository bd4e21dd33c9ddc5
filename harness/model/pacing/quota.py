"""What rate-limit headers say, and keeping to it."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from harness.model.pacing.rate import MINUTE, window_of

_HEADERS = (
    ("x-ratelimit-{}-requests", False),  # OpenAI, and the many that copy it
    ("x-ratelimit-{}-tokens", True),
    ("anthropic-ratelimit-requests-{}", False),
    ("anthropic-ratelimit-tokens-{}", True),
    ("x-ratelimit-{}", False),  # OpenRouter, and most gateways
    ("ratelimit-{}", False),
)
_LIMITS = frozenset(pattern.format("limit") for pattern, _ in _HEADERS)
_NUMBER = r"[0-9]{1,15}(?:\.[0-9]+)?"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_LONGEST_RESET = 90
"""A quota by the hour or the day is nothing to keep pace with."""


class Quota(NamedTuple):
    """Counted in requests."""

    limit: float
    remaining: float
    reset: float
    """Seconds until it is renewed."""


class QuotaKeeper:
    """A run that fits in the stated quota is not slowed. One that uses it up waits for it, and then keeps its rate."""

    def __init__(self) -> None:
        self.renewed_at = -math.inf
        self._quota: Quota | None = None
        self._told_by = self._sent = 0
        """The numbers of the request whose response stated that quota, and of the latest request."""
        self._longest_reset = 0.0
        self._used_up_by: int | None = None
        """The number of the request that first used up the quota."""

    @property
    def rpm(self) -> float:
        """Headers do not name their window. The longest wait for a renewal shows it."""
        if self._quota is None or self._used_up_by is None:
            return math.inf
        return self._quota.limit * MINUTE / window_of(self._longest_reset)

    @property
    def awaits_news(self) -> bool:
        """Whether the response to the request that used it up has yet to say when it is renewed."""
        return self._used_up_by is not None and self._told_by < self._used_up_by

    def sent(self, number: int) -> None:
        self._sent = number
        self._note_if_used_up()

    def told(self, number: int, quota: Quota, now: float) -> None:
        self._longest_reset = max(self._longest_reset, quota.reset)
        if number > self._told_by:
            is_news = self._used_up_by is None or self.awaits_news
            self._quota, self._told_by = quota, number
            self._note_if_used_up()
            if is_news and self._sent - number >= quota.remaining:
                self.renewed_at = now + quota.reset

    def _note_if_used_up(self) -> None:
        if self._quota and self._used_up_by is None and self._sent - self._told_by >= self._quota.remaining:
            self._used_up_by = self._sent


def read_quota(headers: Mapping[str, str], tokens_a_request: float | None) -> Quota | None:
    """The quota with the fewest requests left. The headers' names are in lower case."""
    if _LIMITS.isdisjoint(headers):
        return None
    quotas = []
    for pattern, is_in_tokens in _HEADERS:
        limit, remaining, reset = (headers.get(pattern.format(field), "") for field in Quota._fields)
        cost = tokens_a_request if is_in_tokens else 1
        if cost and re.fullmatch(_NUMBER, limit) and re.fullmatch(_NUMBER, remaining) and float(limit):
            quotas.append(Quota(float(limit) / cost, float(remaining) // cost, _seconds(reset)))
    return min((quota for quota in quotas if quota.reset <= _LONGEST_RESET), key=lambda q: q.remaining, default=None)


def _seconds(reset: str) -> float:
    """From seconds, a duration such as 1m30s, a Unix time in seconds or milliseconds, or a date. Else a minute."""
    if re.fullmatch(_NUMBER, reset):
        number = float(reset)
        return number if number < 1e9 else max(0, (number if number < 1e12 else number / 1000) - time.time())
    if re.fullmatch(f"(?:{_NUMBER}(?:ms|s|m|h))+", reset):
        return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(f"({_NUMBER})(ms|s|m|h)", reset))
    with suppress(ValueError, OverflowError, OSError):
        return max(0, datetime.fromisoformat(reset).timestamp() - time.time())
    return MINUTE
