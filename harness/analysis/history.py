"""The stored runs side by side."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from harness.analysis.findings import ServedModel, SeveralModels
from harness.errors import InputError, warn
from harness.run.disk import read_json
from harness.run.folder import METRICS, read_run
from harness.run.nights import Night, read_night
from harness.run.store import Entry, Store

HEADLINE = ("macro_f1", "accuracy")
SMALLEST_RANGE = 0.08
"""Of a trend's scale. On a tighter one, noise would look like a cliff."""


@dataclass(frozen=True)
class PastRun:
    run: str
    experiment: str
    created: datetime
    status: str
    model: str | None
    prompt: str | None
    language: str
    items: int
    limited: bool
    metrics: dict[str, float]
    """The headline ones. Empty for an incomplete or unlabelled run."""
    intervals: dict[str, tuple[float, float]]
    spent: float | None
    per_1000_posts: float | None
    currency: str | None
    latency: float | None
    """The median, in seconds."""
    night: Night | None
    """What `check` made of it, if `check` asked for it."""
    several_models: SeveralModels | None
    other_dataset: str | None = None
    """The file that `--set` put in the place of the experiment's dataset."""

    @property
    def night_score(self) -> float | None:
        """Its macro-F1, if it is a night that got a verdict on the whole dataset."""
        is_judged = self.night is not None and self.night.verdict is not None
        return self.metrics.get("macro_f1") if is_judged and not self.limited else None


@dataclass(frozen=True)
class History:
    runs: list[PastRun]
    """Oldest first."""

    def nights(self) -> dict[str, list[tuple[PastRun, Night]]]:
        """By experiment, whatever the model: a change of model is one of the things that a night can show."""
        nights: dict[str, list[tuple[PastRun, Night]]] = {}
        for run in self.runs:
            if run.night:
                nights.setdefault(run.experiment, []).append((run, run.night))
        return nights

    def trends(self) -> dict[tuple[str, str | None], list[PastRun]]:
        """The other scored runs, by experiment and model, on the dataset of the newest.

        A limited run or one on another file has other posts, whose score would look like a rise or a fall.
        """
        trends: dict[tuple[str, str | None], list[PastRun]] = {}
        for run in self.runs:
            if run.metrics and not run.limited and not run.night:
                trends.setdefault((run.experiment, run.model), []).append(run)
        return {
            key: [run for run in runs if run.other_dataset == runs[-1].other_dataset] for key, runs in trends.items()
        }

    def as_json(self) -> dict[str, Any]:
        runs = [asdict(run) for run in self.runs]
        for night in filter(None, (run["night"] for run in runs)):
            del night["measured"], night["told"]  # They only serve to word the cause.
        return {"runs": runs}


def stretches(nights: Sequence[PastRun]) -> list[list[PastRun]]:
    """The nights that a line may join. It bridges neither a night with no score nor one on which no check ran."""
    steps = [then.created - one.created for one, then in pairwise(nights)]
    longest = 1.5 * max(timedelta(days=1), sorted(steps)[(len(steps) - 1) // 2]) if steps else timedelta()
    found: list[list[PastRun]] = [[]]
    for at, night in enumerate(nights):
        if night.night_score is None or (at and steps[at - 1] > longest):
            found.append([])
        if night.night_score is not None:
            found[-1].append(night)
    return [stretch for stretch in found if stretch]


def read_history(store: Store, experiment: str | None = None) -> History:
    runs = []
    for entry in store.entries(experiment):
        try:
            runs.append(_past_run(entry))
        except InputError as error:
            warn(str(error))
    return History(runs)


def _past_run(entry: Entry) -> PastRun:
    try:
        if entry.info.get("finished"):
            return _from_summary(entry, read_json(entry.folder / METRICS))
    except (InputError, KeyError, TypeError):
        pass  # metrics.json is derived, so the run itself can stand in for it
    from harness.analysis.summary import summarise

    return _from_summary(entry, summarise(read_run(entry.folder)).as_json())


def _from_summary(entry: Entry, summary: dict[str, Any]) -> PastRun:
    usage, headline = summary["usage"], HEADLINE if summary["metrics"] else ()
    own, used = entry.info.get("dataset_set_aside"), (entry.info["experiment"].get("dataset") or {}).get("path")
    return PastRun(
        run=entry.folder.name,
        experiment=entry.experiment,
        created=entry.created,
        status=summary["status"],
        model=summary["model"],
        prompt=entry.info["experiment"]["prompt"],
        language=entry.info["experiment"]["language"],
        items=summary["counts"]["items"],
        limited=summary["limited"],
        metrics={name: summary["metrics"][name] for name in headline},
        intervals={name: tuple(summary["intervals"][name]) for name in headline},
        spent=usage["spent"],
        per_1000_posts=usage["per_1000_posts"],
        currency=usage["currency"],
        latency=usage["latency"] and usage["latency"]["p50"],
        night=read_night(entry.folder),
        several_models=_several_models(entry, summary),
        other_dataset=used if own not in (None, used) else None,
    )


def _several_models(entry: Entry, summary: dict[str, Any]) -> SeveralModels | None:
    for found in summary.get("findings", ()):
        if found["code"] == SeveralModels.code:
            return SeveralModels(entry.folder.name, tuple(ServedModel(**model) for model in found["models"]))
    return None
