"""`harness labels split`."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from harness.analysis.findings import Finding, findings_json
from harness.analysis.holdout import held_out_beside, split_holdout
from harness.analysis.labels.findings import CopiesLeftOut, NotHeldOut
from harness.errors import InputError
from harness.inputs.dataset import Source, load_dataset
from harness.jobs.labels.origin import Origin, find_origin
from harness.language import tr
from harness.output.editing.edit import Edit
from harness.output.editing.writing import write_copy
from harness.output.sheet import require_new
from harness.run.store import Store


@dataclass(frozen=True)
class Parts:
    labels: dict[Path, Counter[str]]
    """How many posts of each label the two files hold. The second is the held-out one."""
    left_out: int
    """Further copies of held-out posts."""
    origin: Origin
    rest: Source

    @property
    def next_command(self) -> list[str]:
        return self.origin.command_for(self.rest, chain(*self.labels.values()))

    @property
    def findings(self) -> list[Finding]:
        rest, held = self.labels.values()
        missing = [label for label in rest if label not in held]
        return [*([CopiesLeftOut(self.left_out)] if self.left_out else []), *([NotHeldOut(missing)] if missing else [])]

    def as_json(self) -> dict[str, Any]:
        sheets = [{"path": str(path), "items": its.total(), "labels": its} for path, its in self.labels.items()]
        items = sum(its.total() for its in self.labels.values())
        return {"items": items, "left_out": self.left_out, "sheets": sheets, **findings_json(self.findings)}


def split_dataset(given: Source, size: int, path: Path, seed: int, experiment: Path | None, store: Store) -> Parts:
    require_new(path, any_format=True)
    held_path = held_out_beside(path)
    require_new(held_path, any_format=True)
    origin = find_origin(given, experiment, store)
    dataset = load_dataset(origin.source, origin.experiment.label_set if origin.experiment else None)
    rest, held, left_out = split_holdout(dataset.items, size, seed=seed)
    if not rest:
        raise InputError(
            tr(
                "Holding out {size:,} of {posts:,} labelled posts, with their copies, leaves none. Lower --holdout.",
                size=size,
                posts=len(dataset.items),
            )
        )

    assert dataset.columns.label is not None
    positions = {item.id: at for item, at in zip(dataset.items, dataset.positions, strict=True)}
    parts, copies = {path: rest, held_path: held}, []
    try:
        for target, items in parts.items():
            dropped = set(range(len(dataset.table.rows))) - {positions[item.id] for item in items}
            edit = Edit(dataset.table, dataset.columns.label, dropped=dropped)
            copies.append(write_copy(origin.source, edit, dataset.columns.text, target))
    except BaseException:
        path.unlink(missing_ok=True)  # Half a split would stand in the way of the next try.
        raise
    labels = {target: Counter(item.gold or "" for item in items) for target, items in parts.items()}
    return Parts(labels, len(left_out), origin, copies[0])
