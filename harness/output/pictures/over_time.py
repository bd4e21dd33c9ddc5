"""Shares over time: a panel for each label, which needs no colours to tell them apart, and one for the posts."""

import math
from pathlib import Path

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from harness.analysis.timeline import Timeline
from harness.language import tr, trn
from harness.output.pictures.canvas import BLUE, GREY, GRID, PALE, WIDTH, canvas, titled
from harness.output.pictures.captions import run_caption
from harness.output.wording import glossary
from harness.run.types import Run
from harness.text import excerpt

_MOST_LABELS = 14
_MOST_MARKED = 40
_TICKS = 4


def draw_over_time(run: Run, timeline: Timeline, path: Path) -> None:
    labels = timeline.largest_labels(_MOST_LABELS)
    is_corrected = any(part.is_corrected for part in timeline.parts)
    places = np.array([(start - timeline.starts[0]).total_seconds() for start in timeline.starts])
    rows = math.ceil((len(labels) + 1) / 2)
    with canvas(path, WIDTH, 1.2 + 1.55 * rows) as figure:
        panels = figure.subplots(rows, 2, squeeze=False).ravel()
        for axes, label in zip(panels, labels, strict=False):
            _draw_label(axes, timeline, places, label, GREY if is_corrected else BLUE)
        _draw_posts(panels[len(labels)], timeline, places)
        step = np.diff(places).min(initial=np.inf) if len(places) > 1 else 1
        margin, ticks = max(0.6 * step, 0.03 * places[-1]), _spread_out(places)
        for axes in panels[: len(labels) + 1]:
            axes.set_xticks(places[ticks], [timeline.values[at].replace(" ", "\n") for at in ticks])
            axes.set_xlim(-margin, places[-1] + margin)
            axes.set_ylim(bottom=0)
            axes.tick_params(labelsize=8)
            axes.grid(axis="y", color=GRID)
        for axes in panels[len(labels) + 1 :]:
            axes.remove()
        figure.suptitle(_title(run, timeline, len(labels)), x=0.01, ha="left", fontsize=11)
        marks = [Line2D([], [], color=GREY if is_corrected else BLUE, label=tr("raw share"))]
        if is_corrected:
            marks.append(Line2D([], [], color=BLUE, marker="o", linestyle="", label=tr("corrected, with 95% interval")))
        figure.legend(handles=marks, loc="outside lower center", ncols=2, frameon=False)


def _title(run: Run, timeline: Timeline, labels_shown: int) -> str:
    facts = [tr("Shares by {column}", column=excerpt(timeline.period.name, 40))]
    if labels_shown < len(run.experiment.labels):
        facts.append(tr("the {n:,} largest", n=labels_shown))
    if timeline.undated:
        facts.append(trn("without {n:,} undated post", "without {n:,} undated posts", timeline.undated))
    return f"{run_caption(run)}\n{'  ·  '.join(facts)}"


def _draw_label(axes: Axes, timeline: Timeline, places: np.ndarray, label: int, colour: str) -> None:
    shares = [part.labels[label] for part in timeline.parts]
    titled(axes, excerpt(shares[0].name, 24), 10)
    stretches, is_marked = timeline.stretches(), len(shares) <= _MOST_MARKED
    breaks = [stretch.start for stretch in stretches[1:]]
    line = (np.insert(values, breaks, np.nan) for values in (places, [share.raw for share in shares]))
    axes.plot(*line, color=colour, linewidth=1.4 if is_marked else 0.8, clip_on=False)
    marked = range(len(shares)) if is_marked else [stretch.start for stretch in stretches if len(stretch) == 1]
    axes.plot(places[list(marked)], [shares[at].raw for at in marked], ".", color=colour, markersize=2 + 3 * is_marked)
    if corrected := [(place, s.corrected, *s.ci) for place, s in zip(places, shares, strict=True) if s.ci]:
        at, estimates, lows, highs = np.array(corrected).T
        axes.errorbar(
            at, estimates, [estimates - lows, highs - estimates], fmt="o", color=BLUE, markersize=4, capsize=2
        )
    axes.set_ylim(0, min(max(axes.get_ylim()[1], 0.01) * 1.05, 1.03))
    axes.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def _draw_posts(axes: Axes, timeline: Timeline, places: np.ndarray) -> None:
    titled(axes, glossary.number_of_posts(), 10)
    width = min(12, max(0.4, 120 * np.diff(places).min() / places[-1])) if len(places) > 1 else 12
    axes.vlines(places, 0, [part.posts for part in timeline.parts], color=PALE, linewidth=width)
    axes.yaxis.set_major_locator(ticker.MaxNLocator(4, integer=True))
    axes.yaxis.set_major_formatter("{x:,.0f}")


def _spread_out(places: np.ndarray) -> list[int]:
    """The positions of a few periods that lie far enough apart for their names."""
    chosen = [0]
    for at, place in enumerate(places.tolist()):
        if place - places[chosen[-1]] > 0.98 * places[-1] / _TICKS:
            chosen.append(at)
    return chosen
