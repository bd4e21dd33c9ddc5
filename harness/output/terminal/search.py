"""`improve` in the terminal."""

from collections.abc import Sequence

from harness.language import tr
from harness.output import wording
from harness.output.terminal.comparison import show_edit
from harness.output.terminal.console import Page
from harness.output.wording import figures, glossary
from harness.output.wording import search as search_words
from harness.output.wording.findings import sentences
from harness.search.result import Improvement, SearchEstimate
from harness.text import changed_lines

_LONGEST_LINE = 240


def show_improvement(page: Page, result: Improvement, settling: Sequence[str]) -> None:
    """`settling` has the commands that can decide what the held-out posts could not."""
    comparison = result.holdout
    for text in search_words.search_headlines(result):
        page.line(text, "bold red" if comparison and not comparison.passed else "bold")
    for text in search_words.judgement(result):
        page.line(text)
    page.notes(search_words.notes(result))
    if comparison and result.found.best:
        header = [tr("metric"), tr("before"), tr("after"), tr("change")]
        header += [figures.interval_heading(comparison.result.confidence), "p", ""]
        rows = (
            [glossary.metric(name), *wording.comparison.difference_cells(comparison, name)]
            for name in search_words.shown_metrics(comparison)
        )
        page.table(header, rows, tight=True)
        page.heading(tr("Wrote {path}", path=result.prompt))
        show_edit(page, changed_lines(result.first_template, result.found.best.template), page.room, _LONGEST_LINE)
        page.line(search_words.cost_change(result) or "")
    page.gap()
    for text in search_words.search_facts(result):
        page.line(text)
    if comparison:
        page.line(search_words.held_out_runs(comparison))
    if settling:
        page.heading(search_words.settling())
        for command in settling:
            page.whole(f"  {command}")
    page.report(result.report)


def show_search_estimate(page: Page, estimate: SearchEstimate) -> None:
    page.line(
        tr(
            "The search would edit `{role}` on {posts:,} posts, with {held:,} held out.",
            role=estimate.edited,
            posts=estimate.search_items,
            held=estimate.holdout_items,
        ),
        "bold",
    )
    page.line(
        tr("That is use {use} of them, judged at alpha {alpha:.2g}.", use=estimate.holdout_use, alpha=estimate.alpha)
    )
    page.notes(sentences(estimate.findings))
    rows = [
        (tr("classifier, in the search"), estimate.requests - estimate.cached),
        (tr("editor"), estimate.editor_requests),
        (tr("classifier, on the held-out posts"), estimate.holdout_requests),
    ]
    page.table([tr("requests to the"), tr("at most")], ([name, f"{count:,}"] for name, count in rows))
    page.gap()
    if estimate.cost is None:
        page.line(tr("The cost is unknown: both models need model.prices, in one currency."))
    else:
        cost = figures.money(estimate.cost, estimate.currency)
        page.line(tr("That is about {cost} at peak prices, and more if the template grows.", cost=cost))
        if estimate.budget and estimate.budget < estimate.cost:
            budget = figures.money(estimate.budget, estimate.currency)
            page.line(tr("The budget of {budget} would end the search early.", budget=budget))
    page.line(tr("Nothing was sent."))
