"""Two runs on the same posts: what moved, and whether chance explains it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from harness.errors import InputError
from harness.language import tr
from harness.scoring.answers import Answers
from harness.scoring.differences import Difference as Difference
from harness.scoring.differences import agreeing, confidence_for
from harness.scoring.intervals import difference_intervals
from harness.scoring.metrics import margins_of, measure, metric_names, or_zero, supports
from harness.scoring.permutation import TIE, adjusted_p_values, changes, permutation_test, sign_test
from harness.text import excerpt, listing, suggestion

Outcome = Literal["improved", "regressed", "mixed", "no_clear_change"]

COARSE = 0.05
"""A comparison that cannot place any gated metric's change within this much has too few posts."""


@dataclass(frozen=True, slots=True, repr=False)
class Verdict:
    verdict: Outcome
    alpha: float
    confidence: float
    """The level of the intervals: 0.95, or less where the gate is more lenient than a 95% interval."""
    metrics: dict[str, Difference]
    dropped: tuple[str, ...]
    """The gated metrics that fell beyond chance and by more than the tolerance, the surest first."""
    gained: tuple[str, ...]
    gated: tuple[str, ...]
    """All the metrics that can fail the run, with those of `fail_only` last."""
    fail_only: tuple[str, ...]
    """The gated metrics whose rise is no improvement."""
    unearned: tuple[str, ...]
    """The metrics that would be among `gained`, but that rose only because wrong answers went missing."""
    too_few: bool
    """There is no clear change, but a sizeable one could have gone unseen in every gated metric."""

    @property
    def passed(self) -> bool:
        return not self.dropped

    def __repr__(self) -> str:
        """Short, since pytest prints it when `assert result.passed` fails."""
        moved = (*self.dropped, *self.gained) or self.gated[:1]
        moves = listing((f"{name} {self.metrics[name].a:.3f} → {self.metrics[name].b:.3f}" for name in moved), 3)
        sentences = {
            "regressed": tr("Regressed: B is worse than A by more than chance explains: {moves}.", moves=moves),
            "improved": tr("Improved: B is better than A by more than chance explains: {moves}.", moves=moves),
            "mixed": tr("Mixed: B is worse than A in some ways, and better in others: {moves}.", moves=moves),
            "no_clear_change": tr("No clear change between A and B: {moves}.", moves=moves),
        }
        return f"<{sentences[self.verdict]}>"


def compare(
    a: Answers,
    b: Answers,
    *,
    alpha: float = 0.05,
    gated: Sequence[str] | None = None,
    fail_only: Sequence[str] = ("parsed_rate",),
    tolerance: float = 0.0,
    luck: float = 1,
) -> Verdict:
    """From two runs, every metric's change from A to B, and a verdict by the tests of `permutation.py`.

    The runs have the same labels, gold and clusters, row by row, and any numbers of repeats. A change counts if its
    adjusted p-value is at most `alpha` and it is larger than `tolerance`.

    `gated` are the metrics that decide the verdict, by default accuracy, macro-F1 and each label's recall.
    Those of `fail_only` are gated too, but their rise counts only if `gated` names them. For `luck`, see
    `adjusted_p_values`.
    """
    judged = gated_names(a, gated)
    guards = tuple(name for name in fail_only if name not in judged)
    tested = judged + guards
    delta = dict.fromkeys(supports(a), 0.0) | changes(a, b)
    p, p_adjusted = permutation_test(a, b, tested, luck=luck)

    rose = [name for name in judged if direction(delta[name], p_adjusted[name], alpha, tolerance) > 0]
    unearned = _unearned_gains(a, b, rose, tested, alpha, tolerance, luck)
    p_adjusted |= {name: max(p_adjusted[name], p_value) for name, p_value in unearned.items()}
    surest_first = sorted(tested, key=lambda name: (p_adjusted[name], -abs(delta[name])))
    dropped = tuple(name for name in surest_first if direction(delta[name], p_adjusted[name], alpha, tolerance) < 0)
    gained = tuple(name for name in surest_first if name in rose and name not in unearned)

    confidence = confidence_for(alpha, families=len({"/" in name for name in judged}))
    metrics = _differences(a, b, p | _exact_p_values(a, b), p_adjusted, alpha, confidence)
    return Verdict(
        verdict=outcome_of(fell=bool(dropped), rose=bool(gained)),
        alpha=alpha,
        confidence=confidence,
        metrics=metrics,
        dropped=dropped,
        gained=gained,
        gated=tested,
        fail_only=guards,
        unearned=tuple(unearned),
        too_few=not dropped and not gained and _too_few(a, [metrics[name] for name in judged], alpha, tolerance),
    )


