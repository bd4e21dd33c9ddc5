"""Folding a long reply quickly, and finding the way back to a place in it."""

import re
import unicodedata
from bisect import bisect_left
from functools import lru_cache

from harness.text import fold

Span = tuple[int, int]
_USUAL = tuple((mark, fold(mark)) for mark in "，：；！？（）")
_MAY_CHANGE = re.compile("[^\x00-\x7f\u4e00-\u9fff。、“”]")


def folded(text: str) -> str:
    """As `fold`, but keeps the padding. Few characters of a reply change, so replacing just those is faster."""
    result = text.lower()
    if text.isascii():
        return result
    for wide, narrow in _USUAL:
        result = result.replace(wide, narrow)
    if len(others := set(_MAY_CHANGE.findall(result))) > 60:
        return _whole(text)
    for character in others:
        if (form := _alone(character)) is None:
            return _whole(text)
        if form != character:
            result = result.replace(character, form)
    return result


def _whole(text: str) -> str:
    return fold(f"|{text}|")[1:-1]


@lru_cache(maxsize=4096)
def _alone(character: str) -> str | None:
    """None for accents and Korean letters, which join their neighbours."""
    form = _whole(character)
    joins = any(unicodedata.category(part)[0] == "M" or "\u1100" <= part <= "\u11ff" for part in form.strip("\ufe0f"))
    return None if joins else form


def unfolded(text: str, offset: int, start: int, end: int) -> Span:
    """Turns a span of `folded(text[offset:])` into one of the text. Folding may add and drop characters."""

    def reaching(length: int) -> int:
        return bisect_left(range(len(text)), length, lo=offset, key=lambda cut: len(folded(text[offset:cut])))

    return reaching(start + 1) - 1, reaching(end)
