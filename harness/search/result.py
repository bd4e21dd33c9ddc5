"""What `improve` found, and what the held-out posts said of it."""

from bisect import bisect_left
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from harness.analysis.comparison import Comparison
from harness.analysis.findings import Finding, findings_json
from harness.analysis.gate import Rules, all_right
from harness.scoring.answers import Answers
from harness.search.candidate import CandidatePrompt
from harness.search.checks import Flaw
from harness.search.loop import Found

FLAWS: tuple[Flaw, ...] = get_args(Flaw)


@dataclass(frozen=True)
class CopiesNotSearched(Finding):
    code = "copies_left_out"
    posts: int


@dataclass(frozen=True)
class ExamplesNotHeld(Finding):
    code = "examples_not_held"
    posts: int


@dataclass(frozen=True)
class FewerPostsSearched(Finding):
    code = "fewer_posts_searched"
    posts: int
    available: int


@dataclass(frozen=True)
class Improvement:
    experiment: str
    edited: str
    """`prompt` or `system`."""
    first_template: str
    found: Found
    posts: int
    """How many were searched on."""
    held_out: int
    prompt: Path | None
    """The template that was judged. None where no candidate survived, and then nothing was judged."""
    holdout: Comparison | None
    use: int | None
    """Which use of the held-out posts this was, from 1."""
    gain_needed: float | None
    """After no clear change: the gain in accuracy that would have counted. None if none would have."""
    paid_requests: int
    """The replies that the search got from the classifier itself, controls included, and not from the cache."""
    spent: float | None
    """On the search, the editor and the held-out passes. None where a model has no prices."""
    currency: str | None
    findings: list[Finding]
    report: Path

    @property
    def verdict(self) -> str:
        return self.holdout.verdict if self.holdout else "no_clear_change"

    @property
    def requests(self) -> int:
        return self.found.requests

    @property
    def candidates(self) -> int:
        return len(self.found.candidates)

    @property
    def discarded(self) -> dict[str, int]:
        """How many candidates failed each check, before any request was spent on them."""
        return dict(Counter(each.fate for each in self.found.candidates if each.fate in FLAWS).most_common())

    def as_json(self) -> dict[str, Any]:
        costs = [spent.per_1000_posts for spent in self.holdout.runs.spending] if self.holdout else [None, None]
        return {
            "verdict": self.verdict,
            "prompt": self.prompt and self.prompt.as_posix(),
            "requests": self.requests,
            "candidates": self.candidates,
            "holdout": self.holdout and self.holdout.as_json(),
            "holdout_use": self.use,
            "gain_needed": self.gain_needed,
            "edited": self.edited,
            "stopped": self.found.stop,
            "discarded": self.discarded,
            "search_items": self.posts,
            "holdout_items": self.held_out,
            "paid_requests": self.paid_requests,
            "spent": self.spent,
            "currency": self.currency,
            "cost_per_1000": dict(zip(("before", "after"), costs, strict=True)),
            "history": list(map(_candidate_json, self.found.candidates)),
            **findings_json(self.findings),
            "report": self.report,
        }

    def __repr__(self) -> str:
        return f"<Improvement: {self.verdict}, prompt={self.prompt}, {self.candidates} candidates>"


@dataclass(frozen=True)
class SearchEstimate:
    """For `--dry-run`. A search may stop sooner, so its figures are upper ones, at the first template's length."""

    edited: str
    search_items: int
    holdout_items: int
    holdout_use: int
    alpha: float
    requests: int
    cached: int
    """How many of those the cache, or an interrupted search, already answers."""
    editor_requests: int
    holdout_requests: int
    cost: float | None
    currency: str | None
    budget: float | None
    findings: list[Finding]

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | findings_json(self.findings)


def _candidate_json(candidate: CandidatePrompt) -> dict[str, Any]:
    return {
        "number": candidate.number,
        "parent": candidate.parent and candidate.parent.number,
        "aim": candidate.aim and candidate.aim._asdict(),
        "fate": candidate.fate,
        "asked": candidate.sampled,
        "fixed": len(candidate.fixed),
        "broken": len(candidate.broken),
    }


def gain_needed(a: Answers, b: Answers, rules: Rules) -> float | None:
    """The least gain in accuracy over A at which the gate says `improved`, as more of B's mistakes are put right.

    The mistakes that A shares go first, in a random order, so that B keeps the posts that it broke.
    """
    perfect = all_right(b)
    wrong_a, wrong_b = ((run.predicted != run.gold[:, None]).mean(axis=1) for run in (a, b))
    order = np.random.default_rng(0).permutation(np.flatnonzero(wrong_b))
    order = order[np.argsort(wrong_a[order] == 0, kind="stable")]

    def shows(count: int) -> bool:
        predicted = b.predicted.copy()
        predicted[order[:count]] = perfect.predicted[order[:count]]
        return bool(rules.judge(a, replace(b, predicted=predicted)).gained)

    count = bisect_left(range(len(order) + 1), True, key=shows)
    if count > len(order):
        return None
    return float((wrong_a.sum() - wrong_b.sum() + wrong_b[order[:count]].sum()) / len(wrong_a))
