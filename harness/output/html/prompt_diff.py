"""What changed in a prompt, marked by word, or by character in scripts that have no spaces."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from itertools import groupby
from typing import Literal

Piece = tuple[Literal["same", "del", "ins", "folded"], str]

# Latin, Greek and Cyrillic letters lie below U+0530.
_WORD = re.compile(r"[^\W\u0530-\U0010ffff]+|.", re.DOTALL)
_LOOK_AHEAD = 30
_LONG_LINE = 2000
_LINES_AROUND, _CHARACTERS_AROUND = 2, 100


def folded_changes(old: str, new: str) -> Iterator[Piece]:
    """Nothing if the two are the same. Unchanged text that is far from every change is `folded`."""
    marked = (piece for piece in _marked_changes(old, new) if piece[1] and old != new)
    pieces = [(tag, "".join(text for _, text in group)) for tag, group in groupby(marked, key=lambda piece: piece[0])]
    for at, (tag, text) in enumerate(pieces):
        if tag == "same":
            yield from _fold(text, after_change=at > 0, before_change=at < len(pieces) - 1)
        else:
            # A line break that is added or removed alone would show as nothing.
            yield tag, text.replace("\n", "↵\n") if text.isspace() else text


def _fold(text: str, *, after_change: bool, before_change: bool) -> list[Piece]:
    """A prompt may be one long line, so what stays in view is bounded in characters too."""
    lines = text.splitlines(keepends=True)
    head = "".join(lines[:_LINES_AROUND])[:_CHARACTERS_AROUND] if after_change else ""
    tail = "".join(lines[-_LINES_AROUND:])[-_CHARACTERS_AROUND:] if before_change else ""
    middle = text[len(head) : len(text) - len(tail)]
    if middle.count("\n") <= _LINES_AROUND and len(middle) <= _CHARACTERS_AROUND:
        return [("same", text)]
    return [("same", head), ("folded", middle), ("same", tail)]


def _marked_changes(old: str, new: str) -> Iterator[Piece]:
    before, after = ((text + "\n").splitlines(keepends=True) for text in (old, new))
    for tag, i, j, k, m in SequenceMatcher(None, before, after).get_opcodes():
        if tag == "equal":
            yield "same", "".join(before[i:j])
        else:
            yield from _changed_lines(before[i:j], after[k:m])


def _changed_lines(before: list[str], after: list[str]) -> Iterator[Piece]:
    """Only lines that resemble each other are marked inside. Others would come out as confetti."""
    for line in before:
        if close := get_close_matches(line, after[:_LOOK_AHEAD], n=1, cutoff=0.5):
            place = after.index(close[0])
            yield "ins", "".join(after[:place])
            yield from _changed_words(line, close[0])
            after = after[place + 1 :]
        else:
            yield "del", line
    yield "ins", "".join(after)


def _changed_words(old: str, new: str) -> Iterator[Piece]:
    before, after = _WORD.findall(old), _WORD.findall(new)
    for tag, i, j, k, m in SequenceMatcher(None, before, after, autojunk=len(after) > _LONG_LINE).get_opcodes():
        yield "same" if tag == "equal" else "del", "".join(before[i:j])
        yield "ins", "" if tag == "equal" else "".join(after[k:m])
