"""What `check` made of a run, kept in the run's folder. Only a night's own run has this file."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from harness.errors import InputError, warn
from harness.language import tr
from harness.run.disk import read_json, write_json

NIGHT = "check.json"


@dataclass(frozen=True)
class Night:
    baseline: str
    verdict: str | None = None
    """None for a night with no result: an outage, or a check that was stopped."""
    passed: bool | None = None
    causes: tuple[str, ...] = ()
    """The codes of a failed night's causes."""
    cause: str = ""
    """The cause in English, or the error that left the night with no result."""
    measured: dict[str, Any] | None = None
    """The cause's fields, from which it can be worded in another language."""
    told: str = ""
    """The error as it was shown that night, in that night's language."""
    baseline_score: float | None = None
    """The baseline's macro-F1, on the posts that it shares with this night."""

    @property
    def state(self) -> Literal["passed", "failed", "outage"]:
        return "outage" if self.passed is None else "passed" if self.passed else "failed"


def write_night(folder: Path, night: Night) -> None:
    write_json(folder / NIGHT, asdict(night))


@cache
def _reader() -> TypeAdapter[Night]:
    return TypeAdapter(Night)


def read_night(folder: Path) -> Night | None:
    if not (folder / NIGHT).is_file():
        return None
    try:
        return _reader().validate_python(read_json(folder / NIGHT))
    except (InputError, ValidationError):
        warn(tr("{file} is damaged, so that run is not shown as a night.", file=folder / NIGHT))
        return None
