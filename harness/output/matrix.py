"""Which rows and columns of a matrix of answers are shown."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from harness.analysis.matching import Matched
from harness.analysis.summary import NO_LABEL, Summary
from harness.scoring.answers import Ints

MOST_LABELS = 100


def run_axes(summary: Summary) -> tuple[list[str], list[str]]:
    cells = ((cell.gold, cell.outcome, cell.count) for cell in summary.cells.values())
    return matrix_axes(summary.run.experiment.labels, cells)


def matrix_axes(labels: Sequence[str], cells: Iterable[tuple[str, str, float]]) -> tuple[list[str], list[str]]:
    """From (gold, outcome, count). Of very many labels, those with most mistakes stay, in their order."""
    mistakes: Counter[str] = Counter()
    outcomes = set()
    for gold, outcome, count in cells:
        outcomes.add(outcome)
        mistakes[gold] += round(count) * (gold != outcome)
    kept = set(sorted(labels, key=lambda label: -mistakes[label])[:MOST_LABELS])
    rows = [label for label in labels if label in kept]
    return rows, rows + [outcome for outcome in NO_LABEL if outcome in outcomes]


def moves_matrix(runs: Matched) -> tuple[list[str], Ints]:
    """The outcomes, and how many posts went from each in A, the row, to each in B. Unused further ones are left out."""
    labels, (old, new) = runs.b.experiment.labels, runs.outcomes
    names = [*labels, *NO_LABEL]
    counts = np.bincount(old.astype(np.int64) * len(names) + new, minlength=len(names) ** 2).reshape(
        len(names), len(names)
    )
    used = [at for at in range(len(names)) if at < len(labels) or counts[at].any() or counts[:, at].any()]
    return [names[at] for at in used], counts[np.ix_(used, used)]
