"""Which columns of a table hold the posts, the labels, the ids and the slices."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness.errors import InputError
from harness.inputs.periods import Period
from harness.inputs.slices import find_slices
from harness.inputs.tables.problems import Problems
from harness.inputs.tables.table import Table
from harness.language import joined, tr

if TYPE_CHECKING:
    from harness.inputs.dataset import Source


class NoSuchColumn(InputError):
    """The table lacks the posts' or the labels' column, so it may be worth reading in another way."""


class NoColumnOfPosts(NoSuchColumn):
    pass


@dataclass(frozen=True)
class Columns:
    """Indices into the table's header."""

    text: int
    label: int | None
    id: int | None
    key: int | None
    slices: tuple[str, ...]
    kept: dict[str, int]
    periods: dict[Period, int]
    """The slices by time, each with its column of dates."""


def find_columns(
    table: Table, source: "Source", keep: Collection[str] | None, labelled: bool, problems: Problems
) -> Columns:
    """Notes all that is wrong in `problems`, and raises at once only if the posts or the labels can't be found.

    `keep` names the other columns that each post keeps, and None means all of them.
    """

    def find(names: Sequence[str], fix: str = "") -> int | None:
        if len(found := table.matching(names)) == 1:
            return found[0]
        problems.error(joined(filter(None, [table.why_not_one(names), fix])))
        return None

    def find_other(name: str) -> int | None:
        if (index := find([name])) not in gold:
            return index
        problems.error(tr("the column {name} holds the gold label, so it cannot serve as anything else.", name=name))
        return None

    gold = table.matching(source.label_names)
    text = find(
        source.text_names,
        tr(
            "Name the column of the posts with dataset.text or --text. If the file has no header, name every "
            "column with dataset.columns or --columns: for one post a line, that is `--columns text`."
        ),
    )
    label = None
    if labelled:
        label = find(source.label_names, tr("Name the column of the labels with dataset.label or --label."))
    if labelled and text in gold:
        problems.error(tr("the posts and the labels cannot be the same column."))
    id_ = find_other(source.id) if source.id else None
    slices, periods = find_slices(table, source.slices, find_other, problems)
    if keep is None:
        others = [index for index, name in enumerate(table.header) if name and index not in (text, *gold)]
        kept = {table.header[index]: index for index in others}
    else:
        kept = {name: index for name in keep if (index := find_other(name)) is not None}
    if not table.matching(source.text_names):
        raise NoColumnOfPosts(problems.refusal())
    if labelled and not gold:
        raise NoSuchColumn(problems.refusal())
    if text is None or (labelled and label is None):
        problems.raise_errors()
    assert text is not None
    kept |= {table.header[index]: index for index in slices.values()}
    return Columns(text, label, id_, next(iter(table.matching(["key"])), None), tuple(slices), kept, periods)
