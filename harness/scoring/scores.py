"""One run's scores."""

from dataclasses import dataclass

import numpy as np

from harness.scoring.answers import Answers, Interval, Ints
from harness.scoring.intervals import run_intervals
from harness.scoring.metrics import Margins, margins_of, measure, measured_names, or_zero, supports


@dataclass(frozen=True, slots=True)
class LabelCounts:
    """Counts of replies, so a row counts once for each repeat."""

    tp: int
    fp: int
    fn: int
    tn: int


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Scores:
    labels: tuple[str, ...]
    metrics: dict[str, float]
    """Every metric. `support/LABEL` is a whole number of rows, whatever the repeats."""
    intervals: dict[str, Interval]
    """95% intervals, for all but support and the undefined metrics."""
    undefined: frozenset[str]
    """The metrics whose denominator is zero. They are reported as 0."""
    confusion: Ints
    """Counts of replies: gold labels by predicted labels, then a column each for unparsed and refused."""
    counts: dict[str, LabelCounts]
    majority_label: str
    majority_accuracy: float
    """The accuracy of always answering the commonest gold label."""

    def __repr__(self) -> str:
        posts = sum(int(self.metrics[f"support/{label}"]) for label in self.labels)
        figures = ", ".join(f"{name}={self.metrics[name]:.3f}" for name in ("accuracy", "macro_f1", "parsed_rate"))
        return f"<Scores {figures}, posts={posts}, labels={len(self.labels)}>"


def score(answers: Answers, *, intervals: bool = True) -> Scores:
    """From one run's answers, the metrics of `metrics.py` with the intervals of `intervals.py`.

    Leaving out the intervals saves nearly all the time.
    """
    names, margins = measured_names(answers.labels), margins_of(answers)
    measured = measure(margins)
    metrics: dict[str, float] = dict(zip(names, or_zero(measured).tolist(), strict=True))
    undefined = frozenset(name for name, value in zip(names, measured, strict=True) if np.isnan(value))
    ends = zip(names, *run_intervals(answers).tolist(), strict=True) if intervals else ()
    gold = Margins(margins).gold
    return Scores(
        labels=answers.labels,
        metrics=metrics | supports(answers),
        intervals={
            name: (min(low, metrics[name]), min(max(high, metrics[name]), 1.0))
            for name, low, high in ends
            if name not in undefined
        },
        undefined=undefined,
        confusion=_confusion(answers),
        counts=dict(zip(answers.labels, _label_counts(Margins(margins)), strict=True)),
        majority_label=answers.labels[gold.argmax()],
        majority_accuracy=float(gold.max() / max(gold.sum(), 1)),
    )


def _confusion(answers: Answers) -> Ints:
    k = len(answers.labels)
    cells = answers.gold[:, None] * (k + 2) + answers.predicted
    return np.bincount(cells.ravel(), minlength=k * (k + 2)).reshape(k, k + 2)


def _label_counts(m: Margins) -> list[LabelCounts]:
    fp, fn = m.predicted - m.hits, m.gold - m.hits
    table = np.column_stack([m.hits, fp, fn, m.gold.sum() - m.gold - fp])
    return [LabelCounts(*row) for row in table.astype(int).tolist()]
