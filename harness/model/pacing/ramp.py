"""How many requests to keep in flight on a server that refuses none, but may put them in a queue."""

from collections import deque

from harness.model.pacing.ticket import Ticket

_GROWTH = 8
"""Slots gained by each quick answer, so that the number in flight grows ninefold in a round trip."""
_HARMLESS_SECONDS = 1
_ONE_CORE = 1600
"""About the most requests that one core handles in a second. Sending ahead of that would only cost memory."""


class Ramp:
    """Grows while replies are about as quick as one sent alone, and shrinks when they are much slower.

    The growth is TCP's slow start (RFC 5681), only steeper. Reading a queue from the delay is TCP Vegas (Brakmo and
    Peterson, 1995). A short queue is left on purpose, so that a bottleneck, our own CPU included, never idles.
    """

    def __init__(self, deadline: float, value_before: float = 1, latency_before: float | None = None) -> None:
        self.value = 1.0
        self.latency_alone = 0.0
        self._deadline, self._value_before, self._latency_before = deadline, value_before, latency_before
        self._proven = 1.0
        """The most in flight with which an answer was quick."""
        self._latest_answered = 0
        self._latencies: deque[float] = deque(maxlen=8)

    def answered(self, ticket: Ticket, latency: float) -> None:
        was_alone = ticket.in_flight == 1 and ticket.number > self._latest_answered
        self._latest_answered = max(self._latest_answered, ticket.number)
        self._latencies.append(latency)
        answers = len(self._latencies)
        # The very first reply may have waited for a connection, or for the model to load.
        if was_alone or answers == 1 or (answers == 2 and latency < self.latency_alone):
            self.latency_alone = latency
        quick = self._quick(self.latency_alone)
        if answers == 1:
            # If replies have become slower, a queue as long as last time's would take that much longer.
            self.value = max(1, self._value_before * min(1, self._quick(self._latency_before or latency) / quick))
            self._proven = self.value / (1 + _GROWTH)
        if (slowness := max(min(self._latencies) / (2 * quick), latency / self._too_slow())) > 1:
            self.value = max(1, min(self.value, ticket.in_flight / slowness))
        elif latency <= quick:
            # Should the server turn out to queue, the queue that this builds stays inside the deadline.
            growth = max(1, min(_GROWTH, self._deadline / (2 * quick)))
            self._proven = max(self._proven, ticket.in_flight)
            # A number that was never put to the test must not grow without end (RFC 7661).
            self.value = max(self.value, min(self.value + growth, (1 + growth) * self._proven))
        self.value = min(self.value, _ONE_CORE * max(1, self.latency_alone))

    def timed_out(self, ticket: Ticket) -> None:
        """A request that timed out after later ones were answered stood in no queue: it hung."""
        if ticket.number > self._latest_answered:
            self.value = max(1, min(self.value, ticket.in_flight / 2))

    def _quick(self, latency_alone: float) -> float:
        """The longest reply that shows no queue worth minding."""
        return max(2 * latency_alone, min(_HARMLESS_SECONDS, self._deadline / 8))

    def _too_slow(self) -> float:
        """Even one reply this slow is too near the deadline."""
        return max(self._deadline / 2, 1.5 * self.latency_alone)
