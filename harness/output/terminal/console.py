"""A page of terminal text, which fits a screen, and in which users' text is never markup or a control code."""

import io
import math
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.language import tr
from harness.text import listing, printable
from harness.wrapping import has_wide, wrapped

Row = TypeVar("Row")

SCREEN_LINES, SCREEN_COLUMNS = 30, 100
_ASCII_HEAD = "    \n    \n -- \n    \n    \n    \n    \n    \n"


def fitted(show: "Callable[[Page], None]") -> "Page":
    """The page with the most room that still fits a screen, or else the shortest that there is."""

    def drafted(room: int) -> Page:
        page = Page(room)
        show(page)
        return page

    if (page := drafted(SCREEN_LINES)).fits:
        return page
    return drafted(bisect_left(range(1, SCREEN_LINES), True, key=lambda room: not drafted(room).fits))


class Page:
    """Whoever fills it cuts each list to `room`, `spare` or `few` rows with `first`, which notes what is left out.

    With no `room` the page is for `--all`, and has no limit.
    """

    def __init__(self, room: int | None = None) -> None:
        self.everything = room is None
        self.room = sys.maxsize if room is None else room
        """For the table that the page is about."""
        self.spare = max(0, self.room - 6)
        """For a further table, which gives way while the first can still hold six labels."""
        self.few = self.room if self.everything else min(5, self.spare // 2)
        """For a list of examples."""
        self._terminal = Console(file=sys.stdout)
        self.width = self._terminal.width
        self._parts: list[Text | Table | None] = []
        """None is an empty line that only sets two parts apart."""
        self._height = 0
        self._left_out: list[str] = []

    @property
    def fits(self) -> bool:
        return self._height <= SCREEN_LINES

    @contextmanager
    def beyond_the_screen(self, is_asked_for: bool) -> Iterator[None]:
        """What an option asks for, such as a number of mistakes, is added to the page and takes no room from it."""
        before = self._height
        yield
        if is_asked_for:
            self._height = before

    def first(self, rows: Sequence[Row], count: int, what: str) -> Sequence[Row]:
        if len(rows) > count:
            self.leave_out(what, len(rows) - count, len(rows))
        return rows[:count]

    def leave_out(self, what: str, count: int = 0, total: int = 0) -> None:
        if count and count < total:
            what = tr("{what} ({n:,} of {total:,})", what=what, n=count, total=total)
        elif count:
            what = tr("{what} ({n:,})", what=what, n=count)
        self._left_out.append(what)

    def say_what_is_left_out(self, way_to_more: str) -> None:
        if self._left_out:
            what = listing(dict.fromkeys(self._left_out), len(self._left_out))
            self.line(tr("Left out: {what}. {way}", what=what, way=way_to_more))

    def gap(self) -> None:
        """An empty line, if the screen has room for all such."""
        self._parts.append(None)

    def line(self, text: str, style: str = "") -> None:
        """In a pipe a line stays whole, for grep."""
        lines = printable(text).split("\n")
        self._height += 0 if self.everything else sum(len(wrapped(line, SCREEN_COLUMNS)) for line in lines)
        if self._terminal.is_terminal and has_wide(text):
            lines = [part for line in lines for part in wrapped(line, self.width)]
        self._parts.append(Text("\n".join(lines), style, no_wrap=not self._terminal.is_terminal))

    def whole(self, text: str, style: str = "") -> None:
        """A line with a command or a path, which is never broken, so that it can be copied."""
        self._height += math.ceil(cell_len(text) / SCREEN_COLUMNS)
        self._parts.append(Text(printable(text), style, no_wrap=True))

    def report(self, path: object) -> None:
        self.whole(tr("Report: {path}", path=path))

    def heading(self, text: str) -> None:
        self.gap()
        self.line(text, "bold")

    def notes(self, notes: Iterable[str]) -> None:
        """A note bears on whether a figure can be believed, so none is ever left out."""
        for note in notes:
            self.line(tr("Note: {note}", note=note), "yellow")

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1, tight: bool = False
    ) -> None:
        """The first `left` columns hold words, and fold if the terminal is narrow. Numbers never do."""
        styles = {tr("worse"): "bold red", tr("better"): "bold blue"}
        cells = [[Text(printable(" ".join(c.split())), styles.get(c, "")) for c in row] for row in (header, *rows)]
        if len(cells) == 1:
            return
        rule = box.SIMPLE_HEAD if self._terminal.encoding.startswith("utf") else box.Box(_ASCII_HEAD, ascii=True)
        table = Table(box=rule, show_edge=False, pad_edge=False, padding=(0, 0, 0, not tight), header_style="bold")
        for_words = SCREEN_COLUMNS - (len(header) - 1) * (1 if tight else 2)
        for index, column in enumerate(zip(*cells, strict=True)):
            if index < left:
                table.add_column(column[0], overflow="fold")
            else:
                width = max(cell.cell_len for cell in column)
                table.add_column(column[0], justify="right", width=width, no_wrap=True)
                for_words -= width
        for row in cells[1:]:
            table.add_row(*row)
        self._height += 1 + sum(1 + sum(cell.cell_len for cell in row[:left]) // max(1, for_words) for row in cells)
        self._parts += [None, table]

    def __str__(self) -> str:
        terminal, buffer = self._terminal, io.StringIO()
        coloured = terminal.color_system and not terminal.no_color and not terminal.legacy_windows
        console = Console(
            file=buffer, width=self.width, color_system="standard" if coloured else None, force_jupyter=False
        )
        # A page that is too long in any case is better read with its gaps.
        has_gaps = self.everything or not self.fits or self._height + self._parts.count(None) <= SCREEN_LINES
        for part in self._parts:
            if part is not None:
                console.print(part, soft_wrap=isinstance(part, Text) and bool(part.no_wrap))
            elif has_gaps:
                console.line()
        return "".join(line.rstrip(" ") + "\n" for line in buffer.getvalue().split("\n")[:-1])
