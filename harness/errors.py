"""What can go wrong, in words meant for the user."""

import logging

from harness.text import printable

log = logging.getLogger("harness")


class HarnessError(Exception):
    """A problem whose message names the cause and the fix, so it needs no traceback."""

    exit_code = 3

    def __init__(self, message: str, details: dict[str, object] | None = None) -> None:
        super().__init__(printable(message))
        self.details = details or {}
        """What `--json` shows beside the message."""


class InputError(HarnessError):
    """Bad input or usage."""

    exit_code = 2


class NoResultError(HarnessError):
    """The endpoint failed or a run is incomplete, so there is no number to give."""


def warn(message: str) -> None:
    log.warning(printable(message))
