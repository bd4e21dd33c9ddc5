"""What each endpoint and model took last time, kept beside the reply cache. Losing it costs only a slower start."""

import hashlib
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from harness.model.pacing.limit import Limit

_DAYS_KEPT = 30


@dataclass(frozen=True)
class Memory:
    ramp: float = 1
    """The requests in flight that the ramp had come to."""
    latency: float | None = None
    """Seconds, for a request sent alone. None if the endpoint was never met."""
    width: Limit | None = None
    rate: Limit | None = None
    last_minute: int = 0
    """The requests answered in the minute before `saved`, which count against a run that follows at once."""
    saved: float = field(default_factory=time.time)

    @property
    def age(self) -> float:
        return time.time() - self.saved


def memory_file(folder: Path, base_url: str, model: str, key_variable: str | None) -> Path:
    """Limits belong to an account, for which the name of the key's variable stands."""
    return folder / f"pace-{hashlib.sha256(orjson.dumps([base_url, model, key_variable])).hexdigest()[:16]}.json"


def read_memory(path: Path) -> Memory | None:
    with suppress(OSError, ValueError, TypeError, KeyError, ArithmeticError):
        fields = orjson.loads(path.read_bytes())
        limits = {name: Limit(**fields[name]) if fields[name] is not None else None for name in ("width", "rate")}
        memory = Memory(**fields | limits)
        numbers = [memory.ramp, memory.latency or 0, *(limit.value for limit in limits.values() if limit)]
        if min(numbers) > 0 and memory.last_minute in range(10**7) and 0 <= memory.age < _DAYS_KEPT * 86400:
            return memory
    return None


def write_memory(path: Path, memory: Memory) -> None:
    draft = path.with_suffix(f".{secrets.token_hex(4)}")
    with suppress(OSError):
        draft.write_bytes(orjson.dumps(memory))
        draft.replace(path)
