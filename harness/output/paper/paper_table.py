"""A table for a paper, before it is a sheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.language import tr
from harness.output.wording.figures import percent_level
from harness.output.wording.glossary import answer

SCORE, CHANGE, SHARE, COUNT = "0.000", "+0.000;-0.000;0.000", "0.0%", "#,##0"
P_VALUE = '[<0.001]"<0.001";0.0000'  # With three digits, 0.0504 would look as if it had reached 0.05.
SECONDS, MONEY = "0.00", "#,##0.00##"
TEXT = "@"

Value = str | float | None


class Column(NamedTuple):
    heading: str
    shown_as: str = TEXT
    """One of Excel's number formats. The cell holds the number in full."""


@dataclass(frozen=True)
class PaperTable:
    name: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Value]]
    notes: Sequence[str] = ()
    """They stand under the table."""
    totals: int = 0
    """How many of the last rows sum up the others."""


def interval_columns(shown_as: str, confidence: float = 0.95) -> list[Column]:
    level = percent_level(confidence)
    return [
        Column(tr("{level:g}% CI low", level=level), shown_as),
        Column(tr("{level:g}% CI high", level=level), shown_as),
    ]


def ends(interval: tuple[float, float] | None) -> Sequence[Value]:
    return interval or (None, None)


def outcome_columns(outcomes: Sequence[str], shown_as: str) -> list[Column]:
    return [Column(answer(outcome), shown_as) for outcome in outcomes]
