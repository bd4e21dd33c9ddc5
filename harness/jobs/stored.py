"""`harness show`, `accept` and `history`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.analysis.correction import correction_from
from harness.analysis.floors import floors_in_doubt
from harness.analysis.history import History, read_history
from harness.analysis.summary import Summary, notes_on, summarise
from harness.errors import InputError, warn
from harness.output.paths import writable
from harness.run.store import Store
from harness.run.types import Run

_STEADY_REPEATS = 3


def show_run(run: Run, correct_with: str | None, store: Store) -> Summary:
    """A correction asked for here is shown, and changes nothing in the run."""
    if correct_with:
        if run.info.corpus is None:
            raise InputError(f"--correct-with corrects the shares of a run of `predict`, which {run.name} is not.")
        correction = correction_from(store.open(correct_with, run.experiment.name), run.info, run.items, store)
        job = run.info.corpus.model_copy(update={"correction": correction})
        run = replace(run, info=run.info.model_copy(update={"corpus": job}))
    return summarise(run)


@dataclass(frozen=True)
class Baseline:
    run: Run
    folder: Path
    advice: list[str]

    def as_json(self) -> dict[str, Any]:
        run = self.run
        return {
            "run": run.name,
            "experiment": run.experiment.name,
            "baseline": str(self.folder),
            "notes": self.advice,
        }


def accept_run(run: Run, store: Store) -> Baseline:
    run.require_labelled()
    if not run.complete:
        raise InputError(f"The run {run.name} is incomplete, so it can't be a baseline: harness resume {run.name}")
    if run.limited:
        raise InputError(f"The run {run.name} is limited to part of its dataset, so it can't be a baseline.")
    scores = summarise(run).scores
    assert scores is not None
    for doubt in floors_in_doubt(run.experiment.gate, scores):
        warn(doubt)
    advice = [
        *notes_on(run),
        "A baseline's luck recurs every night, so pin a fresh run, not the best of several.",
    ]
    if run.experiment.repeats < _STEADY_REPEATS:
        advice.append(
            f"More repeats make it steadier: harness run EXP --fresh --set repeats={_STEADY_REPEATS}. "
            "The nights can still ask once."
        )
    return Baseline(run, store.pin(run), advice)


def list_history(store: Store, experiment: str | None, chart: Path | None) -> History:
    history = read_history(store, experiment)
    if chart:
        if not history.trends():
            raise InputError("There is no scored run to draw.")
        from harness.output.charts import draw_trend

        draw_trend(history, writable(chart))
    return history
