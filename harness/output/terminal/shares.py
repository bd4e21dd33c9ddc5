"""A corpus's shares and cross-tables in the terminal."""

from collections.abc import Iterator

from rich.cells import cell_len

from harness.analysis.shares import CrossTable, Shares
from harness.language import tr, trn
from harness.output import wording
from harness.output.terminal.console import Page
from harness.output.wording import figures, glossary
from harness.output.wording.findings import sentences
from harness.text import excerpt

_MOST_ROWS = 400


def show_shares(page: Page, shares: Shares) -> None:
    whole = shares.whole
    page.heading(wording.shares.whole_heading(shares))
    rows = []
    for at, share in enumerate(whole.outcomes):
        name = share.name if at < len(whole.labels) else glossary.status(share.name)
        more = [f"{share.corrected:.1%}", figures.share_interval(share.ci)] if share.ci else ["", ""]
        rows.append([name, f"{share.count:,}", f"{share.raw:.1%}", *(more if shares.sample else [])])
    more = [tr("corrected"), tr("95% interval")] if shares.sample else []
    page.table([tr("label"), tr("count"), tr("raw share"), *more], rows)
    for fact in wording.shares.share_facts(shares):
        page.line(fact)
    page.notes(sentences(shares.findings))
    for column, table in shares.cross_tables.items():
        page.heading(wording.shares.cross_heading(column, bool(shares.sample)))
        if len(table) > _MOST_ROWS:
            page.line(
                trn(
                    "{n:,} period is too many to print. The report has all, and so does show --tables.",
                    "{n:,} periods are too many to print. The report has all, and so does show --tables.",
                    len(table),
                )
            )
        else:
            _cross_table(page, table, wording.shares.cross_columns(whole), bool(shares.sample))
    if shares.sample and shares.cross_tables:
        page.line(tr("In brackets: the labelled posts on which a slice's correction rests."))
        page.line(wording.shares.correction_by_slice())


def _cross_table(page: Page, table: CrossTable, names: dict[int, str], has_sample: bool) -> None:
    """Labels that don't fit beside each other go on in another table."""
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
        start = end


def _rows(table: CrossTable, names: dict[int, str], has_sample: bool) -> Iterator[list[str]]:
    for value, part in table.items():
        raw = (f"{part.outcomes[at].raw:.1%}" for at in names)
        yield [excerpt(wording.runs.slice_value(value), 20), *[tr("raw")] * has_sample, f"{part.posts:,}", *raw]
        if part.is_corrected:
            rest = [""] * (len(names) - len(part.labels))
            yield ["", tr("corrected"), f"({part.labelled:,})", *(f"{s.corrected:.1%}" for s in part.labels), *rest]
            yield ["", tr("95% interval"), "", *(figures.short_share_interval(s.ci) for s in part.labels), *rest]
