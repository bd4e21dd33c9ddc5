"""`harness show`."""

from typing import Any

import click

from harness.cli import options
from harness.cli.improving import report_briefing
from harness.cli.options import COUNT, FILE
from harness.cli.running import report_run


@click.command()
@click.argument("run")
@click.option("--mistakes", type=COUNT, metavar="N", help="How many to list. Default: up to 5, or 20 with --all.")
@options.everything
@click.option("--brief", type=FILE, metavar="F.md", help="Write the prompt and its grouped mistakes, to edit from.")
@options.correct_with
@click.option("--slice", "slices", multiple=True, metavar="COL", help="Slice a corpus anew, as by COL or COL:month.")
@options.exports
@options.which_experiment
@options.open_report
@options.common
def show(run: str, mistakes: int | None, correct_with: str | None, open_report: bool, **given: Any) -> int:
    """Show a stored run's scores and mistakes."""
    from harness.jobs.exporting import Exports
    from harness.jobs.stored import review_run
    from harness.run.store import Store

    store, exports = Store(given["runs_dir"]), Exports(given["tables"], given["chart"])
    stored = store.open(run, options.experiment_name(given["experiment"]))
    summary, html = review_run(stored, store, correct_with, given["slices"])
    files = exports.write(summary) | ({"report": html} if html else {})
    again = ["--correct-with", correct_with] if correct_with else []
    again += [word for name in given["slices"] for word in ("--slice", name)]
    if given["brief"]:
        report_briefing(summary, given["brief"], store, open_report)
    else:
        report_run(summary, store, mistakes=mistakes, open_report=open_report, files=files, shown_with=again)
    return 0 if summary.run.complete else 3
