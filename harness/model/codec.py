"""The one place that turns a response into a Reply, whether it came over the network or in a batch's file."""

import json
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any

import orjson

from harness.model.attempt import LONGEST_WAIT, OUTAGE, Attempt, AttemptKind
from harness.model.logprobs import tokens_in
from harness.model.types import Ending, Reply, Usage

_BY_CODE = {
    "1113": AttemptKind.NO_BALANCE,  # Zhipu, as a 429
    "Arrearage": AttemptKind.NO_BALANCE,  # DashScope, as a 400
    "AccountOverdueError": AttemptKind.NO_BALANCE,  # Ark, as a 403
    "exceeded_current_quota_error": AttemptKind.NO_BALANCE,  # Moonshot, as a 429
    "AllocationQuota.FreeTierOnly": AttemptKind.FREE_TIER_OVER,  # DashScope, as a 403
    "1304": AttemptKind.DAILY_CAP,  # Zhipu, as a 429
    "insufficient_quota": AttemptKind.OVER_QUOTA,  # No money at OpenAI, but mere throttling at DashScope
    "invalid_api_key": AttemptKind.BAD_KEY,
    "model_not_found": AttemptKind.NOT_FOUND,
    "1301": AttemptKind.MODERATED,  # Zhipu
    "1302": AttemptKind.THROTTLED,
    "1303": AttemptKind.THROTTLED,
    "1305": AttemptKind.THROTTLED,
}
_BY_STATUS = {
    401: AttemptKind.BAD_KEY,
    402: AttemptKind.NO_BALANCE,
    404: AttemptKind.NOT_FOUND,
    405: AttemptKind.NOT_FOUND,
    408: AttemptKind.TIMED_OUT,
    409: AttemptKind.BROKEN,
    413: AttemptKind.TOO_LONG,
    429: AttemptKind.THROTTLED,
    503: AttemptKind.OVERLOADED,
    529: AttemptKind.OVERLOADED,
}
# For a 4xx whose status and code say nothing. The first that matches names the cause.
_BY_WORDS = {
    AttemptKind.MODERATED: r"content exists risk|content[_ ](filter|policy|management policy)"
    r"|data_?inspection_?failed|inappropriate content|moderation|flagged|sensitive[_ ](word|content)|敏感",
    AttemptKind.TOO_LONG: r"context[_ ](length|size|window)|range of input length|request too large"
    r"|string_above_max_length|exceeded model token limit|(prompt|input|message)s? (is |was )?too long|超长",
    AttemptKind.BAD_KEY: r"api[_ -]?key.{0,20}(not valid|invalid|expired)|(valid|incorrect|expired) api[_ -]?key"
    r"|令牌.{0,4}(无效|过期)",
    AttemptKind.NO_BALANCE: r"overdue|arrear|insufficient[_ ](\w+[_ ])?(balance|credit|fund|quota)"
    r"|欠费|[余额]{1,2}度?不足",
}
_STATUS_HINTS = {429: r"rate[_ ]limit|throttl", 500: r"server[_ ]?error|internal[_ ]?error|time[sd]?[_ ]?out"}
_INTERRUPTIONS = ("insufficient_system_resource", "aborted", "abort", "error", "network_error")
_MODERATED_FINISH = re.compile("content_filter|sensitive|safety|prohibited|blocklist|recitation|spii|refusal")
_NOTHING_BUT_THOUGHT = re.compile(r"\s*<think>(?:(?!</think>).)*+(</think>\s*)?", re.DOTALL)


def timed_out(seconds: float) -> Attempt:
    return _failure(AttemptKind.TIMED_OUT, f"no answer within {seconds:g} s")


def disconnected(error: BaseException) -> Attempt:
    """The SDK says only "Connection error": the reason is further down the chain of causes."""
    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)
    reason = next((str(cause) for cause in reversed(causes) if str(cause)), type(error).__name__)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return _failure(AttemptKind.BAD_TLS, reason)
    return _failure(AttemptKind.UNREACHABLE, f"connection failed: {reason}")


