"""Explicit statements of an answer: "Label: X", or a label on a line of its own."""

import re
from typing import NamedTuple

from harness.scoring.reading import words
from harness.scoring.reading.answer_names import ANSWER_KEYS, TOPIC_KEYS
from harness.scoring.reading.mentions import Mention, doubted, in_a_list, only_an_example, sentence_before

# Colons are far rarer than the first letters of the keys, so keys are looked for from behind, in the reversed text.
_REVERSED_KEYS = "|".join(key[::-1] for key in (*ANSWER_KEYS, *TOPIC_KEYS))
_KEY_FROM_BEHIND = re.compile(rf"[:=\]】\n][ *_\"'`\r]{{0,4}}({_REVERSED_KEYS})(?![a-z])")
_TRIM = rf"(?:</?(?:eoa|br|b|p|s)>|{words.WRAPPING})"
_MAY_HOLD_ONE = re.compile(r"[:=\]】\n]")
_HEADING = re.compile(r"(?:\A|\n)[#* ]*(?:final |最终)?\Z")
_SHORT_VALUE = re.compile(rf"(?:[{words.HAN}]{{1,10}}|[a-z0-9/'-]+(?: [a-z]+){{0,2}}){words.WRAPPING}*(?:[\n.。<(]|\Z)")
_SOME_WORDS = re.compile(rf"[a-z] [a-z]+[ -][a-z]|[{words.HAN}]{{6}}")
STRUCTURE = "{}"
"""The key of an answer that was given in JSON, a box or a tag."""


class Statement(NamedTuple):
    """An answer under a key, as in "Label: X", or on a line of its own, where the key is empty."""

    start: int
    end: int
    label: str | None
    """None where what is given is no one label."""
    key: str
    final: bool = False


def alone_on_a_line(labels: str) -> re.Pattern[str]:
    """Takes the pattern of the labels."""
    return re.compile(rf"\n{_TRIM}*?({labels}){_TRIM}*(?:[.。!]{_TRIM}*)?(?=\n)")


def statements(text: str, mentions: list[Mention], alone: re.Pattern[str]) -> list[Statement]:
    """All of them, in order."""
    if not _MAY_HOLD_ONE.search(text):
        return []
    lines = list(alone.finditer(f"\n{text}\n")) if "\n" in text else []
    keys = list(_KEY_FROM_BEHIND.finditer(text[::-1]))
    index_at = {mention.start: index for index, mention in enumerate(mentions)}
    found: dict[int, Statement] = {}
    for key in keys:
        if statement := _under_key(text, key, mentions, index_at):
            found[statement.start] = statement
    for line in lines:
        index = index_at.get(start := line.start(1) - 1)
        if index is not None and start not in found and not doubted(text, start):
            label = None if in_a_list(text, mentions, index) else mentions[index].label
            found[start] = Statement(start, mentions[index].end, label, "")
    return sorted(found.values())


def keyed_values(text: str) -> list[str]:
    """The short answers that stand under a key, in order, whether they are labels or not."""
    found = (_under_key(text, key, [], {}) for key in _KEY_FROM_BEHIND.finditer(text[::-1]))
    return [text[statement.start : statement.end] for statement in found if statement][::-1]


def _under_key(text: str, key: re.Match[str], mentions: list[Mention], index_at: dict[int, int]) -> Statement | None:
    """None where a sentence follows the key, which the other rules read."""
    key_start, key_end = len(text) - key.end(), len(text) - key.start()
    if key[0][0] == "\n" and not _HEADING.search(text, max(0, key_start - 12), key_start):
        return None
    padding = words.LINE_VALUE.match(text, key_end, key_end + 40)
    start = padding.end() if padding else key_end
    label: str | None = None
    if (index := index_at.get(start)) is not None:
        label, end = mentions[index].label, mentions[index].end
        if end < len(text):
            closes = words.CLOSES.match(text, end)
            shared = closes and closes["loosely"] and _another_follows(text, mentions, index)
            if shared or (closes and closes["asks"]) or in_a_list(text, mentions, index) or _undone(text, end):
                label = None
            elif not closes:
                return None
    elif other := _SHORT_VALUE.match(text, start):
        end = other.end()
        if any(
            words.VERB.search(text, start, at) or words.DEGREE.fullmatch(text, start, at)
            for at in range(start, end)
            if at in index_at
        ):
            return None
    else:
        return None
    opens_line = key_start == 0 or (text[key_start - 1] == "\n" and ":" not in text[key_start - 5 : key_start])
    if not opens_line and only_an_example(text, key_start):
        return None
    lead = key[1][::-1] if opens_line else sentence_before(text, key_end)[-30:]
    return Statement(start, end, label, key[1][::-1], bool(words.FINAL.search(lead)))


def _another_follows(text: str, mentions: list[Mention], index: int) -> bool:
    """As in "X for the food, Y for the service"."""
    here, *following = mentions[index : index + 2]
    return any(
        other.label != here.label and len(sentence_before(text, other.start)) > other.start - here.start
        for other in following
    )


def _undone(text: str, end: int) -> bool:
    return bool(words.WEIGHED_AFTER.match(text, end) or words.DENIED_AFTER.match(text, end))


def last_standing(text: str, found: list[Statement]) -> Statement | None:
    """The last statement. It has no label if it contradicts an earlier one without replacing it."""
    standing: Statement | None = None
    for new in found:
        if standing is None or standing.label == new.label or replaces(text, standing, new):
            standing = new
        elif new.label is not None or new.key in (standing.key, "answer", "答案"):
            standing = new._replace(label=None)
    return standing


def replaces(text: str, old: Statement, new: Statement) -> bool:
    """Whether a model changed its mind, as opposed to giving two answers or answering another post."""
    between = text[max(old.end, new.start - 2000) : new.start]
    if words.RETRACTS.search(between):
        return True
    if new.key != old.key:
        outranks = new.key in ANSWER_KEYS and old.key not in (*ANSWER_KEYS, STRUCTURE)
        return new.final or (not old.final and (old.label is None or (outranks and new.label is not None)))
    if new.final != old.final:
        return new.final
    between = between.rpartition("\n")[0]
    return bool(new.key and _SOME_WORDS.search(between)) and not words.NEXT_POST.search(between)
