"""Why a run stopped, and what to do about it."""

from harness.errors import NoResultError
from harness.foreign import retold
from harness.language import joined, later, tr
from harness.model.attempt import Attempt, AttemptKind
from harness.model.endpoint import Endpoint
from harness.text import excerpt

_ADVICE = {
    AttemptKind.THROTTLED: later(
        "{url} keeps throttling requests ({error}). Check the account's limits and balance. Resume the run later."
    ),
    AttemptKind.OVER_QUOTA: later(
        "{url} says that the quota is used up ({error}). Top up the account's balance, then resume the run."
    ),
    AttemptKind.OVERLOADED: later("{url} stays overloaded ({error}). Resume the run later."),
    AttemptKind.TIMED_OUT: later(
        "{url} does not answer in time ({error}). Raise model.timeout, or lower model.concurrency."
    ),
    AttemptKind.UNREACHABLE: later(
        "{url} cannot be reached ({error}). Check model.base_url, the network or proxy, and that the server is up."
    ),
    AttemptKind.BROKEN: later(
        "{url} keeps failing ({error}). Check model.base_url, which often ends in /v1, and model.params. "
        "Resume the run later."
    ),
    AttemptKind.MODERATED: later(
        "{url} refuses every post ({error}). Check the prompt for words that its moderation blocks."
    ),
    AttemptKind.TOO_LONG: later(
        "{url} finds every request too long ({error}). Shorten the prompt, or lower max_tokens in model.params."
    ),
    AttemptKind.REJECTED: later(
        "{url} rejects every request ({error}). If that names no cause, look at model.name ({model}), model.params "
        "and the key's permissions."
    ),
    AttemptKind.EMPTY: later(
        "{url} gives only empty replies. Check model.name ({model}), model.params and the prompt."
    ),
    AttemptKind.ONLY_REASONING: later(
        "{url} spends every reply's tokens on reasoning. In model.params, turn thinking off, or raise max_tokens "
        "(max_completion_tokens at OpenAI)."
    ),
    AttemptKind.BAD_KEY: later(
        "{url} does not accept the key ({error}). Check the key in {variable}, or name another variable in "
        "model.api_key_env."
    ),
    AttemptKind.NO_BALANCE: later(
        "{url} says that the balance is used up ({error}). Top up the account, then resume the run."
    ),
    AttemptKind.FREE_TIER_OVER: later(
        "{url} says that the free tier's quota is used up ({error}). Top up the account and allow paid use in the "
        "vendor's console, then resume the run."
    ),
    AttemptKind.DAILY_CAP: later("{url} says that the daily limit is reached ({error}). Resume the run tomorrow."),
    AttemptKind.NOT_FOUND: later(
        "{url} knows no such model or path ({error}). Check model.name ({model}) and model.base_url, which often "
        "ends in /v1."
    ),
    AttemptKind.REDIRECTED: later(
        "{url} redirects, and keys do not follow redirects ({error}). Set model.base_url to the final address."
    ),
    AttemptKind.BAD_TLS: later(
        "{url} has a certificate that is not trusted ({error}). Check model.base_url, or name your CA's file in "
        "SSL_CERT_FILE."
    ),
    AttemptKind.LONG_WAIT: later("{url} asks for a long wait ({error}). Resume the run later."),
}
_NO_KEY = later(
    "{url} does not accept the key ({error}). No key was sent: name the variable that holds it in model.api_key_env."
)
_NO_SCHEMA = later(
    "model.constrain sends a json_schema, which not every server takes. If this one does not, make a run without it."
)
_NO_LOGPROBS = later(
    "`confidence: logprobs` asks for logprobs, which not every model gives. If this one does not, use "
    "`confidence: {{json: FIELD}}`."
)
# The address and the model's name were right a moment ago, so advice on them would mislead.
_WENT_DOWN = later("{url} was answering, but now keeps failing ({error}). Resume the run later.")
_MISLEADING_ONCE_UP = (
    AttemptKind.UNREACHABLE,
    AttemptKind.BROKEN,
    AttemptKind.REJECTED,
    AttemptKind.EMPTY,
    AttemptKind.MODERATED,
    AttemptKind.TOO_LONG,
)


def explain(endpoint: Endpoint, attempt: Attempt, *, was_answering: bool = False) -> NoResultError:
    advice = _ADVICE[attempt.kind]
    if was_answering and attempt.kind in _MISLEADING_ONCE_UP:
        advice = _WENT_DOWN
    elif attempt.kind is AttemptKind.BAD_KEY and not endpoint.key_variable:
        advice = _NO_KEY
    fields = {"url": endpoint.base_url, "model": endpoint.model, "variable": endpoint.key_variable}
    sentences = [tr(advice, error=retold(attempt.reply.error or "") or tr("an empty reply"), **fields)]
    if attempt.kind in (AttemptKind.REJECTED, AttemptKind.BROKEN) and not was_answering:
        sentences += [tr(_NO_SCHEMA)] * endpoint.constrained + [tr(_NO_LOGPROBS)] * endpoint.asks_for_logprobs
    return NoResultError(joined(sentences))


def explain_notice(endpoint: Endpoint, text: str) -> NoResultError:
    return NoResultError(
        tr(
            '{url} gives the same text whatever it is asked, so that is a notice and no answer: "{text}" None of '
            "those replies is scored or cached. Resume the run once that is mended.",
            url=endpoint.base_url,
            text=excerpt(text, 300),
        )
    )


def explain_cut_prompt(endpoint: Endpoint, seen: int) -> NoResultError:
    return NoResultError(
        tr(
            "{url} cuts long prompts short: the model sees only {seen:,} of their tokens. Raise the server's "
            "context length (at Ollama, OLLAMA_CONTEXT_LENGTH) or shorten the prompt.",
            url=endpoint.base_url,
            seen=seen,
        )
    )