def decode(status: int, headers: Mapping[str, str], content: bytes, provider: str | None = None) -> Attempt:
    return _decode(status, headers, body_of(content), content, provider)


def decode_result(line: dict[str, Any], provider: str | None) -> tuple[Attempt, int | None]:
    """A line of a batch's results, and when it says that it was answered."""
    response = as_object(line.get("response"))
    body, status = response.get("body", response), _count(response.get("status_code"))
    content = body.encode("utf-8", "replace") if isinstance(body, str) else b""  # ogx gives the body as text.
    body = body_of(content) if content else as_object(body)
    if body.get("choices") or body.get("error") or not (error := _error_of_line(line.get("error"))):
        return _decode(status or 200, {}, body, content, provider), _count(body.get("created"))
    if error["code"] in ("batch_expired", "batch_cancelled"):
        return _failure(AttemptKind.NOT_RUN, str(error["message"] or error["code"])), None
    if status and status >= 400:
        return _decode(status, {}, {"error": error}, b"", provider), None
    # There was no response, so the status is what the words tell of, and is left out of the message.
    words = f"{error['code']}: {error['message']}".lower()
    stated = re.search(r"(?:^|error code: )([45][0-9][0-9])\b", words)
    status = int(stated[1]) if stated else next((n for n, hint in _STATUS_HINTS.items() if re.search(hint, words)), 400)
    attempt = _decode(status, {}, {"error": error}, b"", provider)
    return attempt._replace(reply=Reply("failed", error=str(error["message"] or error["code"]))), None


def _error_of_line(error: object) -> dict[str, Any] | None:
    """vLLM gives a text, or an object under a second `error`. DashScope may put `error_` before the names."""
    given = as_object(as_object(error).get("error")) or as_object(error) or {"message": _string(error)}
    details = {name: given.get(name) or given.get(f"error_{name}") for name in ("code", "type", "message")}
    return details if any(details.values()) else None


def _decode(
    status: int, headers: Mapping[str, str], body: dict[str, Any], content: bytes, provider: str | None
) -> Attempt:
    match body.get("choices"):
        case _ if 300 <= status < 400:
            attempt = _failure(AttemptKind.REDIRECTED, f"HTTP {status} to {headers.get('location', 'nowhere')}")
        case _ if status >= 400 or body.get("error"):
            attempt = _error(status, body, _text(content), _retry_after(headers), provider)
        case [dict() as choice, *_]:
            attempt = _completion(body, choice)
        case _:
            attempt = _failure(
                AttemptKind.BROKEN, f"HTTP {status} without a completion: {_text(content) or 'a blank body'}"
            )
    return Attempt(attempt.kind, attempt.reply, status, attempt.retry_after, headers)


def body_of(content: bytes) -> dict[str, Any]:
    try:
        value = orjson.loads(content)
    except ValueError:  # It refuses half an emoji, which a reply cut off by max_tokens may end in.
        try:
            value = json.loads(_text(content))
        except (ValueError, RecursionError):
            return {}
    return as_object(value[0] if isinstance(value, list) and value else value)  # Gemini puts errors in a list.


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").strip()


def _failure(kind: AttemptKind, error: str, retry_after: float = 0) -> Attempt:
    return Attempt(kind, Reply("failed", error=error), retry_after=retry_after)


