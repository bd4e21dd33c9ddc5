"""An experiment's nights, as the shapes and rows of the report's trend."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from harness.analysis.history import SMALLEST_RANGE, History, PastRun, stretches
from harness.language import tr
from harness.output import wording
from harness.output.html.axis import Axis
from harness.run.nights import Night

_NIGHTS_SHOWN = 90
_TOP, _BOTTOM, _TIME_AXIS = 10, 156, 176
_MOST_STEPS_BETWEEN_DATES = 4


@dataclass(frozen=True)
class NightMark:
    """One night. `x` is in per cent of the time axis, and `y` and `ends` are in pixels from the top."""

    number: int
    run: str
    is_this: bool
    when: str
    state: str
    verdict: str
    cause: str
    score: float | None
    x: float
    y: float
    ends: list[float]
    baseline: float | None


@dataclass(frozen=True)
class Trend:
    summary: list[str]
    nights: list[NightMark]
    levels: list[tuple[float, float]]
    """Each line of the grid, with its score."""
    dates: list[tuple[float, str]]
    links: list[tuple[NightMark, NightMark]]

    @property
    def baselines(self) -> list[tuple[float, float, float]]:
        """From where, to where and how high. Each night is drawn against the baseline that judged it."""
        known = [(night.x, night.baseline) for night in self.nights if night.baseline is not None]
        starts = [(x, y) for at, (x, y) in enumerate(known) if not at or y != known[at - 1][1]]
        # A step lies a little before the first night of a new baseline, so that it shows even if that is the last.
        edges = [0, *(x - 1 for x, _ in starts[1:]), 100]
        return [(edges[at], edges[at + 1], y) for at, (_, y) in enumerate(starts)]


def trend_of(history: History, experiment: str, this_run: str | None) -> Trend | None:
    """None where there is no night but this one."""
    every = history.nights().get(experiment, [])
    nights = every[-_NIGHTS_SHOWN:]
    if all(run.run == this_run for run, _ in nights):
        return None
    first, last = nights[0][0].created, nights[-1][0].created
    values = [end for run, _ in nights if run.night_score is not None for end in run.intervals["macro_f1"]]
    values += [night.baseline_score for run, night in nights if night.baseline_score is not None and not run.limited]
    scores = Axis.around([*values, max(0, max(values) - SMALLEST_RANGE)] if values else [0, 1])

    def across(time: datetime) -> float:
        return round(100 * ((time - first) / (last - first)), 2) if last > first else 50

    def down(score: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * scores.at(score) / 100, 1)

    def mark(number: int, run: PastRun, night: Night) -> NightMark:
        score = run.night_score
        return NightMark(
            number=number,
            run=run.run,
            is_this=run.run == this_run,
            when=wording.nights.when(run),
            state=night.state,
            verdict=wording.nights.night_verdict(night),
            cause=wording.nights.night_cause(night),
            score=score,
            x=across(run.created),
            y=_TIME_AXIS if score is None else down(score),
            ends=[] if score is None else [down(end) for end in run.intervals["macro_f1"]],
            baseline=None if score is None or night.baseline_score is None else down(night.baseline_score),
        )

    summary = wording.nights.nights_summary(nights)
    if len(nights) < len(every):
        summary.insert(0, tr("These are the last {shown:,} of {count:,} nights.", shown=len(nights), count=len(every)))
    marks = {run.run: mark(number, run, night) for number, (run, night) in enumerate(nights, 1)}
    lines = [[marks[run.run] for run in stretch] for stretch in stretches([run for run, _ in nights])]
    return Trend(
        summary,
        list(marks.values()),
        [(down(tick), tick) for tick in scores.ticks],
        [(across(time), text) for time, text in _dates(first, last)],
        [link for line in lines for link in pairwise(line)],
    )


def _dates(first: datetime, last: datetime) -> list[tuple[datetime, str]]:
    """Whole days apart, and counted back from the last night, so that each stands under a night's mark."""
    days = round((last - first) / timedelta(days=1))
    if not days:
        return [(time, time.astimezone().strftime("%m-%d %H:%M")) for time in dict.fromkeys((first, last))]
    step = math.ceil(days / _MOST_STEPS_BETWEEN_DATES)
    times = [max(first, last - timedelta(days=back)) for back in range(0, days + 1, step)]
    return [(time, time.astimezone().strftime("%m-%d" if days < 300 else "%Y-%m")) for time in reversed(times)]
