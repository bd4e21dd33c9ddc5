"""Runs in order of merit, and which of them to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from harness.analysis.contest import line_up
from harness.analysis.findings import Finding, findings_json
from harness.analysis.readers import read_alike
from harness.errors import InputError
from harness.language import tr
from harness.run.cost import Spending, spending
from harness.run.location import is_baseline
from harness.run.posts import Post
from harness.run.types import Run
from harness.scoring.answers import Answers, Interval
from harness.scoring.metrics import measured_names
from harness.scoring.permutation import TIE
from harness.scoring.ranking import ALPHA, Standing, standings
from harness.scoring.scores import Scores, score
from harness.text import excerpt, suggestion

DEFAULT_METRIC = "macro_f1"
DEFAULT_MARGIN = 0.02
MOST_RUNS = 100
"""Every pair of runs is tested, so time and memory grow with the square of their number."""

Reason = Literal["within_margin", "best_is_cheapest", "too_few", "cheaper_are_behind", "no_prices", "currencies_differ"]


@dataclass(frozen=True)
class Unpriced(Finding):
    """Some runs have a cost and these have none, so they can't count as the cheapest."""

    code = "unpriced"
    runs: tuple[str, ...]


@dataclass(frozen=True)
class LeftOut(Finding):
    """Runs of the experiment that are incomplete, or were made on other posts or labels."""

    code = "left_out"
    runs: tuple[str, ...]


@dataclass(frozen=True)
class BestAnswersLess(Finding):
    """A missing answer is no false positive, so precision and F1 can gain from it."""

    code = "best_answers_less"
    run: str
    parsed_rate: float
    other: str
    other_parsed_rate: float


@dataclass(frozen=True, repr=False)
class Candidate:
    """One run in a ranking."""

    name: str
    run: Run
    posts: list[Post]
    """The shared posts, as this run answered them."""
    scores: Scores
    """Every metric, on the shared posts."""
    ci: Interval | None
    """The 95% interval of the score. None where the metric is undefined."""
    standing: Standing
    spending: Spending

    @property
    def score(self) -> float:
        return self.standing.score

    @property
    def may_be_best(self) -> bool:
        return self.standing.may_be_best

    @property
    def behind_at_most(self) -> float:
        return self.standing.behind_at_most

    @property
    def beats_reference(self) -> bool | None:
        """None where there is no reference."""
        return self.standing.beats_reference

    @property
    def cost_per_1000(self) -> float | None:
        return self.spending.per_1000_posts

    @property
    def latency(self) -> float | None:
        """The median, in seconds."""
        return self.spending.latency["p50"] if self.spending.latency else None

    @property
    def parsed_rate(self) -> float:
        return self.scores.metrics["parsed_rate"]

    def as_json(self) -> dict[str, Any]:
        experiment = self.run.experiment
        return {
            "run": self.name,
            "score": self.score,
            "ci": self.ci,
            "may_be_best": self.may_be_best,
            "behind_at_most": self.behind_at_most,
            "beats_reference": self.beats_reference,
            "cost_per_1000": self.cost_per_1000,
            "currency": self.spending.currency,
            "latency": self.latency,
            "parsed_rate": self.parsed_rate,
            "p_best": self.standing.p_best,
            "p_reference": self.standing.p_reference,
            "prompt": experiment.prompt,
            "model": experiment.model and experiment.model.name,
            "metrics": self.scores.metrics,
        }

    def __repr__(self) -> str:
        return f"Candidate({self.name!r}, score={self.score:.3f}, may_be_best={self.may_be_best})"


@dataclass(frozen=True)
class Recommendation:
    choice: Candidate
    reason: Reason
    cheaper: Candidate | None = None
    """Where the posts are too few: the cheapest run that may be the best."""


