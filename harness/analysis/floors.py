"""Absolute floors on a run's measured values. They stand outside the statistical verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.errors import InputError
from harness.inputs.dataset import Item
from harness.inputs.experiment import Gate
from harness.scoring.scores import Scores


@dataclass(frozen=True)
class Floor:
    metric: str
    floor: float
    value: float

    @property
    def missed(self) -> bool:
        # A value that equals its floor must not miss it by a rounding error.
        return self.value < self.floor - 1e-12


def require_measurable(gate: Gate, items: Sequence[Item]) -> None:
    """What can be told before any request."""
    present = {item.gold for item in items}
    for name in (*gate.floors, *(gate.metrics or ())):
        kind, _, label = name.partition("/")
        if kind in ("recall", "f1") and label not in present:
            raise InputError(
                f"The gate names {name}, which can't be measured: no post has the gold label {label}. "
                "Label some, or take it out of the gate."
            )


def measure_floors(gate: Gate, scores: Scores) -> list[Floor]:
    for name in gate.floors:
        if name in scores.undefined or name not in scores.metrics:
            raise InputError(f"The floor on {name} can't be measured: in this run its denominator is zero.")
    return [Floor(name, floor, scores.metrics[name]) for name, floor in gate.floors.items()]


def floors_in_doubt(gate: Gate, scores: Scores) -> list[str]:
    """For a run that is to be a baseline."""
    doubts = []
    for floor in measure_floors(gate, scores):
        low, high = scores.intervals.get(floor.metric, (floor.value, floor.value))
        if floor.missed:
            doubts.append(f"The run misses the floor of {floor.floor:g} on {floor.metric}, with {floor.value:.3f}.")
        elif low < floor.floor:
            doubts.append(
                f"The floor of {floor.floor:g} on {floor.metric} is inside this run's interval "
                f"({low:.3f} to {high:.3f}), so some nights may miss it by chance."
            )
    return doubts
