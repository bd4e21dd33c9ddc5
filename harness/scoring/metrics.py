"""Every metric's formula, over the margins of confusion matrices with any leading dimensions.

Margins lie along an array's last axis, in the order in which `Margins` unpacks them. They add up over posts,
and they grow with the number of labels where the matrix grows with its square. A formula gives NaN where its
denominator is zero; `or_zero` turns that into the 0 that is reported. The definitions are scikit-learn's.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from harness.scoring.answers import Answers, Floats, Ints


class Margins:
    """The parts of an array of margins, and what several metrics derive from them, each worked out once."""

    def __init__(self, margins: Floats) -> None:
        k = (margins.shape[-1] - 4) // 3
        self.hits = margins[..., :k]
        self.gold = margins[..., k : 2 * k]
        self.predicted = margins[..., 2 * k : 3 * k]
        self.outcomes = margins[..., 2 * k : 3 * k + 2]
        """As `predicted`, and then the unparsed and the refused replies."""
        self.parsed = margins[..., -2:-1]
        self.exact = margins[..., -1:]

    @cached_property
    def right(self) -> Floats:
        return _sum(self.hits)

    @cached_property
    def total(self) -> Floats:
        return _sum(self.gold)

    @cached_property
    def present(self) -> Floats:
        """1 for each label that has gold examples. The averages are over those."""
        return np.sign(self.gold)

    @cached_property
    def claimed(self) -> Floats:
        """How many replies name a label that has gold examples."""
        return _sum(self.predicted * self.present)

    @cached_property
    def chance(self) -> Floats:
        """The right replies that guessing would give, times `total`."""
        return _sum(self.gold * self.predicted)

    @cached_property
    def precision(self) -> Floats:
        return _ratio(self.hits, self.predicted)

    @cached_property
    def recall(self) -> Floats:
        return _ratio(self.hits, self.gold)

    @cached_property
    def f1(self) -> Floats:
        return _ratio(2 * self.hits, self.gold + self.predicted)


def _accuracy(m: Margins) -> Floats:
    return _ratio(m.right, m.total)


def _kappa(m: Margins) -> Floats:
    """Cohen's kappa (1960): how far accuracy gets from that of guessing, on the way to 1."""
    return _ratio(m.right * m.total - m.chance, _short_of(m.total**2, m.chance))


def _mcc(m: Margins) -> Floats:
    """Matthews' correlation, as Gorodkin (2004) extends it to many labels."""
    spreads = _short_of(m.total**2, _sum(m.gold**2)) * _short_of(m.total**2, _sum(m.outcomes**2))
    return np.clip(_ratio(m.right * m.total - m.chance, np.sqrt(spreads)), -1, 1)


Formulas = dict[str, Callable[[Margins], Floats]]

POOLED: Formulas = {
    "accuracy": _accuracy,
    "micro_precision": lambda m: _ratio(m.right, m.claimed),
    "micro_recall": _accuracy,
    "micro_f1": lambda m: _ratio(2 * m.right, m.total + m.claimed),
    "weighted_recall": _accuracy,
    "kappa": _kappa,
    "mcc": _mcc,
    "parsed_rate": lambda m: _ratio(m.parsed, m.total),
    "exact_rate": lambda m: _ratio(m.exact, m.total),
}
"""The metrics in which every post weighs the same."""

AVERAGED: Formulas = {
    "macro_precision": lambda m: _mean(m.precision, m.present),
    "macro_recall": lambda m: _mean(m.recall, m.present),
    "macro_f1": lambda m: _mean(m.f1, m.present),
    "weighted_precision": lambda m: _mean(m.precision, m.gold),
    "weighted_f1": lambda m: _mean(m.f1, m.gold),
}
"""The metrics that are a mean of the labels' own."""

BY_LABEL: Formulas = {"precision": lambda m: m.precision, "recall": lambda m: m.recall, "f1": lambda m: m.f1}
"""The metrics with a value for each label, named as in `recall/LABEL`."""

_ALL = POOLED | AVERAGED | BY_LABEL


def margin_count(labels: Sequence[str]) -> int:
    return 3 * len(labels) + 4


def contributions(answers: Answers) -> tuple[Ints, Ints]:
    """Two arrays with a line for each row: the places of the margins that it adds to, and how much it adds."""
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
    """The margins of one run, in replies."""
    places, replies = contributions(answers)
    return np.bincount(places.ravel(), replies.ravel(), margin_count(answers.labels)).astype(float)


def measured_names(labels: Sequence[str]) -> list[str]:
    """The names of what `measure` gives, in its order."""
    return [*POOLED, *AVERAGED, *(f"{kind}/{label}" for kind in BY_LABEL for label in labels)]


def metric_names(labels: Sequence[str]) -> list[str]:
    return [*measured_names(labels), *(f"support/{label}" for label in labels)]


def supports(answers: Answers) -> dict[str, int]:
    rows = np.bincount(answers.gold, minlength=len(answers.labels)).tolist()
    return {f"support/{label}": count for label, count in zip(answers.labels, rows, strict=True)}


def measure(margins: Floats, formulas: Formulas = _ALL) -> Floats:
    """The metrics along the last axis: by default, all but support."""
    m = Margins(margins)
    return np.concatenate([formula(m) for formula in formulas.values()], axis=-1)


def measurer(names: Sequence[str], labels: Sequence[str]) -> Callable[[Floats], Floats]:
    """A function from margins to just these metrics, along the last axis, with 0 for an undefined one."""
    kinds = {name.partition("/")[0] for name in names}
    formulas = {kind: formula for kind, formula in _ALL.items() if kind in kinds}
    computed = [name for name in measured_names(labels) if name.partition("/")[0] in kinds]
    column = {name: index for index, name in enumerate(computed)}
    wanted = slice(None) if list(names) == computed else [column[name] for name in names]
    return lambda margins: or_zero(measure(margins, formulas)[..., wanted])


def or_zero(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0.0, values)


def _mean(values: Floats, weights: Floats) -> Floats:
    # The values are never negative, so `fmax` only turns an undefined one into 0.
    return _ratio(_sum(np.fmax(values, 0) * weights), _sum(weights))


def _sum(values: Floats) -> Floats:
    return np.asarray(values.sum(axis=-1, keepdims=True))


def _short_of(whole: Floats, part: Floats) -> Floats:
    """`whole` less `part`, or NaN where only rounding parts them, so that nothing is divided by a rounding error."""
    rest = whole - part
    return np.where(rest > 1e-12 * whole, rest, np.nan)


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return numerator / denominator