def direction(delta: float, p_adjusted: float, alpha: float, tolerance: float) -> int:
    """-1 for a drop that counts, 1 for such a gain, else 0."""
    if p_adjusted > alpha or abs(delta) <= tolerance + TIE:
        return 0
    return 1 if delta > 0 else -1


def outcome_of(*, fell: bool, rose: bool) -> Outcome:
    if fell:
        return "mixed" if rose else "regressed"
    return "improved" if rose else "no_clear_change"


def with_mistakes_kept(a: Answers, b: Answers) -> Answers:
    """B, with A's wrong label put back wherever B gave no label and A gave a wrong one.

    A missing answer is no label's false positive, so precision and F1 rise when mistakes turn into refusals.
    These answers are right and wrong exactly where B's are, without that advantage.
    """
    labels = len(a.labels)
    earlier = a.predicted[:, np.arange(b.repeats) % a.repeats]
    vanished = (b.predicted >= labels) & (earlier < labels) & (earlier != a.gold[:, None])
    return replace(b, predicted=np.where(vanished, earlier, b.predicted))


def _unearned_gains(
    a: Answers, b: Answers, rose: Sequence[str], tested: Sequence[str], alpha: float, tolerance: float, luck: float
) -> dict[str, float]:
    """Those metrics of `rose` whose gain does not hold with A's mistakes kept, each with its p-value then."""
    kept = with_mistakes_kept(a, b)
    seen, earned = changes(a, b), changes(a, kept)
    flattered = [name for name in rose if earned[name] < seen[name] - TIE]
    if not flattered:
        return {}
    p_adjusted = adjusted_p_values(a, kept, tested, luck=luck)
    return {
        name: p_adjusted[name] if earned[name] > 0 else 1.0
        for name in flattered
        if direction(earned[name], p_adjusted[name], alpha, tolerance) <= 0
    }


def _too_few(run: Answers, judged: Sequence[Difference], alpha: float, tolerance: float) -> bool:
    """Whether every interval leaves room for a sizeable drop, or even all posts breaking would not reach alpha."""
    unseen = [change.delta - change.ci[0] for change in judged if not change.undefined]
    coarse = all(drop > max(COARSE, tolerance) for drop in unseen if drop > 0)
    alpha_out_of_reach = 0.5 ** len(np.unique(run.cluster)) > alpha
    return coarse or alpha_out_of_reach


def gated_names(run: Answers, chosen: Sequence[str] | None) -> tuple[str, ...]:
    """The chosen metrics, once each, or the default ones."""
    if chosen is None:
        return ("accuracy", "macro_f1", *(f"recall/{run.labels[label]}" for label in np.unique(run.gold)))
    known = set(metric_names(run.labels))
    for name in chosen:
        if name not in known:
            raise InputError(
                tr("There is no metric {name} to gate.", name=excerpt(name)) + suggestion(name, sorted(known))
            )
    return tuple(dict.fromkeys(chosen))


def _differences(
    a: Answers, b: Answers, p: dict[str, float], p_adjusted: dict[str, float], alpha: float, confidence: float
) -> dict[str, Difference]:
    """Puts each metric's two values beside its p-values, with an interval that agrees with the one that is shown."""
    measured = measure(np.stack([margins_of(a), margins_of(b)]))
    first, second = or_zero(measured).tolist()
    low, high = difference_intervals(a, b, confidence).tolist()
    differences = {}
    for i, (name, delta) in enumerate(changes(a, b).items()):
        test = (p_adjusted[name], alpha) if name in p_adjusted else (p[name], round(1 - confidence, 6))
        differences[name] = Difference(
            a=first[i],
            b=second[i],
            delta=delta,
            ci=agreeing((low[i], high[i]), delta, *test),
            p=p[name],
            p_adjusted=p_adjusted.get(name),
            undefined=bool(np.isnan(measured[:, i]).any()),
        )
    for name, rows in supports(a).items():
        differences[name] = Difference(rows, rows, 0, (0.0, 0.0), 1.0, p_adjusted.get(name), False)
    return differences


def _exact_p_values(a: Answers, b: Answers) -> dict[str, float]:
    """Where every cluster that changed counts the same, accuracy's permutation test is the sign test."""
    if a.repeats != b.repeats:
        return {}
    gold = a.gold[:, None]
    gains = (b.predicted == gold).sum(axis=1) - (a.predicted == gold).sum(axis=1)
    net = np.bincount(np.unique(a.cluster, return_inverse=True)[1], gains)
    if len(np.unique(np.abs(net[net != 0]))) > 1:
        return {}
    p = min(1.0, 2 * sign_test(int((net > 0).sum()), int((net < 0).sum())))
    return dict.fromkeys(["accuracy", "micro_recall", "weighted_recall"], p)
