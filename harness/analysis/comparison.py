"""B against A, on the posts that they share."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.analysis.described import Described
from harness.analysis.findings import FewerExact, Finding, NewPosts, UnearnedGain
from harness.analysis.gate import Floor, Rules, measure_floors, require_measurable
from harness.analysis.matching import Matched, Pair
from harness.analysis.slices import slice_findings, slice_items
from harness.analysis.summary import NO_LABEL
from harness.inputs.experiment import Gate
from harness.run.posts import answers_of
from harness.scoring import paired
from harness.scoring.answers import Answers
from harness.scoring.arrays import commonest
from harness.scoring.scores import score


@dataclass(frozen=True)
class Shift:
    """How many posts of a gold label had an outcome in each run. With repeats, the mean over them."""

    gold: str
    outcome: str
    a: float
    b: float

    @property
    def change(self) -> float:
        return self.b - self.a


@dataclass(frozen=True)
class SliceChange:
    column: str
    value: str
    posts: int
    accuracy: tuple[float, float]
    macro_f1: tuple[float, float]


@dataclass(frozen=True, repr=False)
class Comparison(Described):
    runs: Matched
    gate: Rules
    result: paired.Verdict
    floors: list[Floor]
    slices: list[SliceChange]
    shifts: list[Shift]
    """Every cell of the confusion matrix that either run uses, the diagonal too."""
    findings: list[Finding]

    @property
    def verdict(self) -> str:
        return self.result.verdict

    @property
    def metrics(self) -> dict[str, paired.Difference]:
        return self.result.metrics

    @property
    def floors_missed(self) -> list[Floor]:
        return [floor for floor in self.floors if floor.missed]

    @property
    def passed(self) -> bool:
        return self.verdict not in ("regressed", "mixed") and not self.floors_missed

    @cached_property
    def fixed(self) -> list[Pair]:
        return [(a, b) for a, b in self.runs.pairs if b.right and not a.right]

    @cached_property
    def broken(self) -> list[Pair]:
        return [(a, b) for a, b in self.runs.pairs if a.right and not b.right]

    @property
    def grown(self) -> list[Shift]:
        return [shift for shift in self._mistakes_by_change() if shift.change > 0]

    @property
    def shrunk(self) -> list[Shift]:
        return [shift for shift in self._mistakes_by_change() if shift.change < 0]

    def _mistakes_by_change(self) -> list[Shift]:
        return sorted((s for s in self.shifts if s.gold != s.outcome), key=lambda shift: -abs(shift.change))

    def as_json(self) -> dict[str, Any]:
        return {
            **self.runs.judged_json(self.verdict, self.passed, self.fixed, self.broken, self.findings),
            "alpha": self.result.alpha,
            "gated": self.result.gated,
            "confidence": self.result.confidence,
            "unearned": self.result.unearned,
            "fail_only": self.result.fail_only,
            "dropped": self.result.dropped,
            "gained": self.result.gained,
            "too_few": self.result.too_few,
            "floors_missed": [floor.metric for floor in self.floors_missed],
            "floors": [asdict(floor) for floor in self.floors],
            "metrics": {name: asdict(difference) for name, difference in self.metrics.items()},
            "slices": [asdict(part) for part in self.slices],
            "fixed_ids": [b.item.id for _, b in self.fixed],
            "broken_ids": [b.item.id for _, b in self.broken],
        }


def compare(runs: Matched, gate: Gate) -> Comparison:
    return compare_by(runs, Rules.of_comparison(gate))


def compare_by(runs: Matched, gate: Rules) -> Comparison:
    labels, posts_b = runs.b.experiment.labels, [post for _, post in runs.pairs]
    require_measurable(gate, [post.item for post in posts_b])
    a, b = runs.answers
    result = gate.judge(a, b)

    findings = list(runs.findings)
    if runs.unpaired and not runs.a.limited:
        apart = score(answers_of(runs.unpaired, labels), intervals=False).metrics
        figures = apart["accuracy"], apart["macro_f1"], apart["parsed_rate"]
        findings.insert(0, NewPosts(len(runs.unpaired), *figures, result.metrics["accuracy"].b))
    if result.unearned:
        findings.append(UnearnedGain(result.unearned))
    if (exact := result.metrics["exact_rate"]).delta < 0:
        findings.append(FewerExact(exact.a, exact.b))
    # A floor is on all that B measured, not only on what it shares with A.
    whole = answers_of([*posts_b, *runs.unpaired], labels) if gate.floors and runs.unpaired else b
    floors = measure_floors(gate.floors, whole)
    slicings = slice_items((post.item for post in posts_b), runs.b.info.dataset.slices)
    slices = [
        _slice_change(each.column, value, a.take(rows), b.take(rows))
        for each in slicings
        for value, rows in each.rows()
    ]
    findings += slice_findings(slicings)
    return Comparison(runs, gate, result, floors, slices, _shifts(a, b), findings)


def _slice_change(column: str, value: str, a: Answers, b: Answers) -> SliceChange:
    old, new = (score(answers, intervals=False).metrics for answers in (a, b))
    return SliceChange(
        column, value, len(a.gold), (old["accuracy"], new["accuracy"]), (old["macro_f1"], new["macro_f1"])
    )


def _shifts(a: Answers, b: Answers) -> list[Shift]:
    old, new = (score(run, intervals=False).confusion / run.repeats for run in (a, b))
    outcomes = (*a.labels, *NO_LABEL)
    return [Shift(a.labels[r], outcomes[c], float(old[r, c]), float(new[r, c])) for r, c in np.argwhere(old + new)]


@dataclass(frozen=True, repr=False)
class Movement(Described):
    """Between runs with no gold labels, posts can move but not be fixed or broken, so there is no verdict."""

    runs: Matched
    moves: list[tuple[str, str, int]]
    """From, to, and how many posts. Largest first."""
    verdict = None
    passed = True

    @property
    def findings(self) -> list[Finding]:
        return self.runs.findings

    @property
    def moved(self) -> int:
        return sum(count for _, _, count in self.moves)

    def as_json(self) -> dict[str, Any]:
        moves = [{"from": old, "to": new, "count": count} for old, new, count in self.moves]
        return {"verdict": None, **self.runs.as_json(), "moved": self.moved, "moves": moves}


def movement(runs: Matched) -> Movement:
    names = (*runs.b.experiment.labels, *NO_LABEL)
    old, new = (codes[runs.differing] for codes in runs.outcomes)
    firsts, counts = commonest(old * len(names) + new)
    return Movement(runs, [(names[old[at]], names[new[at]], int(n)) for at, n in zip(firsts, counts, strict=True)])
