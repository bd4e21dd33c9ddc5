"""What a run would ask and cost, for `--dry-run`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from os.path import commonprefix
from typing import Any

import numpy as np

from harness.model.batch.vendors import batch_terms
from harness.model.cache import Key
from harness.model.tokens import guess_tokens
from harness.model.types import Usage
from harness.run import cost
from harness.run.info import RunInfo
from harness.run.plan import Plan
from harness.run.reply_lengths import ReplyLength

_PROMPTS_COMPARED = 50


@dataclass(frozen=True)
class Estimate:
    system: str | None
    prompt: str
    """The first post's user message."""
    items: int
    requests: int
    """What is left to ask once duplicates and cached replies are taken out."""
    cached: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """At peak prices, with no help from the provider's prefix cache. None where the model has no prices."""
    currency: str | None
    replies_like: str | None
    """The stored run whose replies' length is assumed. With none, a reply is taken to be a bare label."""
    same_prompt: bool
    """Whether that run had this prompt."""
    cost_if_prefix_cached: float | None = None
    """Of live requests, if the server caches the start that all prompts share. None where that has no lower price."""
    batch_cost: float | None = None
    """With no prefix cached. None where the vendor has no batches."""
    batch_share: float | None = None
    """The share of the list prices that a batch is taken to cost."""

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class GridEstimate:
    runs: dict[str, Estimate]
    budget_left: float | None

    @property
    def requests(self) -> int:
        return sum(run.requests for run in self.runs.values())

    @property
    def costs(self) -> dict[str, float]:
        """The sum in each currency, of the runs that have prices."""
        sums: dict[str, float] = {}
        for run in self.runs.values():
            if run.currency and run.cost is not None:
                sums[run.currency] = sums.get(run.currency, 0) + run.cost
        return sums

    @property
    def batch_costs(self) -> dict[str, float]:
        """Like `costs`, but empty unless every run can go in batches."""
        runs = self.runs.values()
        if any(run.batch_cost is None for run in runs):
            return {}
        return {each: sum(run.batch_cost or 0 for run in runs if run.currency == each) for each in self.costs}

    @property
    def unpriced(self) -> list[str]:
        return [name for name, run in self.runs.items() if run.cost is None]

    def as_json(self) -> dict[str, Any]:
        """The whole has a cost only where every run has one, in one currency."""
        currency = next(iter(self.costs)) if len(self.costs) == 1 and not self.unpriced else None
        counts = ("requests", "cached", "input_tokens", "output_tokens")
        return {
            **{name: sum(getattr(run, name) for run in self.runs.values()) for name in counts},
            "cost": self.costs[currency] if currency else None,
            "batch_cost": self.batch_costs.get(currency or ""),
            "currency": currency,
            "budget_left": self.budget_left,
            "runs": [{"run": name, **run.as_json()} for name, run in self.runs.items()],
        }


def estimate_run(info: RunInfo, plan: Plan, known: Iterable[Key], length: ReplyLength | None) -> Estimate:
    """The `known` requests have their replies already. Some may come twice."""
    askers, lacking = plan.askers, np.ones(len(plan.askers), bool)
    for key in known:
        if key in askers:
            lacking[askers.number(key)] = False
    requests = int(lacking.sum())
    first = {message["role"]: message["content"] for message in plan.request_at(0).messages}
    usage = cost.total(cost.estimate(plan.request_at(int(number))) for number in np.flatnonzero(lacking))
    if length:
        usage = Usage(usage.input, 0, round(length.tokens * requests))
    tariff = cost.Tariff.of(info.experiment.model)
    assert info.experiment.model is not None
    terms, is_cheaper = batch_terms(info.experiment.model), tariff and tariff.prices.cached_input is not None
    shared = replace(usage, cached_input=min(usage.input, requests * _shared_tokens(plan)))
    in_batches = tariff.for_batches() if tariff and (terms.has_api or info.batch) else None
    return Estimate(
        system=first.get("system"),
        prompt=first["user"],
        items=info.items,
        requests=requests,
        cached=len(askers) - requests,
        input_tokens=usage.input,
        output_tokens=usage.output,
        cost=tariff.at_peak(usage) if tariff else None,
        currency=tariff.prices.currency if tariff else None,
        replies_like=length.run if length else None,
        same_prompt=bool(length and length.same_prompt),
        cost_if_prefix_cached=tariff.at_peak(shared) if tariff and is_cheaper else None,
        batch_cost=in_batches.at_peak(usage) if in_batches else None,
        batch_share=terms.share if in_batches else None,
    )


def _shared_tokens(plan: Plan) -> int:
    """Of the start that prompts from all over the plan have in common."""
    requests = map(plan.request_at, range(0, len(plan.askers), len(plan.askers) // _PROMPTS_COMPARED + 1))
    prompts = ["".join(message["content"] for message in request.messages) for request in requests]
    return round(guess_tokens(commonprefix(prompts))) if len(set(prompts)) > 1 else 0  # noqa: RUF071
