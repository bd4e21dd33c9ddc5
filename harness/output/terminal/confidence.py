"""A run's confidence and kept fields in the terminal."""

from pathlib import Path

from harness.analysis.kept import Values
from harness.analysis.summary import Summary
from harness.language import tr
from harness.output.terminal.console import Page
from harness.output.wording import confidence as words
from harness.output.wording import glossary
from harness.text import excerpt

_VALUES = 3


def show_confidence(page: Page, summary: Summary) -> None:
    if not ((confidence := summary.confidence) and confidence.replies):
        return
    test = confidence.test
    header, rows = (
        (words.curve_header(), list(map(words.curve_row, test.curve)))
        if test
        else (words.below_header(), words.below_rows(confidence))
    )
    page.heading(words.confidence_title(confidence))
    if test:
        page.line(words.confidence_verdict(test), "" if test.separation.verdict == "better_than_chance" else "yellow")
    else:
        page.line(words.untested())
    if test and page.spare:
        page.line(words.by_hand(test))
    if page.everything or (not test and len(rows) <= page.spare):
        page.table(header, rows)
    else:
        page.leave_out(tr("further figures"))


def show_kept(page: Page, summary: Summary) -> None:
    """A field's table is printed whole or not at all, since its labels stand in no order of importance."""
    for field in page.first(summary.kept, page.few, tr("kept fields")):
        page.heading(words.kept_title(field))
        if not field.recurs:
            page.line(words.nothing_to_count(field))
        elif len(field.by_label) > page.spare:
            page.leave_out(tr("kept values"))
        else:
            rows = (
                [glossary.answer(label), _commonest(values), f"{values.replies:,}"]
                for label, values in field.by_label.items()
            )
            page.table(words.kept_header(), rows, left=2)


def _commonest(values: Values) -> str:
    return ", ".join(f"{excerpt(text, 20)} ({count:,})" for text, count in values.commonest[:_VALUES])


def show_unsure(page: Page, sheet: Path, size: int, pool: int, lacking: int, highest: float | None) -> None:
    page.line(tr("Wrote the least sure {n:,} of {pool:,} posts to {path}", n=size, pool=pool, path=sheet), "bold")
    if lacking:
        page.line(tr("Posts with no label or no confidence come first: {n:,} here.", n=lacking))
    if highest is not None:
        page.line(tr("The highest confidence in the sheet is {level}.", level=words.level(highest)))
    page.line(tr("They are no random sample, so they can mend the output, but not score the model or correct shares."))
    page.line(tr("Fill in the label column, and leave the key column as it is."))
