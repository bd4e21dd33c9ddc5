"""`harness rank`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.reporting import IN_THE_REPORT, open_in_browser, report

if TYPE_CHECKING:
    from harness.analysis.ranking import Ranking
    from harness.output.terminal.console import Page
    from harness.run.store import Store


def report_ranking(
    ranking: "Ranking",
    store: "Store",
    html: Path | None,
    open_report: bool,
    next_command: Sequence[str] = (),
    **files: Path,
) -> None:
    from harness.jobs.ranking import save_ranking
    from harness.output.terminal.ranking import show_ranking
    from harness.run.location import reference_to

    path = save_ranking(ranking, store, html)

    def show(page: "Page") -> None:
        show_ranking(page, ranking)
        if path:
            page.report(path)

    next_command = next_command or ("show", reference_to(ranking.recommendation.choice.run.folder, store.folder))
    more = "" if "everything" in click.get_current_context().params else IN_THE_REPORT
    report(ranking.as_json() | {"report": path} | files, show, *next_command, more=more)
    if open_report and path:
        open_in_browser(path)


@click.command()
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@click.option("--against", metavar="RUN", help="Say which runs beat this one.")
@click.option("--metric", default="macro_f1", metavar="NAME", help="What to rank by. Default: macro_f1.")
@click.option("--margin", type=float, default=0.02, metavar="X", help="How far behind is good enough. Default: 0.02.")
@options.exports
@options.everything
@options.html
@options.open_report
@options.which_experiment
@options.common
def rank(runs: tuple[str, ...], against: str | None, metric: str, margin: float, **given: Any) -> None:
    """Order runs, and say which may be the best and which to use.

    With no RUN, it takes the experiment's complete runs on its latest dataset.
    """
    from harness.jobs.exporting import Exports
    from harness.jobs.ranking import rank_runs
    from harness.run.store import Store

    exports = Exports(given["tables"], given["chart"])
    experiment, runs_dir = options.experiment_name(given["experiment"]), given["runs_dir"]
    ranking = rank_runs(runs, experiment=experiment, against=against, metric=metric, margin=margin, runs_dir=runs_dir)
    report_ranking(ranking, Store(runs_dir), given["html"], given["open_report"], (), **exports.write(ranking))
