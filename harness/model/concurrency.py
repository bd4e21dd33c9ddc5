"""How many requests to keep in flight. Arithmetic only: no clock, no network.

A server shows its limit in one of two ways.

It refuses. Each refusal takes one off the limit and each answer adds to it, so the refusals settle at the
share that answers add. At first they add a lot. A real limit is then a wall, where most requests are refused,
which random faults are not. From the wall on, answers add a little, plus enough to offset the faults
seen before it. A limit just under what we can send refuses only a steady trickle, as faults do. That is
taken for a wall too, unless it goes on at a third of the concurrency.

It queues. Then replies take much longer than one sent alone, and add nothing. When even the fastest of
several is slow, the limit drops in proportion. That always leaves a short queue, so a bottleneck
(our own CPU included) never idles.
"""

import os
from collections import deque

DEFAULT_CAP = 512
_SPARE_FILES = 64
_RAMP = 8
_WALL, _WALL_WINDOW = 10, 16
_TRICKLE, _TRICKLE_WINDOW = 16, 200
_ANSWERS_TO_DOUBLE = 1000
"""Past the wall, growth quickens with each answer since the last refusal. Here it doubles a round."""


def ceiling(cap: int | None) -> int:
    """Each request holds a socket, and macOS allows a process only 256 open files by default."""
    most = cap or DEFAULT_CAP
    open_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return most if open_files < 0 else max(1, min(most, open_files - _SPARE_FILES))


class Limit:
    def __init__(self, most: int, deadline: float) -> None:
        self._most, self._deadline = most, deadline
        self._value = 1.0
        self._answers = self._refusals = self._answers_in_a_row = 0
        self._was_refused: deque[bool] = deque(maxlen=_TRICKLE_WINDOW)
        self._fault_odds: float | None = None
        """Refusals per answer before the wall. None until the wall is met."""
        self._trickle_at = 0
        """How many were in flight when a trickle was taken for a wall."""
        self._latencies: deque[float] = deque(maxlen=8)
        self._latency_alone = 0.0
        self._harmless_wait = min(1, deadline / 8)

    def __int__(self) -> int:
        return int(self._value)

    def answered(self, latency: float, in_flight: int) -> None:
        """`in_flight` is the count when the request was sent, itself included."""
        self._answers += 1
        self._answers_in_a_row += 1
        self._was_refused.append(False)
        self._latencies.append(latency)
        # The very first reply may have waited for a connection, or for the model to load.
        if in_flight == 1 or (self._answers <= 2 and latency < self._latency_alone):
            self._latency_alone = latency
        prompt = max(2 * self._latency_alone, self._harmless_wait)
        if latency <= prompt:
            self._set(self._value + self._growth(prompt))
        elif (slowness := min(self._latencies) / (2 * prompt)) > 1:
            self._set(min(self._value, in_flight / slowness))

    def refused(self, in_flight: int) -> None:
        """`in_flight` is the count now, the refused request included."""
        self._refusals += 1
        self._answers_in_a_row = 0
        self._was_refused.append(True)
        if self._fault_odds is None:
            self._look_for_wall(in_flight)
        elif self._value < self._trickle_at / 3:
            self._set(self._trickle_at)
            self._fault_odds, self._trickle_at = self._refusals / (self._answers + 1), 0
        self._set(self._value - 1)

    def _look_for_wall(self, in_flight: int) -> None:
        recent = list(self._was_refused)
        if sum(recent[-_WALL_WINDOW:]) >= _WALL:
            self._fault_odds = (self._refusals - _WALL) / (self._answers + _WALL_WINDOW)
        elif len(recent) == _TRICKLE_WINDOW and sum(recent) >= _TRICKLE:
            self._fault_odds, self._trickle_at = 0, in_flight
        else:
            return
        self._set(min(self._value, in_flight))  # The ramp may be far ahead of what was sent.

    def _growth(self, prompt: float) -> float:
        if self._fault_odds is None:
            # Should the server turn out to queue, the queue that this builds stays well inside the deadline.
            return max(1, min(_RAMP, self._deadline / (2 * prompt)))
        return min(1, self._answers_in_a_row / _ANSWERS_TO_DOUBLE + 1.5 * self._fault_odds)

    def _set(self, value: float) -> None:
        self._value = max(1, min(self._most, value))
