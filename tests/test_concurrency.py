"""The limit's arithmetic, on refusals too many and too fine for a test over HTTP."""

import random

from harness.model.concurrency import Limit


def simulate(chance_of_refusal, most_we_can_send=250):
    """The share of refusals and the limit, after 20,000 requests."""
    limit, rng, refusals = Limit(512, deadline=120), random.Random(0), 0
    for _ in range(20_000):
        in_flight = min(int(limit), most_we_can_send)
        if rng.random() < chance_of_refusal(in_flight):
            refusals += 1
            limit.refused(in_flight)
        else:
            limit.answered(0.2, in_flight)
    return refusals / 20_000, int(limit)


def test_a_capacity_just_under_what_we_can_send_is_found():
    refused, limit = simulate(lambda in_flight: 1 - 200 / in_flight)
    assert refused < 0.05
    assert 190 < limit < 230


def test_refusals_at_random_do_not_wear_the_limit_down():
    assert simulate(lambda in_flight: 0.15)[1] > 200
