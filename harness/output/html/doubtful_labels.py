"""The reports' doubtful gold labels: `labels review`'s ranking, and its sheet."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

from harness.analysis.labels.review import rank_doubts, review_of_outvoted
from harness.output.sheet import write_delimited
from harness.run.posts import Post
from harness.run.types import Run
from harness.scoring.labels import Labels


@dataclass(frozen=True)
class DoubtfulLabels:
    rows: list[tuple[Post, ...]]
    """The posts whose gold label is outvoted, as each run answered them. The most doubtful come first."""
    sheet: str
    """A CSV in base64, for a link that saves it."""


def doubts_among(runs: Sequence[Run], rows: Sequence[tuple[Post, ...]], labels: Labels) -> DoubtfulLabels:
    """Each row is one post, as each of the runs answered it."""
    by_id = {row[-1].item.id: row for row in rows}
    answers = list(zip(runs, zip(*rows, strict=True), strict=True))
    ranking = rank_doubts([row[-1].item for row in rows], labels, answers)
    header, cells = review_of_outvoted(ranking).table()
    sheet = io.BytesIO()
    write_delimited(sheet, [header, *cells])
    return DoubtfulLabels(
        [by_id[doubt.item.id] for doubt in ranking.outvoted], base64.b64encode(sheet.getvalue()).decode()
    )
