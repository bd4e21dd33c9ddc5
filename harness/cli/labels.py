"""`harness labels`: the commands that make the gold labels worth trusting."""

from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.options import COUNT, FILE
from harness.cli.reporting import report
from harness.language import later, tr

_AGAIN = later("With --all and another -o, it prints them.")
_label = click.option("--label", metavar="COL", help="The column of the labels.")
_seed = click.option("--seed", type=int, default=0, help="Another seed gives another draw.")
_experiment = click.option(
    "--experiment",
    metavar="EXP",
    help="Take the labels and aliases from it. Default: the last run's.",
)
_new_dataset = click.option(
    "-o", "--output", type=FILE, required=True, help="The new file. With the dataset's ending, it keeps its format."
)


@click.group()
def labels() -> None:
    """Review, compare, merge and split gold labels."""


@labels.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("-n", "size", type=COUNT, required=True, metavar="N", help="How many posts the sheet holds.")
@options.output
@click.option("--exclude", type=FILE, multiple=True, help="Leave out the posts that this earlier sheet labels.")
@_seed
@options.which_experiment
@options.common
def review(runs: tuple[str, ...], size: int, output: Path, exclude: tuple[Path, ...], seed: int, **given: Any) -> None:
    """Write a sheet of the gold labels most likely to be wrong.

    The runs vote on each post, one vote to a model, so runs of different models find the most. The sheet shows
    neither their answers nor the old label, and a fifth of its posts are drawn at random.
    """
    from harness.jobs.labels.reviewing import review_labels
    from harness.output.terminal.labels import show_review
    from harness.run.store import Store

    store, experiment = Store(given["runs_dir"]), options.experiment_name(given["experiment"])
    result = review_labels([store.open(run, experiment) for run in runs], size, output, exclude, seed)
    report(
        result.as_json(),
        lambda page: show_review(page, result.ranking, result.sheet, output, result.gold_from.name),
        *result.next_command(store),
    )


@labels.command()
@click.argument("files", metavar="FILE FILE...", type=FILE, nargs=-1, required=True)
@click.option("-o", "--output", type=FILE, help="Write their disagreements to this sheet: .csv, .tsv or .xlsx.")
@click.option("--experiment", metavar="EXP", help="Take the labels and aliases from it.")
@options.everything
@_label
@options.table
@options.as_json
def agree(files: tuple[Path, ...], output: Path | None, experiment: str | None, **given: Any) -> None:
    """Measure how well annotators agree. Each file is one annotator's."""
    if len(files) < 2:
        raise click.UsageError(tr("Give a file for each annotator, so at least two."))
    from harness.jobs.labels.agreeing import after_agreement, compare_annotators
    from harness.output.terminal.labels import show_agreement

    sources = [options.source(path, given) for path in files]
    file = options.experiment_file(experiment)
    result = compare_annotators(sources, output, file)
    report(
        result.as_json() | {"sheet": output},
        lambda page: show_agreement(page, result, output),
        *after_agreement(result, sources, output, file),
        more=_AGAIN if output else "",
    )


@labels.command()
@click.argument("dataset", type=FILE)
@click.argument("sheets", metavar="SHEET...", type=FILE, nargs=-1, required=True)
@_new_dataset
@_experiment
@options.everything
@_label
@options.table
@options.common
def merge(dataset: Path, sheets: tuple[Path, ...], output: Path, experiment: str | None, **given: Any) -> None:
    """Write a copy of the dataset with the sheets' labels.

    A blank label changes nothing. The new posts of a sheet from `harness sample` are appended.
    """
    from harness.jobs.labels.merging import merge_sheets
    from harness.output.terminal.labels import show_merge
    from harness.run.store import Store

    file = options.experiment_file(experiment, given["runs_dir"])
    result = merge_sheets(options.source(dataset, given), sheets, output, file, Store(given["runs_dir"]))
    report(
        result.as_json(),
        lambda page: show_merge(page, result.merge, result.rows, output),
        *result.next_command,
        more=_AGAIN,
    )


@labels.command()
@click.argument("dataset", type=FILE)
@click.option("--holdout", type=COUNT, required=True, metavar="K", help="How many posts go into FILE-holdout.")
@_new_dataset
@_seed
@_experiment
@options.everything
@_label
@options.table
@options.common
def split(dataset: Path, holdout: int, output: Path, seed: int, experiment: str | None, **given: Any) -> None:
    """Set random posts of a labelled dataset aside, to tune nothing on."""
    from harness.jobs.labels.splitting import split_dataset
    from harness.output.terminal.labels import show_split
    from harness.run.store import Store

    file = options.experiment_file(experiment, given["runs_dir"])
    result = split_dataset(options.source(dataset, given), holdout, output, seed, file, Store(given["runs_dir"]))
    report(
        result.as_json(),
        lambda page: show_split(page, result.labels, result.findings),
        *result.next_command,
        more=_AGAIN,
    )
