"""Reading what earlier releases stored as today's format. The files themselves are left as they are."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

from harness.inputs.dataset import Item
from harness.run.info import FORMAT, RunInfo, prompt_of
from harness.run.plan import request_for
from harness.run.records import Origin
from harness.scoring.arrays import finder, hashes

_ASKED = ("model", "cache", "duplicate")


def upgrade_info(info: dict[str, Any]) -> dict[str, Any]:
    """Format 1 stored no version, and only one release wrote it."""
    if info.get("format") != 1:
        return info
    experiment = info.get("experiment")
    # `score` gave this name where it had no experiment, and so no `parse`.
    bare = isinstance(experiment, dict) and experiment.get("name") == "scored" and not experiment.get("model")
    return info | {"format": FORMAT, "version": "0.1.0", "readers": () if bare else (1,)}


def request_hashes(info: RunInfo, items: Sequence[Item]) -> Callable[[str, Origin], str | None]:
    """Gives the hash of a record that has none, from its item's id and its origin.

    Format 1 stored no hashes, but all that makes a request. Not so for a rescored run, whose hashes stay unknown.
    """
    prompt = cache(lambda: prompt_of(info.experiment, info.templates))
    positions = cache(lambda: finder(hashes(item.id for item in items)))

    @lru_cache(maxsize=1024)
    def request_hash(id_: str) -> str:
        return request_for(info.experiment, prompt(), items[positions()(id_)]).hash()

    return lambda id_, origin: request_hash(id_) if origin in _ASKED else None
