"""What changed in a prompt, marked by character, since Chinese has no spaces."""

from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from typing import Literal

Piece = tuple[Literal["same", "del", "ins"], str]

_LOOK_AHEAD = 30
_LONG_LINE = 2000


def marked_changes(old: str, new: str) -> Iterator[Piece]:
    before, after = ((text + "\n").splitlines(keepends=True) for text in (old, new))
    for tag, i, j, k, m in SequenceMatcher(None, before, after).get_opcodes():
        if tag == "equal":
            yield "same", "".join(before[i:j])
        else:
            yield from _changed_lines(before[i:j], after[k:m])


def _changed_lines(before: list[str], after: list[str]) -> Iterator[Piece]:
    """Only lines that resemble each other are marked by character. Others would come out as confetti."""
    for line in before:
        if close := get_close_matches(line, after[:_LOOK_AHEAD], n=1, cutoff=0.5):
            place = after.index(close[0])
            yield "ins", "".join(after[:place])
            yield from _changed_characters(line, close[0])
            after = after[place + 1 :]
        else:
            yield "del", line
    yield "ins", "".join(after)


def _changed_characters(old: str, new: str) -> Iterator[Piece]:
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=len(new) > _LONG_LINE).get_opcodes():
        yield "same" if tag == "equal" else "del", old[i:j]
        yield "ins", "" if tag == "equal" else new[k:m]
