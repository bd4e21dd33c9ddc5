"""What differs between the set-ups of two runs."""

import json
from dataclasses import dataclass

from harness.inputs.experiment import Experiment, Gate
from harness.run.types import Run, RunInfo
from harness.text import excerpt, listing, plural

NIGHTLY_ALPHA = 0.01


@dataclass(frozen=True)
class Change:
    what: str
    """One of prompt, model, endpoint, params, dataset and parse."""
    detail: str


@dataclass(frozen=True)
class DatasetChange:
    removed: list[str]
    """The texts of the posts that only A has."""
    added: list[str]
    relabelled: list[tuple[str, str, str]]
    """The text, A's gold label and B's."""

    def __str__(self) -> str:
        parts = [("post", "removed", len(self.removed)), ("post", "added", len(self.added))]
        parts.append(("gold label", "changed", len(self.relabelled)))
        return ", ".join(f"{plural(count, noun)} {verb}" for noun, verb, count in parts if count)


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
    changes = [Change(what, f"{before[what]} → {after[what]}") for what in before if before[what] != after[what]]
    if prompt_text(a) != prompt_text(b):
        old, new = a.experiment.prompt or "none", b.experiment.prompt or "none"
        changes.insert(0, Change("prompt", f"{old} → {new}" if old != new else "edited"))
    elif a.experiment.labels != b.experiment.labels and "labels" in prompt_text(b):
        changes.insert(0, Change("prompt", "it lists the labels in another order"))
    return changes


def _setup(experiment: Experiment) -> dict[str, str]:
    model = experiment.model
    aliases = "".join(f", {alias} = {label}" for alias, label in sorted(experiment.aliases.items()))
    return {
        "model": (model and model.name) or "none",
        "endpoint": (model and model.base_url) or "none",
        "params": json.dumps(model.params if model else {}, ensure_ascii=False, sort_keys=True),
        "parse": f"{experiment.parse}{aliases}",
    }


def dataset_change(a: Run, b: Run, partners: dict[int, int]) -> DatasetChange:
    """Posts that a limited run merely did not ask about are neither removed nor added."""
    paired = set(partners.values())
    pairs = ((a.items[left], b.items[right]) for right, left in partners.items())
    find = b.experiment.label_set.find
    return DatasetChange(
        removed=[] if b.limited else [item.text for index, item in enumerate(a.items) if index not in paired],
        added=[] if a.limited else [item.text for index, item in enumerate(b.items) if index not in partners],
        relabelled=[
            (new.text, old.gold, new.gold)
            for old, new in pairs
            if old.gold and new.gold and old.gold != new.gold and find(old.gold) != new.gold
        ],
    )


def easier_grading(a: Run, b: Run, dataset: DatasetChange, gate: Gate) -> list[str]:
    """The ways in which B is graded more kindly than the baseline A was."""
    found = []
    if dataset.removed:
        found.append(f"{plural(len(dataset.removed), 'post')} removed: {listing(dataset.removed, 5)}")
    if b.limited:
        found.append(f"Only {len(b.items):,} of {b.info.dataset.posts:,} posts were asked.")
    if dataset.relabelled:
        shown = "; ".join(f"{excerpt(text)} ({old} → {new})" for text, old, new in dataset.relabelled[:5])
        found.append(f"{plural(len(dataset.relabelled), 'gold label')} changed, such as: {shown}")
    if (old := _setup(a.experiment)["parse"]) != (new := _setup(b.experiment)["parse"]):
        found.append(f"Replies are read differently: {old} → {new}")
    return found + [f"Gate loosened: {way}." for way in _loosened(a.experiment, gate)]


def _loosened(baseline: Experiment, new: Gate) -> list[str]:
    old, ways = baseline.gate, []
    old_alpha, new_alpha = old.alpha or NIGHTLY_ALPHA, new.alpha or NIGHTLY_ALPHA
    if new_alpha < old_alpha:
        ways.append(f"alpha {old_alpha:g} → {new_alpha:g}, so a drop needs more evidence")
    if new.tolerance > old.tolerance:
        ways.append(f"tolerance {old.tolerance:g} → {new.tolerance:g}")
    default = ("accuracy", "macro_f1", *(f"recall/{label}" for label in baseline.labels))
    if dropped := [name for name in old.metrics or default if name not in (new.metrics or default)]:
        ways.append(f"no longer gated: {listing(dropped)}")
    for name, floor in old.floors.items():
        if name not in new.floors:
            ways.append(f"the floor of {floor:g} on {name} was removed")
        elif new.floors[name] < floor:
            ways.append(f"the floor on {name} fell from {floor:g} to {new.floors[name]:g}")
    return ways
