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
    low, high = (f"{end:+.{_digits(end, 3)}f}" if ends[0] * ends[1] > 0 else signed(end) for end in ends)
    return tr("{low} to {high}", low=low, high=high)


def _digits(value: float, fewest: int) -> int:
    return next((digits for digits in range(fewest, 9) if round(value, digits)), 9)


def interval_heading(confidence: float) -> str:
    return tr("{level:g}% interval", level=percent_level(confidence))


def p_value(p: float | None) -> str:
    """Rounded up, so that a p-value just over alpha never looks as if it had reached it."""
    return "" if p is None else "<0.001" if p < 0.001 else f"{math.ceil(round(p * 1000, 6)) / 1000:.3f}"


def points(difference: float) -> str:
    """A move that counts on very many posts may be tiny, and gets the digits that show it."""
    size = abs(difference) * 100
    return tr("{size} points", size=f"{size:.{_digits(size, 1) if size > 1e-9 else 1}f}")


def money(amount: float | None, currency: str | None) -> str:
    """Under 1 it has two significant digits."""
    if amount is None:
        return tr("unknown")
    digits = 1 - math.floor(math.log10(amount)) if 0 < amount < 1 else 2
    return f"{amount:,.{digits}f} {currency}"


def seconds(value: float | None) -> str:
    return "" if value is None else tr("{seconds:.2f} s", seconds=value)


def percent_level(confidence: float) -> float:
    """In per cent."""
    return round(100 * confidence, 1)


def share_interval(ends: tuple[float, float]) -> str:
    return tr("{low} to {high}", low=f"{ends[0]:.1%}", high=f"{ends[1]:.1%}")


def short_share_interval(ends: tuple[float, float] | None) -> str:
    return f"{100 * ends[0]:.1f}-{100 * ends[1]:.1f}" if ends else ""