def _error(status: int, body: dict[str, Any], text: str, retry_after: float, provider: str | None) -> Attempt:
    details = as_object(body.get("error")) or body
    message = _string(details.get("message")) or _string(body.get("error")) or text or "no reason given"
    codes = [str(details[name]) for name in ("code", "type") if details.get(name)]
    error = f"HTTP {status}: {message}"
    if status < 400:  # A gateway passes on its upstream's failure inside a 200.
        status = next((int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code)), 502)
    kind = _error_kind(status, codes, message if body else "")
    is_dashscope = provider == "dashscope" or re.search("aliyun|alibabacloud|allocated quota", message, re.IGNORECASE)
    # An empty balance does not mend itself in a few seconds, so OpenRouter's 402 with a time to retry is throttling.
    if (kind is AttemptKind.OVER_QUOTA and is_dashscope) or (status == 402 and retry_after):
        kind = AttemptKind.THROTTLED
    if kind in OUTAGE and retry_after > LONGEST_WAIT:
        return _failure(AttemptKind.LONG_WAIT, f"{error} (retry after {retry_after:,.0f} s)")
    return _failure(kind, error, retry_after if retry_after <= LONGEST_WAIT else 0)


def _error_kind(status: int, codes: list[str], message: str) -> AttemptKind:
    if kind := next((_BY_CODE[code] for code in codes if code in _BY_CODE), None):
        return kind
    words = " ".join([*codes, message]).lower()
    if status == 429 and "request too large" in words:  # More than a whole minute's tokens.
        return AttemptKind.TOO_LONG
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status >= 500:
        return AttemptKind.BROKEN
    return next((kind for kind, pattern in _BY_WORDS.items() if re.search(pattern, words)), AttemptKind.REJECTED)


def _completion(body: dict[str, Any], choice: dict[str, Any]) -> Attempt:
    message, finish = as_object(choice.get("message")), (_string(choice.get("finish_reason")) or "").lower()
    outcome: Ending = "cut_off" if finish in ("length", "max_tokens") else "answered"
    text, logprobs = _content(message.get("content")), choice.get("logprobs")
    reply = Reply(
        outcome,
        text=text,
        usage=_usage(as_object(body.get("usage"))),
        model=_string(body.get("model")),
        fingerprint=_string(body.get("system_fingerprint")),
        logprobs=tokens_in(text, logprobs) if logprobs else None,
    )

    def failed(kind: AttemptKind, error: str) -> Attempt:
        return Attempt(kind, replace(reply, outcome="failed", error=error))

    if refusal := _string(message.get("refusal")):
        return failed(AttemptKind.MODERATED, refusal)
    if finish != "stop" and _MODERATED_FINISH.search(finish):
        return failed(AttemptKind.MODERATED, f"stopped by {choice['finish_reason']}")
    if finish in _INTERRUPTIONS or choice.get("error"):
        return failed(AttemptKind.BROKEN, f"the generation was interrupted: {finish}")
    if not message:
        return failed(AttemptKind.BROKEN, f"a completion without a message, ending in {choice.get('finish_reason')}")
    is_blank = not reply.text.strip()
    if outcome == "cut_off" and (is_blank or _NOTHING_BUT_THOUGHT.fullmatch(reply.text)):
        return Attempt(AttemptKind.ONLY_REASONING, reply)
    return Attempt(AttemptKind.EMPTY if is_blank else AttemptKind.ANSWER, reply)


def _content(content: object) -> str:
    if isinstance(content, list):
        return "".join(
            _string(part.get("text")) or "" for part in map(as_object, content) if part.get("type") == "text"
        )
    return _string(content) or ""


def _usage(usage: dict[str, Any]) -> Usage | None:
    details = as_object(usage.get("prompt_tokens_details"))
    prompt, output, total = (_count(usage.get(f"{name}_tokens")) for name in ("prompt", "completion", "total"))
    cached = _count(usage.get("prompt_cache_hit_tokens") or details.get("cached_tokens") or 0)
    if prompt is not None and total is not None and total >= prompt:
        output = max(output or 0, total - prompt)  # Gemini bills its thinking, but counts it only in the total.
    if prompt is None or output is None or cached is None or cached > prompt:
        return None
    return Usage(prompt, cached, output)


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**31 else None


def _retry_after(headers: Mapping[str, str]) -> float:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := headers.get(name, "")):
            return float(value) * unit
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return 0


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _string(value: object) -> str | None:
    return value if isinstance(value, str) else None
