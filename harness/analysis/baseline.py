"""Whether a run is fit to judge the nights to come."""

from dataclasses import dataclass

import numpy as np

from harness.analysis.findings import Finding
from harness.analysis.gate import Rules, all_right, all_unparsed, measure_floors
from harness.analysis.matching import match
from harness.analysis.summary import Summary
from harness.errors import InputError
from harness.language import tr
from harness.run.location import command_on, resume_command
from harness.run.types import Run, ScoredRun, scored
from harness.scoring.answers import Answers
from harness.text import listing


@dataclass(frozen=True)
class FloorInDoubt(Finding):
    code = "floor_in_doubt"
    metric: str
    floor: float
    value: float
    interval: tuple[float, float]
    missed: bool


@dataclass(frozen=True)
class MayBeLucky(Finding):
    """The user picked this run, perhaps for its score."""

    code = "may_be_lucky"
    few_repeats: bool


@dataclass(frozen=True)
class NeverRight(Finding):
    """The recall of these labels is 0, so it can't fall."""

    code = "never_right"
    labels: tuple[str, ...]


@dataclass(frozen=True)
class TooFewToFail(Finding):
    code = "too_few_to_fail"
    posts: int


@dataclass(frozen=True)
class LowersTheBar(Finding):
    code = "lowers_the_bar"
    old_baseline: str
    metrics: tuple[str, ...]


def require_fit(run: ScoredRun) -> None:
    if not run.complete:
        raise InputError(
            tr(
                "The run {run} is incomplete, so it can't be a baseline: {resume}",
                run=run.name,
                resume=resume_command(run.folder),
            )
        )
    if run.limited:
        raise InputError(
            tr("The run {run} is limited to part of its dataset, so it can't be a baseline.", run=run.name)
        )
    if len(run.models) > 1:
        raise InputError(
            tr(
                "The run {run} was answered by several models ({models}), so it can't be a baseline. Make a new one.",
                run=run.name,
                models=listing(run.models),
            )
        )
    answers = run.answers
    right = int((answers.predicted == answers.gold[:, None]).sum())
    if not right or (not _could_fall(run, answers) and _could_fall(run, all_right(answers))):
        raise InputError(
            tr(
                "The run {run} can't be a baseline: only {right:,} of its {replies:,} replies are right, and "
                "{unparsed:,} are unparsed, so a check against it could not fail. See why with: {command}",
                command=command_on("show", run.folder),
                run=run.name,
                right=right,
                replies=answers.predicted.size,
                unparsed=run.counts["unparsed"],
            )
        )


def _could_fall(run: Run, answers: Answers) -> bool:
    worst = all_unparsed(answers, np.ones(len(answers.gold), dtype=bool))
    return Rules.of_night(run.experiment.gate, same_requests=True).could_see_a_drop(answers, worst)


def doubts_about(summary: Summary) -> list[Finding]:
    assert summary.scores is not None
    run, doubts = summary.run, list[Finding]()
    answers = scored(run).answers
    for floor in measure_floors(run.experiment.gate.floors, answers):
        interval = summary.scores.intervals.get(floor.metric, (floor.value, floor.value))
        if floor.missed or interval[0] < floor.floor:
            doubts.append(FloorInDoubt(floor.metric, floor.floor, floor.value, interval, floor.missed))
    if labels := tuple(label for label, counts in summary.scores.counts.items() if counts.fn and not counts.tp):
        doubts.append(NeverRight(labels))
    if not _could_fall(run, answers):
        doubts.append(TooFewToFail(len(run.items)))
    return doubts


def falls_from(old: Run, new: Run) -> list[Finding]:
    """Pinning a run that would have failed the check makes its regression the new standard."""
    runs = match(old, new)
    dropped = Rules.of_night(new.experiment.gate, same_requests=runs.same_requests).dropped(*runs.answers)
    return [LowersTheBar(old.name, tuple(dropped))] if dropped else []
