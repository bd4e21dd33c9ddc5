"""The stored runs in the terminal."""

from collections.abc import Sequence

from harness.analysis.history import HEADLINE, SMALLEST_RANGE, History, PastRun
from harness.inputs.providers import BUILTIN, PRESETS
from harness.language import joined, tr, trn
from harness.output import wording
from harness.output.terminal.console import Page
from harness.output.wording import figures, glossary
from harness.output.wording.findings import sentences
from harness.run.nights import Night

_BARS = "▁▂▃▄▅▆▇█"
_TREND_LENGTH = 30
_SIGNS = {"passed": " ", "failed": "!", "outage": "x"}


def show_history(page: Page, history: History, last: int | None) -> None:
    if not history.runs:
        page.line(tr("There are no runs yet."))
        return
    shown = page.first(history.runs[::-1], last or page.room, tr("earlier runs"))[::-1]
    page.line(trn("{n:,} run, oldest first", "{n:,} runs, oldest first", len(history.runs)), "bold")
    header = [tr("run"), tr("model"), *map(glossary.metric, HEADLINE), tr("per 1,000"), "p50"]
    with page.beyond_the_screen(last is not None):
        page.table(header, map(_row, shown), left=2, tight=True)
    if any(run.limited for run in shown):
        page.line(tr("* on part of the dataset, and left out of the trend"))
    if any(run.model == PRESETS[BUILTIN].model for run in shown):
        page.line(tr("word-overlap is the builtin baseline, and no LLM."))
    page.notes(sentences(run.several_models for run in shown if run.several_models))
    by_experiment = sorted(history.nights().items(), key=lambda each: each[1][-1][0].created, reverse=True)
    for experiment, nights in page.first(by_experiment, max(1, page.few), tr("other experiments' nights")):
        _nights(page, experiment, nights[-_TREND_LENGTH:])
    trends = [(key, runs) for key, runs in history.trends().items() if len(runs) > 1]
    trends.sort(key=lambda each: each[1][-1].created, reverse=True)
    for (experiment, model), runs in page.first(trends, page.few, tr("trends")):
        values = [run.metrics["macro_f1"] for run in runs[-_TREND_LENGTH:]]
        name = wording.runs.trend_name(experiment, model)
        if experiment in history.nights():
            page.heading(tr("macro_f1 of {name}, in runs that are no nights", name=name))
        else:
            page.heading(tr("macro_f1 of {name}", name=name))
        page.line(f"  {figures.number(values[0])} {_sparkline(values)} {figures.number(values[-1])}")


def _nights(page: Page, experiment: str, nights: list[tuple[PastRun, Night]]) -> None:
    start = wording.nights.when(nights[0][0])
    page.heading(tr("Nights of {experiment}, since {time}", experiment=experiment, time=start))
    page.line("  " + joined(wording.nights.nights_summary(nights)))
    scores = [run.night_score for run, _ in nights]
    if len(known := [score for score in scores if score is not None]) > 1:
        first = f"  {figures.number(known[0])} "
        page.line(f"{first}{_sparkline(scores)} {figures.number(known[-1])}  {glossary.metric('macro_f1')}")
        if signs := "".join(_SIGNS[night.state] for _, night in nights).rstrip():
            page.line(" " * len(first) + signs)
    troubled = [(run, night) for run, night in reversed(nights) if not night.passed]
    for run, night in page.first(troubled, page.few, tr("earlier nights that did not pass"))[::-1]:
        cause = wording.nights.short_cause(night) or wording.nights.night_cause(night)
        fields = {"time": wording.nights.when(run), "verdict": wording.nights.night_verdict(night), "run": run.run}
        page.line(f"  {_SIGNS[night.state]} " + tr("{time}  {verdict} ({run}): {cause}", cause=cause, **fields))


def _row(run: PastRun) -> list[str]:
    scores = [figures.number(value) + "*" * run.limited for value in run.metrics.values()]
    return [
        run.run,
        run.model or tr("imported"),
        *(scores or [tr("unlabelled") if run.status == "complete" else tr("incomplete"), ""]),
        figures.money(run.per_1000_posts, run.currency),
        figures.seconds(run.latency),
    ]


def _sparkline(values: Sequence[float | None]) -> str:
    """A night with no score leaves a gap."""
    known = [value for value in values if value is not None]
    top, span = max(known), max(max(known) - min(known), SMALLEST_RANGE)
    return "".join(" " if v is None else _BARS[-1 - round((top - v) / span * (len(_BARS) - 1))] for v in values)
