"""A comparison or a check in the terminal: one screen, unless everything is asked for."""

from collections.abc import Iterable, Sequence

from harness.analysis.changes import prompt_text
from harness.analysis.comparison import Comparison
from harness.analysis.disagreements import SampledComparison
from harness.analysis.matching import Matched, Pair
from harness.analysis.nightly import Check
from harness.language import tr
from harness.output import wording
from harness.output.terminal.console import Page
from harness.output.wording import figures, glossary
from harness.output.wording.findings import sentence, sentences
from harness.run.posts import Post
from harness.text import changed_lines, excerpt, labelled, listing

_METRICS_ON_A_SCREEN = 6


def show_comparison(page: Page, result: wording.comparison.Result | Check) -> None:
    check, result = (result, result.comparison) if isinstance(result, Check) else (None, result)
    message, *floors = wording.comparison.headlines(result)
    for text in (message, *page.first(floors, max(1, page.few), tr("missed floors"))):
        page.line(text, "bold" if result.passed else "bold red")
    if check:
        page.line(wording.check.cause_of(check))
    page.notes(sentences(check.findings + check.eased if check else result.findings))
    if isinstance(result, Comparison):
        (_all_metrics if page.everything else _what_moved)(page, result)
        (_all_posts if page.everything else _worst_posts)(page, result)
    elif isinstance(result, SampledComparison):
        _sampled(page, result)
    elif result.moves:
        moves = page.first(result.moves, page.room, tr("moves"))
        page.table(
            [tr("from"), tr("to"), tr("posts")],
            ([glossary.answer(a), glossary.answer(b), f"{n:,}"] for a, b, n in moves),
            left=2,
        )
    _changes(page, result.runs)
    if page.everything:
        _spending(page, result.runs)
    else:
        _costs(page, result.runs)
    for fact in wording.check.control_facts(check) if check else ():
        page.line(fact)


def _what_moved(page: Page, comparison: Comparison) -> None:
    """The headline metrics, those that decided the verdict, and else the gated one that came nearest to it."""
    result = comparison.result
    fell = sorted(
        (name for name in result.gated if comparison.metrics[name].delta < 0),
        key=lambda name: comparison.metrics[name].p_shown,
    )
    # A mixed verdict shows both sides, however many metrics fell.
    decisive = [*result.dropped[:1], *result.gained[:1], *result.dropped, *result.gained]
    names = list(dict.fromkeys(["macro_f1", "accuracy", *decisive, *fell[:1]]))
    names = names[: max(2, min(page.room, _METRICS_ON_A_SCREEN))]
    _table(page, comparison, sorted(names, key=lambda name: "/" in name))
    page.line(tr("The verdict is at alpha {alpha:g}.", alpha=result.alpha))
    if hidden := len(set(decisive) - set(names)):
        page.leave_out(tr("metrics that moved"), hidden, len(set(decisive)))
    page.leave_out(tr("the other metrics"))


def _all_metrics(page: Page, comparison: Comparison) -> None:
    result, labels = comparison.result, comparison.runs.b.experiment.labels
    by_label = [f"{kind}/{label}" for kind in ("recall", "precision", "f1") for label in labels]
    whole = [name for name in comparison.metrics if "/" not in name]
    names = dict.fromkeys(["macro_f1", *whole, *result.dropped, *result.gained, *by_label])
    _table(page, comparison, [name for name in names if name in result.gated])
    page.line(wording.comparison.gate_sentence(comparison))
    _table(page, comparison, [name for name in names if name not in result.gated])
    page.line(wording.comparison.ungated_sentence())
    if comparison.slices:
        rows = (
            [wording.runs.slice_name(part.column, part.value), f"{part.posts:,}"]
            + [" → ".join(map(figures.number, pair)) for pair in (part.macro_f1, part.accuracy)]
            for part in comparison.slices
        )
        page.table([tr("slice"), tr("posts"), tr("macro_f1"), tr("accuracy")], rows)


def _table(page: Page, comparison: Comparison, names: Iterable[str]) -> None:
    header = [tr("metric"), "A", "B", "B - A", figures.interval_heading(comparison.result.confidence), "p", ""]
    page.table(
        header,
        ([glossary.metric(name), *wording.comparison.difference_cells(comparison, name)] for name in names),
        tight=True,
    )


