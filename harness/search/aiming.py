"""Which mistakes an edit aims at, and in what order it is then tried on the posts."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.inputs.dataset import Item
from harness.search.briefing import Mixup
from harness.search.candidate import CandidatePrompt
from harness.search.goal import Answer, Goal

AIMED = 6
"""How many of the mistakes that it aims at a candidate is first asked about."""
# A mixup is left for later if it has less than this share of the largest one's worth.
_WORTHY = 0.7
# What is left of a mistake's worth after each edit that failed to mend it.
_TIRED = 0.7


class Aim(NamedTuple):
    parent: CandidatePrompt
    """The template to edit."""
    mixup: Mixup
    posts: list[int]
    """Those in which there is the most to win come first."""


class Strata(NamedTuple):
    """All posts, in groups that an edit is likely to touch alike."""

    aimed: list[int]
    other_mistakes: list[int]
    at_risk: list[int]
    """Right posts of the label from which the edit draws posts away."""
    other_right: list[int]

    def queue(self) -> list[int]:
        """The order of asking: some of the aim, and then all strata mixed, each at its own rate.

        Wherever the asking stops, every stratum has thus been sampled, and the telling ones most.
        """
        rates = (self.aimed[AIMED:], 4), (self.other_mistakes, 1), (self.at_risk, 3), (self.other_right, 1)
        turns = [((n + 0.5) / (len(stratum) * rate), post) for stratum, rate in rates for n, post in enumerate(stratum)]
        return self.aimed[:AIMED] + [post for _, post in sorted(turns)]


class Aiming:
    """Remembers how each post has fared under all templates."""

    def __init__(self, posts: Sequence[Item], goal: Goal, rng: np.random.Generator) -> None:
        self._posts, self._goal, self._rng = posts, goal, rng
        self._asked, self._wrong, self._failures = (np.zeros(len(posts)) for _ in range(3))

    def note_answer(self, post: int, answer: Answer) -> None:
        self._asked[post] += 1
        self._wrong[post] += not self._goal.is_right(self._posts[post], answer)

    def note_failure(self, posts: list[int], weight: float) -> None:
        """An edit that aimed at these posts came to nothing. A weight under 1 says that they may not be to blame."""
        self._failures[posts] += weight

    def aims(self, parent: CandidatePrompt) -> list[Aim]:
        """The template's mixups that are worth an edit, the costliest first."""
        goal, known = self._goal, parent.known()
        wrong = [post for post, answer in known.items() if not goal.is_right(self._posts[post], answer)]
        if not wrong:
            return []
        # A mistake is worth what the goal would gain if that post alone were right.
        golds = (self._posts[post].gold or "" for post in wrong)
        mended = goal.margins(wrong, [Answer(gold, gold) for gold in golds])
        mended -= goal.margins(wrong, [known[post] for post in wrong])
        now = goal.margins(list(known), list(known.values())).sum(axis=0)
        worth = np.maximum(goal.value(now + mended) - goal.value(now), 0)
        # A post that other templates got right was bad luck, and one that no edit mends may be mislabelled.
        worth *= self._wrong[wrong] / self._asked[wrong] * _TIRED ** self._failures[wrong]

        posts_of: dict[Mixup, list[int]] = {}
        totals: Counter[Mixup] = Counter()
        for place in np.argsort(-worth * self._rng.uniform(0.5, 1, len(wrong))):
            mixup = Mixup.of(self._posts[wrong[place]], known[wrong[place]])
            posts_of.setdefault(mixup, []).append(wrong[place])
            totals[mixup] += worth[place]
        least = _WORTHY * max(totals.values())
        return [Aim(parent, mixup, posts_of[mixup]) for mixup, total in totals.most_common() if total >= least]

    def strata(self, aim: Aim) -> Strata:
        """Within a stratum, the posts whose answers are oldest come first, and else the order is random."""
        known, aimed = aim.parent.known(), set(aim.posts)
        last_asked = {post: ancestor.number for ancestor in reversed(aim.parent.lineage()) for post in ancestor.answers}
        shuffled: list[int] = self._rng.permutation(len(self._posts)).tolist()
        strata = Strata([post for post in shuffled if post in aimed], [], [], [])
        for post in sorted((post for post in shuffled if post not in aimed), key=last_asked.__getitem__):
            if not self._goal.is_right(self._posts[post], known[post]):
                strata.other_mistakes.append(post)
            elif self._posts[post].gold == aim.mixup.said:
                strata.at_risk.append(post)
            else:
                strata.other_right.append(post)
        return strata
