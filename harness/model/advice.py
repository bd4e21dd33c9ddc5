"""Why a run stopped, and what to do about it."""

from harness.errors import NoResultError
from harness.model.endpoint import Endpoint
from harness.model.failures import Attempt, Kind

_LATER = "Resume the run later."
_CAUSE_AND_FIX = {
    Kind.THROTTLED: ("keeps throttling requests", f"Check the account's limits and balance. {_LATER}"),
    Kind.OVER_QUOTA: ("says that the quota is used up", "Top up the account's balance, then resume the run."),
    Kind.OVERLOADED: ("stays overloaded", _LATER),
    Kind.TIMED_OUT: ("does not answer in time", "Raise model.timeout, or lower model.concurrency."),
    Kind.UNREACHABLE: (
        "cannot be reached",
        "Check model.base_url, the network or proxy, and that the server is up.",
    ),
    Kind.BROKEN: (
        "keeps failing",
        f"Check model.base_url, which often ends in /v1, and model.params. {_LATER}",
    ),
    Kind.MODERATED: ("refuses every post", "Check the prompt for words that its moderation blocks."),
    Kind.TOO_LONG: (
        "finds every request too long",
        "Shorten the prompt, or lower max_tokens in model.params.",
    ),
    Kind.REJECTED: (
        "rejects every request",
        "Check model.name ({model}), model.params and the key's permissions.",
    ),
    Kind.EMPTY: ("gives only empty replies", "Check model.name ({model}), model.params and the prompt."),
    Kind.ONLY_REASONING: (
        "spends every reply's tokens on reasoning",
        "In model.params, turn thinking off, or raise max_tokens (max_completion_tokens at OpenAI).",
    ),
    Kind.BAD_KEY: ("does not accept the key", "{key_fix}"),
    Kind.NO_BALANCE: ("says that the balance is used up", "Top up the account, then resume the run."),
    Kind.NOT_FOUND: (
        "knows no such model or path",
        "Check model.name ({model}) and model.base_url, which often ends in /v1.",
    ),
    Kind.REDIRECTED: (
        "redirects, and keys do not follow redirects",
        "Set model.base_url to the final address.",
    ),
    Kind.BAD_TLS: (
        "has a certificate that is not trusted",
        "Check model.base_url, or name your CA's file in SSL_CERT_FILE.",
    ),
    Kind.LONG_WAIT: ("asks for a long wait", _LATER),
}


def explain(endpoint: Endpoint, attempt: Attempt) -> NoResultError:
    cause, fix = _CAUSE_AND_FIX[attempt.kind]
    key_fix = (
        f"Check the key in {endpoint.key_variable}, or name another variable in model.api_key_env."
        if endpoint.key_variable
        else "No key was sent: name the variable that holds it in model.api_key_env."
    )
    evidence = f" ({attempt.reply.error})" if attempt.reply.error else ""
    return NoResultError(f"{endpoint.base_url} {cause}{evidence}. {fix.format(model=endpoint.model, key_fix=key_fix)}")
