"""One run in the terminal: one screen, unless everything is asked for."""

from functools import partial
from pathlib import Path

from harness.analysis.summary import Summary
from harness.foreign import retold
from harness.language import tr, trn
from harness.output import wording
from harness.output.terminal.confidence import show_confidence, show_kept
from harness.output.terminal.console import Page
from harness.output.terminal.shares import show_cross_tables, show_shares
from harness.output.wording import figures, glossary
from harness.output.wording.findings import sentences
from harness.run.estimate import Estimate
from harness.scoring.scores import Scores
from harness.text import excerpt, labelled
from harness.wrapping import columns

_MOST_EXAMPLES = 20
_NAMED_SLICES = 60
_KINDS = ("precision", "recall", "f1")


def show_run(page: Page, summary: Summary, mistakes: int | None, report: Path, slices_named: bool) -> None:
    """`mistakes` is how many to list, or None for as many as fit. Whoever names a slice wants its table."""
    most_slices = max(page.spare, _NAMED_SLICES * slices_named)
    run = summary.run
    page.line(
        tr(
            "{run}: {status}, {size}",
            run=run.name,
            status=glossary.status(summary.status),
            size=wording.runs.size_of(run),
        ),
        "bold",
    )
    page.line(wording.runs.setup_of(run))
    page.notes(sentences(summary.findings))
    if summary.scores:
        _scores(page, summary.scores)
        with page.beyond_the_screen(slices_named):
            _slices(page, summary, most_slices)
        _confusions(page, summary)
        with page.beyond_the_screen(mistakes is not None):
            _mistakes(page, summary, mistakes)
    if summary.shares:
        shown = show_shares(page, summary.shares)
        with page.beyond_the_screen(slices_named):
            show_cross_tables(page, summary.shares, shown, most_slices)
    show_confidence(page, summary)
    show_kept(page, summary)
    if not run.complete:
        page.line(wording.runs.incomplete_sentence(run))
    _problems(page, summary)
    page.gap()
    page.line(tr("Status: {counts}", counts=wording.runs.status_counts(run)))
    empty, unlabelled = run.info.dataset.empty, run.info.dataset.unlabelled
    if empty + unlabelled:
        page.line(tr("Skipped rows: {empty:,} empty, {unlabelled:,} unlabelled", empty=empty, unlabelled=unlabelled))
    for name, fact in wording.runs.spending_facts(run, summary.spending).items():
        if page.everything or name in (tr("Replies"), tr("Cost")):
            page.line(labelled(name, fact))
        else:
            page.leave_out(tr("further figures"))
    if report.exists():
        page.report(report)


def _scores(page: Page, scores: Scores) -> None:
    value = partial(figures.marked_score, scores)
    width = max(columns(glossary.metric(name)) for name in ("macro_f1", "accuracy")) + 2

    def with_interval(name: str) -> str:
        title, interval = glossary.metric(name), figures.interval(scores.intervals.get(name))
        rest = tr("{score}  (95% interval {interval})", score=value(name), interval=interval)
        return title + " " * (width - columns(title)) + rest

    page.heading(with_interval("macro_f1"))
    page.line(with_interval("accuracy"))
    majority = figures.number(scores.majority_accuracy)
    page.line(" " * width + tr("{score}  for always answering {label}", score=majority, label=scores.majority_label))
    others = ("kappa", "mcc", "parsed_rate", "exact_rate")
    page.line("   ".join(f"{glossary.metric(name)} {value(name)}" for name in others))

    labels = list(scores.labels)
    title = tr("label")
    if len(labels) > page.room:
        labels.sort(key=lambda label: -scores.counts[label].fn)
        title = tr("most missed")
    rows = [
        [
            label,
            *(value(f"{kind}/{label}") for kind in _KINDS),
            figures.interval(scores.intervals.get(f"f1/{label}")),
            f"{scores.metrics[f'support/{label}']:,}",
        ]
        for label in page.first(labels, page.room, tr("labels"))
    ]
    if page.everything:
        rows += [
            [glossary.metric(mean), *(value(f"{mean}_{kind}") for kind in _KINDS), "", ""]
            for mean in ("macro", "micro", "weighted")
        ]
    else:
        page.leave_out(tr("further figures"))
    page.table([title, *map(glossary.metric, _KINDS), tr("f1 interval"), tr("support")], rows)
    if any(cell.endswith("*") for row in (*rows, ["", *map(value, others)]) for cell in row[1:]):
        page.line(figures.star_note())


