"""Which rows and columns of a confusion matrix are drawn."""

from collections import Counter
from collections.abc import Iterable, Sequence

from harness.analysis.summary import NO_LABEL, Summary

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
