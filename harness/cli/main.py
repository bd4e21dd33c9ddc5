"""The `harness` command and its exit codes. Each command imports its job when it runs, so help is instant."""

import gc
import io
import logging
import os
import sys
from contextlib import suppress
from typing import NoReturn

import click

from harness.cli import comparing, improving, labels, nightly, predicting, ranking, running, sampling, showing, starting
from harness.cli.reporting import print_json, tell
from harness.cli.steps import StepsGroup
from harness.cli.translating import choose_language
from harness.errors import HarnessError, Pending, log, words_for
from harness.foreign import retold
from harness.language import Translated, tr
from harness.version import VERSION


@click.group(cls=StepsGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="harness")
def cli() -> None:
    """Find out whether an LLM prompt that sorts posts got better, and where it got worse.

    RUN is a run's name, a unique prefix of it, its folder, latest, previous or baseline.

    Exit codes: 0 fine, 1 a regression or a missed floor, 2 bad input, 3 no result, 130 interrupted.
    """


for command in (
    starting.init,
    *running.COMMANDS,
    showing.show,
    comparing.compare,
    *nightly.COMMANDS,
    ranking.rank,
    improving.improve,
    sampling.sample,
    predicting.predict,
    labels.labels,
):
    cli.add_command(command)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = record.msg if isinstance(record.msg, Translated) else record.getMessage()
        tell(tr("Warning: {message}", message=message) if record.levelno >= logging.WARNING else message)


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a GBK console has no emoji
    log.addHandler(_Messages())
    log.setLevel(logging.INFO)
    _collect_garbage_seldom()
    # We resample on one thread, and numpy's others would spin on the core that the requests need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    choose_language(cli, sys.argv[1:])
    code = _run()
    _abandon_unwritable_errors()
    gc.freeze()  # Nothing needs collecting on the way out.
    sys.exit(code)


def _collect_garbage_seldom() -> None:
    """Runs are many small objects with no cycles, which the collector would keep scanning in vain.

    The first collection comes later still, since the libraries alone make some 200,000 objects as they load.
    """
    gc.set_threshold(400_000)
    gc.callbacks.append(lambda phase, counts: gc.set_threshold(100_000, 50, 1000))


def _abandon_unwritable_errors() -> None:
    """Python's own last flush would otherwise turn any exit code into 120."""
    try:
        sys.stderr.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def _run() -> int:
    try:
        return int(cli.main(prog_name="harness", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        message = tr("{mistake} See --help.", mistake=_mistake(error))
        nightly.fail_reports(sys.argv[1:], message)
        return _fail(message, 2)
    except (click.Abort, KeyboardInterrupt):
        return _fail(words_for(KeyboardInterrupt()), 130)
    except Pending as news:
        return _fail(str(news), news.exit_code, news.details, is_fault=False)
    except HarnessError as error:
        return _fail(str(error), error.exit_code, error.details)
    except Exception as error:
        if os.environ.get("HARNESS_DEBUG") and not isinstance(error, OSError):
            sys.excepthook(*sys.exc_info())
        return _fail(words_for(error), 3)


def _mistake(error: click.ClickException) -> str:
    """Our own messages are translated already, and click's are not."""
    message = error.format_message()
    return message if isinstance(message, Translated) else retold(message)


def _fail(message: str, code: int, details: dict[str, object] | None = None, *, is_fault: bool = True) -> int:
    """The exit code stands even where the message can't be written, as on a full disk."""
    tell(tr("Error: {message}", message=message) if is_fault else message)
    if "--json" in sys.argv:
        with suppress(HarnessError):
            print_json({**(details or {}), "error": message})
    return code
