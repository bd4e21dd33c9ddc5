"""A run's confidence and kept fields in the terminal."""

from pathlib import Path

from harness.analysis.summary import Summary
from harness.language import tr
from harness.output.terminal.console import Page
from harness.output.wording import confidence as words
from harness.text import excerpt

_VALUES, _LABELS = 3, 30


def show_confidence(page: Page, summary: Summary, everything: bool) -> None:
    if not ((confidence := summary.confidence) and confidence.replies):
        return
    page.heading(words.confidence_title(confidence))
    if test := confidence.test:
        page.line(words.confidence_verdict(test), "" if test.separation.verdict == "better_than_chance" else "yellow")
        page.line(words.by_hand(test))
        if everything:
            page.table(words.curve_header(), map(words.curve_row, test.curve))
    else:
        page.line(words.untested())
        page.table(words.below_header(), words.below_rows(confidence))


def show_kept(page: Page, summary: Summary) -> None:
    for field in summary.kept:
        page.heading(words.kept_title(field))
        if not field.recurs:
            page.line(words.nothing_to_count(field))
            continue
        rows = [
            [label, ", ".join(f"{excerpt(text, 20)} ({n:,})" for text, n in v.commonest[:_VALUES]), f"{v.replies:,}"]
            for label, v in field.by_label.items()
        ]
        page.table(words.kept_header(), rows[:_LABELS], left=2)


def show_unsure(page: Page, sheet: Path, size: int, pool: int, lacking: int, highest: float | None) -> None:
    page.line(tr("Wrote the least sure {n:,} of {pool:,} posts to {path}", n=size, pool=pool, path=sheet), "bold")
    if lacking:
        page.line(tr("Posts with no label or no confidence come first: {n:,} here.", n=lacking))
    if highest is not None:
        page.line(tr("The highest confidence in the sheet is {level}.", level=words.level(highest)))
    page.line(tr("They are no random sample, so they can mend the output, but not score the model or correct shares."))
    page.line(tr("Fill in the label column, and leave the key column as it is."))
