"""The search: rounds of edits, each tried on the posts that it aims at and then on a growing sample.

No candidate is asked about every post unless it takes that to tell. For the other posts it inherits its parent's
answers, and later samples go first to the posts whose answers are oldest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.inputs.dataset import Item
from harness.inputs.experiment import Gate
from harness.language import ENGLISH, speaking
from harness.model.types import Reply
from harness.search.aiming import AIMED, Aim, Aiming, Strata
from harness.search.briefing import MISTAKES_SHOWN, RIGHT_SHOWN, Mistakes, Mixup, Subject, briefing
from harness.search.candidate import CandidatePrompt, Fate, estimate_change
from harness.search.checks import Checks, FlawedError, template_in
from harness.search.goal import Answer, Goal
from harness.text import changed_lines, excerpt

Classify = Callable[[Sequence[tuple[str, Item]]], list[Answer]]
"""Takes pairs of a template and a post, all of which can be asked at once."""
Edit = Callable[[Sequence[str]], list[Reply]]
"""Takes briefings, all of which can be sent at once."""
Stop = Literal["requests", "edits", "budget", "no_mistakes", "no_progress", "editor"]

REQUESTS_PER_POST = 10
EDITS_AT_ONCE = 3
_REQUESTS_PER_EDIT = 25
_LEAST_FIXED = 0.3
"""The share of its aim that a candidate must mend to go on."""
_FIRST_SAMPLE = 24
_KEEP, _DROP, _HOPELESS = 0.95, 0.6, 0.1
"""The chances of beating the leader at which a candidate is kept or dropped."""
_EARNED = 25
"""One stray answer can sink a small sample. So until a candidate has been asked about this many posts for each post of
its aim that it mended, it is dropped only if it is hopeless."""
_RIVAL = 0.2
"""A template that is not the leader is still edited while it has this chance of being the better one."""
_STALE_ROUNDS, _IDLE_ROUNDS = 3, 10
"""After so many rounds with no gain the leader is asked about every post, and after so many the search ends."""
_FLAWED_IN_A_ROW = 12


class OutOfMoneyError(Exception):
    """Raised by a classifier or an editor to end the search with what it has."""


class _OutOfRequestsError(Exception):
    pass


@dataclass(frozen=True)
class Found:
    best: CandidatePrompt | None
    candidates: list[CandidatePrompt]
    requests: int
    stop: Stop


def posts_for(requests: int) -> int:
    """How many posts to search on at most. With more, the first pass would leave too little to try edits with."""
    return max(requests // 8, min(150, requests // 3), 1)


def most_edits(requests: int) -> int:
    """How often the editor may be asked in a search with this many requests to the classifier."""
    return max(4 * EDITS_AT_ONCE, requests // _REQUESTS_PER_EDIT)


class Search:
    """The same answers always lead to the same questions, so stored answers bring a search back to where it was."""

    def __init__(
        self,
        subject: Subject,
        checks: Checks,
        gate: Gate,
        posts: Sequence[Item],
        classify: Classify,
        edit: Edit,
        requests: int,
        seed: int = 1,
    ) -> None:
        self._subject, self._checks, self._gate, self._posts = subject, checks, gate, posts
        self._classify, self._edit, self._allowed = classify, edit, requests
        self._rng = np.random.default_rng(seed)
        self._first = CandidatePrompt(0, subject.template, fate="kept")
        self._candidates: list[CandidatePrompt] = []
        self._requests = 0

    def run(self, on_kept: Callable[[CandidatePrompt], None] = lambda _: None) -> Found:
        stop: Stop
        try:
            stop = self._rounds(on_kept)
        except _OutOfRequestsError:
            stop = "requests"
        except OutOfMoneyError:
            stop = "budget"
        best = self._kept()[0] if self._candidates else self._first
        best.fate = "chosen"
        return Found(best if best.parent else None, self._candidates, self._requests, stop)

    def _rounds(self, on_kept: Callable[[CandidatePrompt], None]) -> Stop:
        first = self._classify([(self._first.template, post) for post in self._posts])
        self._first.answers, self._requests = dict(enumerate(first)), len(first)
        self._goal = Goal(self._subject.labels, self._gate, self._posts, first)
        self._aiming = Aiming(self._posts, self._goal, self._rng)
        for post, answer in enumerate(first):
            self._aiming.note_answer(post, answer)

        idle = 0
        while True:
            leader, *others = self._kept()
            aims = self._aims(leader, others)
            stop = self._reason_to_stop(aims, idle)
            is_stale = idle >= _STALE_ROUNDS and self._left() > 2 * len(self._posts)
            if not leader.is_whole and (is_stale or stop not in (None, "requests")):
                # Spare requests make sure of the leader, and may bring mistakes to light that its samples missed.
                self._sample([leader], len(leader.queue))
                self._ask_parent(leader)
            elif stop:
                return stop
            else:
                before = len(self._candidates)
                self._race(self._propose(aims[: most_edits(self._allowed) - before]), leader)
                idle += 1
                if (newest := self._kept()[0]).number > before:
                    idle = 0
                    on_kept(newest)

    def _reason_to_stop(self, aims: list[Aim], idle: int) -> Stop | None:
        recent = self._candidates[-_FLAWED_IN_A_ROW:]
        if not aims:
            return "no_mistakes"
        if self._left() < AIMED + _FIRST_SAMPLE // 2:
            return "requests"
        if len(recent) == _FLAWED_IN_A_ROW and not any(candidate.queue for candidate in recent):
            return "editor"
        if len(self._candidates) >= most_edits(self._allowed):
            return "edits"
        return "no_progress" if idle >= _IDLE_ROUNDS else None

    def _kept(self) -> list[CandidatePrompt]:
        """The templates that were kept, the best first."""
        kept = [self._first, *(candidate for candidate in self._candidates if candidate.fate == "kept")]
        return sorted(kept, key=lambda candidate: -candidate.values(self._goal).mean())

    def _chance(self, candidate: CandidatePrompt, other: CandidatePrompt) -> float:
        """The chance that the candidate is the better of the two on all posts."""
        return float((candidate.values(self._goal) > other.values(self._goal) + 1e-9).mean())

    def _aims(self, leader: CandidatePrompt, others: list[CandidatePrompt]) -> list[Aim]:
        """The leader's costliest mixups, and one of a rival that may yet be better."""
        aims = self._aiming.aims(leader)
        rival = next((other for other in others if other not in leader.lineage()), None)
        if aims and rival and self._chance(rival, leader) >= _RIVAL:
            return (aims * EDITS_AT_ONCE)[: EDITS_AT_ONCE - 1] + self._aiming.aims(rival)[:1]
        return (aims * EDITS_AT_ONCE)[:EDITS_AT_ONCE]

    def _propose(self, aims: list[Aim]) -> list[CandidatePrompt]:
        """Asks the editor, and returns the candidates that pass the checks."""
        strata = list(map(self._aiming.strata, aims))
        briefings, shown = zip(*map(self._briefing, aims, strata), strict=True)
        sound = []
        for aim, its_strata, seen, reply in zip(aims, strata, shown, self._edit(briefings), strict=True):
            candidate = CandidatePrompt(
                len(self._candidates) + 1, "", aim.parent, aim.mixup, reply=reply.text, strata=its_strata
            )
            try:
                if reply.outcome == "cut_off":
                    raise FlawedError("cut_off")
                candidate.template = template_in(reply.text, aim.parent.template)
                self._checks.check(candidate.template, seen)
                if any(candidate.template == earlier.template for earlier in (self._first, *self._candidates)):
                    raise FlawedError("repeated")
            except FlawedError as error:
                self._drop(candidate, error.flaw)
            else:
                candidate.queue = its_strata.queue()
                sound.append(candidate)
            self._candidates.append(candidate)
        return sound

    def _briefing(self, aim: Aim, strata: Strata) -> tuple[str, list[Item]]:
        """Its text, and the posts that it shows."""
        known, template = aim.parent.known(), aim.parent.template
        wrong = [(self._posts[post], known[post]) for post in aim.posts[:MISTAKES_SHOWN]]
        right = [self._posts[post] for post in (strata.at_risk[: RIGHT_SHOWN - 2] + strata.other_right)[:RIGHT_SHOWN]]
        mistakes, room = Mistakes(aim.mixup, len(aim.posts), wrong), self._checks.longest - len(template)
        # Stored replies must fit again, whatever language the search is taken up in.
        with speaking(ENGLISH):
            text = briefing(self._subject, template, [mistakes], right, room, self._tried(aim.mixup))
        return text, [post for post, _ in wrong] + right

    def _tried(self, mixup: Mixup) -> list[str]:
        """What the last two failed edits for this mixup added."""
        added = []
        for failed in [c for c in self._candidates if c.aim == mixup and c.fate in ("missed_aim", "no_gain")][-2:]:
            assert failed.parent is not None
            lines = changed_lines(failed.parent.template, failed.template)
            added.append(excerpt(" ".join(line[1:] for line in lines if line[0] == "+"), 300))
        return list(filter(None, added))

    def _race(self, candidates: list[CandidatePrompt], leader: CandidatePrompt) -> None:
        """Tries all on their aims, and then the most promising on a growing sample, until one is kept."""
        self._sample(candidates, 0)
        for candidate in candidates:
            if len(candidate.fixed) < _LEAST_FIXED * candidate.sampled:
                self._drop(candidate, "missed_aim")
        while running := [candidate for candidate in candidates if candidate.fate == "unfinished"]:
            best = max(running, key=lambda candidate: candidate.values(self._goal).mean())
            self._sample([best], best.sampled + max(best.sampled, _FIRST_SAMPLE))
            if self._chance(best, leader) < _KEEP:
                self._ask_parent(best)
            chance = self._chance(best, leader)
            last_look = best.is_whole or not self._left()
            earned = _EARNED * len(set(best.fixed).intersection(best.strata[0]))
            if chance >= (0.5 if last_look else _KEEP):
                for other in running:
                    is_rival = other.sampled > AIMED and self._chance(other, best) >= _RIVAL
                    other.fate = "kept" if other is best or is_rival else "outdone"
            elif last_look or chance <= (_HOPELESS if best.sampled < earned else _DROP):
                self._drop(best, "no_gain")

    def _drop(self, candidate: CandidatePrompt, fate: Fate) -> None:
        candidate.fate = fate
        # An edit that mended several posts, or was never tried, says little against its aim.
        is_telling = candidate.sampled > 0 and len(candidate.fixed) < 3
        self._aiming.note_failure(candidate.strata[0], 1 if is_telling else 0.3)

    def _sample(self, candidates: list[CandidatePrompt], size: int) -> None:
        """Asks each candidate down its queue to `size`, and at least about its aim, as far as requests are left."""
        questions: list[tuple[CandidatePrompt, int]] = []
        ends = []
        for candidate in candidates:
            end = min(max(size, min(AIMED, len(candidate.strata[0]))), len(candidate.queue))
            end = min(end, candidate.sampled + self._left() - len(questions))
            if end == candidate.sampled:
                raise _OutOfRequestsError
            questions += [(candidate, post) for post in candidate.queue[candidate.sampled : end]]
            ends.append(end)
        self._ask(questions)
        for candidate, end in zip(candidates, ends, strict=True):
            candidate.sampled = end
            estimate_change(candidate, self._posts, self._goal, self._rng)

    def _ask_parent(self, candidate: CandidatePrompt) -> None:
        """A post that seems broken may have been broken by an earlier edit, and never asked about since."""
        parent = candidate.parent
        assert parent is not None
        doubtful = [(parent, post) for post in candidate.broken if post not in parent.answers]
        if doubtful := doubtful[: self._left()]:
            self._ask(doubtful)
            estimate_change(candidate, self._posts, self._goal, self._rng)

    def _ask(self, questions: list[tuple[CandidatePrompt, int]]) -> None:
        if not (questions := [(asked, post) for asked, post in questions if post not in asked.answers]):
            return
        answers = self._classify([(asked.template, self._posts[post]) for asked, post in questions])
        self._requests += len(questions)
        for (asked, post), answer in zip(questions, answers, strict=True):
            asked.answers[post] = answer
            self._aiming.note_answer(post, answer)

    def _left(self) -> int:
        return self._allowed - self._requests
