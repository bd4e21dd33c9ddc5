"""A comparison or a check in the terminal."""

import difflib

from harness.analysis.changes import prompt_text
from harness.analysis.comparison import Comparison, Matched
from harness.analysis.nightly import Check
from harness.analysis.sampling import SampledComparison
from harness.output import wording
from harness.output.console import Page
from harness.output.terminal_run import MOST_LABELS
from harness.text import excerpt, listing, plural

_FEW = 5
_DIFF_LINES = 10


def show_comparison(page: Page, result: wording.Result | Check) -> None:
    check, result = (result, result.comparison) if isinstance(result, Check) else (None, result)
    page.line(wording.verdict_sentence(result), "bold" if result.passed else "bold red")
    if isinstance(result, Comparison):
        for floor in result.floors_missed:
            page.line(wording.floor_sentence(floor), "bold red")
    if check:
        page.line(check.cause)
        page.notes(check.eased)
    page.notes(result.notes)
    if isinstance(result, Comparison):
        _metrics(page, result)
        _posts(page, result)
    elif isinstance(result, SampledComparison):
        _sampled(page, result)
    elif result.moves:
        page.table(["from", "to", "posts"], ([a, b, f"{n:,}"] for a, b, n in result.moves[:MOST_LABELS]), left=2)
    _setups(page, result.runs)


def _metrics(page: Page, comparison: Comparison) -> None:
    result, labels = comparison.result, list(comparison.runs.b.experiment.labels)
    if many := len(labels) > MOST_LABELS:
        labels = sorted(labels, key=lambda label: comparison.metrics[f"recall/{label}"].p)[:MOST_LABELS]
    by_label = [f"{kind}/{label}" for kind in ("recall", "precision", "f1") for label in labels]
    whole = [name for name in comparison.metrics if "/" not in name]
    names = dict.fromkeys(["macro_f1", *whole, *result.dropped, *result.gained, *by_label])
    rows = (
        [name, *wording.difference_cells(comparison, name)]
        for name in sorted(names, key=lambda n: n not in result.gated)
    )
    page.table(["metric", "A", "B", "B - A", "95% interval", "p", "p adj", ""], rows, tight=True)
    page.line(wording.gate_sentence(comparison))
    if many:
        page.line(f"These {MOST_LABELS} labels moved most surely; the report has all.")
    if comparison.slices:
        rows = (
            [wording.slice_name(part.column, part.value), f"{part.posts:,}"]
            + [" → ".join(map(wording.number, pair)) for pair in (part.macro_f1, part.accuracy)]
            for part in comparison.slices
        )
        page.table(["slice", "posts", "macro_f1", "accuracy"], rows)


def _posts(page: Page, comparison: Comparison) -> None:
    for title, shifts in (("Confusions that grew", comparison.grown), ("Confusions that shrank", comparison.shrunk)):
        if shifts:
            page.heading(title)
        for shift in shifts[:3]:
            page.line(f"  {wording.shift_sentence(shift)}")
    page.heading(
        f"{len(comparison.fixed):,} fixed and {len(comparison.broken):,} broken, "
        f"of {plural(len(comparison.runs.pairs), 'post')}"
    )
    for a, b in comparison.broken[:_FEW]:
        page.line(f"  broken, {a.outcome} → {b.outcome}: {excerpt(b.item.text, 24)}")
    for a, b in comparison.fixed[:2]:
        page.line(f"  fixed, {a.outcome} → {b.outcome}: {excerpt(b.item.text, 24)}")


def _sampled(page: Page, result: SampledComparison) -> None:
    accuracy = result.accuracy
    row = [
        "accuracy",
        wording.signed(accuracy.delta),
        wording.signed_interval(accuracy.ci),
        wording.p_value(accuracy.p),
    ]
    page.table(["metric", "B - A", "95% interval", "p"], [row])
    page.line()
    page.line(wording.sample_sentence(result))


def _setups(page: Page, runs: Matched) -> None:
    page.heading(f"Changed: {listing(change.what for change in runs.changes) or 'nothing'}")
    for change in runs.changes:
        page.line(f"  {change.what}: {change.detail}")
    before, after = (prompt_text(run.info).splitlines() for run in (runs.a, runs.b))
    diff = [line for line in list(difflib.unified_diff(before, after, n=0))[2:] if line[1:].strip() and line[0] != "@"]
    for line in diff[:_DIFF_LINES]:
        page.line(f"    {line[0]} {excerpt(line[1:], 36)}", "red" if line[0] == "-" else "blue")
    if len(diff) > _DIFF_LINES:
        page.line(f"    and {plural(len(diff) - _DIFF_LINES, 'more line')} in the report")
    page.line()
    for side, run, spending in zip("AB", (runs.a, runs.b), runs.spending, strict=True):
        page.line(f"{side}: {wording.title_of(run)}, {listing(run.served(), 3) or wording.model_of(run)}")
        for name, fact in wording.spending_facts(run, spending).items():
            page.line(f"  {name}: {fact}")
