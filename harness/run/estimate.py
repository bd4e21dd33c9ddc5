"""What a run would ask and cost, for `--dry-run`."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from harness.run import cost
from harness.run.runner import Plan
from harness.run.types import RunInfo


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
    """With no help from the provider's prefix cache. None where the model has no prices."""
    currency: str | None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def estimate_run(info: RunInfo, plan: Plan, cached: Collection[bytes]) -> Estimate:
    first = plan.request(next(iter(plan.askers)))
    usage = cost.total(cost.estimate(plan.request(key)) for key in plan.askers if key not in cached)
    prices = info.experiment.model.price if info.experiment.model else None
    return Estimate(
        system=first.system,
        prompt=first.user,
        items=info.items,
        requests=len(plan.askers) - len(cached),
        cached=len(cached),
        input_tokens=usage.input,
        output_tokens=usage.output,
        cost=cost.price_of(usage, prices) if prices else None,
        currency=prices.currency if prices else None,
    )
