"""The posts of a report, as the data from which report.js lists them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import orjson
from markupsafe import Markup

from harness.output.wording import slice_name
from harness.run.types import Post

Row = tuple[Post, ...]
"""One post as each of the page's runs answered it."""


@dataclass(frozen=True)
class PostList:
    views: dict[str, int]
    """The lists on offer, with their lengths. The page opens with the first."""
    outcomes: list[str]
    slices: list[str]
    json: Markup


def post_list(
    rows: Sequence[Row], views: Mapping[str, Sequence[Row]], labels: Sequence[str], slices: Sequence[tuple[str, str]]
) -> PostList:
    """A post is [text, gold, views, slices, answers]. The answers are, for each run, positions in `answers`."""
    views = {name: chosen for name, chosen in views.items() if chosen}
    tags: dict[str, list[str]] = {}
    for name, chosen in views.items():
        for row in chosen:
            tags.setdefault(row[-1].item.id, []).append(name)
    slice_places = {name: index for index, name in enumerate(slices)}
    columns = list(dict.fromkeys(column for column, _ in slices))
    answers: dict[tuple[str, str], int] = {}
    posts = []
    for row in rows:
        item = row[-1].item
        places = [slice_places.get((column, item.row.get(column, "").strip())) for column in columns]
        said = [
            [answers.setdefault((r.outcome, r.reply.error or r.reply.text), len(answers)) for r in post.records]
            for post in row
        ]
        posts.append((item.text, item.gold, tags.get(item.id, ()), places, said))
    # With no `<` in it, no text can end the script element or open a comment there.
    data = orjson.dumps({"answers": list(answers), "posts": posts}).replace(b"<", rb"\u003c")
    return PostList(
        views={name: len(chosen) for name, chosen in views.items()} | {"all": len(rows)},
        outcomes=list(dict.fromkeys([*labels, *(outcome for outcome, _ in answers)])),
        slices=[slice_name(*name) for name in slices],
        json=Markup(data.decode()),
    )
