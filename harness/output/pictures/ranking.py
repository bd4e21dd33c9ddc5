"""A ranking as a picture."""

import textwrap
from pathlib import Path

from matplotlib.lines import Line2D

from harness.analysis.ranking import Ranking
from harness.language import tr
from harness.output.pictures.canvas import BLUE, GREY, chart, title_rows, write_beside
from harness.output.wording import glossary
from harness.output.wording import ranking as words
from harness.text import printable


def draw_ranking(ranking: Ranking, path: Path) -> None:
    """Each run's score and interval, best first, with its cost where that is known."""
    with chart(path, 1.7 + 0.32 * len(ranking.runs), words.ranking_title(ranking)) as axes:
        for row, each in enumerate(ranking.runs):
            colour = BLUE if each.may_be_best else GREY
            axes.plot(each.ci or (), [row, row] if each.ci else (), color=colour, linewidth=1.6)
            axes.plot(each.score, row, "o", color=colour, markerfacecolor=BLUE if each.may_be_best else "white")
            text = words.ranked_score(ranking, each)
            if each.cost_per_1000 is not None:
                text = tr("{score}   {cost} per 1,000", score=text, cost=words.cost(each))
            write_beside(axes, row, text, colour)
        names = [each.name for each in ranking.runs]
        title_rows(axes, names)
        # The names of a grid's runs often differ only at their ends, so they are folded and never cut.
        axes.set_yticklabels([textwrap.fill(printable(name), 32) for name in names], linespacing=0.9)
        axes.set_xlabel(tr("{metric}, with 95% interval", metric=glossary.metric(ranking.metric)))
        marks = [
            Line2D([], [], marker="o", color=BLUE, label=tr("may be best")),
            Line2D([], [], marker="o", color=GREY, markerfacecolor="white", label=tr("ruled out")),
        ]
        axes.figure.legend(handles=marks, loc="outside lower center", ncols=2, frameon=False)
