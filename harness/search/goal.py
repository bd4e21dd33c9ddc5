"""One number for how well a prompt would do at the experiment's gate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.inputs.dataset import Item
from harness.inputs.experiment import Gate
from harness.scoring.answers import Answers, Floats
from harness.scoring.metrics import contributions, margin_count, measure, measured_names, or_zero

# A point under a floor fails the gate, so it must cost more than a point gained elsewhere brings.
_UNDER_A_FLOOR = 3.0
# How many standard errors a gated metric may fall below the first prompt's before the gate would see it.
_UNSEEN_DROP = 1.5


class Answer(NamedTuple):
    label: str | None
    reply: str


class Goal:
    """The mean of accuracy and each kind of gated metric, less what lies under a floor or well under the start."""

    def __init__(self, labels: Sequence[str], gate: Gate, posts: Sequence[Item], first: Sequence[Answer]) -> None:
        self._labels = tuple(labels)
        self._position = {label: index for index, label in enumerate(labels)}
        self._gold = np.array([self._position[post.gold or ""] for post in posts])
        self.start = self.margins(range(len(posts)), first).sum(axis=0)

        names = measured_names(labels)
        support = dict(zip(labels, np.bincount(self._gold, minlength=len(labels)).tolist(), strict=True))
        rows = {name: support.get(name.partition("/")[2], len(posts)) for name in names}
        gated = gate.metrics or ("accuracy", "macro_f1", *(f"recall/{label}" for label in labels))
        gated = tuple(name for name in gated if rows.get(name))
        self._wants_bare_labels = "exact_rate" in (*gated, *gate.floors)

        # Accuracy always counts, or a gate on one label's recall would reward giving every post that label.
        # The labels' metrics of one kind share one vote, each by its number of posts.
        kinds: dict[str, list[str]] = {}
        for name in dict.fromkeys(("accuracy", *gated)):
            kinds.setdefault(name.partition("/")[0], []).append(name)
        self._weights = np.zeros(len(names))
        for kind in kinds.values():
            for name in kind:
                self._weights[names.index(name)] = rows[name] / sum(rows[other] for other in kind) / len(kinds)

        # The largest standard error that a share of n posts can have is 0.5 / √n.
        at_start = or_zero(measure(self.start))
        self._floors = np.array([gate.floors.get(name, -1.0) for name in names])
        for name in gated:
            place = names.index(name)
            unseen = max(gate.tolerance, _UNSEEN_DROP * 0.5 / rows[name] ** 0.5)
            self._floors[place] = max(self._floors[place], at_start[place] - unseen)

    def margins(self, posts: Sequence[int], answers: Sequence[Answer]) -> Floats:
        """A row for each of these posts, with what its answer adds to the margins of the confusion matrix."""
        unread = len(self._labels)
        said = np.array([self._position.get(answer.label or "", unread) for answer in answers], dtype=np.int64)
        exact = np.array([answer.reply.strip() == answer.label for answer in answers], dtype=bool)
        rows = np.arange(len(posts))
        places, counts = contributions(Answers(self._labels, self._gold[posts], said[:, None], exact[:, None], rows))
        margins = np.zeros((len(posts), margin_count(self._labels)))
        margins[rows[:, None], places] = counts
        return margins

    def value(self, margins: Floats) -> Floats:
        """The goal's value for margins with any leading dimensions."""
        metrics = _metrics(margins)
        return np.asarray(metrics @ self._weights - self._shortfall(metrics))

    def plausible_values(self, draws: Floats) -> Floats:
        """A value for each draw of one prompt's margins.

        The shortfall is that of the draws' mean, since otherwise a prompt would lose by mere doubt about it.
        """
        metrics = _metrics(draws)
        return np.asarray(metrics @ self._weights - self._shortfall(metrics.mean(axis=0)))

    def _shortfall(self, metrics: Floats) -> Floats:
        return np.asarray(_UNDER_A_FLOOR * np.maximum(self._floors - metrics, 0).sum(axis=-1))

    def is_right(self, post: Item, answer: Answer) -> bool:
        return answer.label == post.gold and not (self._wants_bare_labels and answer.reply.strip() != answer.label)


def _metrics(margins: Floats) -> Floats:
    """Estimated margins can stray a little outside what is possible."""
    with np.errstate(divide="ignore"):
        return np.clip(or_zero(measure(np.maximum(margins, 0))), -1, 1.5)
