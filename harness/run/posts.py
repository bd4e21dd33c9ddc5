"""A post with its replies, and the numbers that the statistics take of many."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.inputs.dataset import Item
from harness.run.records import Record
from harness.scoring.answers import Answers
from harness.scoring.copies import cluster_numbers


@dataclass(frozen=True, slots=True)
class Post:
    """An item with the latest record of each repeat."""

    item: Item
    records: tuple[Record, ...]

    @property
    def right(self) -> bool:
        """Whether most replies give the gold label. This picks posts to list; metrics count every reply."""
        if len(self.records) == 1:
            return self.records[0].predicted == self.item.gold
        return 2 * [record.predicted for record in self.records].count(self.item.gold) > len(self.records)

    @property
    def unstable(self) -> bool:
        return len({record.outcome for record in self.records}) > 1

    @property
    def outcome(self) -> str:
        """The commonest one."""
        if len(self.records) == 1:
            return self.records[0].outcome
        return Counter(record.outcome for record in self.records).most_common(1)[0][0]


def answers_of(posts: Sequence[Post], labels: Sequence[str]) -> Answers:
    """Every post needs a gold label, and as many records as the others."""
    return answers_of_each([posts], labels)[0]


def answers_of_each(runs: Sequence[Sequence[Post]], labels: Sequence[str]) -> list[Answers]:
    """For the same items as several runs answered them. Their copies are looked for only once."""
    code = {label: index for index, label in enumerate(labels)}
    no_label = {"unparsed": len(labels), "refused": len(labels) + 1}
    gold = np.array([code[post.item.gold or ""] for post in runs[0]])
    cluster = cluster_numbers(post.item.text for post in runs[0])

    def answers(posts: Sequence[Post]) -> Answers:
        records = [record for post in posts for record in post.records]
        predicted = [no_label[r.status] if r.predicted is None else code[r.predicted] for r in records]
        # A bare label is exact whatever `parse` makes of it. So is the schema's object, under model.constrain.
        exact = [
            (r.status == "ok" or r.reply.outcome == "answered") and (r.reply.in_schema or r.reply.text.strip() in code)
            for r in records
        ]
        shape = len(posts), -1
        return Answers(tuple(labels), gold, np.reshape(predicted, shape), np.reshape(exact, shape), cluster)

    return list(map(answers, runs))