@dataclass(frozen=True, repr=False)
class Ranking:
    """What `rank_runs` gives."""

    metric: str
    margin: float
    runs: list[Candidate]
    """Best first. Among equal scores, the cheapest first."""
    reference: str | None
    findings: list[Finding]

    @property
    def best(self) -> str:
        """The run with the highest score, which need not be the truly best."""
        return self.runs[0].name

    @property
    def recommended(self) -> str:
        return self.recommendation.choice.name

    @cached_property
    def recommendation(self) -> Recommendation:
        return _recommend(self.runs, self.margin)

    @property
    def items(self) -> int:
        """How many posts the runs share."""
        return len(self.runs[0].posts)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.runs[0].scores.labels

    @cached_property
    def missed_by_all(self) -> list[tuple[Post, ...]]:
        """The posts that every run gets wrong, as each answered them."""
        rows = zip(*(candidate.posts for candidate in self.runs), strict=True)
        return [row for row in rows if not any(post.right for post in row)]

    def as_json(self) -> dict[str, Any]:
        cheaper = self.recommendation.cheaper
        return {
            "metric": self.metric,
            "best": self.best,
            "recommended": self.recommended,
            "reason": self.recommendation.reason,
            "too_few": self.recommendation.reason == "too_few",
            "cheapest_may_be_best": cheaper and cheaper.name,
            "margin": self.margin,
            "alpha": ALPHA,
            "reference": self.reference,
            "items": self.items,
            "runs": [candidate.as_json() for candidate in self.runs],
            "missed_by_all": [row[0].item.id for row in self.missed_by_all],
            **findings_json(self.findings),
        }

    def __repr__(self) -> str:
        return f"Ranking(metric={self.metric!r}, recommended={self.recommended!r}, runs={self.runs})"


def rank(runs: Sequence[Run], metric: str, margin: float, reference: int | None = None) -> Ranking:
    """`reference` is a position in `runs`."""
    if not 0 <= margin < 1:
        raise InputError(tr("The margin runs from 0 to under 1, as scores do: for two points, write 0.02."))
    runs, read_again = read_alike(runs)
    contest, names = line_up(runs), _names(runs)
    _require_measurable(metric, contest.answers[0])
    candidates = []
    for index, standing in enumerate(standings(contest.answers, metric, reference)):
        run, scores = runs[index], score(contest.answers[index])
        interval = scores.intervals.get(metric)
        candidates.append(Candidate(names[index], run, contest.posts[index], scores, interval, standing, spending(run)))
    candidates.sort(key=lambda each: (-round(each.score, 12), each.cost_per_1000 is None, each.cost_per_1000))
    findings = [*read_again, *contest.findings, *_doubts(candidates, metric)]
    return Ranking(metric, margin, candidates, None if reference is None else names[reference], findings)


def _names(runs: Sequence[Run]) -> list[str]:
    """Names that work in a command. Runs from different places may share theirs, and then go by their folders."""
    names = [run.name for run in runs]
    return [str(run.folder) if names.count(run.name) > 1 or is_baseline(run.folder) else run.name for run in runs]


def _require_measurable(metric: str, answers: Answers) -> None:
    known = measured_names(answers.labels)
    if metric not in known:
        advice = suggestion(metric, known) or " " + tr("Try macro_f1, accuracy, kappa or recall/LABEL.")
        raise InputError(tr("There is no metric {metric} to rank by.", metric=excerpt(metric)) + advice)
    if (label := metric.partition("/")[2]) and answers.labels.index(label) not in answers.gold:
        raise InputError(
            tr("No shared post is labelled {label}, so {metric} ranks nothing.", label=label, metric=metric)
        )


def _doubts(ranked: list[Candidate], metric: str) -> list[Finding]:
    findings: list[Finding] = []
    unpriced = tuple(each.name for each in ranked if each.cost_per_1000 is None)
    if 0 < len(unpriced) < len(ranked):
        findings.append(Unpriced(unpriced))
    best = ranked[0]
    more_often_right = (each for each in ranked if each.scores.metrics["accuracy"] >= best.scores.metrics["accuracy"])
    other = max(more_often_right, key=lambda each: each.parsed_rate)
    if ("precision" in metric or "f1" in metric) and other.parsed_rate - best.parsed_rate > DEFAULT_MARGIN:
        findings.append(BestAnswersLess(best.name, best.parsed_rate, other.name, other.parsed_rate))
    return findings


def _recommend(ranked: list[Candidate], margin: float) -> Recommendation:
    """The cheapest run that is shown to be within the margin of the truly best, or else the one with the top score."""
    best = ranked[0]
    costs = {each.name: each.cost_per_1000 for each in ranked if each.cost_per_1000 is not None}
    if not costs:
        return Recommendation(best, "no_prices")
    if len({each.spending.currency for each in ranked if costs.get(each.name)}) > 1:
        return Recommendation(best, "currencies_differ")
    limit = costs.get(best.name, float("inf"))
    cheaper = sorted(
        (each for each in ranked if costs.get(each.name, limit) < limit), key=lambda each: costs[each.name]
    )
    if not cheaper:
        return Recommendation(best, "best_is_cheapest")
    if shown := [each for each in cheaper if each.behind_at_most <= margin + TIE]:
        return Recommendation(shown[0], "within_margin")
    if possible := [each for each in cheaper if each.may_be_best]:
        return Recommendation(best, "too_few", possible[0])
    return Recommendation(best, "cheaper_are_behind")
