"""The tables of a corpus: its shares, and the cross-tables."""

from collections.abc import Iterator

from harness.analysis.shares import Breakdown, CrossTable, Shares
from harness.language import tr
from harness.output import wording
from harness.output.paper.paper_table import COUNT, SHARE, Column, PaperTable, Value, ends, interval_columns
from harness.output.wording import glossary


def share_tables(shares: Shares) -> Iterator[PaperTable]:
    yield _whole(shares)
    for column, table in shares.cross_tables.items():
        yield _cross_table(column, table, shares.whole, as_counts=False)
        yield _cross_table(column, table, shares.whole, as_counts=True)
        if shares.sample:
            yield _corrected(column, table)


def _raw_note() -> str:
    return tr("Raw shares are those of the model's answers. Their error is the model's bias, so they have no interval.")


def _whole(shares: Shares) -> PaperTable:
    whole, rows = shares.whole, list[list[Value]]()
    for at, name in wording.shares.cross_columns(whole).items():
        share = whole.outcomes[at]
        rows.append([name, share.count, share.raw, share.corrected, *ends(share.ci)])
    rows.append([tr("Total"), whole.posts, 1, None, None, None])
    columns = [Column(tr("Label")), Column(glossary.number_of_posts(), COUNT), Column(tr("Raw share"), SHARE)]
    notes = [_raw_note()]
    if shares.sample:
        columns += [Column(tr("Corrected share"), SHARE), *interval_columns(SHARE)]
        notes.append(tr("Each label is corrected by itself, so the corrected shares add up to about 100%."))
    return PaperTable(tr("Shares"), columns, [row[: len(columns)] for row in rows], notes, totals=1)


def _cross_table(column: str, table: CrossTable, whole: Breakdown, *, as_counts: bool) -> PaperTable:
    names = wording.shares.cross_columns(whole)
    parts = [*((wording.runs.slice_value(value), part) for value, part in table.items()), (tr("Total"), whole)]
    rows: list[list[Value]] = [
        [value, part.posts, *(part.outcomes[at].count if as_counts else part.outcomes[at].raw for at in names)]
        for value, part in parts
    ]
    figures = [Column(name, COUNT if as_counts else SHARE) for name in names.values()]
    columns = [Column(column), Column(glossary.number_of_posts(), COUNT), *figures]
    if as_counts:
        return PaperTable(tr("Counts by {column}", column=column), columns, rows, totals=1)
    return PaperTable(tr("Raw shares by {column}", column=column), columns, rows, [_raw_note()], totals=1)


def _corrected(column: str, table: CrossTable) -> PaperTable:
    """A row for each slice and label, as a statistics program wants it."""
    rows: list[list[Value]] = [
        [
            wording.runs.slice_value(value),
            share.name,
            part.posts,
            part.labelled,
            share.raw,
            share.corrected,
            *ends(share.ci),
            tr("corrected") if part.is_corrected else tr("raw"),
        ]
        for value, part in table.items()
        for share in part.labels
    ]
    columns = [
        Column(column),
        Column(tr("Label")),
        Column(glossary.number_of_posts(), COUNT),
        Column(tr("Labelled"), COUNT),
        Column(tr("Raw share"), SHARE),
        Column(tr("Corrected share"), SHARE),
        *interval_columns(SHARE),
        Column(tr("Basis")),
    ]
    return PaperTable(tr("Corrected by {column}", column=column), columns, rows, [wording.shares.correction_by_slice()])
