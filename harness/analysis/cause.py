"""Why a night failed. We go from the baseline's answers to tonight's one change at a time, and measure each step.

| step | from | to |
| --- | --- | --- |
| drift | the baseline | the baseline's requests, asked tonight: the control |
| requests | the control | tonight's replies, read as the baseline's were |
| parsing | those | the same replies, read as they are today |
| refusals | those, with the baseline's answers in place of new refusals | tonight's answers as they are |

All four are scored under the baseline's gold labels. What today's labels add to the fall is the part of `gold`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from harness.analysis.gate import DEFAULT_ALPHA, Floor, Rules
from harness.scoring.answers import Answers, Bools, Ints
from harness.scoring.scores import score

CauseCode = Literal[
    "drift", "served_model", "requests", "parsing", "refusals", "gold", "dataset", "floor", "chance", "unknown"
]

_LARGE_SHARE = 1 / 3
"""A part that can't be tested, or whose test is inconclusive, counts if it has this much of the whole fall."""


@dataclass(frozen=True)
class Part:
    code: CauseCode
    metric: str
    delta: float | None
    """How far this step moved the metric. None for a cause that has no size."""


@dataclass(frozen=True)
class Evidence:
    """Answers on the posts that both runs have, row by row, under today's gold labels."""

    baseline: Answers
    tonight: Answers
    same_requests: bool = True
    control: Answers | None = None
    """The baseline's requests asked tonight, where ours differ and they could be asked."""
    old_reading: Answers | None = None
    """Tonight's replies as the baseline's parser reads them, where the parsing has changed."""
    old_gold: Ints | None = None
    baseline_scores: Mapping[str, float] | None = None
    """The baseline's metrics on all of its own posts."""


def failed_metrics(dropped: Sequence[str], missed: Sequence[Floor]) -> tuple[str, ...]:
    """What the causes are to explain. Sizes are given in the first, so the easiest to read leads."""
    plainest_first = sorted(dropped, key=lambda name: (name != "accuracy", name != "macro_f1"))
    return tuple(dict.fromkeys([*plainest_first, *(floor.metric for floor in missed)]))


def rules_for_steps(rules: Rules, failed: tuple[str, ...]) -> Rules:
    """A fall that matters may be made of steps that alone would not, so there is no tolerance.

    The night has failed already, so a step can raise no false alarm, and is tested at the usual alpha.
    """
    return replace(rules, alpha=max(rules.alpha, DEFAULT_ALPHA), metrics=failed, fail_only=(), tolerance=0)


def newly_refused(baseline: Answers, later: Answers) -> Bools:
    """Rows by repeats."""
    refused = len(baseline.labels) + 1
    return np.asarray((later.predicted == refused) & (baseline.predicted != refused).any(axis=1, keepdims=True))


def find_causes(
    evidence: Evidence, rules: Rules, dropped: Sequence[str], missed: Sequence[Floor]
) -> tuple[list[Part], list[Part]]:
    """The causes of a failed night, and the other steps that were measured."""
    failed = failed_metrics(dropped, missed)
    lead, steps = failed[0], rules_for_steps(rules, failed)
    chain = _chain(evidence, lead)
    causes: list[Part] = []
    others: list[Part] = []
    for (_, before), (code, after) in pairwise(chain):
        fell = steps.dropped(before, after)
        metric = fell[0] if fell and lead not in fell else lead
        part = Part(code, metric, _value(after, metric) - _value(before, metric))
        (causes if fell else others).append(part)

    first, last = _value(chain[0][1], lead), _value(chain[-1][1], lead)
    tonight = _value(evidence.tonight, lead)
    if dropped:
        whole = tonight - _value(evidence.baseline, lead)
        untested = [Part("gold", lead, whole - (last - first))]
    else:
        own = (evidence.baseline_scores or {}).get(lead, first)
        whole = missed[0].value - own
        untested = [Part("gold", lead, tonight - last), Part("dataset", lead, missed[0].value - tonight + first - own)]
        if replace(missed[0], value=own).missed:
            return [Part("floor", lead, None), *causes], others
    causes += _large(untested, whole)
    if not causes and dropped:
        causes = _large(others, whole) or [min(others, key=lambda part: part.delta or 0)]
    elif not causes:
        # Reading and refusals are no matter of chance, however few posts they touch.
        causes = _large([part for part in others if part.code in ("parsing", "refusals")], whole)
    return causes or [Part("chance", lead, whole)], [part for part in others if part not in causes]


def _chain(evidence: Evidence, lead: str) -> list[tuple[CauseCode, Answers]]:
    """The baseline, and then the answers after each step that applies."""
    baseline, tonight, old_reading = evidence.baseline, evidence.tonight, evidence.old_reading
    # A new parser that reads tonight's replies better belongs with the edit that called for it.
    if old_reading is not None and _value(old_reading, lead) < _value(tonight, lead):
        old_reading = None
    chain: list[tuple[CauseCode, Answers]] = [("drift", baseline)]
    if evidence.control is not None:
        chain.append(("drift", _unrefused(baseline, evidence.control)))
    chain.append(("drift" if evidence.same_requests else "requests", _unrefused(baseline, old_reading or tonight)))
    if old_reading is not None:
        chain.append(("parsing", _unrefused(baseline, tonight)))
    if newly_refused(baseline, tonight).any():
        chain.append(("refusals", tonight))
    gold = baseline.gold if evidence.old_gold is None else evidence.old_gold
    return [(code, replace(answers, gold=gold)) for code, answers in chain]


def _unrefused(baseline: Answers, later: Answers) -> Answers:
    """The later answers, with the baseline's in place of new refusals."""
    refused, repeats = newly_refused(baseline, later), np.arange(later.repeats) % baseline.repeats
    return replace(
        later,
        predicted=np.where(refused, baseline.predicted[:, repeats], later.predicted),
        exact=np.where(refused, baseline.exact[:, repeats], later.exact),
    )


def _large(parts: Sequence[Part], whole: float) -> list[Part]:
    return [part for part in parts if part.delta is not None and part.delta <= _LARGE_SHARE * whole < 0]


def _value(answers: Answers, metric: str) -> float:
    return score(answers, intervals=False).metrics[metric]
