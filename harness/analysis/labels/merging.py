"""What some sheets' labels change in a dataset."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from harness.analysis.findings import Finding, findings_json
from harness.analysis.labels.findings import Flattered, RandomPostsChanged
from harness.analysis.labels.joining import Roster, checked_rows
from harness.analysis.labels.review import RANDOM, SUSPECT, part_of_review
from harness.errors import InputError
from harness.inputs.dataset import Dataset, Item
from harness.inputs.keys import Purpose, digest, digest_in, own_key, purpose_of, sealed_key
from harness.inputs.tables.problems import Problems
from harness.language import joined, tr
from harness.scoring.labels import Labels


@dataclass(frozen=True, slots=True)
class Rating:
    """A row of a sheet on which somebody wrote a label."""

    sheet: Dataset
    row: int
    item: Item
    label: str


@dataclass(frozen=True)
class Relabelling:
    row: int
    """In the dataset, as a spreadsheet numbers it."""
    key: str
    text: str
    old: str | None
    new: str


@dataclass(frozen=True)
class Reviewed:
    labelled: int
    changed: int


@dataclass(frozen=True)
class Merge:
    changes: dict[int, Relabelling]
    """By the row's index in the dataset's table."""
    appended: list[Rating]
    confirmed: int
    """The dataset's rows whose label a sheet repeats."""
    blank: int
    """The sheets' rows with no label."""
    review: dict[str, Reviewed]
    """The suspects and the random posts, if a sheet was a review's."""

    @property
    def findings(self) -> list[Finding]:
        if not self.review:
            return []
        return [Flattered(), RandomPostsChanged()] if self.review[RANDOM].changed else [Flattered()]

    def as_json(self) -> dict[str, Any]:
        review = {part: asdict(count) for part, count in self.review.items()}
        return {
            "changed": len(self.changes),
            "appended": len(self.appended),
            "confirmed": self.confirmed,
            "blank": self.blank,
            "suspects": review.get(SUSPECT),
            "random": review.get(RANDOM),
            "changes": [asdict(change) for change in self.changes.values()],
            **findings_json(self.findings),
        }


def merge_labels(dataset: Dataset, sheets: Sequence[Dataset], labels: Labels, advice: str = "") -> Merge:
    """Which rows get another label, and which posts are new. One error names all that is wrong in the sheets.

    `advice` follows the message about a label that is none.
    """
    problems = {id(sheet): Problems(sheet.table.path) for sheet in sheets}
    ratings, blank = _ratings_by_place(dataset, sheets, labels, problems, advice)
    size = len(dataset.items)
    chosen = {}
    for place, rivals in sorted(ratings.items()):
        if place >= size and all(purpose_of(rating.item.key) for rating in rivals):
            for rating in rivals:
                problems[id(rating.sheet)].error(_not_in_dataset(rating, dataset), rating.row)
        # A settled label ends the very conflict for which its sheet was written.
        settled = [rating for rating in rivals if purpose_of(rating.item.key) is Purpose.SETTLE]
        first, *others = settled or rivals
        chosen[place] = first
        for other in others:
            if other.label != first.label:
                problems[id(other.sheet)].error(_conflict(other, first), other.row)
    _raise_all(list(problems.values()))

    changes = {}
    for place, rating in chosen.items():
        if place < size and labels.find((item := dataset.items[place]).gold or "") != rating.label:
            position = dataset.positions[place]
            changes[position] = Relabelling(
                dataset.table.numbers[position], item.key, item.text, item.gold, rating.label
            )
    # A new row takes its other cells from the sheet that brought it, not from the one that settled its label.
    appended = [
        replace(next(rating for rating in ratings[place] if not purpose_of(rating.item.key)), label=standing.label)
        for place, standing in chosen.items()
        if place >= size
    ]
    changed = {place for place in chosen if place < size and dataset.positions[place] in changes}
    return Merge(changes, appended, len(chosen) - len(changes) - len(appended), blank, _tally(ratings, changed))


