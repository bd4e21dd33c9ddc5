"""The parts of a reply that are marked as such: reasoning, JSON, boxes and tags. Positions are those of the reply."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from harness.scoring.labels import Labels
from harness.scoring.reading.answer_names import ANSWER_KEYS, TOPIC_KEYS

_THINKING = r"(?:\w+:)?(?:think|thinking|thought|reasoning|reason|analysis|scratchpad|思考|分析|理由)"
_REASONING_MARK = re.compile(
    rf"<(?:(?P<closes>/)?{_THINKING}>|\|(?:(?P<begins>begin_of_thought\|>|channel\|>analysis)"
    r"|(?P<ends>end_of_thought\|>|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>)))",
    re.IGNORECASE,
)
# Other spellings of the same marks. Each stands for one of its own length, so that positions stay as they are.
_SPELLINGS = {"◁think▷": "<think>", "◁/think▷": "</think>", "[THINK]": "<think>", "[/THINK]": "</think>"}
_SPELLINGS["assistantfinal"] = "</think>".rjust(14)
_EXPLAINS = re.compile(r"</(?:reason|analysis|理由|分析)", re.IGNORECASE)

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_OBJECT_START = re.compile(r"""\{\s*["']""")
_TOKEN = re.compile(rf"{_STRING}|[{{}}\"]", re.DOTALL)
_LOOSE = re.compile(rf"{_STRING}|\b(?:True|False|None)\b|,(?=\s*[}}\]])", re.DOTALL)
_PAIR = re.compile(rf"({_STRING})(?:\s*:[\s\[]*({_STRING}|[\w.+-]+))?", re.DOTALL)
_AS_JSON = {"True": "true", "False": "false", "None": "null", ",": ""}
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)

_BOX = re.compile(r"\\boxed\s*\{\s*+(?:\\[a-z]+\s*\{){0,3}([^{}]*+)\}+")
_TAG_NAMES = "|".join((*ANSWER_KEYS, *TOPIC_KEYS))
_TAG = re.compile(
    rf"<(?:((?:final[_ -]?|最终)?(?:{_TAG_NAMES}))>|\|begin_of_box\|>)([^<]*)<(?:/\1>|\|end_of_box\|>)", re.I
)


Field = tuple[str, Any, str | None]
"""A key, its value, and the label that the value is, if it is one."""


class JsonObject(NamedTuple):
    fields: dict[str, Any]
    """Numbers are kept as the text that was written."""
    start: int
    end: int


class Marked(NamedTuple):
    """The inside of a box or a tag, and where the whole of it starts and ends."""

    start: int
    end: int
    inside: tuple[int, int]
    name: str


def without_reasoning(reply: str) -> str:
    """The reply with line breaks in place of its reasoning, so that the rest keeps its positions."""
    marked = reply
    if "◁" in reply or "THINK]" in reply or "assistantfinal" in reply:
        for spelling, mark in _SPELLINGS.items():
            marked = marked.replace(spelling, mark)
    if "<" not in marked:
        return reply
    parts: list[str] = []
    kept: int | None = 0  # Where the text that is being kept began, or None inside reasoning.
    done = 0
    for found in _REASONING_MARK.finditer(marked):
        if found["closes"] or found["ends"]:
            if kept is not None or not _EXPLAINS.match(found[0]):
                parts, done = [], 0  # Thinking comes first, and a server may drop the mark that opens it.
            parts.append("\n" * (found.end() - done))
            kept = done = found.end()
        elif kept is not None:
            parts.append(reply[kept : found.start()])
            kept, done = None, found.start()
    return "".join(parts) + ("" if kept is None else reply[kept:])


def find_json(reply: str) -> JsonObject | None:
    """The last JSON object outside a reply's reasoning. It may stand in a code fence or among other words."""
    found = json_objects(without_reasoning(reply))
    return found[-1] if found else None


def json_objects(text: str) -> list[JsonObject]:
    """The outermost objects. Python's way of writing them and a comma too many are put up with."""
    if text[:1] == "{" and text[-1] == "}":
        with suppress(ValueError, RecursionError):
            fields, end = _DECODER.raw_decode(text)
            if end == len(text):
                return [JsonObject(fields, 0, end)]
    found, position = [], 0
    while opening := _OBJECT_START.search(text, position):
        depth, start = 0, opening.start()
        for token in _TOKEN.finditer(text, start):
            depth += (token[0] == "{") - (token[0] == "}")
            if depth == 0 or token[0] == '"':
                break
        if depth:
            break
        position = token.end()
        if isinstance(fields := _decoded(text[start:position]), dict):
            found.append(JsonObject(fields, start, position))
    return found


def _decoded(source: str) -> Any:
    for mend in (False, True):
        try:
            return _DECODER.decode(_LOOSE.sub(_mended, source) if mend else source)
        except (ValueError, RecursionError):
            continue
    return None


def _mended(token: re.Match[str]) -> str:
    if token[0][0] == "'":
        return '"' + token[0][1:-1].replace("\\'", "'").replace('"', '\\"') + '"'
    return _AS_JSON.get(token[0], token[0])


def field_of(key: str, value: Any, labels: Labels) -> Field:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return key, value, labels.find(str(value)) if isinstance(value, str | bool) else None


def value_span(text: str, found: JsonObject, key: str, value: object) -> tuple[int, int]:
    """Where a field's value is written, without its quotation marks."""
    span = found.start, found.end
    for pair in _PAIR.finditer(text, found.start, found.end):
        if pair[2] and _decoded(pair[1]) == key and _decoded(pair[2]) == value:
            quoted = pair[2][0] in "\"'"
            span = pair.start(2) + quoted, pair.end(2) - quoted
    return span


def boxes_and_tags(text: str) -> list[Marked]:
    found = [Marked(*box.span(), box.span(1), "answer") for box in _BOX.finditer(text)] if "\\" in text else []
    if "<" in text:
        found += [Marked(*tag.span(), tag.span(2), tag[1] or "answer") for tag in _TAG.finditer(text)]
    return sorted(found)
