"""What a response means: the one place that classifies failures, by status and body."""

import json
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from harness.model.types import Reply, Usage


class Kind(Enum):
    ANSWER = auto()

    THROTTLED = auto()
    OVER_QUOTA = auto()
    OVERLOADED = auto()
    TIMED_OUT = auto()
    UNREACHABLE = auto()
    BROKEN = auto()

    MODERATED = auto()
    TOO_LONG = auto()
    REJECTED = auto()
    EMPTY = auto()
    ONLY_REASONING = auto()

    BAD_KEY = auto()
    NO_BALANCE = auto()
    NOT_FOUND = auto()
    REDIRECTED = auto()
    BAD_TLS = auto()
    LONG_WAIT = auto()


CROWDED = frozenset({Kind.THROTTLED, Kind.OVER_QUOTA, Kind.OVERLOADED, Kind.TIMED_OUT})
"""May come from sending too much at once."""
PASSING = CROWDED | {Kind.UNREACHABLE, Kind.BROKEN}
"""Worth another attempt."""
DOUBTFUL = frozenset({Kind.MODERATED, Kind.TOO_LONG, Kind.REJECTED, Kind.EMPTY, Kind.ONLY_REASONING})
"""Final for this post, unless every post would meet the same. Any other failure dooms the run."""

LONGEST_WAIT = 120


class Attempt(NamedTuple):
    kind: Kind
    reply: Reply
    """What to report if this attempt is the last."""
    retry_after: float = 0


_MODERATION = re.compile(
    r"content exists risk|content[_ ](filter|policy|management policy)|data_?inspection_?failed"
    r"|inappropriate content|moderation|flagged|sensitive[_ ](word|content)|敏感",
    re.IGNORECASE,
)
_LENGTH = re.compile(
    r"context[_ ](length|size|window)|range of input length|request too large|exceeded model token limit"
    r"|(prompt|input|message)s? (is |was )?too long|string_above_max_length|超长",
    re.IGNORECASE,
)
_BY_CODE = {
    "1113": Kind.NO_BALANCE,  # Zhipu, as a 429
    "Arrearage": Kind.NO_BALANCE,  # DashScope, as a 400
    "exceeded_current_quota_error": Kind.NO_BALANCE,  # Moonshot, as a 429
    "insufficient_quota": Kind.OVER_QUOTA,  # No money at OpenAI, but mere throttling at DashScope
    "invalid_api_key": Kind.BAD_KEY,
    "model_not_found": Kind.NOT_FOUND,
    "1301": Kind.MODERATED,  # Zhipu
    "1302": Kind.THROTTLED,
    "1303": Kind.THROTTLED,
    "1305": Kind.THROTTLED,
}
_BY_STATUS = {
    401: Kind.BAD_KEY,
    402: Kind.NO_BALANCE,
    404: Kind.NOT_FOUND,
    405: Kind.NOT_FOUND,
    408: Kind.TIMED_OUT,
    409: Kind.BROKEN,
    413: Kind.TOO_LONG,
    429: Kind.THROTTLED,
    503: Kind.OVERLOADED,
    529: Kind.OVERLOADED,
}
_INTERRUPTIONS = ("insufficient_system_resource", "aborted", "abort", "error", "network_error")
_NOTHING_BUT_THOUGHT = re.compile(r"\s*<think>(?:(?!</think>).)*+(</think>\s*)?", re.DOTALL)


def timed_out(seconds: float) -> Attempt:
    return _failure(Kind.TIMED_OUT, f"no answer within {seconds:g} s")


def disconnected(error: BaseException) -> Attempt:
    """The SDK says only "Connection error": the reason is further down the chain of causes."""
    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)
    reason = next((str(cause) for cause in reversed(causes) if str(cause)), type(error).__name__)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return _failure(Kind.BAD_TLS, reason)
    return _failure(Kind.UNREACHABLE, f"connection failed: {reason}")


