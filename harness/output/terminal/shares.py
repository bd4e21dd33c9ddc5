"""A corpus's shares and cross-tables in the terminal."""

from collections.abc import Iterator
from itertools import islice

from rich.cells import cell_len

from harness.analysis.shares import Breakdown, CrossTable, Shares
from harness.language import tr
from harness.output import wording
from harness.output.terminal.console import Page
from harness.output.wording import figures
from harness.output.wording.findings import sentences
from harness.text import excerpt

_FEWEST_SLICES = 3


def show_shares(page: Page, shares: Shares) -> dict[int, str]:
    """Returns the outcomes that fit, by their positions, to be the columns of the cross-tables."""
    whole = shares.whole
    names = wording.shares.cross_columns(whole)
    labels, others = [*range(len(whole.labels))], [at for at in names if at >= len(whole.labels)]
    largest_first = sorted(labels, key=lambda at: -whole.labels[at].count)
    shown = page.first(labels if len(labels) <= page.room else largest_first, page.room, tr("labels"))
    rows = []
    for at in (*shown, *others):
        share = whole.outcomes[at]
        more = [f"{share.corrected:.1%}", figures.share_interval(share.ci)] if share.ci else ["", ""]
        rows.append([names[at], f"{share.count:,}", f"{share.raw:.1%}", *(more if shares.sample else [])])
    more = [tr("corrected"), tr("95% interval")] if shares.sample else []
    page.heading(wording.shares.whole_heading(shares))
    page.table([tr("label"), tr("count"), tr("raw share"), *more], rows)
    for fact in wording.shares.share_facts(shares):
        page.line(fact)
    page.notes(sentences(shares.findings))
    return {at: names[at] for at in (*shown, *others)}


def show_cross_tables(page: Page, shares: Shares, names: dict[int, str], spare: int) -> None:
    """The tables share `spare` slices, the first table taking its part first."""
    has_sample, parts = bool(shares.sample), list[Breakdown]()
    for column, table in shares.cross_tables.items():
        shown = dict(islice(table.items(), spare))
        if len(shown) >= min(len(table), _FEWEST_SLICES):
            page.heading(wording.shares.cross_heading(column, has_sample))
            _cross_table(page, shown, names, has_sample)
            spare -= len(shown)
            parts += shown.values()
    if len(parts) < (total := sum(map(len, shares.cross_tables.values()))):
        page.leave_out(tr("slices"), total - len(parts), total)
    if any(part.is_corrected for part in parts):
        page.line(tr("In brackets: the labelled posts on which a slice's correction rests."))
    if has_sample and parts:
        page.line(wording.shares.correction_by_slice())


def _cross_table(page: Page, table: CrossTable, names: dict[int, str], has_sample: bool) -> None:
    """Labels that don't fit beside each other go on in another table, if everything is asked for."""
    header = [tr("slice"), *[tr("share")] * has_sample, tr("posts"), *(excerpt(name, 20) for name in names.values())]
    rows, fixed = [header, *_rows(table, names, has_sample)], 2 + has_sample
    widths = [max(map(cell_len, cells)) + 2 for cells in zip(*rows, strict=True)]
    start = fixed
    while start < len(header):
        end = start + 1
        while end < len(header) and sum(widths[:fixed] + widths[start : end + 1]) <= page.width + 2:
            end += 1
        top, *body = (row[:fixed] + row[start:end] for row in rows)
        page.table(top, body, left=fixed - 1)
        if end < len(header) and not page.everything:
            return page.leave_out(tr("further columns"))
        start = end
    return None


def _rows(table: CrossTable, names: dict[int, str], has_sample: bool) -> Iterator[list[str]]:
    for value, part in table.items():
        raw = (f"{part.outcomes[at].raw:.1%}" for at in names)
        yield [excerpt(wording.runs.slice_value(value), 20), *[tr("raw")] * has_sample, f"{part.posts:,}", *raw]
        if part.is_corrected:
            shares = [part.outcomes[at] for at in names]
            corrected = (f"{share.corrected:.1%}" if share.ci else "" for share in shares)
            yield ["", tr("corrected"), f"({part.labelled:,})", *corrected]
            yield ["", tr("95% interval"), "", *(figures.short_share_interval(share.ci) for share in shares)]