def _worst_posts(page: Page, comparison: Comparison) -> None:
    page.heading(wording.comparison.posts_sentence(comparison))
    if grown := comparison.grown:
        page.line("  " + tr("Worst confusion: {shift}", shift=wording.comparison.shift_sentence(grown[0])))
    if comparison.verdict in ("improved", "mixed") and (shrunk := comparison.shrunk):
        page.line("  " + tr("Most mended: {shift}", shift=wording.comparison.shift_sentence(shrunk[0])))
    worst = (grown[0].gold, grown[0].outcome) if grown else None
    broken = sorted(comparison.broken, key=lambda pair: (pair[1].item.gold, pair[1].outcome) != worst)
    _examples(page, broken[: min(page.few, 2)], [])


def _all_posts(page: Page, comparison: Comparison) -> None:
    titled = (tr("Confusions that grew"), comparison.grown), (tr("Confusions that shrank"), comparison.shrunk)
    for title, shifts in titled:
        if shifts:
            page.heading(title)
        for shift in shifts[:3]:
            page.line(f"  {wording.comparison.shift_sentence(shift)}")
    page.heading(wording.comparison.posts_sentence(comparison))
    _examples(page, comparison.broken[:5], comparison.fixed[:2])


def _examples(page: Page, broken: list[Pair], fixed: list[Pair]) -> None:
    for a, b in broken:
        page.line("  " + tr("broken, {a} → {b}: {post}", **_example(a, b)))
    for a, b in fixed:
        page.line("  " + tr("fixed, {a} → {b}: {post}", **_example(a, b)))


def _example(a: Post, b: Post) -> dict[str, str]:
    return {"a": glossary.answer(a.outcome), "b": glossary.answer(b.outcome), "post": excerpt(b.item.text, 24)}


def _sampled(page: Page, result: SampledComparison) -> None:
    rows = ([glossary.metric(name), *wording.comparison.sampled_cells(result, name)] for name in result.metrics)
    page.table([tr("metric"), "B - A", figures.interval_heading(result.result.confidence), "p", ""], rows)
    page.gap()
    page.line(wording.comparison.sample_sentence(result))


def _changes(page: Page, runs: Matched) -> None:
    changed = listing(glossary.part(change.what) for change in runs.changes)
    page.heading(tr("Changed: {what}", what=changed or (tr("nothing") if runs.setup_known else tr("unknown"))))
    diff = changed_lines(prompt_text(runs.a.info), prompt_text(runs.b.info))
    for change in runs.changes:
        if page.everything or change.what != "prompt" or not diff:
            page.line("  " + labelled(glossary.part(change.what), sentence(change)))
    show_edit(page, diff, 10 if page.everything else min(page.few, 1), 36)


def show_edit(page: Page, changed: Sequence[str], most: int, longest: int) -> None:
    """Up to `most` of the lines that were removed from a prompt, and as many of those that were added."""
    shown = [line for sign in "-+" for line in [line for line in changed if line[0] == sign][:most]]
    for line in shown:
        page.line(f"  {line[0]} {excerpt(line[1:], longest)}", "red" if line[0] == "-" else "blue")
    if rest := len(changed) - len(shown):
        page.leave_out(tr("changed lines"), rest, len(changed))


def _costs(page: Page, runs: Matched) -> None:
    if all(spent.per_1000_posts is not None for spent in runs.spending):
        a, b = (figures.money(spent.per_1000_posts, spent.currency) for spent in runs.spending)
        page.line(tr("Cost of 1,000 posts: {a} → {b}", a=a, b=b))


def _spending(page: Page, runs: Matched) -> None:
    page.gap()
    for side, run, spending in zip("AB", (runs.a, runs.b), runs.spending, strict=True):
        page.line(f"{side}: {wording.runs.title_of(run)}, {listing(run.served(), 3) or wording.runs.model_of(run)}")
        for name, fact in wording.runs.spending_facts(run, spending).items():
            page.line("  " + labelled(name, fact))
