"""Numbers as they are printed, the same wherever they stand."""

import math

from harness.language import tr
from harness.scoring.scores import Scores


def number(value: float) -> str:
    return f"{value:.3f}"


def marked_score(scores: Scores, name: str) -> str:
    """With a star where it is undefined."""
    return number(scores.metrics[name]) + ("*" if name in scores.undefined else "")


def star_note() -> str:
    return tr("* undefined: the denominator is zero, so it is given as 0.")


def signed(value: float) -> str:
    return f"{value:+.3f}" if round(value, 3) else "0.000"


def interval(ends: tuple[float, float] | None) -> str:
    return tr("{low} to {high}", low=number(ends[0]), high=number(ends[1])) if ends else ""


def signed_interval(ends: tuple[float, float]) -> str:
    """An end that only just excludes 0 gets the digits that show it."""
    low, high = (f"{end:+.{_digits(end)}f}" if ends[0] * ends[1] > 0 else signed(end) for end in ends)
    return tr("{low} to {high}", low=low, high=high)


def _digits(value: float) -> int:
    return next((digits for digits in range(3, 9) if round(value, digits)), 9)


def interval_heading(confidence: float) -> str:
    return tr("{level:g}% interval", level=round(confidence * 100, 1))


def p_value(p: float | None) -> str:
    """Rounded up, so that a p-value just over alpha never looks as if it had reached it."""
    return "" if p is None else "<0.001" if p < 0.001 else f"{math.ceil(round(p * 1000, 6)) / 1000:.3f}"


def points(difference: float) -> str:
    return tr("{size:.1f} points", size=abs(difference) * 100)


def money(amount: float | None, currency: str | None) -> str:
    if amount is None:
        return tr("unknown")
    return f"{amount:,.2f} {currency}" if amount >= 1 or not amount else f"{amount:#.2g} {currency}"


def share_interval(ends: tuple[float, float]) -> str:
    return tr("{low} to {high}", low=f"{ends[0]:.1%}", high=f"{ends[1]:.1%}")


def short_share_interval(ends: tuple[float, float] | None) -> str:
    return f"{100 * ends[0]:.1f}-{100 * ends[1]:.1f}" if ends else ""
