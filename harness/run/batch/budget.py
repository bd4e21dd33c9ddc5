"""How many requests a budget lets go out. A batch can't be stopped reply by reply, so it is paid for in advance."""

from collections.abc import Iterator

from harness.model.types import Request, Usage
from harness.run.budget import Purse
from harness.run.cost import Tariff, estimate, spending
from harness.run.plan import Plan
from harness.run.types import Run

_LONGEST_UNSEEN_REPLY = 1000
_MARGIN, _MARGIN_OF_A_GUESS = 1.1, 2


class BatchBudget:
    def __init__(self, run: Run, plan: Plan, purse: Purse, tariff: Tariff) -> None:
        self._run, self._plan, self._purse, self._tariff = run, plan, purse, tariff.for_batches()
        self._spent: float | None = None
        self._each: float | None = None
        self.exhausted = False

    def update(self, awaited: int) -> None:
        """Tells the purse of new replies, and of how many are still to come."""
        self._run.refresh()
        so_far = spending(self._run)
        self._purse.spent += 0 if self._spent is None else self._bill(so_far.spent, so_far.unmetered) - self._spent
        self._spent = self._bill(so_far.spent, so_far.unmetered)
        if so_far.tokens and so_far.requests > so_far.unmetered:
            # With no prefix discount, which the next batch may not get.
            bill = self._tariff.at_peak(Usage(so_far.tokens.input, 0, so_far.tokens.output))
            self._each = _MARGIN * bill / (so_far.requests - so_far.unmetered)
        self._purse.under_way[self] = awaited * (self._each or self._at_most(self._plan.request_at(0)))

    def admit(self, numbers: Iterator[int]) -> Iterator[int]:
        """Until replies have shown what one costs, each counts as dear as it can be. The rest go in a later batch."""
        purse, self.exhausted = self._purse, False
        for number in numbers:
            cost = self._each or self._at_most(request := self._plan.request_at(number))
            left = purse.limit - purse.spent - sum(purse.under_way.values())
            is_first = not (self._each or any(purse.under_way.values()))
            if (self._tariff.at_peak(estimate(request)) if is_first else cost) > left:
                self.exhausted = True
                return
            purse.under_way[self] += cost
            yield number

    def _bill(self, spent: float | None, unmetered: int) -> float:
        return (spent or 0) + unmetered * self._tariff.at_peak(estimate(self._plan.request_at(0)))

    def _at_most(self, request: Request) -> float:
        limits = (request.params.get(name) for name in ("max_tokens", "max_completion_tokens"))
        output = next((limit for limit in limits if isinstance(limit, int)), _LONGEST_UNSEEN_REPLY)
        return self._tariff.at_peak(Usage(_MARGIN_OF_A_GUESS * estimate(request).input, 0, output))
