"""A run: what was asked, of which posts, and what came back."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from harness.errors import InputError, NoResultError
from harness.inputs.dataset import Item
from harness.inputs.experiment import Experiment, Gate
from harness.inputs.prompt import Prompt
from harness.language import tr
from harness.lazy import View, pick
from harness.run.info import CorpusJob, RunInfo, prompt_of
from harness.run.location import resume_command
from harness.run.plan import Plan
from harness.run.posts import Post, answers_of
from harness.run.records import STATUSES, Charge, Kind, Record, Records
from harness.scoring.answers import Answers, Ints


@dataclass(frozen=True)
class Run:
    """What all kinds of run share. `make_run` gives the right kind."""

    folder: Path
    info: RunInfo
    items: Sequence[Item]
    records: Records
    """In order of arrival, with those that a later one replaced."""
    overhead: list[Charge] = field(default_factory=list)
    """The replies that were paid for besides: to controls, and those whose post was asked again."""

    @property
    def name(self) -> str:
        return self.info.run

    @property
    def experiment(self) -> Experiment:
        return self.info.experiment

    @property
    def gate(self) -> Gate:
        """The experiment's. On held-out posts, each use of them gets only a part of its alpha."""
        gate, holdout = self.experiment.gate, self.info.holdout
        return gate.model_copy(update={"alpha": holdout.alpha}) if holdout else gate

    def prompt(self) -> Prompt:
        return prompt_of(self.experiment, self.info.templates)

    def plan(self) -> Plan:
        return Plan.make(self.experiment, self.prompt(), self.items)

    @property
    def limited(self) -> bool:
        return len(self.items) < self.info.dataset.posts

    @cached_property
    def places(self) -> Ints:
        """Items by repeats: where the latest record stands in `records`, or -1."""
        return self.records.latest(len(self.items), self.experiment.repeats)

    @cached_property
    def kinds(self) -> Counter[Kind]:
        """How many of the latest records are of each kind."""
        counts = np.bincount(self.records.column("kind", self.places[self.places >= 0]))
        return Counter({kind: int(count) for kind, count in zip(self.records.kinds, counts, strict=False) if count})

    @cached_property
    def outcomes(self) -> Ints:
        """Items by repeats: the label's index. With K labels, K is unparsed, K + 1 refused and K + 2 not answered."""
        labels = self.experiment.labels
        code = {label: index for index, label in enumerate(labels)}
        no_label = {status: len(labels) + index for index, status in enumerate(STATUSES[1:])}
        codes = self.records.by_kind(
            lambda kind: no_label[kind.status] if kind.predicted is None else code[kind.predicted]
        )
        return np.append(codes, no_label["failed"])[self.places]

    def latest_where(self, wanted: Callable[[Kind], bool]) -> Ints:
        """Where the latest records of the wanted kinds stand in `records`, in the items' order."""
        numbers: Ints = self.places[self.places >= 0]
        return numbers[self.records.by_kind(wanted)[numbers] > 0]

    def replies(self, wanted: Callable[[Kind], bool]) -> Sequence[Record]:
        """The latest records of the wanted kinds, in the items' order."""
        return pick(self.records, self.latest_where(wanted))

    @cached_property
    def posts(self) -> Sequence[Post]:
        records = list(self.records)
        return [
            Post(item, tuple([records[place] for place in places if place >= 0]))
            for item, places in zip(self.items, self.places.tolist(), strict=True)
        ]

    @cached_property
    def counts(self) -> dict[str, int]:
        """Items, and replies by status. One that was never asked for counts as failed: it has no answer."""
        found = Counter({"failed": self.places.size - self.kinds.total()})
        for kind, count in self.kinds.items():
            found[kind.status] += count
        return {"items": len(self.items)} | {status: found[status] for status in STATUSES}

    def refresh(self) -> None:
        """Forgets what was worked out from the records, once more have been added."""
        for name in vars(self).keys() - {own.name for own in fields(self)}:
            del vars(self)[name]

    @property
    def complete(self) -> bool:
        return not self.counts["failed"]

    def require_complete(self) -> None:
        if not self.complete:
            raise NoResultError(
                tr(
                    "The run {run} is incomplete: {missing:,} of its requests have no answer. Finish it with: {resume}",
                    resume=resume_command(self.folder),
                    run=self.name,
                    missing=self.counts["failed"],
                )
            )

    @cached_property
    def models(self) -> Counter[str]:
        """How many replies each model gave, by the name that the server used. The commonest comes first."""
        names: Counter[str] = Counter()
        for kind, count in self.kinds.items():
            if kind.model and kind.answered:
                names[kind.model] += count
        return Counter(dict(sorted(names.items(), key=lambda pair: (-pair[1], pair[0]))))

    def served(self) -> list[str]:
        """The models that answered, as the server named them, with their fingerprints."""
        pairs = {(kind.model, kind.fingerprint) for kind in self.kinds}
        return sorted(f"{model} ({mark})" if mark else model for model, mark in pairs if model)


class ScoredRun(Run):
    """Each of its items has a gold label."""

    @cached_property
    def answers(self) -> Answers:
        """Of a complete run."""
        return answers_of(self.posts, self.experiment.labels)

    @cached_property
    def quoted(self) -> list[Item]:
        """The posts that stand in the prompt as examples."""
        return self.prompt().examples_among(self.items) if self.experiment.prompt else []


class ImportedRun(ScoredRun):
    """`score` made it of predictions from elsewhere, so its prompt, model and requests are unknown."""


class CorpusRun(Run):
    """`predict` made it, with no gold labels. Its items and records are read from its files as they are needed."""

    @cached_property
    def posts(self) -> Sequence[Post]:
        items, records, places = self.items, self.records, self.places

        def post(position: int) -> Post:
            place = places.item(position)  # A corpus is asked once.
            return Post(items[position], (records.at(place),) if place >= 0 else ())

        return View(post, range(len(items)))

    @property
    def job(self) -> CorpusJob:
        assert self.info.corpus is not None
        return self.info.corpus


AnyRun = TypeVar("AnyRun", bound=Run)


def make_run(
    folder: Path, info: RunInfo, items: Sequence[Item], records: Records | None = None, overhead: Iterable[Charge] = ()
) -> Run:
    kind = CorpusRun if info.corpus else ScoredRun if info.experiment.model else ImportedRun
    return kind(folder, info, items, Records() if records is None else records, list(overhead))


def scored(run: Run) -> ScoredRun:
    """For a run that the user named, where gold labels are needed."""
    if not isinstance(run, ScoredRun):
        raise InputError(tr("The run {run} is unlabelled: `predict` made it, with no gold labels.", run=run.name))
    return run
