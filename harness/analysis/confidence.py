"""How sure a run's answers are and, where there are gold labels, whether that is worth anything."""

import heapq
import math
from array import array
from collections import Counter
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from harness.analysis.findings import Finding
from harness.inputs.dataset import Item
from harness.inputs.keys import Purpose, sealed_key
from harness.run.confidence import Lack, confidence_reader, lack_in
from harness.run.types import Run, ScoredRun
from harness.scoring import selective
from harness.scoring.answers import Floats, Interval
from harness.scoring.selective import NONE, Effort, Separation, SurestPart

TARGET = 0.95
_LEVELS = (0.5, 0.7, 0.9, 0.99)
_NO_LABEL = NONE - 1
"""Such a reply is wrong for certain, so it is the first to check."""


@dataclass(frozen=True)
class NoConfidence(Finding):
    code = "no_confidence"
    replies: int
    of: int
    """How many replies have a label."""
    cause: Lack
    field: str | None


@dataclass(frozen=True)
class OutsideSchema(Finding):
    code = "outside_schema"
    replies: int


@dataclass(frozen=True)
class GoldTest:
    separation: Separation
    """Among the replies that have a confidence. Those with no label would flatter it."""
    curve: list[SurestPart]
    effort: Effort
    posts: int

    def to_check(self, share: float) -> int:
        """That share of the run's posts."""
        return math.ceil(share * self.posts - 1e-6)

    def as_json(self) -> dict[str, Any]:
        effort = self.effort
        by_hand = {
            "items": self.to_check(effort.share),
            "items_ci": [self.to_check(end) for end in effort.ci],
            "items_at_random": self.to_check(effort.share_at_random),
        }
        curve = [asdict(point) for point in self.curve]
        return asdict(self.separation) | {"curve": curve, "check_by_hand": asdict(effort) | by_hand}


@dataclass(frozen=True)
class Confidence:
    field: str | None
    """The JSON field that states it, or None for logprobs."""
    replies: int
    """How many have one."""
    missing: NoConfidence | None
    below: dict[float, int]
    """How many lie below each of a few levels."""
    test: GoldTest | None
    """None with no gold labels, or no confidences."""

    def as_json(self) -> dict[str, Any]:
        return {
            "source": {"json": self.field} if self.field else "logprobs",
            "replies": self.replies,
            "missing": self.missing.replies if self.missing else 0,
            "below": {str(level): count for level, count in self.below.items()},
            **(self.test.as_json() if self.test else {"verdict": "untested" if self.replies else "none"}),
        }


def confidence_in(run: Run, accuracy_ci: Interval | None) -> Confidence:
    """Of a complete run. `accuracy_ci` is that of its scores, which the curve's first point must repeat."""
    read, field = confidence_reader(run.experiment), run.experiment.confidence_field
    found, lacks = array("d"), Counter[Lack]()
    for post in run.posts:
        for record in post.records:
            found.append(rank := _rank(record.predicted, read(record)))
            if rank == NONE:
                lacks[lack_in(record.reply, run.experiment)] += 1
    ranks = np.frombuffer(found)
    known = ranks[ranks >= 0]
    lacking = lacks.total()
    missing = NoConfidence(lacking, lacking + len(known), lacks.most_common(1)[0][0], field) if lacks else None
    test = _tested(run, ranks, accuracy_ci) if isinstance(run, ScoredRun) and accuracy_ci and len(known) else None
    return Confidence(field, len(known), missing, {level: int((known < level).sum()) for level in _LEVELS}, test)


def _rank(label: str | None, confidence: float | None) -> float:
    return _NO_LABEL if label is None else NONE if confidence is None else confidence


def _tested(run: ScoredRun, ranks: Floats, accuracy_ci: Interval) -> GoldTest:
    answers = run.answers
    right, cluster = (answers.predicted == answers.gold[:, None]).ravel(), answers.cluster.repeat(answers.repeats)
    known = ranks >= 0
    # A threshold can only keep what has a confidence.
    whole, *surer = selective.accuracy_by_share_kept(ranks.clip(NONE), right, cluster)
    return GoldTest(
        selective.separation(ranks[known], right[known], cluster[known]),
        [replace(whole, ci=accuracy_ci), *surer],
        selective.effort_to_reach(TARGET, ranks, right, cluster),
        len(run.posts),
    )


def outside_schema(run: Run) -> list[Finding]:
    if not run.experiment.constrained_field:
        return []
    replies = (record.reply for post in run.posts for record in post.records)
    count = sum(reply.outcome == "answered" and bool(reply.text) and not reply.in_schema for reply in replies)
    return [OutsideSchema(count)] if count else []


def least_sure(run: Run, size: int) -> list[tuple[Item, float | None]]:
    """Posts with their confidences, least sure first, each text once. Those with no label or no confidence lead.

    Their keys are marked, since they are no random sample.
    """
    read = confidence_reader(run.experiment)
    chosen: list[tuple[float, int, Item]] = []  # A heap with the surest on top.
    texts: set[str] = set()
    for position, post in enumerate(run.posts):
        if post.item.text not in texts:
            texts.add(post.item.text)
            rank = min(_rank(record.predicted, read(record)) for record in post.records)
            heapq.heappush(chosen, (-rank, -position, post.item))
            if len(chosen) > size:
                texts.remove(heapq.heappop(chosen)[2].text)
    return [
        (replace(item, key=sealed_key(Purpose.UNSURE, item.key)), -minus if minus <= 0 else None)
        for minus, _, item in sorted(chosen, key=lambda entry: entry[:2], reverse=True)
    ]
