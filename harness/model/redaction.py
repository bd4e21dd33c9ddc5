"""Making a server's words safe to store and show."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from harness.model.endpoint import Endpoint
from harness.model.types import Reply
from harness.text import excerpt, shared, well_formed

_MASK = "[key]"
_SHORTEST_REAL_KEY = 8
_LONGEST_ERROR = 400


class Redactor:
    def __init__(self, endpoint: Endpoint) -> None:
        key = endpoint.api_key if endpoint.key_variable else None
        self._in_answers = self._in_errors = None
        if key and len(key) >= _SHORTEST_REAL_KEY:
            spellings = (key, quote(key, safe=""), key.replace("/", r"\/"))
            self._in_answers = self._in_errors = re.compile("|".join(map(re.escape, spellings)))
        elif key:
            # A key such as "1" or "none" may be a label, and is part of many words.
            self._in_errors = re.compile(rf"(?<![A-Za-z0-9]){re.escape(key)}(?![A-Za-z0-9])")

    def clean(self, reply: Reply, **changes: Any) -> Reply:
        """The `changes` spare the caller a second copy."""
        text = _masked(reply.text, self._in_answers)
        return replace(
            reply,
            text=text,
            logprobs=reply.logprobs if len(text) == len(reply.text) else None,  # A mask moves the tokens after it.
            model=reply.model and _masked(reply.model, self._in_answers),
            fingerprint=reply.fingerprint and _masked(reply.fingerprint, self._in_answers),
            error=reply.error and self.clean_error(reply.error),
            **changes,
        )

    def clean_error(self, error: str) -> str:
        """It is shortened last, since a key cut in two would not be found."""
        return excerpt(_masked(error, self._in_errors), _LONGEST_ERROR)


def _masked(text: str, key: re.Pattern[str] | None) -> str:
    return shared(well_formed(key.sub(_MASK, text) if key else text))
