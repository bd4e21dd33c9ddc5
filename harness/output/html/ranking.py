"""The report of a ranking."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from harness.analysis.ranking import Candidate, Ranking
from harness.output.html.axis import Axis
from harness.output.html.doubtful_labels import doubts_among
from harness.output.html.pages import write_page
from harness.output.html.posts import PostList
from harness.output.wording import ranking as ranking_words
from harness.scoring.labels import Labels

_POSTS_SHOWN = 5000
_LABELS_SHOWN = 60


def write_ranking_report(ranking: Ranking, comparisons: Mapping[str, Path], path: Path) -> None:
    """`comparisons` has each run's comparison with the best, by the run's name and relative to the report."""
    rows = list(zip(*(each.posts for each in ranking.runs), strict=True))
    doubts = doubts_among([each.run for each in ranking.runs], rows, Labels(ranking.labels))
    places = {row[0].item.id: place for place, row in enumerate(doubts.rows)}
    in_order = sorted(ranking.missed_by_all, key=lambda row: places.get(row[0].item.id, len(places)))
    priced = _priced(ranking)
    write_page(
        path,
        "ranking",
        ranking=ranking,
        words=ranking_words,
        links={name: quote(link.as_posix()) for name, link in comparisons.items()},
        scores=Axis.around(_ends(ranking.runs)),
        priced=priced,
        priced_scores=Axis.around(_ends(priced or ranking.runs)),
        costs=Axis.around([0, *(each.cost_per_1000 or 0 for each in priced)]),
        labels=_labels(ranking),
        posts=PostList(in_order[:_POSTS_SHOWN], {}, ranking.labels),
        doubts=doubts,
    )


def _ends(candidates: Sequence[Candidate]) -> list[float]:
    return [end for each in candidates for end in each.ci or (each.score,)]


def _priced(ranking: Ranking) -> list[Candidate]:
    """The runs whose costs can stand on one axis."""
    if ranking.recommendation.reason == "currencies_differ":
        return []
    return [each for each in ranking.runs if each.cost_per_1000 is not None]


def _labels(ranking: Ranking) -> list[tuple[str, int, list[float]]]:
    """Each label that has posts, their number, and its F1 in each run. Of many labels, the commonest."""
    rows = [
        (label, int(support), [each.scores.metrics[f"f1/{label}"] for each in ranking.runs])
        for label in ranking.labels
        if (support := ranking.runs[0].scores.metrics[f"support/{label}"])
    ]
    return rows if len(rows) <= _LABELS_SHOWN else sorted(rows, key=lambda row: -row[1])[:_LABELS_SHOWN]
