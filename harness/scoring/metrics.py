"""Every metric's formula, over the margins of confusion matrices with any leading dimensions.

Margins lie along an array's last axis, in the order of `Margins`' fields. They add up over posts, and
they grow with the number of labels where the matrix grows with its square. A formula gives NaN where its
denominator is zero; `or_zero` turns that into the 0 that is reported.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.scoring.answers import Answers, Floats, Ints

_KINDS = ("precision", "recall", "f1")
_OVERALL = (
    *("accuracy", "micro_precision", "micro_recall", "micro_f1", "weighted_recall"),
    *("kappa", "mcc", "parsed_rate", "exact_rate"),
    *("macro_precision", "macro_recall", "macro_f1", "weighted_precision", "weighted_f1"),
)


class Margins(NamedTuple):
    hits: Floats
    gold: Floats
    predicted: Floats
    """By label, then unparsed and refused."""
    parsed: Floats
    exact: Floats

    @classmethod
    def of(cls, margins: Floats) -> "Margins":
        """Views of an array's parts."""
        k = (margins.shape[-1] - 4) // 3
        return cls(*np.split(margins, [k, 2 * k, 3 * k + 2, 3 * k + 3], axis=-1))


def margin_count(labels: Sequence[str]) -> int:
    return 3 * len(labels) + 4


def contributions(answers: Answers) -> tuple[Ints, Ints]:
    """For each row, the margins to which it adds, and how many replies it adds to each."""
    k, gold, predicted = len(answers.labels), answers.gold, answers.predicted
    one = np.ones_like(gold)
    parts = [
        (gold, (predicted == gold[:, None]).sum(axis=1)),
        (k + gold, one * answers.repeats),
        (2 * k + predicted, np.ones_like(predicted)),
        (one * (3 * k + 2), (predicted < k).sum(axis=1)),
        (one * (3 * k + 3), answers.exact.sum(axis=1)),
    ]
    places, replies = zip(*parts, strict=True)
    return np.column_stack(places), np.column_stack(replies)


def margins_of(answers: Answers) -> Floats:
    places, replies = contributions(answers)
    return np.bincount(places.ravel(), replies.ravel(), margin_count(answers.labels)).astype(float)


def measured_names(labels: Sequence[str]) -> list[str]:
    """The names of what `measure` gives, in its order."""
    return [*_OVERALL, *(f"{kind}/{label}" for kind in _KINDS for label in labels)]


def metric_names(labels: Sequence[str]) -> list[str]:
    return [*measured_names(labels), *(f"support/{label}" for label in labels)]


def supports(answers: Answers) -> dict[str, int]:
    rows = np.bincount(answers.gold, minlength=len(answers.labels)).tolist()
    return {f"support/{label}": count for label, count in zip(answers.labels, rows, strict=True)}


def measure(margins: Floats) -> Floats:
    """Every metric but support, along the last axis."""
    m = Margins.of(margins)
    return np.concatenate([pooled(m), averaged(m), by_label(m)], axis=-1)


def or_zero(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0.0, values)


def by_label(m: Margins) -> Floats:
    return np.concatenate(_precision_recall_f1(m.hits, m.gold, m.predicted[..., :-2]), axis=-1)


def averaged(m: Margins) -> Floats:
    def mean(values: Floats, weights: Floats) -> Floats:
        return _ratio(_sum(values * weights), _sum(weights))

    precision, recall, f1 = np.split(or_zero(by_label(m)), 3, axis=-1)
    present = np.sign(m.gold)
    macros = [mean(values, present) for values in (precision, recall, f1)]
    return np.concatenate([*macros, mean(precision, m.gold), mean(f1, m.gold)], axis=-1)


def pooled(m: Margins) -> Floats:
    """The metrics in which every post weighs the same."""
    right, total = _sum(m.hits), _sum(m.gold)
    accuracy, predicted = _ratio(right, total), m.predicted[..., :-2]
    chance = _sum(m.gold * predicted)
    beyond_chance = right * total - chance
    gold_spread = _short_of(total**2, _sum(m.gold**2))
    predicted_spread = _short_of(total**2, _sum(m.predicted**2))
    values = [
        accuracy,
        *_precision_recall_f1(right, total, _sum(predicted * np.sign(m.gold))),
        accuracy,  # Recall weighted by support comes to the same.
        _ratio(beyond_chance, _short_of(total**2, chance)),
        np.clip(_ratio(beyond_chance, np.sqrt(gold_spread * predicted_spread)), -1, 1),
        _ratio(m.parsed, total),
        _ratio(m.exact, total),
    ]
    return np.concatenate(values, axis=-1)


def _precision_recall_f1(hits: Floats, gold: Floats, predicted: Floats) -> list[Floats]:
    return [_ratio(hits, predicted), _ratio(hits, gold), _ratio(2 * hits, gold + predicted)]


def _sum(values: Floats) -> Floats:
    return np.asarray(values.sum(axis=-1, keepdims=True))


def _short_of(whole: Floats, part: Floats) -> Floats:
    """A difference in which rounding does not pass for a denominator."""
    rest = whole - part
    return np.where(rest > 1e-12 * whole, rest, np.nan)


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return numerator / denominator
