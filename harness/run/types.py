"""A run: what was asked, of which posts, and what came back."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

from pydantic import AwareDatetime, Field

from harness.errors import InputError, NoResultError
from harness.inputs.dataset import Item
from harness.inputs.experiment import Experiment, Section
from harness.inputs.prompt import Prompt
from harness.model.types import Reply

FORMAT = 1

Status = Literal["ok", "unparsed", "refused", "failed"]
STATUSES: tuple[Status, ...] = get_args(Status)
Origin = Literal["model", "cache", "duplicate", "stored", "file"]
"""Where a reply came from. Only those from the model were paid for by this run."""


class DatasetFacts(Section):
    file: str
    posts: int
    """How many the file offered. The run has fewer if it was limited."""
    id_column: str | None = None
    slices: tuple[str, ...] = ()
    empty: int = 0
    unlabelled: int = 0


class Correction(Section):
    """The labelled sample with which a corpus run's shares are corrected."""

    run: str
    gold: dict[str, str]
    """By the id of the corpus's item."""
    doubts: tuple[str, ...] = ()


class CorpusJob(Section):
    """What `predict` writes once every post has its answer."""

    output: str
    column_prefix: str
    correction: Correction | None = None


class RunInfo(Section):
    """The content of run.json. Its paths are relative to the runs folder, the experiment's to its file."""

    format: int = FORMAT
    run: str
    created: AwareDatetime
    finished: AwareDatetime | None = None
    items: int
    experiment: Experiment
    experiment_file: str | None = None
    templates: dict[str, str] = Field(default_factory=dict)
    dataset: DatasetFacts
    fresh: bool = False
    git_commit: str | None = None
    corpus: CorpusJob | None = None


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    repeat: int
    status: Status
    predicted: str | None
    reply: Reply
    origin: Origin
    receipt: str
    """Names one answer of the model wherever it is reused, so that a copy is never taken for a new one."""

    @property
    def outcome(self) -> str:
        """The label, or else why there is none, in brackets, since a label may be called `refused` too."""
        return self.predicted or f"({self.status})"


def read_reply(reply: Reply, parser: Callable[[str], str | None]) -> tuple[Status, str | None]:
    if reply.outcome in ("refused", "failed"):
        return reply.outcome, None
    label = parser(reply.text) if reply.outcome == "answered" else None
    return "unparsed" if label is None else "ok", label


@dataclass(frozen=True, slots=True)
class Post:
    """An item with the latest record of each repeat."""

    item: Item
    records: tuple[Record, ...]

    @property
    def right(self) -> bool:
        """Whether most replies give the gold label. This picks posts to list; metrics count every reply."""
        return 2 * [record.predicted for record in self.records].count(self.item.gold) > len(self.records)

    @property
    def unstable(self) -> bool:
        return len({record.outcome for record in self.records}) > 1

    @property
    def outcome(self) -> str:
        """The commonest one."""
        if len(self.records) == 1:
            return self.records[0].outcome
        return Counter(record.outcome for record in self.records).most_common(1)[0][0]


@dataclass(frozen=True)
class Run:
    folder: Path
    info: RunInfo
    items: list[Item]
    records: list[Record]
    """In order of arrival, with those that a later one replaced."""

    @property
    def name(self) -> str:
        return self.info.run

    @property
    def experiment(self) -> Experiment:
        return self.info.experiment

    @property
    def labelled(self) -> bool:
        return self.info.corpus is None

    @property
    def limited(self) -> bool:
        return len(self.items) < self.info.dataset.posts

    @cached_property
    def latest(self) -> dict[tuple[str, int], Record]:
        return {(record.id, record.repeat): record for record in self.records}

    @cached_property
    def posts(self) -> list[Post]:
        latest, repeats = self.latest, range(self.experiment.repeats)
        return [
            Post(item, tuple([latest[item.id, n] for n in repeats if (item.id, n) in latest])) for item in self.items
        ]

    @cached_property
    def counts(self) -> dict[str, int]:
        """Items, and replies by status. One that was never asked for counts as failed: it has no answer."""
        found = Counter(record.status for record in self.latest.values())
        found["failed"] += len(self.items) * self.experiment.repeats - len(self.latest)
        return {"items": len(self.items)} | {status: found[status] for status in STATUSES}

    @property
    def complete(self) -> bool:
        return not self.counts["failed"]

    def require_complete(self) -> None:
        if not self.complete:
            raise NoResultError(
                f"The run {self.name} is incomplete: {self.counts['failed']:,} of its requests have no "
                f"answer. Finish it with: harness resume {self.name}"
            )

    def require_labelled(self) -> None:
        if not self.labelled:
            raise InputError(f"The run {self.name} is unlabelled: `predict` made it, with no gold labels.")

    def served(self) -> list[str]:
        """The models that answered, as the server named them, with their fingerprints."""
        pairs = {(record.reply.model, record.reply.fingerprint) for record in self.latest.values()}
        return sorted(f"{model} ({mark})" if mark else model for model, mark in pairs if model)


def prompt_of(experiment: Experiment, templates: dict[str, str]) -> Prompt:
    assert experiment.prompt is not None
    return Prompt(templates, experiment.prompt, experiment.system, experiment.labels)


def answered(records: Iterable[Record]) -> list[Record]:
    return [record for record in records if record.status in ("ok", "unparsed")]
