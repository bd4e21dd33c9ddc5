"""The stored runs in the terminal."""

from harness.analysis.history import History, PastRun
from harness.inputs.providers import BUILTIN, PRESETS
from harness.output import wording
from harness.output.console import Page
from harness.text import plural

_BARS = "▁▂▃▄▅▆▇█"
_TREND_LENGTH = 30
# On a tighter scale, noise would look like a cliff.
_SMALLEST_RANGE = 0.08


def show_history(page: Page, history: History, last: int) -> None:
    if not history.runs:
        page.line("There are no runs yet.")
        return
    shown = history.runs[-last:]
    page.line(f"{plural(len(history.runs), 'run')}, oldest first", "bold")
    if len(shown) < len(history.runs):
        page.line(f"These are the last {last:,}; --last shows more.")
    page.table(["run", "model", "macro_f1", "accuracy", "per 1,000", "p50"], map(_row, shown), left=2, tight=True)
    if any(run.limited for run in shown):
        page.line("* on part of the dataset, and left out of the trend")
    if any(run.model == PRESETS[BUILTIN].model for run in shown):
        page.line("word-overlap is the builtin baseline, and no LLM.")
    for (experiment, model), runs in history.trends().items():
        if len(values := [run.metrics["macro_f1"] for run in runs[-_TREND_LENGTH:]]) > 1:
            page.heading(f"macro_f1 of {wording.trend_name(experiment, model)}")
            page.line(f"  {wording.number(values[0])} {_sparkline(values)} {wording.number(values[-1])}")


def _row(run: PastRun) -> list[str]:
    scores = [wording.number(value) + "*" * run.limited for value in run.metrics.values()]
    return [
        run.run,
        run.model or "imported",
        *(scores or ["unlabelled" if run.status == "complete" else run.status, ""]),
        wording.money(run.per_1000_posts, run.currency),
        "" if run.latency is None else f"{run.latency:.2f} s",
    ]


def _sparkline(values: list[float]) -> str:
    top, span = max(values), max(max(values) - min(values), _SMALLEST_RANGE)
    return "".join(_BARS[-1 - round((top - value) / span * (len(_BARS) - 1))] for value in values)
