"""How often the same held-out posts have judged a prompt, and the alpha that is left for the next."""

from collections.abc import Sequence
from pathlib import Path

import orjson
from filelock import FileLock

from harness.errors import InputError
from harness.inputs.dataset import Item
from harness.language import tr
from harness.run.disk import keep_out_of_git, write_json
from harness.scoring.copies import copy_key
from harness.search.journal import SEARCHES, mark_of

HOLDOUTS = ".holdouts"
# Two sets of posts are the same holdout from this overlap on, so that a few new rows don't wipe its record.
_SAME_HOLDOUT = 0.1


class HoldoutUses:
    """A file for each use of held-out posts, with their hashes. It belongs in git, so that a team shares the count."""

    def __init__(self, runs_folder: Path, held: Sequence[Item]) -> None:
        self._folder = runs_folder / HOLDOUTS
        self._posts = {mark_of(copy_key(post.text)) for post in held}

    def next_use(self) -> int:
        """One more than the uses so far, or than the highest number among them if a file has gone missing."""
        uses = map(self._read, self._folder.glob("*.json"))
        earlier = [
            use for use, posts in uses if len(posts & self._posts) >= _SAME_HOLDOUT * min(len(posts), len(self._posts))
        ]
        return max([len(earlier), *earlier]) + 1

    def record(self, name: str) -> int:
        """Which use this is, from 1. Recording the same name again, after an interruption, adds none."""
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / f"{name}.json"
        with FileLock(keep_out_of_git(self._folder.with_name(SEARCHES)) / ".ledger"):
            if not path.exists():
                write_json(path, {"use": self.next_use(), "posts": sorted(self._posts)})
            return self._read(path)[0]

    @staticmethod
    def _read(path: Path) -> tuple[int, set[str]]:
        try:
            found = orjson.loads(path.read_bytes())
            return int(found["use"]), set(found["posts"])
        except (ValueError, KeyError, TypeError):
            raise InputError(
                tr("{path} records a use of held-out posts, and is damaged. Restore it.", path=path)
            ) from None


def alpha_of_use(alpha: float, use: int) -> float:
    """The part of `alpha` that the first, second or a later use of the same posts is judged at.

    The shares 1/2, 1/6, 1/12 and so on add up to 1, so all uses together keep to alpha (Bonferroni's inequality).
    """
    return alpha / (use * (use + 1))
