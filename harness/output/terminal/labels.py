"""What the `labels` commands print."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from harness.analysis.findings import Finding
from harness.analysis.labels.annotators import Agreement
from harness.analysis.labels.merging import Merge
from harness.analysis.labels.review import RANDOM, SUSPECT, RankedDoubts, ReviewSheet
from harness.language import later, tr, trn
from harness.output.terminal.console import Page
from harness.output.wording.figures import interval, number
from harness.output.wording.findings import sentences
from harness.text import excerpt

_FILL_IN = later("Fill in the label column, and leave the key column as it is.")
_FIGURES = {
    "agreement": later("raw agreement"),
    "kappa": later("Cohen's kappa"),
    "alpha": later("Krippendorff's alpha"),
}


def show_review(page: Page, ranking: RankedDoubts, sheet: ReviewSheet, path: Path, gold_from: str) -> None:
    """No post is shown, since whoever reads this may be the reviewer."""
    page.line(
        trn(
            "Wrote {n:,} post to {path}: {suspects:,} disputed and {random:,} drawn at random.",
            "Wrote {n:,} posts to {path}: {suspects:,} disputed and {random:,} drawn at random, shuffled together.",
            len(sheet.rows),
            path=path,
            suspects=len(sheet.suspects),
            random=len(sheet.random),
        ),
        "bold",
    )
    page.line(
        trn(
            "{n:,} model voted, and outvoted {outvoted:,} of the {posts:,} gold labels of {run}.",
            "{n:,} models voted, and outvoted {outvoted:,} of the {posts:,} gold labels of {run}.",
            len(ranking.models),
            outvoted=len(ranking.outvoted),
            posts=len(ranking.items),
            run=gold_from,
        )
    )
    page.notes(sentences(ranking.findings))
    page.line(tr(_FILL_IN))


def show_agreement(page: Page, result: Agreement, sheet: Path | None) -> None:
    page.line(
        trn(
            "{files} annotators differ on {differ:,} of {n:,} post.",
            "{files} annotators differ on {differ:,} of {n:,} posts.",
            result.items,
            files=len(result.rated),
            differ=len(result.disputes),
        ),
        "bold",
    )
    page.table(
        ["", tr("value"), tr("95% interval")],
        (
            [tr(_FIGURES[name]), *((number(figure.value), interval(figure.ci)) if figure else (tr("undefined"), ""))]
            for name, figure in result.coefficients.items()
        ),
    )
    labels, title = list(result.labels.items()), tr("label")
    if len(labels) > page.room:
        labels.sort(key=lambda each: 2 if each[1].agreement is None else each[1].agreement)
        title = tr("least agreed")
    page.table(
        [title, tr("times given"), tr("agreement")],
        (
            [label, f"{part.ratings:,}", tr("undefined") if part.agreement is None else number(part.agreement)]
            for label, part in page.first(labels, page.room, tr("labels"))
        ),
    )
    pairs = page.first(result.confused, page.few, tr("confused pairs"))
    page.table([tr("most confused"), tr("posts")], ([" / ".join(pair.labels), f"{pair.items:,}"] for pair in pairs))
    page.gap()
    page.notes(sentences(result.findings))
    if sheet:
        count = len(result.disputes)
        page.line(trn("Wrote {n:,} disagreement to {path}.", "Wrote {n:,} disagreements to {path}.", count, path=sheet))
        if count:
            page.line(tr(_FILL_IN))


def show_merge(page: Page, merge: Merge, rows: int, path: Path) -> None:
    page.line(
        trn(
            "Wrote {n:,} row to {path}: {changed:,} changed, {appended:,} appended.",
            "Wrote {n:,} rows to {path}: {changed:,} changed, {appended:,} appended.",
            rows,
            path=path,
            changed=len(merge.changes),
            appended=len(merge.appended),
        ),
        "bold",
    )
    if changes := page.first(list(merge.changes.values()), page.room, tr("changed rows")):
        # One text, since a table of thousands of changes takes seconds to lay out.
        lines = (
            tr("row {row}: {old} -> {new}  {text}", row=c.row, old=c.old or "-", new=c.new, text=excerpt(c.text, 24))
            for c in changes
        )
        page.gap()
        page.line("\n".join(lines))
        page.gap()
    page.line(tr("Labels confirmed: {same:,}. Left blank: {blank:,}.", same=merge.confirmed, blank=merge.blank))
    if merge.review:
        suspects, random = merge.review[SUSPECT], merge.review[RANDOM]
        page.line(
            tr(
                "The review changed {a:,} of {suspects:,} suspects, and {b:,} of {random:,} random posts.",
                a=suspects.changed,
                suspects=suspects.labelled,
                b=random.changed,
                random=random.labelled,
            )
        )
    page.notes(sentences(merge.findings))


def show_split(page: Page, parts: dict[Path, Counter[str]], findings: Sequence[Finding]) -> None:
    for path, labels in parts.items():
        page.line(trn("Wrote {n:,} post to {path}.", "Wrote {n:,} posts to {path}.", labels.total(), path=path), "bold")
    rest, held = parts.values()
    largest = page.first((rest + held).most_common(), page.room, tr("labels"))
    page.table(
        [tr("label"), tr("to tune on"), tr("held out")],
        ([label, f"{rest[label]:,}", f"{held[label]:,}"] for label, _ in largest),
    )
    page.gap()
    page.notes(sentences(findings))
    page.line(tr("Do not look at the held-out posts while you edit the prompt."))
