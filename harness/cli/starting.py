"""`harness init`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.options import FILE
from harness.cli.reporting import report
from harness.language import tr
from harness.text import excerpt

if TYPE_CHECKING:
    from harness.jobs.starting import Start
    from harness.output.terminal.console import Page


@click.command()
@click.argument("folder", metavar="[DIR]", type=FILE, default=".")
@click.option("--from", "file", type=FILE, metavar="FILE", help="Start on this file of labelled posts.")
@click.option("--label", metavar="COL", help="The column of the labels.")
@options.everything
@options.table
@options.as_json
def init(folder: Path, file: Path | None, as_json: bool, everything: bool, **how: Any) -> None:
    """Write a first experiment: for your own file, or the example."""
    from harness.inputs.dataset import Source
    from harness.jobs.starting import start_from, write_example

    if file:
        start = start_from(Source(file, **how), folder)
        return report(start.as_json(), lambda page: _show(page, start), "run", start.files[0], "--provider", "builtin")
    if any(how.values()):
        raise click.UsageError(tr("The options for reading a table go with --from FILE."))
    if folder.is_file():
        raise click.UsageError(tr("{path} is a file. To start on it, put --from in front of it.", path=folder))
    files = write_example(folder)
    return report({"files": files}, lambda page: _show_files(page, files), "run", files[0], "--provider", "builtin")


def _show(page: "Page", start: "Start") -> None:
    source, counts = start.source, start.counts
    page.line(
        tr(
            "{path} has {posts:,} posts in the column {text}, and {labels:,} labels in the column {label}.",
            path=source.path,
            posts=sum(counts.values()),
            text=source.text,
            labels=len(counts),
            label=source.label,
        ),
        "bold",
    )
    rows = [[excerpt(label), f"{count:,}"] for label, count in counts.items()]
    page.table([tr("label"), tr("posts")], page.first(rows, page.room, tr("labels")))
    page.gap()
    page.notes(
        tr(
            "{slip} may be a misspelling of {meant}. Correct it in the file, or merge the two as {experiment} says.",
            slip=excerpt(slip),
            meant=excerpt(meant),
            experiment=start.files[0],
        )
        for slip, meant in page.first(list(start.misspellings.items()), page.few, tr("misspellings"))
    )
    _show_files(page, start.files)
    page.line(tr("Describe each label in {prompt}: so far the model is told only their names.", prompt=start.files[1]))


def _show_files(page: "Page", files: list[Path]) -> None:
    for file in files:
        page.line(tr("Wrote {path}", path=file))
