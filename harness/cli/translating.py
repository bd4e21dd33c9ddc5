"""The language before any experiment is read, and `--help` in that language."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click

from harness.inputs.names import DEFAULT_EXPERIMENT
from harness.language import ENGLISH, current_language, later, presume_language, tr, translation
from harness.text import language_line
from harness.wrapping import columns, wrapped

_ENOUGH_BYTES = 100_000
_WIDEST_TERM = 30
CLICKS_OWN = (later("Options"), later("Commands"), later("Show this message and exit."))


def choose_language(root: click.Group, arguments: Sequence[str]) -> None:
    """Help and mistakes of usage follow the experiment that the command names, or else the working folder's."""
    named = (word.rpartition("=")[2] for word in arguments if word.lower().endswith((".yaml", ".yml")))
    for path in (*map(Path, named), DEFAULT_EXPERIMENT):
        with suppress(OSError):
            if path.is_file():  # A pipe can be read only once.
                with path.open(encoding="utf-8-sig", errors="replace") as file:
                    presume_language(language_line(file.read(_ENOUGH_BYTES)))
                break
    if current_language() != ENGLISH:
        for command in _commands(root):
            command.context_class = _Context
            command.help = "\n\n".join(map(translation, _paragraphs(command)))
            command.short_help = command.help.partition("\n")[0]


def help_texts(root: click.Group) -> Iterator[str]:
    """What the catalogue must hold of the commands' docstrings and of their options' help."""
    for command in _commands(root):
        yield from _paragraphs(command)
        yield from (option.help for option in command.params if isinstance(option, click.Option) and option.help)


def _commands(command: click.Command) -> Iterator[click.Command]:
    yield command
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        yield from _commands(inner)


def _paragraphs(command: click.Command) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in inspect.cleandoc(command.help or "").split("\n\n")]


class _Formatter(click.HelpFormatter):
    """click's own counts characters, not columns, and breaks lines only at spaces."""

    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        self.write_text(tr("Usage: {command}", command=f"{prog} {args}"))

    def write_heading(self, heading: str) -> None:
        self.write_text(tr("{heading}:", heading=translation(heading)))

    def write_text(self, text: str) -> None:
        for paragraph in text.split("\n"):
            self.write("\n".join(wrapped(" " * self.current_indent + paragraph, self.width)) + "\n")

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = _WIDEST_TERM, col_spacing: int = 2) -> None:
        terms = [(" " * self.current_indent + term, text) for term, text in rows]
        left = min(max(columns(term) for term, _ in terms), col_max) + col_spacing
        for term, text in terms:
            lines = wrapped(" " * left + _option_help(text), self.width)
            if columns(term) + col_spacing > left:
                lines.insert(0, "")
            self.write("\n".join([term + lines[0][columns(term) :], *lines[1:]]) + "\n")


def _option_help(text: str) -> str:
    """click adds an option's range, and whether it is required, in brackets after two spaces."""
    own, bracket, extra = text.partition("  [")
    return translation(own) + (" [" + extra.replace("required", tr("required")) if bracket else "")


class _Context(click.Context):
    formatter_class = _Formatter
