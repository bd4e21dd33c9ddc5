"""Stored runs' scores over time: each experiment's nights, and apart from them the other runs."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from harness.analysis.history import History, PastRun, stretches
from harness.language import tr
from harness.output import wording
from harness.output.pictures.canvas import BLUE, GREY, GRID, ORANGE, PALE, WIDTH, canvas, titled
from harness.run.nights import Night
from harness.text import excerpt

_MOST_CAUSES_WRITTEN = 6


def draw_trend(history: History, path: Path) -> None:
    nights, others = history.nights(), history.trends()
    # Beside the nights, a lone baseline is no trend.
    has_others = sum(map(len, others.values())) > bool(nights)
    with canvas(path, WIDTH, 4 * (len(nights) + has_others)) as figure:
        panels = list(figure.subplots(len(nights) + has_others, squeeze=False).flat)
        for axes, (experiment, its_nights) in zip(panels, nights.items(), strict=False):
            title = tr("Nights of {experiment}: macro-F1, with 95% interval", experiment=excerpt(experiment))
            _draw_nights(titled(axes, title), its_nights)
        if has_others:
            title = tr("Other runs: macro-F1, with 95% interval") if nights else tr("macro-F1, with 95% interval")
            _draw_runs(titled(panels[-1], title), others)


def _draw_nights(axes: Axes, nights: Sequence[tuple[PastRun, Night]]) -> None:
    for stretch in stretches([run for run, _ in nights]):
        axes.plot(_times(stretch), [run.metrics["macro_f1"] for run in stretch], color=PALE)
    judged = [(run, night.baseline_score) for run, night in nights if night.baseline_score and not run.limited]
    if judged:
        against, scores = zip(*judged, strict=True)
        axes.plot(_times(against), scores, "--", drawstyle="steps-mid", color=GREY, linewidth=1, label=tr("baseline"))
    styles = {"passed": ("o", BLUE, tr("Passed")), "failed": ("v", ORANGE, tr("Did not pass"))}
    for state, (marker, colour, name) in (styles | {"outage": ("x", "black", tr("No result"))}).items():
        these = [run for run, night in nights if night.state == state]
        if scored := [run for run in these if run.night_score is not None]:
            _draw_scores(axes, scored, marker=marker, color=colour, linestyle="none", label=name)
        # A night with no score stands on the time axis.
        if unscored := _times([run for run in these if run.night_score is None]):
            on_axis = {"transform": axes.get_xaxis_transform(), "clip_on": False, "label": None if scored else name}
            axes.plot(unscored, [0] * len(unscored), marker, color=colour, **on_axis)  # type: ignore[arg-type]
        for time in _times(these) if state != "passed" else ():
            axes.axvline(time, color=colour, alpha=0.12, linewidth=6, zorder=0)
    _write_causes(axes, nights)
    _finish(axes, *axes.get_legend_handles_labels(), columns=4)


def _write_causes(axes: Axes, nights: Sequence[tuple[PastRun, Night]]) -> None:
    """Beside the first of each stretch of nights that failed alike."""
    judged = [(run, night) for run, night in nights if night.passed is not None]
    firsts = [next(stretch) for causes, stretch in groupby(judged, key=lambda each: each[1].causes) if causes]
    for run, night in firsts[-_MOST_CAUSES_WRITTEN:]:
        axes.annotate(
            excerpt(wording.nights.short_cause(night), 44),
            (_times([run])[0], 0.03),
            xycoords=axes.get_xaxis_transform(),
            xytext=(-5, 0),
            textcoords="offset points",
            rotation=90,
            ha="right",
            color=ORANGE,
            fontsize=8,
        )


def _draw_runs(axes: Axes, trends: dict[tuple[str, str | None], list[PastRun]]) -> None:
    for index, runs in enumerate(trends.values()):
        _draw_scores(axes, runs, marker="osD^v"[index % 5])
    _finish(axes, list(axes.lines), [excerpt(wording.runs.trend_name(*name), 60) for name in trends], columns=2)


def _draw_scores(axes: Axes, runs: Sequence[PastRun], **style: Any) -> None:
    (line,) = axes.plot(_times(runs), [run.metrics["macro_f1"] for run in runs], markersize=5, **style)
    low, high = zip(*(run.intervals["macro_f1"] for run in runs), strict=True)
    axes.vlines(_times(runs), low, high, color=line.get_color(), alpha=0.3)


def _times(runs: Sequence[PastRun]) -> list[float]:
    return [dates.date2num(run.created.astimezone().replace(tzinfo=None)) for run in runs]  # type: ignore[no-untyped-call]


def _finish(axes: Axes, lines: Sequence[Artist], names: Sequence[str], columns: int) -> None:
    locator = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    # Numbers read the same in every language, which months' names don't.
    formats = ["%Y", "%Y-%m", "%m-%d", "%H:%M", "%H:%M", "%M:%S"]
    zeros, offsets = (
        ["%Y", "%Y-%m", "%m-%d", "%m-%d", "%H:%M", "%H:%M"],
        ["", "", "%Y", *["%Y-%m-%d"] * 2, "%Y-%m-%d %Hh"],
    )
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, None, formats, offsets, zeros))  # type: ignore[no-untyped-call]
    axes.grid(axis="y", color=GRID)
    axes.legend(lines, names, loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=columns, frameon=False)
