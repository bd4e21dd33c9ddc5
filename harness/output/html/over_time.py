"""Shares over time, as the shapes of a report's small charts."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.analysis.shares import Shares
from harness.analysis.timeline import Timeline, timelines

_MOST_LABELS = 14
_LEFT, _WIDTH, _FLOOR, _HEIGHT = 48, 240, 90, 80


@dataclass(frozen=True)
class Panel:
    """One label's chart. Its paths are in SVG's notation."""

    label: str
    top: float
    """The share at the top of the chart."""
    first: str
    last: str
    raw: str
    dots: str
    corrected: str
    intervals: str


def panels(shares: Shares) -> dict[str, list[Panel]]:
    """By the name of each slice by time that has more than one period."""
    return {line.period.name: list(_panels(line)) for line in timelines(shares) if len(line.parts) > 1}


def _panels(line: Timeline) -> Iterator[Panel]:
    span = line.starts[-1] - line.starts[0]
    places = [f"{_LEFT + _WIDTH * ((start - line.starts[0]) / span):.1f}" for start in line.starts]
    return (_panel(line, places, label) for label in line.largest_labels(_MOST_LABELS))


def _panel(line: Timeline, places: list[str], label: int) -> Panel:
    shares, stretches = [part.labels[label] for part in line.parts], line.stretches()
    top = max(0.01, *(max(share.raw, *share.ci or (0,)) for share in shares))

    def point(at: int, share: float) -> str:
        return f"{places[at]} {_FLOOR - _HEIGHT * share / top:.1f}"

    return Panel(
        label=shares[0].name,
        top=top,
        first=line.values[0],
        last=line.values[-1],
        raw="".join("M" + "L".join(point(at, shares[at].raw) for at in stretch) for stretch in stretches),
        dots="".join(f"M{point(each[0], shares[each[0]].raw)}h0" for each in stretches if len(each) == 1),
        corrected="".join(f"M{point(at, s.corrected)}h0" for at, s in enumerate(shares) if s.corrected is not None),
        intervals="".join(f"M{point(at, s.ci[0])}L{point(at, s.ci[1])}" for at, s in enumerate(shares) if s.ci),
    )
