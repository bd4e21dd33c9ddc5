"""What is noted of a request as it goes out, and handed back when it has ended."""

from typing import NamedTuple


class Ticket(NamedTuple):
    number: int
    """The request's place in the order of sending, from 1."""
    time: float
    in_flight: int
    """How many were in flight when it was sent, itself included."""
