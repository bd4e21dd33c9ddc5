"""`harness compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.options import FILE
from harness.cli.reporting import IN_THE_REPORT, open_in_browser, report

if TYPE_CHECKING:
    from harness.analysis.nightly import Check
    from harness.output.terminal.console import Page
    from harness.output.wording.comparison import Result


def report_comparison(result: "Result | Check", html: Path, open_report: bool, **files: Path) -> int:
    from harness.output.next_steps import after_comparison
    from harness.output.terminal.comparison import show_comparison
    from harness.run.store import Store

    def show(page: "Page") -> None:
        show_comparison(page, result)
        page.report(html)

    store = Store(click.get_current_context().params["runs_dir"])
    # To run `check` again with --all would be to pay for another night.
    more = IN_THE_REPORT if click.get_current_context().command.name == "check" else ""
    report(result.as_json() | {"report": html} | files, show, *after_comparison(result, store), more=more)
    if open_report:
        open_in_browser(html)
    return 0 if result.passed else 1


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--gold", type=FILE, metavar="SHEET", help="Take the gold labels from this sheet.")
@click.option("--label", metavar="COL", help="The column of the gold labels.")
@click.option("--alpha", type=float, help="The false-alarm rate. Default: B's gate.alpha, or 0.05.")
@options.exports
@options.everything
@options.html
@options.open_report
@options.which_experiment
@options.table
@options.common
def compare(a: str, b: str, gold: Path | None, alpha: float | None, runs_dir: Path | None, **given: Any) -> int:
    """Judge run B against run A, metric by metric."""
    from harness.jobs.comparing import compare_runs, save_comparison
    from harness.jobs.exporting import Exports
    from harness.run.store import Store

    exports = Exports(given["tables"], given["chart"])
    sheet = options.source(gold, given) if gold else None
    experiment = options.experiment_name(given["experiment"])
    result = compare_runs(a, b, gold=sheet, alpha=alpha, experiment=experiment, runs_dir=runs_dir)
    html = save_comparison(result, Store(runs_dir), given["html"])
    return report_comparison(result, html, given["open_report"], **exports.write(result))
