"""The money of a search, part of which is kept for the held-out passes."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from harness.inputs.experiment import ModelSettings
from harness.model.tokens import guess_prompt_tokens, guess_tokens
from harness.model.types import Reply, Request, Usage
from harness.run.cost import Tariff, estimate
from harness.run.records import Charge
from harness.search.journal import Journal, Role

_MARGIN = 1.1
"""What is set aside for the held-out passes, against what they are expected to cost."""
_EDITOR_REMARKS = 400
"""The tokens that an editor is expected to write besides the template."""


class Judging(NamedTuple):
    """The requests of both held-out passes."""

    sample: list[Request]
    total: int


class Funds:
    """What the search has spent, and whether it can go on and still pay for the held-out passes."""

    def __init__(
        self, classifier: ModelSettings, editor: ModelSettings, journal: Journal, judging: Callable[[str], Judging]
    ) -> None:
        """`judging` tells what it would take to judge a template. Only the lengths of its requests are read."""
        self._judging = lru_cache(maxsize=2)(judging)
        self.limit = classifier.budget
        self.tariffs: dict[Role, Tariff | None] = {"classifier": Tariff.of(classifier), "editor": Tariff.of(editor)}
        self._editor_limit, self._journal = editor.budget, journal
        self._guessed = self._counted = self._written = self._replies = 0

    @property
    def currency(self) -> str | None:
        """None unless both models have prices, in the same one."""
        first, second = (tariff.prices.currency if tariff else None for tariff in self.tariffs.values())
        return first if first == second else None

    def spent(self, role: Role) -> float:
        tariff = self.tariffs[role]
        paid = (line.reply for line in self._journal.lines if line.role == role and line.paid)
        return tariff.bill(Charge(reply.time, reply.usage) for reply in paid) if tariff else 0.0

    def learn(self, request: Request, reply: Reply) -> None:
        """Corrects the guess at a classifier's tokens by what the server counted."""
        if reply.usage:
            self._guessed += guess_prompt_tokens(request)
            self._counted += reply.usage.input
            self._written += reply.usage.output
            self._replies += 1

    def expected(self, requests: Sequence[Request]) -> float:
        """What these requests to the classifier should cost, at peak prices."""
        tariff = self.tariffs["classifier"]
        if tariff is None:
            return 0.0
        if not self._guessed:
            return sum(tariff.at_peak(estimate(request)) for request in requests)
        read = sum(map(guess_prompt_tokens, requests)) * self._counted / self._guessed
        return tariff.at_peak(Usage(round(read), 0, round(len(requests) * self._written / self._replies)))

    def expected_of_editor(self, requests: Sequence[Request], template: str) -> float:
        """Each is taken to cost as much as the dearest edit so far, if that is more than the guess."""
        tariff = self.tariffs["editor"]
        if tariff is None:
            return 0.0
        usages = [line.reply.usage for line in self._journal.lines if line.role == "editor"]
        written = round(guess_tokens(template)) + _EDITOR_REMARKS
        usages += [Usage(guess_prompt_tokens(request), 0, written) for request in requests]
        return len(requests) * max((tariff.at_peak(usage) for usage in usages if usage), default=0)

    def expected_of_judging(self, template: str) -> float:
        sample, total = self._judging(template)
        return self.expected(sample) * total / len(sample)

    def left(self, longest: str) -> float:
        """What the search may still spend, if the template that it ends with is no longer than this one."""
        kept_back = _MARGIN * self.expected_of_judging(longest)
        return (self.limit or math.inf) - self.spent("classifier") - self.spent("editor") - kept_back

    def left_for_editor(self, longest: str) -> float:
        return min(self.left(longest), (self._editor_limit or math.inf) - self.spent("editor"))
