"""Scores and verdicts for lists of labels, with no files and no network."""

from collections.abc import Iterable, Sequence

import numpy as np

from harness.errors import InputError
from harness.scoring import paired, scores
from harness.scoring.answers import Answers
from harness.scoring.labels import Labels
from harness.text import listing


def score(gold: Iterable[object], predicted: Iterable[object], labels: Iterable[object] | None = None) -> scores.Scores:
    """The labels are those of the gold unless given. Any other prediction, None too, is unparsed."""
    (answers,) = _answers(gold, [predicted], labels)
    return scores.score(answers)


def compare_predictions(
    gold: Iterable[object],
    a: Iterable[object],
    b: Iterable[object],
    alpha: float = 0.05,
    *,
    labels: Iterable[object] | None = None,
    metrics: Sequence[str] | None = None,
    tolerance: float = 0.0,
) -> paired.Verdict:
    """B against A, position by position. `metrics` and `tolerance` are as in an experiment's gate."""
    if not 0.001 <= alpha <= 0.5:
        raise InputError(f"alpha must be between 0.001 and 0.5, not {alpha}.")
    first, second = _answers(gold, [a, b], labels)
    return paired.compare(first, second, alpha=alpha, gated=metrics, tolerance=tolerance)


def _texts(values: Iterable[object]) -> list[str]:
    # NaN, which pandas has for an empty cell, is the one value that differs from itself.
    return ["" if value is None or (value != value) is True else str(value) for value in values]


def _answers(gold: Iterable[object], runs: list[Iterable[object]], labels: Iterable[object] | None) -> list[Answers]:
    truth, predictions = _texts(gold), [_texts(run) for run in runs]
    if not truth or any(len(run) != len(truth) for run in predictions):
        lengths = listing(len(values) for values in (truth, *predictions))
        raise InputError(f"The lists must have the same length, above zero, but have {lengths}.")
    known = Labels.seen_in(truth) if labels is None else Labels(_texts(labels))
    position = {label: index for index, label in enumerate(known.names)}
    code = {text: position.get(known.find(text) or "", len(position)) for text in set(truth).union(*predictions)}
    if strangers := sorted(repr(text) for text in set(truth) if code[text] == len(position)):
        raise InputError(f"Some gold labels are empty or not among the labels: {listing(strangers)}.")
    return [
        Answers(
            labels=known.names,
            gold=np.array([code[text] for text in truth]),
            predicted=np.array([code[text] for text in run])[:, None],
            exact=np.array([text.strip() in position for text in run])[:, None],
            cluster=np.arange(len(truth)),
        )
        for run in predictions
    ]
