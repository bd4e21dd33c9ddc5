"""`harness improve`, and the briefing of `harness show`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.options import COUNT, FILE
from harness.cli.reporting import IN_THE_REPORT, open_in_browser, report, report_estimate
from harness.language import tr
from harness.text import command_line

if TYPE_CHECKING:
    from harness.analysis.summary import Summary
    from harness.run.store import Store
    from harness.search.result import Improvement


@click.command()
@click.argument("exp", type=FILE)
@click.option("-o", "--output", type=FILE, required=True, metavar="TEMPLATE", help="Write the new template here.")
@click.option("--editor", metavar="MODEL|EXP2", help="The model that writes the edits. Default: the experiment's.")
@click.option("--holdout", type=FILE, metavar="FILE", help="Judge on these labelled posts. Default: 40% of the rows.")
@click.option("--edit", type=click.Choice(["prompt", "system"]), help="Default: the template with more fixed text.")
@click.option("--requests", type=COUNT, metavar="N", help="To the classifier, in the search. Default: 10 a post.")
@click.option(
    "--max-growth",
    type=click.IntRange(min=0),
    metavar="N",
    help="Characters that the template may gain. Default: 2000.",
)
@click.option("--prompt", type=FILE, help="Start from this template instead.")
@click.option("--provider", help="deepseek, openai, dashscope or ollama.")
@click.option("--model", help="Classify with this model instead.")
@options.settings
@click.option("--fresh", is_flag=True, help="Take no reply from the cache.")
@click.option("--dry-run", is_flag=True, help="Estimate the requests and the cost; send nothing.")
@options.open_report
@options.common
def improve(
    exp: Path, output: Path, dry_run: bool, open_report: bool, runs_dir: Path | None, as_json: bool, **given: Any
) -> None:
    """Search for a better prompt, and judge it on held-out posts.

    If it is interrupted, the same command goes on where it stopped.
    """
    from harness.inputs.experiment_file import key_of
    from harness.jobs.improving import costing, searching
    from harness.jobs.improving.planning import ImproveOptions, plan_search
    from harness.output.terminal.progress import progress_display
    from harness.output.terminal.search import show_improvement, show_search_estimate
    from harness.run.store import Store

    store = Store(runs_dir)
    planned = plan_search(exp, output, ImproveOptions(**{k: v for k, v in given.items() if v is not None}), store)
    if dry_run:
        estimate = costing.dry_run(planned, store)
        return report_estimate(estimate.as_json(), lambda page: show_search_estimate(page, estimate))
    with progress_display() as progress:
        result = searching.carry_out(planned, store, progress)

    old = _overrides(given)
    # The new template takes the old one's place, since a key can't be given two values.
    others = [setting for setting in given["settings"] if key_of(setting) != result.edited]
    if result.edited == "prompt":
        new = [*_overrides(given | {"prompt": None, "settings": others}), "--prompt", output]
    else:
        new = [*_overrides(given | {"settings": others}), "--set", f"system={planned.output_name}"]
    elsewhere = ["--runs-dir", runs_dir] if runs_dir else []
    settling = [command_line([*words, *elsewhere]) for words in _settling(result, exp, old, new)]
    if result.holdout is None:
        next_command = ["run", exp, *old]
    elif result.verdict == "improved" and result.holdout.passed:
        next_command = ["run", exp, *new]
    else:
        next_command = ["compare", result.holdout.runs.a.name, result.holdout.runs.b.name]
    report(
        result.as_json(),
        lambda page: show_improvement(page, result, settling),
        *next_command,
        more=IN_THE_REPORT,
    )
    if open_report:
        open_in_browser(result.report)
    return None


def report_briefing(summary: "Summary", path: Path, store: "Store", open_report: bool) -> None:
    from harness.jobs.improving.briefing import write_briefing
    from harness.output.next_steps import as_it_was_run

    write_briefing(summary.run, path)
    done = tr(
        "Wrote the prompt of {run} and its mistakes to {path}. Edit the prompt, and run it again.",
        run=summary.name,
        path=path,
    )
    next_command = ["run", *as_it_was_run(summary.run, store)]
    report(summary.as_json() | {"brief": path}, lambda page: page.line(done, "bold"), *next_command)
    if open_report:
        open_in_browser(summary.run.folder / "report.html")


def _overrides(given: dict[str, Any]) -> list[object]:
    """The options that change the experiment, which a later command must repeat."""
    named = [(f"--{name}", given[name]) for name in ("prompt", "provider", "model") if given[name]]
    return [word for pair in (*named, *(("--set", setting) for setting in given["settings"])) for word in pair]


def _settling(result: "Improvement", exp: Path, old: list[object], new: list[object]) -> list[list[object]]:
    if result.holdout is None or result.verdict != "no_clear_change":
        return []
    stem = f"corpus-{result.holdout.runs.b.name.rpartition('-')[2]}"
    a, b, sheet = f"{stem}-old", f"{stem}-new", f"{stem}-disagree.xlsx"
    return [
        ["predict", exp, "CORPUS", *old, "--name", a, "-o", f"{a}.xlsx"],
        ["predict", exp, "CORPUS", *new, "--name", b, "-o", f"{b}.xlsx"],
        ["sample", "--disagree", a, b, "-n", "100", "-o", sheet],
        ["compare", a, b, "--gold", sheet],
    ]
