"""Asking the baseline's own requests again tonight, which parts our edit from the model's drift."""

import re
from dataclasses import replace
from datetime import UTC, datetime

from harness.analysis.comparison import Comparison
from harness.analysis.gate import MORE_REPEATS
from harness.analysis.nightly import NoControl, control_leans
from harness.errors import HarnessError, InputError, log
from harness.inputs.experiment import ModelSettings
from harness.jobs.running import complete, connect
from harness.language import edited, tr
from harness.run.disk import locked
from harness.run.evaluation import Progress
from harness.run.folder import write_info
from harness.run.plan import request_for
from harness.run.store import Store
from harness.run.types import Run

CONTROL = "control"
"""Its folder lies inside the night's, where neither `latest` nor the history takes it for a run of the user's."""
_MOST_REPEATS = 100


def ask_control(comparison: Comparison, store: Store, progress: Progress | None) -> Run | NoControl:
    """A run of the baseline's requests, for the posts whose requests are different tonight."""
    runs = comparison.runs
    baseline, tonight = runs.a, runs.b
    old, new = baseline.experiment.model, tonight.experiment.model
    if old is None or new is None:
        return NoControl("imported")
    # Posts and keys go only where today's experiment sends them, never to an address stored in a baseline.
    if old.name != new.name and old.base_url != new.base_url:
        return NoControl("other_endpoint")
    asked_with = {"name": old.name, "params": old.params, "constrain": old.constrain}
    model = new.model_copy(update=asked_with | {"prices": old.prices | new.prices})
    if model.budget:
        model = model.model_copy(update={"budget": model.budget - (runs.spending[1].spent or 0)})
        if model.budget is not None and model.budget <= 0:
            return NoControl("failed", tr("The night's budget is used up."))
    if not _can_be_rebuilt(baseline):
        return NoControl("not_stored")
    log.info(tr("Our requests have changed, so the baseline's are asked again to measure the cause."))
    try:
        control = _new_control(comparison, model, store)
        control = ask(control, store, progress)
        if control.experiment.repeats == 1 and control_leans(comparison, control):
            control = ask_again(control, store, progress)
    except HarnessError as error:
        return NoControl("failed", edited(str(error), _without_advice))
    return control


def _can_be_rebuilt(baseline: Run) -> bool:
    """A rescored run has later labels and rows than its replies were asked with, so it may render other requests."""
    try:
        prompt = baseline.prompt()
        return all(
            post.records[0].request in (None, request_for(baseline.experiment, prompt, post.item).hash())
            for post in baseline.posts
        )
    except InputError:
        return False


def _new_control(comparison: Comparison, model: ModelSettings, store: Store) -> Run:
    runs = comparison.runs
    items = [runs.a.items[runs.positions[row]] for row in runs.changed_requests]
    # A few posts cost little to ask as often as tonight's were. For many, one pass often settles it.
    repeats = runs.b.experiment.repeats if runs.same_requests else 1
    info = runs.b.info.model_copy(
        update={
            "run": CONTROL,
            "created": datetime.now(UTC),
            "finished": None,
            "items": len(items),
            "experiment": runs.a.experiment.model_copy(update={"model": model, "repeats": repeats}),
            "templates": runs.a.info.templates,
            "dataset": runs.a.info.dataset,
        }
    )
    return Store(runs.b.folder).create(info, items)


def ask(run: Run, store: Store, progress: Progress | None) -> Run:
    plan = run.plan()
    with locked(run.folder):
        write_info(run.folder, run.info)
        return complete(run, plan, connect(run.info, store.folder), store, progress).run


def ask_again(run: Run, store: Store, progress: Progress | None) -> Run:
    """The same run with more repeats. Until they are all in, it is an incomplete run that `resume` can finish."""
    repeats = min(run.experiment.repeats + MORE_REPEATS, _MOST_REPEATS)
    experiment = run.experiment.model_copy(update={"repeats": repeats})
    return ask(
        replace(run, info=run.info.model_copy(update={"experiment": experiment, "finished": None})), store, progress
    )


def _without_advice(message: str) -> str:
    """The cause alone, since nobody should resume a control."""
    return re.sub(r"(?<=[.。]) ?[^.。]*harness resume.*", "", message.partition("\n")[0])
