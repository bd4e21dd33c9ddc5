"""How many requests a budget lets go out. A batch can't be stopped reply by reply, so it is paid for in advance."""

from collections.abc import Iterator

from harness.model.types import Usage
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
        """What the run had spent when the purse was last told."""
        self._each: float | None = None
        """What a request is taken to cost, once replies have shown it."""
        self.exhausted = False

    def update(self, awaited: int) -> None:
        """Tells the purse of new replies, and of how many are still to come."""
        self._run.refresh()
        so_far = spending(self._run)
        spent = (so_far.spent or 0) + so_far.unmetered * self._estimated(0)
        if self._spent is not None:  # The purse starts with what was spent before.
            self._purse.spent += spent - self._spent
        self._spent = spent
        if so_far.tokens and so_far.requests > so_far.unmetered:
            # The discount for a cached prefix is left out, since the next batch may not get it.
            bill = self._tariff.at_peak(Usage(so_far.tokens.input, 0, so_far.tokens.output))
            self._each = _MARGIN * bill / (so_far.requests - so_far.unmetered)
        self._purse.under_way[self] = awaited * (self._each or self._at_most(0))

    def admit(self, numbers: Iterator[int]) -> Iterator[int]:
        """Until replies have shown what one costs, each counts as dear as it can be. The rest go in a later batch."""
        purse, self.exhausted = self._purse, False
        for number in numbers:
            cost = self._each or self._at_most(number)
            left = purse.limit - purse.spent - sum(purse.under_way.values())
            # One request goes if it is likely to fit, or a small budget would never learn what one costs.
            is_first = not (self._each or any(purse.under_way.values()))
            if (self._estimated(number) if is_first else cost) > left:
                self.exhausted = True
                return
            purse.under_way[self] += cost
            yield number

    def _estimated(self, number: int) -> float:
        return self._tariff.at_peak(estimate(self._plan.request_at(number)))

    def _at_most(self, number: int) -> float:
        request = self._plan.request_at(number)
        limits = (request.params.get(name) for name in ("max_tokens", "max_completion_tokens"))
        output = next((limit for limit in limits if isinstance(limit, int)), _LONGEST_UNSEEN_REPLY)
        return self._tariff.at_peak(Usage(_MARGIN_OF_A_GUESS * estimate(request).input, 0, output))
