"""Putting a result on standard output, as JSON or as a page that ends with the next command."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from harness.errors import NoResultError
from harness.foreign import retold
from harness.language import ENGLISH, current_language, english, later, speaking, tr
from harness.text import command_line, printable

if TYPE_CHECKING:
    from harness.output.terminal.console import Page

IN_THE_REPORT, IN_JSON = later("The report has more."), later("--json has all.")


def report(data: dict[str, Any], show: "Callable[[Page], None]", *next_command: object, more: str = "") -> None:
    """`more` says how to see what does not fit a screen, if that is not by the command's own `--all`."""
    options = click.get_current_context().params
    if options["as_json"]:
        return print_json(data)
    from harness.output.terminal.console import Page, fitted

    words = [str(word) for word in next_command]
    if options.get("runs_dir") and words[0] != "init" and not any(word.startswith("--runs-dir") for word in words):
        words += ["--runs-dir", str(options["runs_dir"])]
    way = more or (IN_THE_REPORT if options.get("everything") else later("--all prints more."))

    def fill(page: Page) -> None:
        show(page)
        page.say_what_is_left_out(tr(way))
        page.whole(tr("Next: {command}", command=command_line(words)), "bold")

    with speaking(current_language() if holds_chinese(sys.stdout) else ENGLISH):
        if options.get("everything"):
            fill(page := Page())
        else:
            page = fitted(fill)
    return _write(str(page))


def report_estimate(data: dict[str, Any], show: "Callable[[Page], None]") -> None:
    """After a dry run, the next command is the same one for real."""
    report(data, show, *same_command(), more=IN_JSON)


def same_command() -> list[str]:
    return [word for word in sys.argv[1:] if word != "--dry-run"]


def tell(message: str) -> None:
    """Writes to standard error, which is looked up each time since a progress bar swaps it."""
    with suppress(OSError):  # A log that can't be written is no reason to lose a night, or the exit code.
        print(printable(message if holds_chinese(sys.stderr) else english(message)), file=sys.stderr)


def holds_chinese(stream: TextIO) -> bool:
    """A pipe on a Western Windows does not, and English is of more use there than question marks."""
    return bool("中".encode(stream.encoding or "utf-8", "ignore"))


def print_json(data: dict[str, Any]) -> None:
    if current_language() != ENGLISH:
        data = _in_english(data)
    text = json.dumps(data, ensure_ascii=False, default=_plain)
    if "utf" not in sys.stdout.encoding.lower() or printable(text) != text:
        text = json.dumps(data, default=_plain)  # escapes lose nothing on any console
    _write(text + "\n")


def _in_english(value: Any) -> Any:
    if isinstance(value, dict):
        return {english(key): _in_english(inner) for key, inner in value.items()}
    return [_in_english(inner) for inner in value] if isinstance(value, list | tuple) else english(value)


def _plain(value: Any) -> str:
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, date):
        return value.isoformat()
    from harness.output.wording.findings import in_english

    return in_english(value)


def _write(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        # Python flushes again on its way out, and a second failure would change the exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # `| head` has seen enough, which is no failure
            raise NoResultError(tr("The output could not be written: {cause}.", cause=retold(error.strerror))) from None


def open_in_browser(path: Path) -> None:
    import webbrowser

    webbrowser.open(path.resolve().as_uri())
