"""What differs between the set-ups of two runs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from harness.analysis.findings import Finding
from harness.analysis.pairing import Partners, single
from harness.inputs.experiment import Experiment
from harness.lazy import View
from harness.run.info import RunInfo
from harness.run.parameters import LOGPROBS
from harness.run.types import CorpusRun, Run
from harness.scoring.answers import Ints

IN_REQUESTS = ("prompt", "model", "params", "requests")
"""The kinds of change that alter what is sent."""


@dataclass(frozen=True)
class Change(Finding):
    what: str
    """One of prompt, model, endpoint, params, dataset, parse and requests."""


@dataclass(frozen=True)
class Replaced(Change):
    code = "replaced"
    before: str | None
    after: str | None


@dataclass(frozen=True)
class OtherModelServed(Change):
    """The same model was asked for, but the server names another."""

    code = "other_model_served"
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True)
class PromptEdited(Change):
    code = "prompt_edited"


@dataclass(frozen=True)
class LabelsReordered(Change):
    code = "labels_reordered"


@dataclass(frozen=True)
class CellsEdited(Change):
    """The set-up is the same, but the prompt reads other text from these posts' rows."""

    code = "cells_edited"
    posts: int


@dataclass(frozen=True)
class DatasetEdited(Change):
    code = "dataset_edited"
    removed: int
    added: int
    relabelled: int


@dataclass(frozen=True)
class SetupUnknown(Finding):
    """Predictions from a file say nothing of the prompt and the model that made them."""

    code = "setup_unknown"
    runs: tuple[str, ...]


@dataclass(frozen=True)
class DatasetChange:
    removed: Sequence[str]
    """The texts of the posts that only A has."""
    added: Sequence[str]
    relabelled: list[tuple[str, str, str]]
    """The text, A's gold label and B's."""

    @property
    def change(self) -> DatasetEdited | None:
        counts = len(self.removed), len(self.added), len(self.relabelled)
        return DatasetEdited("dataset", *counts) if any(counts) else None


def prompt_text(info: RunInfo) -> str:
    """All of a run's templates as one text, to show and to compare. Renaming a file changes nothing."""
    experiment, templates = info.experiment, dict(info.templates)
    roles = {"system": experiment.system, "user": experiment.prompt}
    parts = [(role, templates[name]) for role, name in roles.items() if name]
    parts += [("included", text) for name, text in templates.items() if name not in roles.values()]
    if len(parts) == 1:
        return parts[0][1].removesuffix("\n")
    return "\n".join(f"[{role}]\n" + text.removesuffix("\n") for role, text in parts)


def setup_changes(a: RunInfo, b: RunInfo) -> list[Change]:
    """Timeouts, concurrency, budgets and prices are left out: they don't change an answer."""
    before, after = _setup(a.experiment), _setup(b.experiment)
    changes: list[Change] = [
        Replaced(what, before[what], after[what]) for what in before if before[what] != after[what]
    ]
    if prompt_text(a) != prompt_text(b):
        old, new = a.experiment.prompt, b.experiment.prompt
        changes.insert(0, Replaced("prompt", old, new) if old != new else PromptEdited("prompt"))
    elif a.experiment.labels != b.experiment.labels and "labels" in prompt_text(b):
        changes.insert(0, LabelsReordered("prompt"))
    return changes


def served_change(a: Run, b: Run) -> list[Change]:
    """Fingerprints are left out, since some vendors change them from one request to the next."""
    is_asked_alike = _setup(a.experiment)["model"] == _setup(b.experiment)["model"]
    if is_asked_alike and a.models and b.models and a.models.keys() != b.models.keys():
        return [OtherModelServed("model", tuple(a.models), tuple(b.models))]
    return []


def parsing_of(experiment: Experiment) -> str:
    aliases = "".join(f", {alias} = {label}" for alias, label in sorted(experiment.aliases.items()))
    return f"{experiment.parse}{aliases}"


def asks_alike(a: RunInfo, b: RunInfo) -> bool:
    """Whether the parameters are the same but for logprobs, which change no answer."""
    return _params(a.experiment) | LOGPROBS == _params(b.experiment) | LOGPROBS


def _params(experiment: Experiment) -> dict[str, object]:
    """The schema of model.constrain is too long to read, so only what varies in it stands here."""
    params = experiment.model.params if experiment.model else {}
    if experiment.constrained_field:
        # The labels are those that were sent, which after `rescore` need not be the experiment's.
        fields = params["response_format"]["json_schema"]["schema"]["properties"]
        return params | {"response_format": {"constrain": {name: field["enum"] for name, field in fields.items()}}}
    return params


def _setup(experiment: Experiment) -> dict[str, str | None]:
    model = experiment.model
    return {
        "model": model.name if model else None,
        "endpoint": model.base_url if model else None,
        "params": json.dumps(_params(experiment), ensure_ascii=False, sort_keys=True),
        "parse": parsing_of(experiment),
    }


def dataset_change(a: Run, b: Run, partners: Partners) -> DatasetChange:
    """Posts that a limited run merely did not ask about are neither removed nor added."""

    def texts(run: Run, paired: Ints) -> Sequence[str]:
        return View(lambda position: run.items[position].text, single(len(run.items), paired))

    has_gold = not any(isinstance(run, CorpusRun) for run in (a, b))
    pairs = ((a.items[left], b.items[right]) for right, left in (partners.items() if has_gold else ()))
    find = b.experiment.label_set.find
    return DatasetChange(
        removed=[] if b.limited else texts(a, partners.left),
        added=[] if a.limited else texts(b, partners.right),
        relabelled=[
            (new.text, old.gold, new.gold)
            for old, new in pairs
            if old.gold and new.gold and old.gold != new.gold and find(old.gold) != new.gold
        ],
    )
