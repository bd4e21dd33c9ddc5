"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from harness.inputs.dataset import Source

Decorator = Callable[[Any], Any]

FILE = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)


def _together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
common = _together(
    click.option("--runs-dir", type=FILE, metavar="DIR", help="Default: $HARNESS_RUNS_DIR, or ./runs."),
    as_json,
)
name = click.option("--name", help="The run's name. Default: the experiment's and the time.")
settings = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Override a key, as in model.timeout=30."
)


def _asking(*, several: bool) -> Decorator:
    more = " Repeat it to try several." if several else ""
    return _together(
        name,
        click.option("--prompt", type=FILE, multiple=several, help=f"Use this template instead.{more}"),
        click.option("--provider", help="deepseek, openai, dashscope, ollama, or builtin (no key, no LLM)."),
        click.option("--model", multiple=several, help=f"Use this model instead.{more}"),
        settings,
        click.option("--limit", type=COUNT, metavar="N", help="Ask about a seeded random subset."),
        click.option("--fresh", is_flag=True, help="Take no reply from the cache."),
        click.option("--dry-run", is_flag=True, help="Show the first prompt and an estimate; send nothing."),
    )


asking, asking_several = _asking(several=False), _asking(several=True)
batches = _together(
    click.option("--batch", is_flag=True, help="Ask through the vendor's Batch API: cheaper, and within a day."),
    click.option("--no-wait", is_flag=True, help="Send the batches and leave; resume fetches the results."),
    click.option("--batch-files", type=FILE, metavar="DIR", help="Write the requests here, for a batch runner."),
)
table = _together(
    click.option("--text", metavar="COL", help="The column of the posts."),
    click.option("--sheet", help="The workbook's sheet."),
    click.option("--encoding", help="The file's encoding, if it is misjudged."),
    click.option(
        "--columns",
        metavar="A,B",
        callback=lambda _context, _option, names: tuple(names.replace("，", ",").split(",")) if names else None,
        help="Names for the columns of a file with no header. For one post a line: text",
    ),
)
which_experiment = click.option(
    "--experiment", metavar="EXP", help="Whose runs are meant: an experiment's name or file."
)
everything = click.option("--all", "everything", is_flag=True, help="Print all that does not fit one screen.")
open_report = click.option("--open", "open_report", is_flag=True, help="Open the HTML report.")
html = click.option("--html", type=FILE, help="Write the HTML report here.")
exports = _together(
    click.option("--tables", type=FILE, metavar="F.xlsx", help="Write a paper's tables, and its method."),
    click.option("--chart", type=FILE, metavar="F", help="Draw the result, as .png, .svg or .pdf."),
)
correct_with = click.option(
    "--correct-with", metavar="RUN", help="Correct the shares with a scored run on a random sample."
)
output = click.option("-o", "--output", type=FILE, required=True, help="The sheet to write: .csv, .tsv or .xlsx.")


def source(path: Path, given: dict[str, Any]) -> "Source":
    """The file, to be read as the options of `table` say, and `--label` where the command has it."""
    from harness.inputs.dataset import Source

    return Source(
        path, **{key: given[key] for key in ("text", "label", "sheet", "encoding", "columns") if key in given}
    )


def experiment_file(given: str | None, runs_dir: Path | None = None) -> Path | None:
    """`--experiment` takes a name or a file, whichever of the two the command needs."""
    if given is None or Path(given).exists():
        return Path(given) if given else None
    from harness.jobs.labels.origin import file_of_experiment
    from harness.run.store import Store

    return file_of_experiment(given, Store(runs_dir)) or Path(given)


def experiment_name(given: str | None) -> str | None:
    if given is None or not Path(given).is_file():
        return given
    from harness.inputs.experiment_file import load_experiment

    return load_experiment(Path(given)).name
