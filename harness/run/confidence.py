"""How sure the model was of a label. It is derived from the stored reply, so it follows any change of parsing."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from harness.errors import warn
from harness.inputs.experiment import Experiment, JsonField
from harness.language import joined, later, tr
from harness.model.logprobs import logprob_of
from harness.model.types import Reply
from harness.run.kept import field_in
from harness.run.records import Record
from harness.text import fold

Lack = Literal["not_asked", "not_sent", "uninformative", "not_placed", "no_field", "no_number"]
"""Why a reply with a label has no confidence."""

_FIRST_REPLIES = 3
_AT_EACH_END = 8
_NUMBER = re.compile(r"([0-9]*\.?[0-9]+(?:e-?[0-9]{1,2})?)\s*(%?)")
_WHY: dict[Lack, str] = {
    "not_asked": later("These replies were asked for without logprobs, which only a new run of an endpoint can get."),
    "not_sent": later("The server sends no logprobs."),
    "uninformative": later(
        "The server's logprobs tell nothing: they are all 0 or -9999, as DeepSeek's are at temperature 0, or they "
        "do not match the reply."
    ),
    "not_placed": later("The logprobs do not cover the place where the reply states its label."),
    "no_field": later("The reply has no JSON field {field}. Ask for it in the prompt, as a number from 0 to 1."),
    "no_number": later("The field {field} is no number from 0 to 1, and no percentage with %. Ask for that."),
}
_OTHER_WAY = later(
    "Instead, ask in the prompt for JSON with a number from 0 to 1, and set `confidence: {{json: FIELD}}`."
)


def confidence_reader(experiment: Experiment) -> Callable[[Record], float | None]:
    """Gives a record's confidence, from 0 to 1. One with no label has none."""
    setting, locate = experiment.confidence, lru_cache(maxsize=4096)(experiment.parser().locate)

    def read(record: Record) -> float | None:
        reply = record.reply
        if record.predicted is None or setting is None:
            return None
        if isinstance(setting, JsonField):
            return _as_share(field_in(reply.text, setting.field))
        if not reply.logprobs or not (found := locate(reply.text)) or found.label != record.predicted:
            return None
        logprob = logprob_of(reply.logprobs, found.start, found.end)
        return None if logprob is None else math.exp(logprob)

    return read


def _as_share(value: object) -> float | None:
    """A bare 8 may be out of 10 or of 100, so it is none."""
    if not isinstance(value, str) or not (number := _NUMBER.fullmatch(fold(value))):
        return None
    share = float(number[1]) / (100 if number[2] else 1)
    return share if share <= 1 else None


def lack_in(reply: Reply, experiment: Experiment) -> Lack:
    if isinstance(experiment.confidence, JsonField):
        return "no_field" if field_in(reply.text, experiment.confidence.field) is None else "no_number"
    if reply.logprobs is None:
        return "not_sent" if experiment.model and experiment.model.params.get("logprobs") else "not_asked"
    return "not_placed" if reply.logprobs else "uninformative"


def explain_lack(lack: Lack, field: str | None) -> str:
    return joined([tr(_WHY[lack], field=field), *([] if field else [tr(_OTHER_WAY)])])


def first_replies_watch(experiment: Experiment) -> Callable[[Record], None]:
    """Warns once if the first replies that have a label have no confidence, while stopping still saves money."""
    read, left = confidence_reader(experiment), _FIRST_REPLIES if experiment.confidence else 0

    def watch(record: Record) -> None:
        nonlocal left
        if left and record.predicted is not None:
            left = left - 1 if read(record) is None else -1
            if left == 0:
                why = explain_lack(lack_in(record.reply, experiment), experiment.confidence_field)
                warn(tr("The first replies have no confidence, so it stays blank. {why}", why=why))
            left = max(left, 0)

    return watch


def logprob_trimmer(experiment: Experiment) -> Callable[[Reply], Reply]:
    """Leaves a reply the tokens that another `parse` or alias may need. All would outweigh the rest of the run.

    Those are the tokens of the answer and of any other label that it names, or, with no answer, those at its ends.
    """
    locate = lru_cache(maxsize=4096)(experiment.parser().locate)
    names = sorted((*experiment.labels, *experiment.aliases), key=len, reverse=True)
    mention = lru_cache(lambda: re.compile("|".join(map(re.escape, names)), re.IGNORECASE))

    def trim(reply: Reply) -> Reply:
        if not (tokens := reply.logprobs):
            return reply
        spans = [found.span() for found in mention().finditer(reply.text)]
        spans = spans[:_AT_EACH_END] + spans[_AT_EACH_END:][-_AT_EACH_END:]
        if answer := locate(reply.text):
            spans.append((answer.start, answer.end))
        else:
            spans += [token[:2] for token in (*tokens[:_AT_EACH_END], *tokens[-_AT_EACH_END:])]
        wanted = {at for start, end in spans for at in range(start, end)}
        kept = [(a, b, float(f"{value:.7g}")) for a, b, value in tokens if not wanted.isdisjoint(range(a, b))]
        return replace(reply, logprobs=kept)

    return trim