def _slices(page: Page, summary: Summary, most: int) -> None:
    if len(summary.slices) > most:
        accuracies = [part.scores.metrics["accuracy"] for part in summary.slices]
        ends = figures.interval((min(accuracies), max(accuracies)))
        page.line(tr("Over {n:,} slices, accuracy runs from {range}.", n=len(accuracies), range=ends))
        page.leave_out(tr("slices"))
    elif summary.slices:
        rows = (
            [wording.runs.slice_name(part.column, part.value), f"{part.posts:,}"]
            + [figures.number(part.scores.metrics[name]) for name in ("macro_f1", "accuracy")]
            + [figures.interval(part.scores.intervals.get("accuracy"))]
            for part in summary.slices
        )
        page.table([tr("slice"), tr("posts"), tr("macro_f1"), tr("accuracy"), tr("95% interval")], rows)


def _confusions(page: Page, summary: Summary) -> None:
    repeats, few = summary.run.experiment.repeats, min(page.few, _MOST_EXAMPLES)
    # They are called the worst, which says that there may be others.
    if confusions := summary.confusions[: few if page.everything else min(few, 3)]:
        page.heading(tr("Worst confusions"))
        for confusion in confusions:
            page.line(f"  {wording.runs.confusion_sentence(confusion, repeats)}")
    elif summary.confusions:
        page.leave_out(tr("confusions"))
    if repeats > 1:
        page.heading(wording.runs.noise_sentence(summary))
        for post in page.first(summary.unstable, few if page.everything else 0, tr("unstable posts")):
            answers = " / ".join(glossary.answer(record.outcome) for record in post.records)
            page.line("  " + labelled(answers, excerpt(post.item.text, 24)))


def _mistakes(page: Page, summary: Summary, mistakes: int | None) -> None:
    if mistakes is None:
        mistakes = _MOST_EXAMPLES if page.everything else min(page.spare, 5)
    if shown := summary.mistakes[:mistakes]:
        page.heading(tr("Mistakes ({shown:,} of {n:,}), gold → answer", shown=len(shown), n=len(summary.mistakes)))
        for post in shown:
            move = f"{post.item.gold} → {glossary.answer(post.outcome)}"
            page.line("  " + labelled(move, excerpt(post.item.text, 28)))
    elif summary.mistakes:
        page.leave_out(tr("mistakes"))


def _problems(page: Page, summary: Summary) -> None:
    """Of an incomplete run, they are what the page is about."""
    most = min(page.spare, 3) if summary.run.complete and not page.everything else min(page.room, _MOST_EXAMPLES)
    if problems := summary.problems[:most]:
        page.heading(tr("Replies with no label"))
    if len(problems) < len(summary.problems):
        page.leave_out(tr("replies with no label"))
    for status, text, count in problems:
        said = excerpt(text if status == "unparsed" else retold(text), 60) or tr("(empty)")
        page.line("  " + labelled(wording.runs.status_count(status, count), said))


def show_estimate(page: Page, estimate: Estimate) -> None:
    """The messages are printed whole, however long, since a dry run is there to check them."""
    for title, text in ((tr("System message"), estimate.system), (tr("First user message"), estimate.prompt)):
        if text is not None:
            page.line(title, "bold")
            page.line(text + "\n")
    page.line(
        trn(
            "{n:,} request for {posts}, besides {cached:,} cached. None was sent.",
            "{n:,} requests for {posts}, besides {cached:,} cached. None was sent.",
            estimate.requests,
            posts=trn("{n:,} post", "{n:,} posts", estimate.items),
            cached=estimate.cached,
        ),
        "bold",
    )
    page.line(
        tr(
            "Estimated: {input:,} tokens in and {output:,} out.",
            input=estimate.input_tokens,
            output=estimate.output_tokens,
        )
    )
    if estimate.replies_like is None:
        page.line(tr("That takes each reply for a bare label. A run with --limit 20 would show their real length."))
    elif estimate.same_prompt:
        page.line(tr("That takes the replies to be as long as in the run {run}.", run=estimate.replies_like))
    else:
        page.line(
            tr(
                "That takes the replies to be as long as in the run {run}, which had another prompt.",
                run=estimate.replies_like,
            )
        )
    if estimate.cost is None:
        page.line(tr("The cost is unknown, since model.prices has no entry for this model."))
    else:
        cost = figures.money(estimate.cost, estimate.currency)
        page.line(tr("About {cost}, if the provider caches no prefix.", cost=cost))
    if estimate.batch_cost is not None:
        if estimate.cost_if_prefix_cached is not None:
            cost = figures.money(estimate.cost_if_prefix_cached, estimate.currency)
            page.line(tr("About {cost}, if it caches the start that the prompts share.", cost=cost))
        page.line(
            tr(
                "As a batch, where the provider has them: about {cost}, at {share:.0%} of the prices and with no "
                "prefix cached.",
                cost=figures.money(estimate.batch_cost, estimate.currency),
                share=estimate.batch_share,
            )
        )
