"""The commands of the nightly job: pinning a baseline, checking against it, and looking back."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.comparing import report_comparison
from harness.cli.options import COUNT, FILE
from harness.cli.reporting import IN_JSON, report
from harness.cli.running import report_dry_run
from harness.errors import InputError, log
from harness.language import tr

if TYPE_CHECKING:
    from harness.output.terminal.console import Page

_REPORTS = ("junit", "markdown", "html")


@click.command()
@click.argument("target", metavar="EXP|RUN")
@options.asking
@options.which_experiment
@options.common
def accept(
    target: str, experiment: str | None, dry_run: bool, runs_dir: Path | None, as_json: bool, **given: Any
) -> None:
    """Pin the baseline that each night is judged against.

    It is a fresh run of EXP with three repeats, or a stored RUN.
    """
    from harness.jobs.accepting import accept_fresh_run, accept_run, plan_baseline
    from harness.jobs.planning import RunOptions
    from harness.output import wording
    from harness.output.next_steps import after_accepting
    from harness.output.terminal.progress import progress_display
    from harness.output.wording import figures, glossary
    from harness.output.wording.findings import sentences
    from harness.run.store import Store

    store, path = Store(runs_dir), Path(target)
    if given["limit"]:
        raise click.UsageError(tr("A baseline covers the whole dataset, so accept takes no --limit."))
    if path.is_file() or (path.suffix.lower() in (".yaml", ".yml") and not (store.folder / path).is_dir()):
        planned = plan_baseline(path, RunOptions(**given), store)
        if dry_run:
            return report_dry_run(planned, store)
        with progress_display() as progress:
            baseline = accept_fresh_run(planned, store, progress)
    elif dry_run or any(given.values()):
        raise click.UsageError(
            tr("The options of a new run need an experiment's file, and {name} is none.", name=target)
        )
    else:
        baseline = accept_run(store.open(target, options.experiment_name(experiment)), store)
    summary = baseline.summary

    def show(page: "Page") -> None:
        run = summary.run
        page.line(
            tr("{run} is now the baseline. Commit {folder} to git.", run=run.name, folder=baseline.folder), "bold"
        )
        scores = (
            f"{glossary.metric(name)} {figures.number(summary.metrics[name])}"
            for name in ("macro_f1", "accuracy", "parsed_rate")
        )
        page.line("   ".join([wording.runs.size_of(run), *scores]))
        if cost := wording.runs.spending_facts(run, summary.spending).get(tr("Cost")):
            page.line(tr("Cost: {cost}", cost=cost))
        page.notes(sentences(baseline.findings))

    return report(baseline.as_json(), show, *after_accepting(summary.run, store))


@click.command()
@click.argument("exp", type=FILE)
@click.option("--baseline", default="baseline", metavar="RUN", help="Default: the one that `accept` pinned.")
@click.option("--run", metavar="RUN", help="Judge this stored run, and ask nothing.")
@click.option("--junit", type=FILE, help="Write JUnit XML here.")
@click.option("--markdown", type=FILE, help="Write a summary for a pull request here.")
@options.everything
@options.html
@options.open_report
@options.asking
@options.common
def check(
    exp: Path,
    baseline: str,
    run: str | None,
    open_report: bool,
    dry_run: bool,
    as_json: bool,
    everything: bool,
    **given: Any,
) -> int:
    """Judge a fresh run against the baseline: the nightly job."""
    if not dry_run:
        _empty([given[name] for name in _REPORTS])
    from harness.jobs.checking import check_experiment
    from harness.jobs.planning import RunOptions, plan_scored_run, set_up
    from harness.output.ci.reports import Reports
    from harness.output.terminal.progress import progress_display
    from harness.run.store import Store

    store, reports = Store(given.pop("runs_dir")), Reports(*map(given.pop, _REPORTS))
    asking = RunOptions(**given)
    if dry_run:
        remark = tr(
            "That is a quiet night. A second look asks every post twice more, and measuring an edit's part in a "
            "failure up to three times more."
        )
        report_dry_run(plan_scored_run(set_up(exp, replace(asking, fresh=True)), store), store, remark)
        return 0
    with progress_display() as progress:
        result, html = check_experiment(exp, asking, baseline, run, reports, store, progress)
    return report_comparison(result, html, open_report)


def _empty(reports: list[Path | None]) -> None:
    """Loading the job takes long enough for an interrupt to land in, so last night's reports go before that."""
    from harness.output.paths import writable

    for path in reports:
        if path and path.is_file():
            with suppress(InputError, OSError):  # the job says what is wrong
                writable(path).write_bytes(b"")


def fail_reports(arguments: list[str], message: str) -> None:
    """For a `check` whose arguments are wrong, and which so never starts: the reports that it names get the error."""
    if arguments[:1] != ["check"]:
        return
    from harness.output.ci.reports import Reports

    given = check.make_context("check", arguments[1:], resilient_parsing=True, ignore_unknown_options=True).params
    Reports(*map(given.get, _REPORTS)).write_failure("check", message)


@click.command()
@click.option("--last", type=COUNT, metavar="N", help="How many to list. Default: as many as fit a screen.")
@options.everything
@click.option("--chart", type=FILE, metavar="F", help="Draw the trend too, as .png, .svg or .pdf.")
@options.which_experiment
@options.common
def history(last: int | None, chart: Path | None, experiment: str | None, runs_dir: Path | None, **_: bool) -> None:
    """List the runs with score, cost and latency, and their trend."""
    from harness.jobs.stored import list_history
    from harness.output.next_steps import after_history
    from harness.output.terminal.history import show_history
    from harness.run.store import Store

    found = list_history(Store(runs_dir), options.experiment_name(experiment), chart)
    if chart:
        log.info(tr("Wrote {path}", path=chart))
    next_command = after_history(found, Store(runs_dir))
    report(found.as_json(), lambda page: show_history(page, found, last), *next_command, more=IN_JSON if last else "")


COMMANDS = (accept, check, history)
