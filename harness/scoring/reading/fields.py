"""Which field of a JSON object, or which tag, holds the answer."""

import re
from functools import lru_cache
from typing import Any

from harness.scoring.labels import Labels
from harness.scoring.reading import words
from harness.scoring.reading.answer_names import ANSWER_KEYS, TOPIC_KEYS
from harness.scoring.reading.structure import Field, field_of
from harness.text import fold

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|[_-]")
_REMARK = re.compile(r"reason|expla|evidence|text|quote|\bid\b|index|count|理由|原因|依据|原文|编号|序号")
_ANSWER, _TOPIC = (re.compile(rf"(?<![a-z])(?:{'|'.join(keys)})s?\Z") for keys in (ANSWER_KEYS, TOPIC_KEYS))
_ASIDE, _UNKNOWN, _TOPIC_RANK, _ANSWER_RANK, _FINAL_RANK = range(5)


@lru_cache(maxsize=1024)
def answer_rank(key: str) -> int:
    """How surely a name is that of the answer: `final_label`, then `label`, `sentiment` and any other."""
    name = fold(_HUMP.sub(" ", key))
    if words.DOUBTS.search(name) or words.SUPPOSES.search(name):
        return _ASIDE
    named = _ANSWER_RANK if _ANSWER.search(name) else _TOPIC_RANK if _TOPIC.search(name) else _UNKNOWN
    if named == _UNKNOWN:
        return _ASIDE if _REMARK.search(name) else _UNKNOWN
    return _FINAL_RANK if words.FINAL.search(name) else named


def is_aside(key: str) -> bool:
    """Whether a name is that of a runner-up, a reason or the like."""
    return answer_rank(key) == _ASIDE


def answer_fields(fields: dict[str, Any], labels: Labels, depth: int = 0) -> list[Field]:
    """The fields that give the answer, which may disagree or hold no label. An object with no answer has none."""
    ranks = list(map(answer_rank, fields))
    best = max(_UNKNOWN, *ranks) if ranks else _UNKNOWN
    chosen = [field_of(key, fields[key], labels) for key, at in zip(fields, ranks, strict=True) if at == best]
    if labelled := [field for field in chosen if field[2]]:
        return labelled
    if best == _TOPIC_RANK and all(_is_another_matter(value) for _, value, _ in chosen):
        others = [field_of(key, value, labels) for key, value in fields.items() if not is_aside(key)]
        if others[0][2]:  # As in {"need": X, "sentiment": "angry"}.
            return [field for field in others if field[2]]
    inner = [value for _, value, _ in chosen if isinstance(value, dict) and depth < 5]
    nested = [field for value in inner for field in answer_fields(value, labels, depth + 1)]
    return nested or (chosen if best != _UNKNOWN else [])


def _is_another_matter(value: Any) -> bool:
    return isinstance(value, str) and fold(value) not in words.UNDECIDED
