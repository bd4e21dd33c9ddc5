"""`harness sample`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.options import COUNT, FILE
from harness.cli.reporting import report
from harness.inputs.names import DEFAULT_EXPERIMENT
from harness.language import tr, trn

if TYPE_CHECKING:
    from harness.output.terminal.console import Page


@click.command()
@click.argument("corpus", type=FILE, required=False)
@click.option("--disagree", nargs=2, metavar="A B", help="Draw from the posts on which two runs disagree.")
@click.option("--unsure", metavar="RUN", help="Take the least sure posts of a run of predict, to check by hand.")
@click.option("-n", "size", type=COUNT, required=True, metavar="N", help="How many posts to draw.")
@options.output
@click.option("--experiment", metavar="EXP", help="Offer its labels in a drop-down; or whose runs are meant.")
@click.option("--exclude", type=FILE, multiple=True, help="Leave out the posts of this sheet and of its holdout.")
@click.option("--holdout", type=COUNT, metavar="K", help="Put K of the N in a second sheet, to tune nothing on.")
@click.option("--seed", type=int, default=0, help="Another seed gives another sample.")
@options.table
@options.common
def sample(corpus: Path | None, disagree: tuple[str, str] | None, size: int, output: Path, **given: Any) -> None:
    """Draw random posts into a sheet to label, or pick those to check."""
    from harness.inputs.experiment_file import relative_path
    from harness.jobs.sampling import sample_corpus, sample_disagreements
    from harness.run.location import reference_to
    from harness.run.store import Store

    experiment = given["experiment"]
    if given["unsure"]:
        if corpus or disagree or given["exclude"] or given["holdout"]:
            raise click.UsageError(tr("--unsure goes with no CORPUS, --disagree, --exclude or --holdout."))
        return _sample_unsure(given["unsure"], size, output, experiment, given["runs_dir"])
    if corpus and not disagree:
        file = options.experiment_file(experiment, given["runs_dir"])
        drawn = sample_corpus(
            options.source(corpus, given),
            size,
            output,
            experiment_file=file,
            exclude=given["exclude"],
            holdout=given["holdout"] or 0,
            seed=given["seed"],
        )
        file = file or DEFAULT_EXPERIMENT
        next_command: list[object] = ["init", "--from", output]
        if file.exists():
            next_command = ["run", file, "--set", f"dataset={relative_path(output, file.parent)}"]
    elif disagree and not (corpus or given["exclude"] or given["holdout"]):
        a, b = (Store(given["runs_dir"]).open(run, options.experiment_name(experiment)) for run in disagree)
        drawn = sample_disagreements(a, b, size, output, given["seed"])
        next_command = [
            "compare",
            *(reference_to(run.folder, Store(given["runs_dir"]).folder) for run in (a, b)),
            "--gold",
            output,
        ]
    else:
        raise click.UsageError(
            tr("Give either a CORPUS, --disagree A B or --unsure RUN. --exclude and --holdout go with a CORPUS.")
        )

    def show(page: "Page") -> None:
        for path, count in drawn.sheets.items():
            wrote = trn(
                "Wrote {n:,} post, drawn from {pool:,}, to {path}",
                "Wrote {n:,} posts, drawn from {pool:,}, to {path}",
                count,
                pool=drawn.pool,
                path=path,
            )
            page.line(wrote, "bold")
        page.line(tr("Fill in the label column, and leave the key column as it is."))

    return report(drawn.as_json(), show, *next_command)


def _sample_unsure(run: str, size: int, sheet: Path, experiment: str | None, runs_dir: Path | None) -> None:
    from harness.jobs.unsure import sample_unsure
    from harness.output.terminal.confidence import show_unsure
    from harness.run.store import Store

    store = Store(runs_dir)
    drawn = sample_unsure(store.open(run, options.experiment_name(experiment)), size, sheet, store)
    facts = sheet, drawn.sheets[sheet], drawn.pool, drawn.without_confidence, drawn.highest
    report(drawn.as_json(), lambda page: show_unsure(page, *facts), *drawn.next_command)
