"""Recognising copies of a post, which are one piece of evidence however many rows they fill."""

import re
from collections.abc import Iterable
from functools import lru_cache

from harness.scoring.answers import Ints
from harness.scoring.arrays import hashes, numbered
from harness.text import nfkc

# A link ends with its ASCII, since Chinese goes on without a space. Weibo's pages show a link as 网页链接.
_LINK = re.compile(r"(?:https?://|www\.|t\.cn/)[\w./?#%&=+~:@!$*;-]+|O?网页链接", re.ASCII | re.IGNORECASE)
# A mention takes along the marks of a repost or a reply. The second part of an email address is no mention.
_MENTION = re.compile(r"(?://\s*|^RT\s+|^回复)?@(?!(?<=[A-Za-z0-9]@)[A-Za-z0-9-]+\.[A-Za-z])[\w·-]{1,30}:?")
_SPACING = re.compile(r"[\s\u200b-\u200f\u2060\ufeff]+")
_LETTER = re.compile(r"\w")


@lru_cache(maxsize=50_000)  # A comparison or a ranking meets the same posts once for each run.
def copy_key(text: str) -> str:
    """The same string for posts that differ only in links, mentions, spacing or letter width.

    A post with no other words keeps its links and mentions, since they are all that it says.
    """
    text = nfkc(text).strip()
    # Most posts have no link or mention, and these checks are much faster than the patterns.
    words = _LINK.sub(" ", text) if "." in text or "//" in text or "网页链接" in text else text
    if "@" in words:
        words = _MENTION.sub("", words.strip())
    return _SPACING.sub("", words if _LETTER.search(words) else text)


def cluster_numbers(texts: Iterable[str]) -> Ints:
    """A number for each text, shared by its copies, as `Answers.cluster` needs."""
    return numbered(hashes(map(copy_key, texts)))[0]
