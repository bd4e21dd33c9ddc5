"""Limits and outages over real HTTP. The times that are asserted are those of a clock that skips the waits."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

import harness
from harness.errors import NoResultError
from harness.model.background import interrupt_all
from harness.model.live.dispatcher import Dispatcher
from harness.output.terminal import progress
from tests.support.hurried import HurriedClock
from tests.support.mock import completion, failure
from tests.support.paced import Window
from tests.support.project import posts

GOOD = completion("其他")
THROTTLED = failure(429, "Rate limit reached")


@pytest.fixture
def clock(monkeypatch):
    return HurriedClock(monkeypatch)


def run(project, file="exp.yaml", **options):
    """The number of posts that got an answer."""
    return harness.run_experiment(project.folder / file, runs_dir=project.runs, **options).counts["ok"]


def by_the_minute(clock, rpm, refusal=THROTTLED, *, headers=False):
    """A sliding minute in which refused requests count too."""
    window, lock = Window(rpm, counts_refused=True), threading.Lock()

    def respond(request):
        with lock:
            passes, quota = window.admit(clock())
        stated = {f"X-RateLimit-{name}-Requests": value for name, value in quota._asdict().items()}
        status, body, *own = GOOD if passes else refusal
        return status, body, stated if headers else dict(*own)

    return respond


class Crowd:
    """Answers once `wanted` requests are in flight, or else after a while."""

    def __init__(self, wanted, seconds=0.3):
        self.wanted, self.seconds, self.counts = wanted, seconds, []
        self._now, self._lock, self._full = 0, threading.Lock(), threading.Event()

    def __call__(self, request):
        with self._lock:
            self._now += 1
            self.counts.append(self._now)
            if self._now >= self.wanted:
                self._full.set()
        self._full.wait(self.seconds if len(self.counts) > 1 else 0.1)
        with self._lock:
            self._now -= 1
        return GOOD


@pytest.mark.parametrize(("rpm", "size", "seconds"), [(60, 200, 240), (3, 8, 200)])
def test_a_limit_by_the_minute_is_found_and_remembered(project, mock, clock, rpm, size, seconds):
    server, started = mock(by_the_minute(clock, rpm)), clock()
    project.experiment(server.url, posts(size))
    assert run(project) == size
    assert clock() - started < seconds
    # Quick replies, or a busy machine, let every post go out before the first refusal is read.
    assert len(server.seen) < size + max(100, size)

    del server.seen[:]
    assert run(project, limit=rpm + 2, fresh=True) == rpm + 2
    assert len(server.seen) < 1.1 * (rpm + 2)


def test_a_pause_is_lengthened_though_a_suspect_was_the_first_to_test_it(project, mock, clock, monkeypatch):
    send, started = Dispatcher.send, clock()

    def after_the_second_pause(dispatcher, request, suspect=False):
        return send(dispatcher, request, suspect=suspect or 8 < clock() - started < 55)

    monkeypatch.setattr(Dispatcher, "send", after_the_second_pause)
    project.experiment(mock(by_the_minute(clock, 3)).url, posts(8))
    assert run(project) == 8
    assert clock() - started < 190


def test_rate_limit_headers_spare_the_refusals(project, mock, clock):
    server, started = mock(by_the_minute(clock, 20, headers=True)), clock()
    project.experiment(server.url, posts(60))
    assert run(project) == 60
    assert clock() - started < 200
    assert len(server.seen) <= 62


def test_model_rpm_spaces_requests_evenly_and_the_run_ends_with_its_last_reply(project, mock, clock):
    times = []
    project.experiment(mock(lambda request: times.append(clock()) or GOOD).url, posts(6), model={"rpm": 2})
    assert run(project) == 6
    assert [later - earlier for earlier, later in pairwise(times)] == pytest.approx([30] * 5, abs=5)
    assert clock() - times[-1] < 20


@pytest.mark.parametrize(
    ("refusal", "model"),
    [
        (failure(402, "In-flight budget exceeded", 402, {"retry-after": "5"}), {}),
        (failure(429, "You exceeded your current quota", "insufficient_quota"), {"provider": "dashscope"}),
    ],
    ids=["OpenRouter", "DashScope"],
)
def test_throttling_that_sounds_like_an_empty_balance_is_waited_out(project, mock, clock, refusal, model):
    project.experiment(mock(by_the_minute(clock, 20, refusal)).url, posts(50), model=model)
    assert run(project) == 50


def test_posts_that_are_always_throttled_neither_block_a_run_nor_slow_the_next(project, mock, clock):
    rows = posts(100)
    doomed = {text for text, _ in rows[5::9]}
    project.experiment(mock(lambda request: THROTTLED if request.post in doomed else GOOD).url, rows)
    for _ in range(2):
        started = clock()
        assert run(project, fresh=True) == 100 - len(doomed)
        assert clock() - started < 55


def outage(clock, response, seconds):
    """It begins after 30 answers. The list holds the times of the requests that met it."""
    answers, met = [], []

    def respond(request):
        if len(answers) >= 30 and (not met or clock() < met[0] + seconds):
            met.append(clock())
            return response
        answers.append(request)
        return GOOD

    return respond, met


@pytest.mark.parametrize(("status", "seconds"), [(502, 20), (503, 120), (429, 120)])
def test_an_outage_is_waited_out_with_a_line_and_few_probes(project, mock, clock, caplog, status, seconds):
    respond, met = outage(clock, (status, b"<html>Down</html>"), seconds)
    project.experiment(mock(respond).url, posts(100), model={"concurrency": 16})
    with caplog.at_level(logging.INFO, "harness"):
        assert run(project) == 100
    assert sum(time > met[0] + 10 for time in met) < 15
    if status != 429:
        assert clock() < met[0] + seconds + 30
        assert caplog.text.count("for it to come back") == caplog.text.count("answers again") == 1


def test_an_outage_that_outlasts_the_patience_does_not_blame_the_address(project, mock, clock):
    respond, met = outage(clock, (502, b"<html>Down</html>"), 10_000)
    project.experiment(mock(respond).url, posts(100))
    with pytest.raises(NoResultError, match="was answering") as error:
        run(project)
    assert 290 < clock() - met[0] < 340
    assert "base_url" not in str(error.value)


def test_an_endpoint_that_only_ever_throttles_is_given_one_minute(project, mock, clock):
    project.experiment(mock(lambda request: THROTTLED).url, posts(100))
    started = clock()
    with pytest.raises(NoResultError, match="keeps throttling"):
        run(project)
    assert 60 < clock() - started < 90


def test_the_next_run_starts_where_the_last_one_got_to_after_one_request_alone(project, mock):
    respond = [lambda request: GOOD]
    project.experiment(mock(lambda request: respond[0](request)).url, posts(61))
    project.write("prompt.j2", "一\n微博：{{ text }}")
    respond[0] = Crowd(20, 0.2)
    project.cli("run", "exp.yaml")
    project.write("prompt.j2", "二\n微博：{{ text }}")
    respond[0] = crowd = Crowd(60, 10)
    project.cli("run", "exp.yaml")
    assert crowd.counts == [1, *range(1, 61)]


def test_a_preset_starts_at_its_vendors_limit_and_beyond_a_low_limit_on_open_files(project, mock):
    crowd = Crowd(150, 10)
    project.experiment(mock(crowd).url, posts(151), model={"provider": "deepseek", "name": "deepseek-v4-pro"})
    project.command = ["prlimit", "--nofile=100:1000", *project.command]
    project.cli("run", "exp.yaml")
    assert crowd.counts == [1, *range(1, 151)]


def test_runs_at_once_share_the_cap_across_models(project, mock):
    crowd = Crowd(5, 0.03)
    project.experiment(mock(crowd).url, posts(15), model={"concurrency": 4})
    with ThreadPoolExecutor() as pool:
        names = {"a": "one", "b": "two", "c": "two"}
        runs = [pool.submit(run, project, name=name, model=model, fresh=True) for name, model in names.items()]
    assert [future.result() for future in runs] == [15] * 3
    assert max(crowd.counts) == 4


def test_the_progress_line_says_the_time_left_and_the_cause_while_no_reply_comes(project, mock, caplog, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.05)
    project.experiment(mock(lambda request: GOOD).url, posts(11), model={"rpm": 1})
    line = "1 of 11 replies · 10:00 left · held to 1 a minute by model.rpm"
    with caplog.at_level(logging.INFO, "harness"), progress.progress_display() as show, ThreadPoolExecutor() as pool:
        future, give_up = pool.submit(run, project, progress=show), time.monotonic() + 30
        while line not in caplog.text and time.monotonic() < give_up:
            time.sleep(0.05)
        interrupt_all()
    assert line in caplog.text
    assert isinstance(future.exception(), KeyboardInterrupt)


def test_ctrl_c_keeps_the_cost_of_replies_that_were_held_back(project, mock):
    rows, interrupted = posts(6), threading.Event()

    def respond(request):
        if request.post == rows[4][0] and not interrupted.is_set():
            interrupted.set()
            interrupt_all()
            return THROTTLED
        return completion("其他" if request.post == rows[0][0] or interrupted.is_set() else "说不好", extra=billed)

    billed = {"usage": {"prompt_tokens": 100, "completion_tokens": 0}}
    prices = {"scripted": {"input": 10_000, "output": 0, "currency": "CNY"}}
    project.experiment(mock(respond).url, rows, model={"concurrency": 1, "prices": prices})
    with pytest.raises(KeyboardInterrupt):
        run(project, name="a")
    result = project.json("resume", "a")
    assert (result["counts"]["ok"], result["usage"]["spent"]) == (6, pytest.approx(4 + 5))


def test_concurrency_ramps_up_from_one_request_to_its_cap(project, mock):
    lock, busy, counts = threading.Lock(), [], []

    def respond(request):
        with lock:
            busy.append(request)
            counts.append(len(busy))
        time.sleep(0.2)
        with lock:
            busy.remove(request)
        return GOOD

    project.experiment(mock(respond).url, posts(60), model={"concurrency": 12})
    project.cli("run", "exp.yaml")
    assert counts[:2] == [1, 1]
    assert 8 < max(counts) <= 12


def test_what_is_past_an_endpoints_capacity_is_asked_again(project, serve):
    """How many are refused depends on the machine's load, so test_pacing.py bounds that on its simulated clock."""
    endpoint = serve("--capacity", 8, "--latency", 0.1, "--spread", 0.5)
    project.experiment(endpoint.url, posts(400))
    assert project.json("run", "exp.yaml")["counts"]["ok"] == 400
    assert endpoint.count("throttled") > 0 and endpoint.count("answered") == 400


def test_a_server_that_queues_is_not_flooded_into_time_outs(project, mock):
    one_at_a_time = threading.Semaphore()

    def respond(request):
        with one_at_a_time:
            time.sleep(0.05)
        return GOOD

    server = mock(respond)
    project.experiment(server.url, posts(160), model={"timeout": 6})
    project.cli("run", "exp.yaml")
    assert len(server.seen) == 160


@pytest.mark.parametrize("headers", [{"retry-after": "2"}, {"retry-after-ms": "2000", "retry-after": "3600"}])
def test_retry_after_is_obeyed(project, mock, headers):
    server = mock(lambda request: GOOD if request.attempt > 1 else failure(429, "Slow down", headers=headers))
    project.experiment(server.url, posts(1))
    project.cli("run", "exp.yaml")
    first, second = server.seen
    assert second.time - first.time >= 2
