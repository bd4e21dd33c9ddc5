"""The commands that make a run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.options import FILE
from harness.cli.reporting import open_in_browser, report, report_estimate
from harness.language import later, tr

if TYPE_CHECKING:
    from harness.analysis.summary import Summary
    from harness.jobs.planning import PlannedRun
    from harness.output.terminal.console import Page
    from harness.run.store import Store


def report_run(
    summary: "Summary",
    store: "Store",
    *,
    mistakes: int | None = 0,
    open_report: bool = False,
    files: dict[str, Path] | None = None,
    shown_with: Sequence[str] = (),
) -> None:
    """`mistakes` is how many to list, or None for as many as fit.

    `files` are those that the command wrote, by their names in JSON. `shown_with` are the options of `show`.
    """
    from harness.output.next_steps import after_run
    from harness.output.terminal.run import show_run

    given = click.get_current_context().params
    next_command = [] if given["as_json"] else after_run(summary.run, store, mistakes != 0)
    files = files or {}
    html = files.get("report", summary.run.folder / "report.html")
    if next_command[:1] == ["show"]:
        next_command += shown_with
    show = partial(show_run, summary=summary, mistakes=mistakes, report=html, slices_named=bool(given.get("slices")))
    more = "" if "everything" in given else later("show --all prints more.")
    report(summary.as_json() | files, show, *next_command, more=more)
    if open_report:
        open_in_browser(html)


def report_dry_run(planned: "PlannedRun", store: "Store", remark: str = "") -> None:
    from harness.jobs.running import dry_run
    from harness.output.terminal.run import show_estimate

    estimate = dry_run(planned, store)
    shown = estimate if "batch" in click.get_current_context().params else replace(estimate, batch_cost=None)

    def show(page: "Page") -> None:
        show_estimate(page, shown)
        if remark:
            page.line(remark)

    report_estimate(estimate.as_json(), show)


@click.command()
@click.argument("exp", type=FILE, nargs=-1, required=True)
@options.asking_several
@options.batches
@options.open_report
@options.common
def run(
    exp: tuple[Path, ...], dry_run: bool, open_report: bool, runs_dir: Path | None, as_json: bool, **given: Any
) -> None:
    """Classify the dataset, score the answers, store the run.

    With several experiments, prompts or models, it makes a run of each combination and ranks them.
    """
    from harness.jobs.planning import RunOptions, plan_scored_run, set_up
    from harness.jobs.running import start
    from harness.output.terminal.progress import progress_display
    from harness.run.store import Store

    store, prompts, models = Store(runs_dir), given.pop("prompt"), given.pop("model")
    if prompts and prompts[0].suffix != exp[0].suffix:
        # A shell turns `--prompt prompts/*.j2` into one value of the option and several arguments.
        more = [path for path in exp if path.suffix == prompts[0].suffix]
        exp, prompts = tuple(path for path in exp if path not in more), (*prompts, *more)
    if models and (stray := [path for path in exp[1:] if not path.exists()]):
        raise click.UsageError(tr("There is no experiment {name}. Each model needs its own --model.", name=stray[0]))
    if max(len(exp), len(prompts), len(models)) > 1:
        from harness.cli.grid import report_grid_dry_run, run_and_rank
        from harness.jobs.grid.planning import plan_grid

        members = plan_grid(exp, prompts, models, RunOptions(**given), store)
        return report_grid_dry_run(members, store) if dry_run else run_and_rank(members, store, open_report)
    chosen = RunOptions(prompt=next(iter(prompts), None), model=next(iter(models), None), **given)
    planned = plan_scored_run(set_up(exp[0], chosen), store)
    if dry_run:
        return report_dry_run(planned, store)
    with progress_display() as progress:
        summary = start(planned, store, progress)
    return report_run(summary, store, open_report=open_report)


@click.command()
@click.argument("run")
@click.argument("more_results", type=FILE, nargs=-1, metavar="")
@click.option("-o", "--output", type=FILE, help="For a run of predict: write its output here.")
@click.option("--results", type=FILE, multiple=True, metavar="FILE...", help="Take the results of --batch-files.")
@options.batches
@click.option("--live", is_flag=True, help="Give up the run's batches, and ask the rest directly.")
@click.option("--resend", is_flag=True, help="Send again the batches that were reported missing, which may pay twice.")
@options.settings
@options.which_experiment
@options.common
def resume(
    run: str,
    output: Path | None,
    settings: tuple[str, ...],
    experiment: str | None,
    runs_dir: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Ask only what a run is missing.

    --set can change model.budget, timeout, concurrency, rpm, patience, batch_lines, base_url and api_key_env. With
    keep=FIELD, confidence=logprobs or confidence.json=FIELD it adds columns from the stored replies.
    """
    from harness.jobs.resuming import Way, resume_run
    from harness.output.terminal.progress import progress_display
    from harness.run.store import Store

    store = Store(runs_dir)
    results, more = given.pop("results"), given.pop("more_results")
    if more and not results:
        raise click.UsageError(tr("resume takes one run. Is --results missing before {file}?", file=more[0]))
    folder, way = store.find(run, options.experiment_name(experiment)), Way(results=(*results, *more), **given)
    with progress_display() as progress:
        summary = resume_run(folder, store, settings, progress, output, way)
    report_run(summary, store)


