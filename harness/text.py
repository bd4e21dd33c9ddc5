"""Comparing and quoting users' text."""

import difflib
import os
import re
import shlex
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from harness.language import edited, joined, tr

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
# Controls move the cursor, direction overrides reorder the line, and surrogates cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def nfkc(text: str) -> str:
    """Unicode's form NFKC. In these two steps, Python makes it of Chinese text fifteen times as fast as in one."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text))


def fold(text: str) -> str:
    """The form in which names are compared: case, width, padding and invisible marks do not matter."""
    return _INVISIBLE.sub("", nfkc(text)).casefold().strip()


def printable(text: str) -> str:
    """Text that is safe in a terminal and legal in XML. Line breaks and tabs stay."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def well_formed(text: str) -> str:
    """A lone surrogate, such as half an emoji, cannot be encoded: it becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@lru_cache(maxsize=4096)
def shared(text: str) -> str:
    """One copy of a text that recurs in every reply, such as a label or a model's name."""
    return text


def excerpt(text: str, length: int = 40) -> str:
    """The start of a text, on one line."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= length else line[: length - 1] + "…"


def listing(names: Iterable[object], most: int = 10) -> str:
    """`a, b, c and 4 more`."""
    names = list(names)
    shown = joined((edited(name if isinstance(name, str) else str(name), _short) for name in names[:most]), tr(", "))
    return tr("{examples} and {n:,} more", examples=shown, n=len(names) - most) if len(names) > most else shown


def _short(name: str) -> str:
    return excerpt(name, 60)


def labelled(name: object, text: object) -> str:
    """`name: text`, as when a message follows the file that it is about."""
    return tr("{name}: {text}", name=name, text=text)


def changed_lines(old: str, new: str) -> list[str]:
    """Each begins with + or -. Blank lines are left out."""
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))[2:]
    return [line for line in lines if line[0] in "+-" and line[1:].strip()]


def language_line(yaml_text: str) -> str:
    """An experiment's `language`, found without parsing, so that a mistake in the file is told in that language."""
    found = re.search(r"""^ ?["']?language["']? *[:：]\s*["']?([\w.@-]+)""", yaml_text, re.MULTILINE)
    return found[1] if found else ""


def command_line(words: Iterable[object]) -> str:
    """A command of ours, as it can be pasted into a shell."""
    return " ".join(["harness", *(_shell_word(str(word)) for word in words)])


def _shell_word(word: str) -> str:
    if os.name != "nt" and re.search(r'[$`"!\\]', word):
        return shlex.quote(word)
    # Double quotes work in every shell, Windows' too.
    return f'"{word}"' if not word or re.search(r"[\s&|;<>()\[\]{}*?#~'^]", word) else word


def suggestion(typed: str, choices: Iterable[str]) -> str:
    """` Did you mean X?` where one of the choices is close, else nothing."""
    by_form = {fold(choice): choice for choice in choices}
    close = difflib.get_close_matches(fold(typed)[:200], by_form, n=1)
    return tr(" Did you mean {name}?", name=by_form[close[0]]) if close else ""
