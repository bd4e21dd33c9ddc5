"""The posts of a report, as the data from which report.js lists them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import orjson
from markupsafe import Markup

from harness.analysis.slices import GATHERED, slice_items
from harness.inputs.dataset import Item
from harness.language import tr
from harness.lazy import View, pick
from harness.output.html.listed_posts import LISTED_WHOLE, sample_of_cells
from harness.output.wording.runs import slice_name
from harness.run.posts import Post
from harness.scoring.answers import Ints
from harness.scoring.arrays import find, hashes, numbered

Row = tuple[Post, ...]
"""One post as each of the page's runs answered it."""

_POSTS_A_PIECE = 200
_BYTES_BESIDE_TEXT = 60


@dataclass(frozen=True)
class PostList:
    rows: Sequence[Row]
    views: Mapping[str, Sequence[Row]]
    """Lists of some of the rows, each in its own order. The page opens with the first that is not empty.

    Where the rows are a corpus's, and so not in memory, each list is a `pick` of them.
    """
    labels: Sequence[str]
    slices: Sequence[tuple[str, str]] = ()
    corpus: tuple[Sequence[Item], Sequence[Ints]] | None = None
    """Of a corpus: the rows' items, and each run's codes for their outcomes. They spare reading every record."""

    @cached_property
    def listed(self) -> Sequence[Row]:
        """The rows that go into the page."""
        return list(self.rows if len(self._positions) == len(self.rows) else pick(self.rows, self._positions))

    def sample_note(self) -> str | None:
        """What the page must say if it lists only some of the posts."""
        if len(self.listed) == len(self.rows):
            return None
        return tr(
            "This page lists a sample: {listed:,} of the {posts:,} posts, drawn at random with a fixed seed from each "
            "label, cell and slice. Every count in the tables and on the buttons is of all posts. The list and its "
            "search cover only the sample; each run's predictions.csv has every post.",
            listed=len(self.listed),
            posts=len(self.rows),
        )

    def view_sizes(self) -> dict[str, int]:
        return {name: len(rows) for name, rows in self.views.items() if rows} | {"all": len(self.rows)}

    def outcomes(self) -> list[str]:
        others = {r.outcome for row in self.listed for post in row for r in post.records if r.predicted is None}
        return [*self.labels, *sorted(others)]

    def slice_names(self) -> list[str]:
        return [slice_name(*name) for name in self.slices]

    def json(self) -> Iterator[Markup]:
        """In pieces, since a corpus's text would take much memory at once.

        A post is [text, gold, views, slices, runs]. `views` has its place in each list that holds it, and each run is
        a list of positions in `answers`.
        """
        views: dict[str, dict[str, int]] = {}
        for name, positions in self._view_positions.items():
            places = find(positions, np.asarray(self._positions, np.int64))
            for at in np.flatnonzero(places >= 0).tolist():
                views.setdefault(self.listed[at][-1].item.id, {})[name] = places.item(at)
        slices = {name: index for index, name in enumerate(self.slices)}
        columns = {column: slices.get((column, GATHERED)) for column, _ in slices}
        answers: dict[tuple[str, str], int] = {}

        def entry(row: Row) -> object:
            item = row[-1].item
            places = [slices.get((column, item.row.get(column, "").strip()), rest) for column, rest in columns.items()]
            runs = [
                [answers.setdefault((r.outcome, r.reply.error or r.reply.text), len(answers)) for r in post.records]
                for post in row
            ]
            return item.text, item.gold, views.get(item.id, {}), places, runs

        yield Markup('{"pieces":[[]')
        for start in range(0, len(self.listed), _POSTS_A_PIECE):
            yield "," + _in_script([entry(row) for row in self.listed[start : start + _POSTS_A_PIECE]])
        yield Markup('],"answers":{}}}').format(_in_script(list(answers)))

    @cached_property
    def _positions(self) -> Sequence[int]:
        size = len(self.rows)
        return range(size) if size <= LISTED_WHOLE else sample_of_cells(size, self._divisions(), self._bytes_of)

    @cached_property
    def _view_positions(self) -> dict[str, Ints]:
        """Where each list's rows stand among all."""
        if self.corpus:
            return {name: rows.positions for name, rows in self.views.items() if isinstance(rows, View)}
        ids = hashes(row[-1].item.id for row in (self.listed if len(self.rows) <= LISTED_WHOLE else self.rows))
        return {name: find(ids, hashes(row[-1].item.id for row in rows)) for name, rows in self.views.items()}

    def _divisions(self) -> Iterator[Ints]:
        """The ways in which the page's buttons divide the posts."""
        if self.corpus:
            items, outcomes = self.corpus
            cells = np.ravel_multi_index(tuple(outcomes), [codes.max() + 1 for codes in outcomes])
        else:
            items = [row[-1].item for row in self.rows]
            cells = numbered(hashes((row[-1].item.gold, *(post.outcome for post in row)) for row in self.rows))[0]
        yield np.asarray(cells)
        for positions in self._view_positions.values():
            is_in = np.zeros(len(items), np.int64)
            is_in[positions] = 1
            yield 2 * cells + is_in
        for slicing in slice_items(items, list(dict.fromkeys(column for column, _ in self.slices))):
            yield cells * len(slicing.values) + slicing.codes

    def _bytes_of(self, position: int) -> int:
        row = self.rows[position]
        replies = [(r.outcome, r.reply.error or r.reply.text) for post in row for r in post.records]
        return _BYTES_BESIDE_TEXT + len(_in_script([row[-1].item.text, row[-1].item.gold, replies]).encode())


def _in_script(value: object) -> Markup:
    """With no `<` in it, no text can end the script element or open a comment there."""
    return Markup(orjson.dumps(value).replace(b"<", rb"\u003c").decode())