@click.command()
@click.argument("run")
@click.argument("exp", type=FILE)
@options.name
@options.settings
@options.which_experiment
@options.common
def rescore(
    run: str,
    exp: Path,
    name: str | None,
    settings: tuple[str, ...],
    experiment: str | None,
    runs_dir: Path | None,
    as_json: bool,
) -> None:
    """Score stored replies with today's gold labels and parsing.

    It makes a new run, and no request. A run made with --set dataset=FILE takes its labels from that file again.
    """
    from harness.jobs.importing import rescore_run
    from harness.run.store import Store

    store = Store(runs_dir)
    old = store.open(run, options.experiment_name(experiment or str(exp)))
    report_run(rescore_run(old, exp, name, store, settings), store)


@click.command()
@click.argument("file", type=FILE)
@click.option("--predicted", required=True, metavar="COL", help="The column of the predictions.")
@click.option("--label", metavar="COL", help="The column of the gold labels.")
@click.option("--gold", type=FILE, help="Join the gold labels from this file.")
@click.option("--gold-text", metavar="COL", help="That file's column of the posts, if it is not --text.")
@click.option("--gold-sheet", metavar="SHEET", help="That file's sheet.")
@click.option("--id", "id_column", metavar="COL", help="The column of the posts' ids, in both files.")
@click.option(
    "--slice", "slices", multiple=True, metavar="COL", help="Break the scores down by this column, or by COL:month."
)
@click.option("--experiment", metavar="EXP", help="Take the name, labels, aliases and gate from it.")
@options.name
@options.table
@options.common
def score(file: Path, predicted: str, gold: Path | None, runs_dir: Path | None, **given: Any) -> None:
    """Make a run from predictions made elsewhere."""
    from harness.inputs.dataset import Source
    from harness.jobs.importing import score_file
    from harness.run.store import Store

    store = Store(runs_dir)
    source = Source(
        file,
        given["text"],
        id=given["id_column"],
        sheet=given["sheet"],
        encoding=given["encoding"],
        columns=given["columns"],
    )
    labelled = (
        Source(gold, given["gold_text"] or source.text, id=source.id, sheet=given["gold_sheet"]) if gold else source
    )
    labelled = replace(labelled, label=given["label"], slices=given["slices"])
    experiment = options.experiment_file(given["experiment"], runs_dir)
    summary = score_file(labelled, source if gold else None, predicted, experiment, given["name"], store)
    report_run(summary, store)


COMMANDS = (run, resume, rescore, score)
