"""How often, and after how long, a request is tried again."""

from collections.abc import Awaitable, Callable

import tenacity

from harness.model.failures import PASSING, Attempt, Kind

_ATTEMPTS = 10
"""If a fifth of all attempts fail, one post in ten million fails them all."""
_COST = {Kind.THROTTLED: 0.25}
"""Being throttled says nothing against the post, so it uses up fewer attempts."""
_SLOW_ATTEMPTS, _SLOW_SECONDS = 3, 300
_JITTER = tenacity.wait_random_exponential(multiplier=0.4, min=0.1, max=4)


async def retry(first: Attempt, again: Callable[[], Awaitable[Attempt]]) -> Attempt:
    """The first attempt that is no passing failure, or else the last one."""
    history: list[Attempt] = []

    async def attempt() -> Attempt:
        history.append(await again() if history else first)
        return history[-1]

    def is_enough(state: tenacity.RetryCallState) -> bool:
        used = sum(_COST.get(attempt.kind, 1) for attempt in history)
        return used >= (_SLOW_ATTEMPTS if (state.seconds_since_start or 0) > _SLOW_SECONDS else _ATTEMPTS)

    return await tenacity.AsyncRetrying(
        retry=tenacity.retry_if_result(lambda attempt: attempt.kind in PASSING),
        wait=lambda state: history[-1].retry_after + _JITTER(state),
        stop=is_enough,
        retry_error_callback=lambda state: history[-1],
    )(attempt)
