"""Which gold labels the models dispute, and which posts go into a sheet for a second look."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from harness.analysis.findings import Finding
from harness.analysis.labels.findings import OneModel, SharedVote, TooSmall
from harness.analysis.shuffling import random_order, shuffled
from harness.inputs.dataset import Item
from harness.inputs.keys import Purpose, digest_in, sealed_key
from harness.run.posts import Post
from harness.run.types import Run
from harness.scoring.answers import Ints
from harness.scoring.labels import Labels
from harness.scoring.votes import most_doubtful_first, own_and_rival, vote_shares

SUSPECT, RANDOM = "suspect", "random"
ENOUGH_POSTS = 10
"""Under this many posts, a label that the models don't know looks the same as one that was given wrongly."""
_MOST_IN_A_REPORT = 2000
_SUSPECTS_PER_RANDOM = 4


@dataclass(frozen=True)
class Doubt:
    item: Item
    margin: float
    """The gold label's share of the votes minus its strongest rival's, from -1 to 1."""
    rival: str


@dataclass(frozen=True)
class RankedDoubts:
    items: Sequence[Item]
    """Every post that was voted on."""
    labels: Labels
    models: list[list[str]]
    """The names of the runs that share each vote."""
    doubts: list[Doubt]
    """The posts on which some vote goes against the gold label, the most doubtful first."""

    @property
    def outvoted(self) -> list[Doubt]:
        return [doubt for doubt in self.doubts if doubt.margin < 0]

    @cached_property
    def too_small(self) -> dict[str, int]:
        """Labels too small to judge, with their numbers of different posts."""
        sizes = Counter(gold for gold, _ in {(item.gold, digest_in(item.key)) for item in self.items})
        return {label: sizes[label] for label in self.labels.names if sizes[label] < ENOUGH_POSTS}

    @property
    def findings(self) -> list[Finding]:
        return [
            *(SharedVote(runs) for runs in self.models if len(runs) > 1),
            *([OneModel()] if len(self.models) == 1 else []),
            *([TooSmall(small, ENOUGH_POSTS)] if (small := self.too_small) else []),
        ]


def rank_doubts(
    items: Sequence[Item], labels: Labels, answers: Sequence[tuple[Run, Sequence[Post | None]]], seed: int = 0
) -> RankedDoubts:
    """Ranks the items' gold labels. `answers` has each run with its post for every item, or None where it has none."""
    names: defaultdict[Hashable, list[str]] = defaultdict(list)
    votes: defaultdict[Hashable, list[Ints]] = defaultdict(list)
    for run, posts in answers:
        said = _labels_said(posts, labels)
        # Nothing tells which model gave imported answers, so they share a vote only if they are the same answers.
        model = run.experiment.model
        voter = (model.name or "").casefold() if model else said.tobytes()
        names[voter].append(run.name)
        votes[voter].append(said)
    return RankedDoubts(items, labels, list(names.values()), doubts_of(items, labels, list(votes.values()), seed))


def doubts_of(items: Sequence[Item], labels: Labels, models: Sequence[Sequence[Ints]], seed: int = 0) -> list[Doubt]:
    """The disputed posts, the most doubtful first. `models` is as for `vote_shares`."""
    index = {label: number for number, label in enumerate(labels.names)}
    gold = np.array([index[item.gold or ""] for item in items], dtype=np.int64)
    shares = vote_shares(models, len(index))
    own, rival = own_and_rival(shares, gold)
    # Ties fall at random, since a dataset is often sorted by label or by date.
    disputed = np.flatnonzero(rival)
    mixed = disputed[random_order([items[at] for at in disputed.tolist()], seed)]
    order = mixed[most_doubtful_first(own[mixed], rival[mixed])]
    shares[np.arange(len(gold)), gold] = 0
    return [
        Doubt(items[at], round(float(own[at] - rival[at]), 9), labels.names[shares[at].argmax()])
        for at in order.tolist()
    ]


def _labels_said(posts: Sequence[Post | None], labels: Labels) -> Ints:
    """A run in the form that `vote_shares` takes. It may spell the labels in its own way."""

    @cache
    def index(said: str | None) -> int:
        found = labels.find(said or "")
        return len(labels.names) if found is None else labels.names.index(found)

    repeats = min(len(post.records) for post in posts if post)
    rows = [[index(r.predicted) for r in post.records[:repeats]] if post else [-1] * repeats for post in posts]
    return np.array(rows, dtype=np.int64)


@dataclass(frozen=True)
class ReviewSheet:
    suspects: list[Doubt]
    random: list[Item]
    rows: list[Item]
    """Both, shuffled, under keys from which `labels merge` can tell them apart and a reviewer cannot."""

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows. The old label and the models' answers would lead the reviewer."""
        return ["key", "text", "label"], [[item.key, item.text, ""] for item in self.rows]


def choose_for_review(ranking: RankedDoubts, size: int, seed: int = 0, done: Collection[str] = ()) -> ReviewSheet:
    """Four fifths are the most doubtful posts, and the rest are drawn at random from all the others.

    A post stands once, however many rows repeat it. `done` has the digests of posts that were reviewed before.
    """
    taken = set(done)

    def is_new(item: Item) -> bool:
        before = len(taken)
        taken.add(digest_in(item.key))
        return len(taken) > before

    room = size - round(size / (_SUSPECTS_PER_RANDOM + 1))
    suspects: list[Doubt] = []
    for doubt in ranking.doubts:
        if len(suspects) < room and is_new(doubt.item):
            suspects.append(doubt)
    # With the seed that broke the ties, the draw would begin with the suspects that just missed the sheet.
    others = [item for item in sorted(ranking.items, key=lambda item: item.key) if is_new(item)]
    random = shuffled(others, seed + 1, most=size - len(suspects))
    parts = {SUSPECT: [doubt.item for doubt in suspects], RANDOM: random}
    rows = [replace(item, key=sealed_key(Purpose.REVIEW, item.key, part)) for part in parts for item in parts[part]]
    return ReviewSheet(suspects, random, sorted(rows, key=lambda item: item.key))


def review_of_outvoted(ranking: RankedDoubts) -> ReviewSheet:
    """The sheet that just holds every post whose gold label is outvoted, or the most doubtful of very many."""
    suspects = min(len({digest_in(doubt.item.key) for doubt in ranking.outvoted}), _MOST_IN_A_REPORT)
    return choose_for_review(ranking, round(suspects * (1 + 1 / _SUSPECTS_PER_RANDOM)))


def part_of_review(key: str) -> str | None:
    """SUSPECT or RANDOM. None means that the key is not from a review sheet, or was changed."""
    return next((part for part in (SUSPECT, RANDOM) if key == sealed_key(Purpose.REVIEW, key, part)), None)
