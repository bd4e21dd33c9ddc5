"""`harness check`: the nightly job."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from harness.analysis.comparison import compare_by
from harness.analysis.history import read_history
from harness.analysis.matching import match
from harness.analysis.nightly import Check, NoControl, SecondLook, judged, require_could_fail, rules_of
from harness.errors import NoResultError, log, words_for
from harness.jobs.control import ask_again, ask_control
from harness.jobs.planning import RunOptions, Setup, plan_scored_run, set_up
from harness.jobs.running import complete, connect
from harness.language import english, tr
from harness.output.ci.reports import Reports
from harness.output.wording.findings import in_english
from harness.run.disk import locked
from harness.run.evaluation import Progress
from harness.run.nights import Night, read_night, write_night
from harness.run.store import Store
from harness.run.types import Run, make_run, scored


def check_experiment(
    path: Path,
    options: RunOptions,
    baseline: str,
    stored: str | None,
    reports: Reports,
    store: Store,
    progress: Progress | None,
) -> tuple[Check, Path]:
    """The check and its HTML report."""
    name = path.stem
    try:
        reports.begin(name)
        setup = set_up(path, replace(options, fresh=True))
        name = setup.experiment.name
        pinned = scored(store.open(baseline, name))
        pinned.require_complete()
        check = (
            _judge_stored(setup, pinned, scored(store.open(stored, name)))
            if stored
            else _night(setup, pinned, store, progress)
        )
        check = replace(check, history=read_history(store, name))
        html = reports.html or store.comparison_file(pinned, check.comparison.runs.b)
        reports.write(check, html)
    except BaseException as error:
        reports.write_failure(name, words_for(error), store)
        raise
    return check, html


def _judge_stored(setup: Setup, baseline: Run, run: Run) -> Check:
    run.require_complete()
    gate = setup.experiment.gate
    findings = require_could_fail(baseline, run, gate)
    runs = match(baseline, run)
    check = judged(compare_by(runs, rules_of(runs, gate)), gate, findings, NoControl("stored_run"))
    # A night that an outage cut short, and that was resumed, gets its verdict. Any other run is no night.
    if (night := read_night(run.folder)) and night.verdict is None:
        with suppress(OSError):
            _keep(check)
    return check


def _night(setup: Setup, baseline: Run, store: Store, progress: Progress | None) -> Check:
    planned, gate = plan_scored_run(setup, store), setup.experiment.gate
    findings = require_could_fail(baseline, make_run(store.folder, planned.info, planned.items), gate)
    model = connect(planned.info, store.folder)
    run = store.create(planned.info, planned.items)
    write_night(run.folder, Night(baseline.name))
    try:
        with locked(run.folder):
            run = complete(run, planned.plan, model, store, progress).run
        runs = match(baseline, run)
        rules = rules_of(runs, gate)
        if rules.leans_to_regression(*runs.answers):
            runs = match(baseline, _second_look(run, store, progress))
            findings.append(SecondLook(run.experiment.repeats, runs.b.experiment.repeats))
        comparison = compare_by(runs, rules)
        control = ask_control(comparison, store, progress) if runs.changed_requests and not comparison.passed else None
        check = judged(comparison, gate, findings, control)
    except BaseException as error:
        with suppress(OSError):
            told = words_for(error)
            write_night(run.folder, Night(baseline.name, cause=english(told), told=str(told)))
        raise
    _keep(check)
    return check


def _second_look(run: Run, store: Store, progress: Progress | None) -> Run:
    log.info(tr("The first pass leans toward a regression, so every post is asked again before the verdict."))
    try:
        return ask_again(run, store, progress)
    except NoResultError as error:
        advice = tr(
            "The first pass leaned toward a regression, and the second look could not finish. Once the run is "
            "complete, `harness check` judges it with --run {run}.",
            run=run.name,
        )
        raise NoResultError(str(error) + "\n" + advice, error.details) from None


def _keep(check: Check) -> None:
    runs, causes = check.comparison.runs, tuple(part.code for part in check.cause.causes)
    night = Night(runs.a.name, check.verdict, check.passed, causes, in_english(check.cause), asdict(check.cause))
    write_night(runs.b.folder, replace(night, baseline_score=check.comparison.metrics["macro_f1"].a))
