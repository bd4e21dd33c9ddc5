"""`harness accept`: pinning the run that judges the nights to come."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.analysis.baseline import MayBeLucky, doubts_about, falls_from, require_fit
from harness.analysis.findings import Finding, findings_json
from harness.analysis.gate import STEADY_REPEATS
from harness.analysis.summary import Summary, summarise
from harness.errors import HarnessError, NoResultError, warn
from harness.inputs.experiment_file import key_of
from harness.jobs.planning import PlannedRun, RunOptions, plan_scored_run, set_up
from harness.jobs.running import start
from harness.language import tr
from harness.output.wording.findings import sentence
from harness.run.evaluation import Progress
from harness.run.location import command_on
from harness.run.store import Store
from harness.run.types import Run, scored


@dataclass(frozen=True)
class Baseline:
    summary: Summary
    folder: Path
    findings: list[Finding]
    doubts: list[Finding]
    """What may keep it from doing its job. These are given as warnings."""

    def as_json(self) -> dict[str, Any]:
        run = self.summary.run
        return {
            "run": run.name,
            "experiment": run.experiment.name,
            "baseline": str(self.folder),
            "repeats": run.experiment.repeats,
            "metrics": self.summary.metrics,
            **findings_json(self.findings + self.doubts),
        }


def plan_baseline(path: Path, options: RunOptions, store: Store) -> PlannedRun:
    """A fresh run with at least three repeats, unless --set says how many."""
    setup = set_up(path, replace(options, fresh=True))
    if not any(key_of(setting) == "repeats" for setting in options.settings):
        repeats = max(STEADY_REPEATS, setup.experiment.repeats)
        setup = replace(setup, experiment=setup.experiment.model_copy(update={"repeats": repeats}))
    return plan_scored_run(setup, store)


def accept_fresh_run(planned: PlannedRun, store: Store, progress: Progress | None) -> Baseline:
    try:
        summary = start(planned, store, progress)
    except NoResultError as error:
        advice = tr(
            "Nothing was pinned. Once the run is complete, pin it with: {command}",
            command=command_on("accept", store.folder / str(error.details.get("run", "RUN"))),
        )
        raise NoResultError(str(error) + "\n" + advice, error.details) from None
    return _pin(summary, store, [])


def accept_run(run: Run, store: Store) -> Baseline:
    return _pin(summarise(run), store, [MayBeLucky(run.experiment.repeats < STEADY_REPEATS)])


def _pin(summary: Summary, store: Store, advice: list[Finding]) -> Baseline:
    run = summary.run
    require_fit(scored(run))
    doubts = doubts_about(summary)
    with suppress(HarnessError):  # There may be no earlier baseline, or one with other posts or labels.
        doubts += falls_from(store.open("baseline", run.experiment.name), run)
    for doubt in doubts:
        warn(sentence(doubt))
    return Baseline(summary, store.pin(run), summary.findings + advice, doubts)
