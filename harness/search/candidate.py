"""A candidate template, and what a sample of its answers says about all the posts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from harness.inputs.dataset import Item
from harness.scoring.answers import Floats
from harness.search.briefing import Mixup
from harness.search.checks import Flaw
from harness.search.goal import Answer, Goal

DRAWS = 100
# A sample in which nothing changed must not look certain. So each stratum gets an imagined change of half a post,
# spread over a few of its unasked posts. It is centred on zero, so that it does not add up from parent to child.
_UNSEEN = 0.5
_STAND_INS = 12

Fate = Flaw | Literal["missed_aim", "no_gain", "outdone", "unfinished", "kept", "chosen"]


@dataclass(eq=False)
class CandidatePrompt:
    """Posts are known by their position among those searched on."""

    number: int
    template: str
    parent: "CandidatePrompt | None" = None
    aim: Mixup | None = None
    fate: Fate = "unfinished"
    reply: str = ""
    """What the editor wrote."""
    answers: dict[int, Answer] = field(default_factory=dict)
    """Those that this very template gave."""
    strata: Sequence[list[int]] = ()
    """All posts, in groups that the edit is likely to touch alike. The first is what it aims at."""
    queue: list[int] = field(default_factory=list)
    """All posts, in the order in which they are asked about."""
    sampled: int = 0
    """How far down the queue it has been asked."""
    fixed: list[int] = field(default_factory=list)
    broken: list[int] = field(default_factory=list)
    change: Floats = field(default_factory=lambda: np.zeros((DRAWS, 1)))
    """Plausible values of its margins on all posts, less its parent's."""
    _valued: tuple[Floats, Floats] | None = None

    @property
    def is_whole(self) -> bool:
        """Whether it has been asked about every post."""
        return self.sampled == len(self.queue)

    def known(self) -> dict[int, Answer]:
        """For each post its own answer, or else that of the nearest ancestor that was asked."""
        known: dict[int, Answer] = {}
        for ancestor in reversed(self.lineage()):
            known |= ancestor.answers
        return known

    def lineage(self) -> list["CandidatePrompt"]:
        """Itself, then its ancestors."""
        lineage = [self]
        while lineage[-1].parent:
            lineage.append(lineage[-1].parent)
        return lineage

    def values(self, goal: Goal) -> Floats:
        """`DRAWS` plausible values of the goal on all posts."""
        margins = goal.start + sum(ancestor.change for ancestor in self.lineage())
        if self._valued is None or not np.array_equal(margins, self._valued[0]):
            self._valued = margins, goal.plausible_values(margins)
        return self._valued[1]


def estimate_change(candidate: CandidatePrompt, posts: Sequence[Item], goal: Goal, rng: np.random.Generator) -> None:
    """Sets the candidate's `change`, `fixed` and `broken`, from its sample and its parent's answers.

    Each post that was asked about stands for itself, and for a random share of the rest of its stratum. This is
    the Bayesian bootstrap (Rubin 1981, Annals of Statistics 9) within the strata of a finite population.
    """
    asked = set(candidate.queue[: candidate.sampled])
    assert candidate.parent is not None
    before, after = candidate.parent.known(), candidate.answers
    rows, old, new, weights = [], [], [], []
    for stratum in filter(None, candidate.strata):
        changed = [post for post in stratum if post in asked and after[post] != before[post]]
        unasked = [post for post in stratum if post not in asked]
        # This is how many unasked posts an asked one stands for, on average.
        each = len(unasked) / (len(stratum) - len(unasked) + 1)
        rows += changed
        old += [before[post] for post in changed]
        new += [after[post] for post in changed]
        weights.append(1 + each * rng.exponential(size=(DRAWS, len(changed))))
        # The imagined change turns right posts wrong, and wrong ones right.
        unseen = unasked[:_STAND_INS]
        for post in unseen:
            gold = posts[post].gold or ""
            rows.append(post)
            old.append(before[post])
            new.append(Answer(None, "") if goal.is_right(posts[post], before[post]) else Answer(gold, gold))
        if unseen:
            doubt = _UNSEEN / len(unseen)
            weights.append(each * (rng.gamma(doubt, size=(DRAWS, len(unseen))) - doubt))
    candidate.change = np.hstack(weights) @ (goal.margins(rows, new) - goal.margins(rows, old))
    moves = {p: goal.is_right(posts[p], after[p]) - goal.is_right(posts[p], before[p]) for p in sorted(asked)}
    candidate.fixed = [post for post, move in moves.items() if move > 0]
    candidate.broken = [post for post, move in moves.items() if move < 0]