def _ratings_by_place(
    dataset: Dataset, sheets: Sequence[Dataset], labels: Labels, problems: dict[int, Problems], advice: str
) -> tuple[dict[int, list[Rating]], int]:
    """The ratings for each of the dataset's items and, past those, for each new post. Then the count of blanks."""
    roster = Roster(list(dataset.items), dataset.keyed)
    copies: defaultdict[str, list[int]] = defaultdict(list)
    by_key: defaultdict[str, list[int]] = defaultdict(list)
    for place, item in enumerate(dataset.items):
        copies[digest_in(item.key)].append(place)
        by_key[item.key].append(place)
    ratings: defaultdict[int, list[Rating]] = defaultdict(list)
    blank = 0
    for sheet in sheets:
        rows = checked_rows(sheet, labels, problems[id(sheet)], advice)
        is_marked = any(purpose_of(item.key) for item in rows.values())
        for (row, item), place in zip(rows.items(), roster.join(list(rows.values()), sheet.keyed), strict=True):
            if item.gold is None:
                blank += 1
                continue
            if is_marked and not _is_as_written(item):
                problems[id(sheet)].error(tr("the key was changed. Restore it from the sheet as it was written."), row)
                continue
            known = roster.items[place]
            # These sheets show a post once, so its label is for every copy. Any other row is for one row alone.
            if purpose_of(item.key) in (Purpose.REVIEW, Purpose.UNSURE):
                places = copies.get(digest_in(known.key), [])
            else:
                places = by_key[known.key] if place < len(dataset.items) else []
            if is_marked and not purpose_of(item.key) and not places:
                problems[id(sheet)].error(tr("the key is unknown, and the dataset has no such post."), row)
            for target in places or [place]:
                ratings[target].append(Rating(sheet, row, item, item.gold))
    return ratings, blank


def _is_as_written(item: Item) -> bool:
    """Whether the key passes the check that it carries: its tag, or else the digest of its text."""
    match purpose_of(item.key):
        case Purpose.REVIEW:
            return part_of_review(item.key) is not None
        case Purpose.SETTLE | Purpose.UNSURE as purpose:
            return item.key == sealed_key(purpose, item.key)
        case None:
            return digest_in(item.key) == digest(item.text)
    return True


def _not_in_dataset(rating: Rating, dataset: Dataset) -> str:
    path = dataset.table.path
    if purpose_of(rating.item.key) in (Purpose.REVIEW, Purpose.SETTLE):
        return tr(
            "the key is unknown: {dataset} has no such post. Name the dataset that the sheet was made from, or, "
            "if you deleted or edited the post there, clear its label here.",
            dataset=path,
        )
    return tr(
        "{dataset} has no such post, and this sheet is no random sample, so adding it would distort every score.",
        dataset=path,
    )


def _conflict(rating: Rating, earlier: Rating) -> str:
    return tr(
        "the label is {label}, but {sheet}, row {row} gives this post {other}. Make them agree, or clear one.",
        label=rating.label,
        sheet=earlier.sheet.table.path,
        row=earlier.row,
        other=earlier.label,
    )


def _raise_all(problems: Sequence[Problems]) -> None:
    for of_sheet in problems:
        for cause, rows in of_sheet.errors.items():
            of_sheet.errors[cause] = sorted(set(rows))  # A row was noted once for each copy of its post.
    if messages := [of_sheet.refusal() for of_sheet in problems if of_sheet.errors]:
        raise InputError(joined(messages, "\n"))


def _tally(ratings: dict[int, list[Rating]], changed: set[int]) -> dict[str, Reviewed]:
    """Counts posts, each once, however many rows or sheets have them."""
    posts: dict[str, dict[str, bool]] = {SUSPECT: {}, RANDOM: {}}
    for place, rivals in ratings.items():
        for rating in rivals:
            if purpose_of(rating.item.key) is Purpose.REVIEW and (part := part_of_review(rating.item.key)):
                key = own_key(rating.item.key)
                posts[part][key] = posts[part].get(key, False) or place in changed
    if not any(posts.values()):
        return {}
    return {part: Reviewed(len(found), sum(found.values())) for part, found in posts.items()}
