"""Tokens, money and latency."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from harness.inputs.experiment import ModelSettings, Prices
from harness.inputs.providers import PRESETS
from harness.model.batch.vendors import BatchTerms, batch_terms
from harness.model.tokens import guess_prompt_tokens
from harness.model.types import Request, Usage
from harness.run.records import Charge
from harness.run.types import Run
from harness.scoring.answers import Ints

_TOKENS_PER_REPLY = 8


@dataclass(frozen=True)
class Spending:
    """None stands for unknown, never for zero."""

    requests: int
    """The replies that this run got from the model itself."""
    cached: int
    duplicates: int
    tokens: Usage | None
    """Of this run's own requests, controls and further attempts included."""
    unmetered: int
    """Own replies that came with no token counts: `tokens` and `spent` leave them out."""
    spent: float | None
    """The bill, at the prices of each reply's hour, or of a batch."""
    per_1000_posts: float | None
    """What asking once about 1,000 posts costs at peak prices, with no help from our cache."""
    currency: str | None
    latency: dict[str, float] | None
    """Percentiles in seconds. A cached reply keeps the latency that it first had."""


@dataclass(frozen=True)
class Tariff:
    prices: Prices
    """At peak hours."""
    by_hour: Callable[[float], float] | None = None
    terms: BatchTerms = field(default_factory=BatchTerms)

    @classmethod
    def of(cls, model: ModelSettings | None) -> "Tariff | None":
        if model is None or model.price is None:
            return None
        return cls(model.price, PRESETS[model.provider].price_factor if model.provider else None, batch_terms(model))

    def for_batches(self) -> "Tariff":
        prices, share = self.prices, self.terms.share
        cached = (
            prices.cached_input if self.terms.discounts_prefix and prices.cached_input is not None else prices.input
        )
        lower = {"input": share * prices.input, "cached_input": share * cached, "output": share * prices.output}
        return Tariff(prices.model_copy(update=lower))

    def at_peak(self, usage: Usage) -> float:
        prices, fresh = self.prices, usage.input - usage.cached_input
        cached_price = prices.input if prices.cached_input is None else prices.cached_input
        return (fresh * prices.input + usage.cached_input * cached_price + usage.output * prices.output) / 1e6

    def factor(self, time: float | None) -> float:
        """The share of the peak prices that applies at that time."""
        return self.by_hour(time) if self.by_hour and time else 1

    def bill(self, charges: Iterable[Charge]) -> float:
        by_factor: dict[float, list[Usage]] = {}
        batched: list[Usage] = []
        for charge in charges:
            if charge.usage and charge.batched:
                batched.append(charge.usage)
            elif charge.usage:
                by_factor.setdefault(self.factor(charge.time), []).append(charge.usage)
        live = sum((factor * self.at_peak(total(usages)) for factor, usages in by_factor.items()), 0.0)
        return live + (self.for_batches().at_peak(total(batched)) if batched else 0)


def total(usages: Iterable[Usage]) -> Usage:
    prompt = cached = output = 0
    for usage in usages:
        prompt, cached, output = prompt + usage.input, cached + usage.cached_input, output + usage.output
    return Usage(prompt, cached, output)


def _metered(run: Run, places: Ints) -> tuple[int, list[Charge]]:
    """How many of the records have token counts, and the sum of those for each minute. Prices change on the minute."""
    column = run.records.column
    places = places[~np.isnan(column("input", places))]
    minutes = column("time", places) // 60
    distinct = np.unique(minutes)
    which = np.searchsorted(distinct, minutes)
    del minutes
    sums = (np.bincount(which, column(name, places)) for name in ("input", "cached_input", "output"))
    return len(places), [Charge(int(60 * at), Usage(*map(int, n))) for at, *n in zip(distinct, *sums, strict=True)]


def _tokens(charges: Iterable[Charge]) -> Usage:
    return total(charge.usage for charge in charges if charge.usage)


def estimate(request: Request) -> Usage:
    return Usage(guess_prompt_tokens(request), 0, _TOKENS_PER_REPLY)


def batched_replies(run: Run) -> int:
    """How many of the run's own replies came at a batch's price."""
    return sum(n for kind, n in run.kinds.items() if kind.batched and kind.origin == "model")


def spending(run: Run) -> Spending:
    tariff = Tariff.of(run.experiment.model)
    origins: Counter[str] = Counter()
    for kind, count in run.kinds.items():
        origins[kind.origin] += count * (kind.status != "failed")
    own = np.flatnonzero(run.records.by_kind(lambda kind: kind.origin == "model" and kind.billed))
    is_batched = run.records.by_kind(lambda kind: kind.batched)[own] > 0
    (metered, charges), (in_batches, batched) = _metered(run, own[~is_batched]), _metered(run, own[is_batched])
    metered += in_batches
    charges += [charge._replace(batched=True) for charge in batched]
    metered += sum(charge.usage is not None for charge in run.overhead)
    charges += run.overhead
    unmetered = len(own) + len(run.overhead) - metered
    tokens = _tokens(charges) if metered or not unmetered else None

    answers = run.latest_where(lambda kind: kind.answered)
    (counted, usages), latencies = _metered(run, answers), run.records.column("latency", answers)
    times = np.sort(latencies[~np.isnan(latencies)])
    percentiles = {f"p{p}": round(times.item((len(times) * p - 1) // 100), 4) for p in (50, 90, 99) if len(times)}
    return Spending(
        requests=origins["model"],
        cached=origins["cache"],
        duplicates=origins["duplicate"],
        tokens=tokens,
        unmetered=unmetered,
        spent=tariff.bill(charges) if tariff and tokens else None,
        per_1000_posts=1000 * tariff.at_peak(_tokens(usages)) / counted if tariff and counted else None,
        currency=tariff.prices.currency if tariff else None,
        latency=percentiles or None,
    )
