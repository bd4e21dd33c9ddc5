"""The pace's arithmetic, against simulated servers on a simulated clock. test_pace.py has the same over HTTP."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from statistics import median

import pytest

from harness.model.pacing.limit import Limit
from harness.model.pacing.memory import Memory, memory_file, read_memory, write_memory
from harness.model.pacing.quota import Quota, read_quota
from tests.support.paced import Server, Window, simulate

WINDOWS = [("sliding", True), ("sliding", False), ("fixed", True), ("fixed", False), ("bucket", False)]


def twice(server, posts, **options):
    """A first meeting, and the run after it."""
    first = simulate(server, posts, **options)
    return first, simulate(server, posts, first.memory, **options)


def test_a_first_meeting_takes_four_round_trips_and_the_next_two():
    first, second = twice(Server(spread=0), 500)
    assert 4 < first.seconds < 4.5
    assert 2 < second.seconds < 2.5


def test_only_what_a_core_can_handle_holds_back_a_server_that_keeps_up():
    assert simulate(Server(latency=4, spread=0), 14_000).most_in_flight > 6000
    assert 1500 < simulate(Server(latency=1, spread=0), 9000).most_in_flight < 1700


@pytest.mark.parametrize("network", [0.001, 0.05])
@pytest.mark.parametrize("capacity", [1, 2, 16, 64, 200])
def test_a_capacity_is_used_with_few_refusals(capacity, network):
    posts = max(300, capacity * 60)
    _, run = twice(Server(capacity=capacity, network=network), posts)
    assert posts / run.seconds > 0.9 * capacity / (1 + network)
    assert run.throttled < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_a_first_meeting_backs_off_to_the_capacity(seed):
    assert 0 < simulate(Server(latency=0.1, network=0.001, capacity=8, seed=seed), 400).refused < 80


@pytest.mark.parametrize("network", [0.001, 0.05])
@pytest.mark.parametrize("latency", [0.2, 1])
def test_a_limit_by_the_second_is_used_with_few_refusals(latency, network):
    _, run = twice(Server(latency, network=network, window=Window(50, 1, "bucket"), retry_after=1), 3000)
    assert 3000 / run.seconds > 0.9 * 50
    assert run.throttled < 0.05


@pytest.mark.parametrize("headers", [False, True])
@pytest.mark.parametrize(("kind", "counts_refused"), WINDOWS)
@pytest.mark.parametrize(("rpm", "posts"), [(3, 40), (20, 200), (60, 600), (600, 3000)])
def test_a_limit_by_the_minute_is_found_and_used(rpm, posts, kind, counts_refused, headers):
    first, second = twice(Server(window=Window(rpm, 60, kind, counts_refused, phase=23), headers=headers), posts)
    assert posts / max(first.seconds, second.seconds) > 0.85 * rpm / 60
    assert second.refused < max(15, 0.06 * posts)


@pytest.mark.parametrize("latency", [0.01, 0.2, 1, 2])
def test_200_posts_at_60_a_minute_take_under_four_minutes_though_refusals_count(latency):
    run = simulate(Server(latency, window=Window(60, counts_refused=True)), 200)
    assert run.seconds < 240
    assert run.refused < 200


@pytest.mark.parametrize("latency", [0.01, 1, 5])
def test_8_posts_at_3_a_minute_take_about_three_minutes(latency):
    assert simulate(Server(latency, window=Window(3, counts_refused=True)), 8).seconds < 200


@pytest.mark.parametrize(("kind", "counts_refused"), WINDOWS)
def test_a_stated_rpm_is_never_refused(kind, counts_refused):
    run = simulate(Server(window=Window(60, 60, kind, counts_refused)), 300, rpm=60)
    assert run.refused == 0
    assert run.seconds < 315


def test_a_stated_rpm_that_is_too_high_yields_to_refusals():
    assert simulate(Server(window=Window(60, counts_refused=True)), 300, rpm=600).seconds < 360


def test_headers_spare_the_refusals_and_do_not_slow_a_run_that_fits():
    assert simulate(Server(window=Window(600, counts_refused=True), headers=True), 2000).refused < 5
    assert simulate(Server(spread=0, window=Window(600), headers=True), 500).seconds < 4.5


def test_headers_of_a_limit_by_the_second_are_not_taken_for_a_minutes():
    assert simulate(Server(window=Window(10, 1, counts_refused=True), headers=True), 1000).seconds < 115


@pytest.mark.parametrize("latency", [0.2, 1, 3])
def test_a_vendor_known_to_count_by_time_gets_evenly_spaced_requests(latency):
    assert simulate(Server(latency, window=Window(10, 1, "fixed")), 2000, counts_by_time=True).seconds < 200 / 0.85


def test_a_run_right_after_another_counts_its_requests_too():
    server = Server(window=Window(60, counts_refused=True))
    first = simulate(server, 50)
    assert first.refused == 0
    assert simulate(server, 200, first.memory, idle=5).seconds < 290


def test_a_minute_that_someone_else_used_up_does_not_slow_us_for_long():
    server = Server(window=Window(600))
    simulate(server, 590)
    assert simulate(server, 6000, idle=5).seconds < 2 * 600


def test_a_capacity_that_has_fallen_is_found_at_once():
    server = Server(spread=0.2)
    memory = simulate(server, 3000).memory
    server.capacity = 39
    run = simulate(server, 2000, memory)
    assert run.seconds < 1.15 * 2000 / 39
    assert run.refused < 200


def test_a_rate_that_has_fallen_is_found_at_once():
    server = Server(window=Window(600, counts_refused=True))
    memory = simulate(server, 2000).memory
    server.window = Window(60, counts_refused=True)
    assert simulate(server, 300, memory).seconds < 1.2 * 300


@pytest.mark.parametrize(("limit", "seconds"), [({"capacity": 16}, 70), ({"window": Window(60)}, 900)])
def test_a_limit_that_was_lifted_is_outgrown(limit, seconds):
    memory = simulate(Server(**limit), 300).memory
    run = simulate(Server(), 10_000, memory)
    assert run.seconds < seconds
    assert (run.memory.width, run.memory.rate) == (None, None)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("faults", [0.05, 0.1, 0.2])
def test_refusals_at_random_do_not_wear_the_pace_down(faults, seed):
    assert simulate(Server(faults=faults, seed=seed, retry_after=seed % 2), 4000).seconds < 20
    assert simulate(Server(faults=faults, seed=seed, capacity=64), 3000).seconds < 3000 / 64 / 0.75


@pytest.mark.parametrize("seed", range(100, 120))
def test_many_refusals_at_random_do_not_bring_a_low_rate_to_a_halt(seed):
    server = Server(faults=0.4, seed=seed, window=Window(20, 60, "fixed"))
    possible = (1 - server.faults) * 20 / 60
    assert all(200 / run.seconds > possible / 4 for run in twice(server, 200))


def test_refusals_that_are_known_to_be_random_are_not_taken_off_a_rate():
    servers = (Server(faults=0.2, seed=seed, window=Window(50, 1, "bucket"), retry_after=1) for seed in range(200, 220))
    assert median(3000 / run.seconds for server in servers for run in twice(server, 3000)) > 0.82 * 0.8 * 50


def test_an_outage_leaves_the_pace_as_it_was():
    clean = simulate(Server(capacity=64), 3000)
    interrupted = simulate(Server(capacity=64, down=(620, 625)), 3000)
    assert interrupted.seconds < clean.seconds + 5 + 3
    assert interrupted.memory.rate is None


@pytest.mark.parametrize(("workers", "latency"), [(1, 1), (1, 8), (4, 0.2), (64, 2)])
def test_a_server_that_queues_is_kept_busy_and_nothing_times_out(workers, latency):
    for run in twice(Server(latency, spread=0.2, workers=workers), 100 * workers):
        assert run.seconds < 1.1 * 100 * latency
        assert run.timed_out == 0


def test_a_queue_that_has_become_slower_is_not_filled_as_before():
    server = Server(0.5, spread=0.2, workers=1)
    memory = simulate(server, 10).memory
    server.latency = 25
    assert simulate(server, 30, memory).timed_out == 0


@pytest.mark.parametrize(
    ("prefix", "suffix", "reset", "seconds"),
    [
        ("x-ratelimit-", "-requests", lambda: "1m0.5s", 60.5),
        ("x-ratelimit-", "-requests", lambda: "120ms", 0.12),
        ("x-ratelimit-", "-requests", lambda: "soon", 60),
        ("x-ratelimit-", "", lambda: str(round((time.time() + 30) * 1000)), 30),
        ("x-ratelimit-", "", lambda: str(time.time() + 30), 30),
        ("ratelimit-", "", lambda: "30", 30),
        ("anthropic-ratelimit-requests-", "", lambda: (datetime.now(UTC) + timedelta(seconds=30)).isoformat(), 30),
    ],
)
def test_each_vendors_headers_are_read(prefix, suffix, reset, seconds):
    headers = {prefix + name + suffix: value for name, value in zip(Quota._fields, ("60", "7", reset()), strict=True)}
    assert read_quota(headers, None) == (60, 7, pytest.approx(seconds, rel=0.2))


def test_tokens_count_as_requests_and_a_daily_or_senseless_quota_is_ignored():
    def headers(unit, *values):
        return {f"x-ratelimit-{name}-{unit}": value for name, value in zip(Quota._fields, values, strict=True)}

    both = headers("requests", "500", "499", "1s") | headers("tokens", "30000", "4500", "51s")
    assert read_quota(both, 1000) == (30, 4, 51)
    assert read_quota(both, None) == (500, 499, 1)
    for values in (("14400", "0", "3h2m"), ("-1", "-1", "0"), ("0", "0", "1s"), ("many", "", "")):
        assert read_quota(headers("requests", *values), 1000) is None


def test_a_memory_that_is_old_or_damaged_is_not_used(tmp_path):
    path, memory = tmp_path / "pace.json", Memory(81, 0.4, Limit(16), Limit(1, 60, 2, 30), 12)
    write_memory(path, memory)
    assert read_memory(path) == memory
    for unusable in (replace(memory, saved=0), replace(memory, ramp="many"), replace(memory, width=Limit(0))):
        write_memory(path, unusable)
        assert read_memory(path) is None
    for text in ("", "[]", "{}", '{"width": 3, "rate": null}'):
        path.write_text(text, encoding="utf-8")
        assert read_memory(path) is None


def test_each_address_model_and_account_has_a_memory_of_its_own(tmp_path):
    accounts = [("a", "small", "KEY"), ("b", "small", "KEY"), ("a", "large", "KEY"), ("a", "small", "OTHER_KEY")]
    write_memory(memory_file(tmp_path, *accounts[0]), memory := Memory(ramp=81, latency=0.4))
    assert [read_memory(memory_file(tmp_path, *account)) for account in accounts] == [memory, None, None, None]
