"""How long replies will be, by those of stored runs. One in JSON or with reasons costs many times a label."""

from dataclasses import dataclass
from statistics import fmean

from harness.errors import InputError
from harness.model.tokens import guess_tokens
from harness.run.folder import first_replies
from harness.run.info import RunInfo
from harness.run.store import Entry, Store

_REPLIES_SEEN = 2000


@dataclass(frozen=True)
class ReplyLength:
    tokens: float
    """The mean, with any hidden reasoning that was billed."""
    run: str
    same_prompt: bool


def expected_reply_length(info: RunInfo, store: Store) -> ReplyLength | None:
    """From the likest stored run of an LLM: the same prompt counts most, then the model, then its parameters."""
    model = info.experiment.model
    assert model is not None

    def same_prompt(entry: Entry) -> bool:
        return sorted(entry.info.get("templates", {}).values()) == sorted(info.templates.values())

    def likeness(entry: Entry) -> tuple[object, ...]:
        its = entry.info["experiment"]["model"]
        return same_prompt(entry), its.get("name") == model.name, its.get("params") == model.params, entry.created

    related = [
        entry
        for entry in (*store.entries(), *store.baselines().entries())
        if (entry.info["experiment"].get("model") or {}).get("base_url")
        if entry.experiment == info.experiment.name or same_prompt(entry)
    ]
    for entry in sorted(related, key=likeness, reverse=True):
        try:
            replies = first_replies(entry.folder, _REPLIES_SEEN)
        except InputError:
            continue
        if replies:
            tokens = fmean(reply.usage.output if reply.usage else guess_tokens(reply.text) for reply in replies)
            limit = model.params.get("max_completion_tokens") or model.params.get("max_tokens")
            tokens = min(tokens, limit) if isinstance(limit, int) else tokens
            return ReplyLength(tokens, entry.folder.name, same_prompt(entry))
    return None
