"""Calls that are in progress together share a dispatcher, since a limit is the account's and not the run's.

Only the thread of the event loop comes here, so nothing needs a lock.
"""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.inputs.providers import PRESETS, Preset
from harness.model.endpoint import Endpoint
from harness.model.live.dispatcher import Dispatcher
from harness.model.pacing.hold import reporting_holds
from harness.model.pacing.limit import Limit
from harness.model.pacing.memory import Memory, memory_file, read_memory, write_memory
from harness.model.pacing.pace import Pace
from harness.model.sdk import ChatClient, guarded_sdk

_MOST_IN_FLIGHT = 10_000
"""Systems have few more ports than this for connections to one address."""
_SPARE_FILES = 64


class _Account(NamedTuple):
    address: str
    model: str
    key: str


_in_use: dict[_Account, Dispatcher] = {}
_connections: dict[_Account, AsyncExitStack] = {}
_paces: dict[tuple[object, ...], Pace] = {}
"""They outlive their dispatchers, since a search for a prompt makes many short calls in a row."""


@asynccontextmanager
async def dispatcher_for(endpoint: Endpoint) -> AsyncIterator[Dispatcher]:
    """The first call opens the connections. The last one closes them, and stores the pace for the next run."""
    account = _Account(endpoint.base_url, endpoint.model, endpoint.api_key)
    folder, now = endpoint.memory_folder, asyncio.get_running_loop().time
    file = folder and memory_file(folder, endpoint.base_url, endpoint.model, endpoint.key_variable)
    if account not in _in_use:
        if (settings := (account, folder, endpoint.deadline, endpoint.rpm)) not in _paces:
            _paces[settings] = _new_pace(endpoint, file, now())
        _connections[account] = AsyncExitStack()
        sdk = await _connections[account].enter_async_context(guarded_sdk(endpoint, _MOST_IN_FLIGHT))
        _in_use[account] = Dispatcher(ChatClient(endpoint, sdk), _paces[settings])
    dispatcher = _in_use[account]
    try:
        dispatcher.users.append(endpoint)
        _apply_settings()
        with reporting_holds(dispatcher.recent_hold):
            yield dispatcher
    finally:
        dispatcher.users.remove(endpoint)
        if not dispatcher.users:
            del _in_use[account]
            if file and (memory := dispatcher.pace.memory(now())):
                write_memory(file, memory)
            await _connections.pop(account).aclose()
        _apply_settings()


def _new_pace(endpoint: Endpoint, file: Path | None, now: float) -> Pace:
    """It starts where the last run got to, or else at the vendor's documented limit."""
    preset = PRESETS.get(endpoint.provider or "", Preset())
    documented = preset.in_flight.get(endpoint.model)
    memory = read_memory(file) if file else None
    memory = memory or (Memory(ramp=documented, width=Limit(documented)) if documented else Memory())
    if endpoint.rpm:
        memory = replace(memory, rate=None)
    return Pace(now, endpoint.deadline, memory, counts_by_time=preset.counts_by_time)


def _apply_settings() -> None:
    """Runs that ask one address together keep, in sum, to the strictest of their settings."""
    addresses = {account.address for account in _in_use}
    for address in addresses:
        sharers = [dispatcher for account, dispatcher in _in_use.items() if account.address == address]
        users = [user for dispatcher in sharers for user in dispatcher.users]
        sockets = max(1, min(_MOST_IN_FLIGHT, (_open_files() - _SPARE_FILES) // len(addresses)))
        for dispatcher in sharers:
            dispatcher.neighbours = [other for other in sharers if other is not dispatcher]
            dispatcher.cap = min([sockets, *(user.concurrency for user in users if user.concurrency)])
            dispatcher.pace.rpm = min((user.rpm / len(sharers) for user in users if user.rpm), default=None)


def _open_files() -> int:
    """Each request holds a socket. A process starts with as few as 256 open files allowed, but may ask for more."""
    wanted = _MOST_IN_FLIGHT + _SPARE_FILES
    if sys.platform == "win32":
        return wanted
    import resource

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= allowed < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if most < 0 else min(wanted, most), most))
    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return wanted if allowed < 0 else allowed
