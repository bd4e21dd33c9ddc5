"""`harness predict`."""

from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.options import FILE
from harness.cli.running import report_dry_run, report_run


@click.command()
@click.argument("exp", type=FILE)
@click.argument("corpus", type=FILE)
@options.output
@options.correct_with
@click.option(
    "--slice",
    "slices",
    multiple=True,
    metavar="COL",
    help="Give shares by this column, or by its dates: COL:month, :week, :day, :hour. Default: the experiment's.",
)
@options.asking
@options.batches
@options.table
@options.common
def predict(
    exp: Path,
    corpus: Path,
    output: Path,
    correct_with: str | None,
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Label a whole corpus, and give each label's share.

    The output has every row and column of the corpus, with NAME_predicted and NAME_status added. NAME is
    --name, or else the experiment's.
    """
    from harness.inputs.dataset import Source
    from harness.jobs.planning import RunOptions, set_up
    from harness.jobs.predicting import plan_corpus, predict_corpus
    from harness.output.terminal.progress import progress_display
    from harness.run.store import Store

    store = Store(given.pop("runs_dir"))
    source = Source(corpus, **{key: given.pop(key) for key in ("text", "sheet", "encoding", "columns", "slices")})
    planned = plan_corpus(set_up(exp, RunOptions(**given)), source, output, correct_with, store)
    if dry_run:
        return report_dry_run(planned.run, store)
    with progress_display() as progress:
        summary = predict_corpus(planned, store, progress)
    return report_run(summary, store)
