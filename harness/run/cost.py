"""Tokens, money and latency."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from harness.inputs.experiment import Prices
from harness.model.types import Request, Usage
from harness.run.types import Run, answered

# DeepSeek's rule of thumb. It serves only for estimates.
_TOKENS_PER_ASCII_CHARACTER, _TOKENS_PER_OTHER_CHARACTER = 0.3, 0.6
_TOKENS_PER_REPLY = 8


@dataclass(frozen=True)
class Spending:
    """None stands for unknown, never for zero."""

    requests: int
    """The replies that this run got from the model itself."""
    cached: int
    duplicates: int
    tokens: Usage | None
    """Of this run's own requests."""
    unmetered: int
    """Own replies that came with no token counts: `tokens` and `spent` leave them out."""
    spent: float | None
    per_1000_posts: float | None
    """What asking once about 1,000 posts costs, with no help from our cache."""
    currency: str | None
    latency: dict[str, float] | None
    """Percentiles in seconds. A cached reply keeps the latency that it first had."""


def price_of(usage: Usage, prices: Prices) -> float:
    cached_price = prices.input if prices.cached_input is None else prices.cached_input
    fresh = usage.input - usage.cached_input
    return (fresh * prices.input + usage.cached_input * cached_price + usage.output * prices.output) / 1e6


def total(usages: Iterable[Usage]) -> Usage:
    usages = list(usages)
    return Usage(sum(u.input for u in usages), sum(u.cached_input for u in usages), sum(u.output for u in usages))


def estimate(request: Request) -> Usage:
    text = (request.system or "") + request.user
    plain = len(text.encode("ascii", "ignore"))
    tokens = plain * _TOKENS_PER_ASCII_CHARACTER + (len(text) - plain) * _TOKENS_PER_OTHER_CHARACTER
    return Usage(round(tokens), 0, _TOKENS_PER_REPLY)


def spending(run: Run) -> Spending:
    prices = run.experiment.model.price if run.experiment.model else None
    origins = Counter(record.origin for record in run.latest.values() if record.status != "failed")
    own = [record for record in run.records if record.origin == "model"]
    metered = [record.reply.usage for record in own if record.reply.usage]
    unmetered = sum(not record.reply.usage for record in answered(own))
    tokens = total(metered) if metered or not unmetered else None

    replies = [record.reply for record in answered(run.latest.values())]
    usages = [reply.usage for reply in replies if reply.usage]
    times = sorted(reply.latency for reply in replies if reply.latency is not None)
    return Spending(
        requests=origins["model"],
        cached=origins["cache"],
        duplicates=origins["duplicate"],
        tokens=tokens,
        unmetered=unmetered,
        spent=price_of(tokens, prices) if prices and tokens else None,
        per_1000_posts=1000 * price_of(total(usages), prices) / len(usages) if prices and usages else None,
        currency=prices.currency if prices else None,
        latency={f"p{p}": round(times[(len(times) * p - 1) // 100], 4) for p in (50, 90, 99)} if times else None,
    )


class Budget:
    """Stops a run before it spends more than allowed, counting the requests that are still under way."""

    def __init__(self, limit: float, prices: Prices, spent: float) -> None:
        self._limit, self._prices, self._spent = limit, prices, spent
        self._paid, self._replies, self._in_flight = 0.0, 0, 0
        self.exhausted = False

    def admit(self, request: Request) -> bool:
        each = self._paid / self._replies if self._replies else price_of(estimate(request), self._prices)
        self.exhausted = self._spent + self._paid + (self._in_flight + 1) * each > self._limit
        self._in_flight += not self.exhausted
        return not self.exhausted

    def settle(self, usage: Usage | None) -> None:
        self._in_flight -= 1
        if usage:
            self._paid += price_of(usage, self._prices)
            self._replies += 1
