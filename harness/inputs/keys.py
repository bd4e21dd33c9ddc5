"""Keys that tie a row of a sheet to its post, whatever Excel does to the text."""

import hashlib
import re

_KEY = re.compile(r"(?:d([0-9a-f]{8})-)?(p[0-9a-f]{16}-[1-9][0-9]*)")


def digest(text: str) -> str:
    # The letter keeps Excel from taking the digits for a number.
    return "p" + hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def is_key(cell: str) -> bool:
    return _KEY.fullmatch(cell) is not None


def disagreement_key(pair: str, post_key: str) -> str:
    """`pair` is eight hex digits that identify the two runs."""
    return f"d{pair}-{post_key}"


def split_key(key: str) -> tuple[str | None, str]:
    """The pair of runs, if the key is from a sheet of disagreements, and the post's own key."""
    parts = _KEY.fullmatch(key)
    return (parts[1], parts[2]) if parts else (None, key)