def classify(status: int, headers: Mapping[str, str], content: bytes) -> Attempt:
    text = content.decode("utf-8-sig", "replace")
    try:
        body = _object(json.loads(text))
    except (ValueError, RecursionError):
        body = {}
    if 300 <= status < 400:
        return _failure(Kind.REDIRECTED, f"HTTP {status} to {headers.get('location', 'nowhere')}")
    if status >= 400 or body.get("error"):
        return _error(status, body, text, _retry_after(headers))
    match body.get("choices"):
        case [dict() as choice, *_]:
            return _completion(body, choice)
    return _failure(Kind.BROKEN, f"HTTP {status} without a completion: {text.strip() or 'a blank body'}")


def _failure(kind: Kind, error: str, retry_after: float = 0) -> Attempt:
    return Attempt(kind, Reply("refused" if kind in DOUBTFUL else "failed", error=error), retry_after)


def _error(status: int, body: dict[str, Any], text: str, retry_after: float) -> Attempt:
    details = _object(body.get("error")) or body
    message = _string(details.get("message")) or _string(body.get("error")) or text.strip() or "no reason given"
    codes = [str(details[name]) for name in ("code", "type") if details.get(name)]
    error = f"HTTP {status}: {message}"
    if status < 400:  # A gateway passes on its upstream's failure inside a 200.
        status = next((int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code)), 502)
    kind = _error_kind(status, codes, message if body else "")
    if kind in PASSING and retry_after > LONGEST_WAIT:
        return _failure(Kind.LONG_WAIT, f"{error} (retry after {retry_after:,.0f} s)")
    return _failure(kind, error, retry_after)


def _error_kind(status: int, codes: list[str], message: str) -> Kind:
    """Words never decide that a run is doomed: they may quote the post, or a balance that is fine."""
    if kind := next((_BY_CODE[code] for code in codes if code in _BY_CODE), None):
        is_dashscope = re.search("aliyun|alibabacloud|allocated quota", message, re.IGNORECASE)
        return Kind.THROTTLED if kind is Kind.OVER_QUOTA and is_dashscope else kind
    words = " ".join([*codes, message])
    if status == 429 and "request too large" in words.lower():  # More than a whole minute's tokens.
        return Kind.TOO_LONG
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status >= 500:
        return Kind.BROKEN
    if _MODERATION.search(words):
        return Kind.MODERATED
    return Kind.TOO_LONG if _LENGTH.search(words) else Kind.REJECTED


def _completion(body: dict[str, Any], choice: dict[str, Any]) -> Attempt:
    message, finish = _object(choice.get("message")), choice.get("finish_reason")
    reply = Reply(
        "cut_off" if finish == "length" else "answered",
        text=_content(message.get("content")),
        usage=_usage(_object(body.get("usage"))),
        model=_string(body.get("model")),
        fingerprint=_string(body.get("system_fingerprint")),
    )
    refusal = _string(message.get("refusal"))
    if refusal or finish in ("content_filter", "sensitive"):
        return Attempt(Kind.MODERATED, replace(reply, outcome="refused", error=refusal or f"stopped by {finish}"))
    if finish in _INTERRUPTIONS or choice.get("error"):
        return _failure(Kind.BROKEN, f"the generation was interrupted: {finish}")
    if not message:
        return _failure(Kind.BROKEN, "a completion without a message")
    is_blank = not reply.text.strip()
    if finish == "length" and (is_blank or _NOTHING_BUT_THOUGHT.fullmatch(reply.text)):
        return Attempt(Kind.ONLY_REASONING, reply)
    return Attempt(Kind.EMPTY if is_blank else Kind.ANSWER, reply)


def _content(content: object) -> str:
    if isinstance(content, list):
        return "".join(_string(part.get("text")) or "" for part in map(_object, content) if part.get("type") == "text")
    return _string(content) or ""


def _usage(usage: dict[str, Any]) -> Usage | None:
    details = _object(usage.get("prompt_tokens_details"))
    cached = usage.get("prompt_cache_hit_tokens") or details.get("cached_tokens") or 0
    counts: list[Any] = [usage.get("prompt_tokens"), cached, usage.get("completion_tokens")]
    if all(type(count) is int and 0 <= count < 2**31 for count in counts) and cached <= counts[0]:
        return Usage(*counts)
    return None


def _retry_after(headers: Mapping[str, str]) -> float:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := headers.get(name, "")):
            return float(value) * unit
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return 0


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _string(value: object) -> str | None:
    return value if isinstance(value, str) else None
