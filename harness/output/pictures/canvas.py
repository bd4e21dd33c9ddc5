"""What every chart shares: its font, its colours and its file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pylopdf_fonts_zh_cn import sans_path

from harness.output.paths import check_chart_name
from harness.output.pictures.captions import DPI
from harness.text import excerpt

BLUE, ORANGE, GREY, PALE, GRID = "#1f5fa8", "#c2510a", "#5b6573", "#a9c7e8", "#e4e8ee"
MOST_ROWS = 40
WIDTH = 7.5


@contextmanager
def canvas(path: Path, width: float, height: float, *, fit: bool = False) -> Iterator[Figure]:
    """A figure of that size in inches, which is saved in the format that the path's suffix names.

    With `fit`, the caller places the axes, and the picture grows to hold the words around them.
    """
    check_chart_name(path)
    font_manager.fontManager.addfont(sans_path())
    family = font_manager.FontProperties(fname=sans_path()).get_name()
    # Without parse_math, a label with dollar signs would be taken for a formula.
    with matplotlib.rc_context({"font.family": family, "text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width, height), layout=None if fit else "constrained")
        yield figure
        figure.savefig(path, dpi=DPI, bbox_inches="tight" if fit else None)


@contextmanager
def chart(path: Path, height: float, title: str) -> Iterator[Axes]:
    with canvas(path, WIDTH, height) as figure:
        yield titled(figure.subplots(), title)


def titled(axes: Axes, title: str, size: float = 11) -> Axes:
    axes.set_title(title, loc="left", fontsize=size)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    return axes


def title_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), [excerpt(name, 36) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="x", color=GRID)


def write_beside(axes: Axes, row: int, text: str, colour: str = "black") -> None:
    axes.text(1.02, row, text, color=colour, va="center", transform=axes.get_yaxis_transform())
