"""`harness run` with several experiments, prompts or models."""

from collections.abc import Sequence

import click

from harness.cli.ranking import report_ranking
from harness.cli.reporting import report_estimate, same_command
from harness.errors import NoResultError
from harness.jobs.grid.planning import Member
from harness.jobs.grid.running import GridResult, estimate_grid, run_grid
from harness.jobs.ranking import rank_runs, save_ranking
from harness.language import joined, tr, trn
from harness.output.terminal.progress import progress_display
from harness.output.terminal.ranking import show_grid_estimate
from harness.run.store import Store
from harness.text import listing


def report_grid_dry_run(members: Sequence[Member], store: Store) -> None:
    estimate = estimate_grid(members, store)
    report_estimate(estimate.as_json(), lambda page: show_grid_estimate(page, estimate))


def run_and_rank(members: Sequence[Member], store: Store, open_report: bool) -> None:
    """The runs that are complete are ranked even if others are not, which then is the command's error."""
    with progress_display() as progress:
        result = run_grid(members, store, progress)
    ranking = rank_runs(result.complete, runs_dir=store.folder) if len(result.complete) > 1 else None
    if ranking and not result.failed:
        return report_ranking(ranking, store, None, open_report)
    details: dict[str, object] = {"runs": [], "complete": [summary.name for summary in result.complete]}
    if ranking and click.get_current_context().params["as_json"]:
        path = save_ranking(ranking, store, None)
        details |= ranking.as_json() | {"report": path}
    elif ranking:
        report_ranking(ranking, store, None, open_report, same_command())
    raise NoResultError(_failures(result), details | {"failed": result.failed})


def _failures(result: GridResult) -> str:
    by_cause: dict[str, list[str]] = {}
    for name, cause in result.failed.items():
        by_cause.setdefault(cause, []).append(name)
    summary = trn(
        "{n} of the {total} runs is incomplete, and is not ranked. The same command asks only what is missing.",
        "{n} of the {total} runs are incomplete, and are not ranked. The same command asks only what is missing.",
        len(result.failed),
        total=len(result.failed) + len(result.complete),
    )
    causes = (tr("{runs}: {cause}", runs=listing(names), cause=cause) for cause, names in by_cause.items())
    return joined([summary, *causes], "\n")
