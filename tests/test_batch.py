"""`--batch`: the live run's metrics, whatever the vendor does and whenever we die, with no line paid twice."""

import multiprocessing
import random
import threading
import time
from itertools import count

import pytest

from tests.support import warm
from tests.support.batches import Runner, Vendor, as_file, label_of
from tests.support.project import posts

ROWS = posts(120)
LABELLED = {text: label_of(text) for text, _ in ROWS}
PRICES = {"scripted": {"input": 10_000, "cached_input": 2_000, "output": 0, "currency": "CNY"}}
RUN = "run", "exp.yaml", "--name", "a", "--batch"


@pytest.fixture
def vendor(project):
    started = []

    def start(*arguments, rows=ROWS, model=None, **options):
        started.append(Vendor(*arguments, **options))
        project.experiment(started[-1].url, rows, model={"batch_lines": 50} | (model or {}))
        return started[-1]

    yield start
    for server in started:
        server.stop()


def said(project, run="a"):
    records = project.records(run)
    assert len({record["id"] for record in records}) == len(records)
    return {record["text"]: record["predicted"] or record["status"] for record in records}


def paid_once(server, rows=ROWS):
    return {server.runner.paid[text] for text, _ in rows} == {1}


def test_expiry_cancelling_faults_and_the_queue_limit_give_the_live_metrics(project, vendor):
    rng = random.Random(1)
    runner = Runner(lambda post, _: (500, "server_error", "Try again.") if rng.random() < 0.1 else None)
    server = vendor(runner, endings=[("expired", 0.5), ("cancelled", 0.3), ("expired", 0)], queue=30)
    result = project.json(*RUN)
    assert paid_once(server) and said(project) == LABELLED and not server.files
    vendor()
    assert project.json("run", "exp.yaml")["metrics"] == result["metrics"]


@pytest.mark.skipif(not warm.AVAILABLE, reason="it kills the forked command")
def test_twenty_kills_pay_nothing_twice(project, vendor):
    rows, model = posts(1500), {"batch_lines": 250, "prices": PRICES, "patience": 0}
    server = vendor(rows=rows, model=model, endings=[("expired", 0.5)], queue=500)
    calls = "POST files", "POST batches", "GET batches one", "GET files content", "DELETE files one"
    moments = [(call, stage) for _ in range(2) for call in calls for stage in ("before", "after")]
    moments[2] = moments[5] = moments[12] = moments[14] = moments[15] = ("storing", "")
    moments[6] = ("POST batches", "after")

    def kill():
        for child in multiprocessing.active_children():
            child.kill()

    def hook(call, stage):
        if (call, stage) == moment:
            kill()
            return (503, {}) if stage == "before" else None
        if moment[0] == "storing" and (call, stage) == ("GET files content", "after"):
            threading.Thread(target=kill_once_more_is_stored, args=[records.stat().st_size, number]).start()
        return None

    def kill_once_more_is_stored(size, then):
        while number == then and records.stat().st_size == size:
            time.sleep(0.0005)
        if number == then:
            kill()

    server.hook, records = hook, project.runs / "a" / "records.jsonl"
    for number, moment in enumerate(moments):
        code, _, error = project.run(*(("resume", "a") if number else RUN))
        if "--resend" in error:  # The last kill came as a batch was being asked for, and none was made.
            assert moments[number - 1] == ("POST batches", "before")
            code = project.run("resume", "a", "--resend")[0]
        assert code == -9, (number, moment)
    number, moment = None, ("", "")
    result = project.json("resume", "a")
    assert paid_once(server, rows) and said(project) == {text: label_of(text) for text, _ in rows}
    assert (result["usage"]["spent"], server.files) == (pytest.approx(1500 * 0.3), {})


@pytest.mark.parametrize("stage", ["before", "after"])
def test_a_creation_that_gets_no_answer_is_looked_for_before_it_is_repeated(project, vendor, stage):
    server, creations = vendor(model={"timeout": 1, "batch_lines": 25}), count()

    def hook(call, now):
        if (call, now) == ("POST batches", stage) and next(creations) == 4:
            return time.sleep(2) if stage == "before" else (502, b"Bad gateway")
        return None

    server.hook = hook
    project.cli(*RUN)
    assert paid_once(server) and len(server.batches) == 5


def test_a_batch_that_is_listed_late_is_never_created_twice(project, vendor):
    server = vendor(model={"batch_lines": 200, "patience": 0})
    unlisted = {("POST batches", "after"): (502, b"Bad gateway"), ("GET batches", "before"): {"data": []}}
    server.hook = lambda *moment: unlisted.get(moment)
    for command in (RUN, ("resume", "a"), ("resume", "a", "--no-wait")):
        assert "did not say whether it made a batch" in project.error(*command, code=3)
    assert "has sent the same requests" in project.error("run", "exp.yaml", "--batch")
    server.hook = lambda call, _: None
    project.cli("resume", "a", "--resend")  # It looks once more before it sends.
    assert paid_once(server) and len(server.batches) == 1 and said(project) == LABELLED


@pytest.mark.parametrize("way", ["--resend", "--live"])
def test_a_batch_that_was_never_made_is_sent_again_only_when_the_user_says_so(project, vendor, way):
    server, creations = vendor(model={"patience": 0}), count()
    server.hook = lambda *moment: (502, {}) if moment == ("POST batches", "before") and next(creations) == 1 else None
    assert "--resend" in project.error(*RUN, code=3)
    for _ in range(2):
        assert "--resend" in project.error("resume", "a", code=3)
    assert (len(server.batches), len(project.records("a"))) == (1, 50)
    project.cli("resume", "a", way)
    assert paid_once(server) and said(project) == LABELLED and not server.files


def test_resend_does_not_cover_a_batch_that_goes_missing_later(project, vendor):
    server = vendor(model={"batch_lines": 200, "patience": 0})
    server.hook = lambda call, _: (502, {}) if call == "POST batches" else None
    project.cli(*RUN, code=3)
    project.cli("resume", "a", "--resend", code=3)
    assert sum(call == "POST batches" for call, *_ in server.calls) == 2


def test_no_wait_leaves_and_resume_comes_back(project, vendor):
    server = vendor(looks=4, model={"prices": PRICES})
    left = project.json(*RUN, "--no-wait", code=3)
    assert [batch["requests"] for batch in left["batch"]["batches"]] == [50, 50, 20]
    assert "harness resume a" in project.error("run", "exp.yaml", "--batch")
    assert "120 of them are with the vendor" in project.error("resume", "a", "--no-wait", code=3)
    cost = project.json("resume", "a")["usage"]
    assert (cost["spent"], cost["per_1000_posts"]) == (pytest.approx(120 * 0.3), pytest.approx(600))
    assert project.json("run", "exp.yaml", "--batch")["usage"]["spent"] == 0
    assert paid_once(server)


def test_going_live_cancels_and_keeps_what_was_answered(project, vendor):
    server = vendor(endings=[("cancelled", 0)] * 3 + [("cancelled", 0.5)] * 2, model={"batch_lines": 25}, looks=1000)
    project.cli(*RUN, "--no-wait", code=3)
    project.cli("resume", "a", "--live")
    assert paid_once(server) and said(project) == LABELLED and not server.files


def test_a_budget_is_kept_at_the_batchs_prices(project, vendor):
    server = vendor(model={"prices": PRICES, "budget": 20, "params": {"max_tokens": 4}})
    project.write("prompt.j2", "请分类。" * 30 + "\n微博：{{ text }}\n")
    stopped = project.json(*RUN, code=3)
    assert "budget" in stopped["error"] and 19 < stopped["usage"]["spent"] <= 20
    project.cli("resume", "a", "--set", "model.budget=40")
    assert paid_once(server)


def test_a_grid_sends_all_its_runs_before_it_waits(project, vendor):
    server = vendor(looks=6, model={"batch_lines": 200})
    grid = "run", "exp.yaml", "--model", "m1", "--model", "m2"
    project.cli(*grid, "--batch", "--no-wait", code=3)
    assert len(server.batches) == 2
    assert len(project.json(*grid)["runs"]) == 2
    assert set(server.runner.paid.values()) == {2}


@pytest.mark.parametrize(
    ("response", "words"),
    [
        ((400, "invalid_request_error", "Unsupported parameter"), "rejects every request"),
        ((429, "insufficient_quota", "No money"), "Top up"),
        ("您的额度已用尽", "notice"),
    ],
)
def test_a_batch_with_no_answer_stops_the_run_and_refuses_nothing(project, vendor, response, words):
    server = vendor(Runner(lambda post, _: response), model={"batch_lines": 200})
    assert words in project.error(*RUN, code=3)
    assert (len(server.batches), project.records("a"), server.files) == (1, [], {})
    server.runner = Runner()
    project.cli("resume", "a")
    assert said(project) == LABELLED


def test_a_post_that_keeps_failing_is_refused(project, vendor):
    poison = ROWS[5][0]
    vendor(Runner(lambda post, _: (500, "server_error", "Oops.") if post == poison else None), looks=1)
    project.cli(*RUN)
    assert said(project) == LABELLED | {poison: "refused"}


def test_missing_results_are_not_sent_again_unasked(project, vendor):
    server = vendor(model={"batch_lines": 200})
    server.hook = lambda call, _: (404, {}) if call == "GET files content" else None
    for command in (RUN, ("resume", "a")):
        assert "does not give the results" in project.error(*command, code=3)
    server.hook = lambda call, _: None
    project.cli("resume", "a")
    assert paid_once(server)


def test_lost_results_can_be_brought_by_hand(project, vendor):
    server = vendor(model={"batch_lines": 200})
    server.hook = lambda call, _: (404, {}) if call == "GET files content" else None
    project.cli(*RUN, code=3)
    (batch,) = server.batches.values()
    project.cli("resume", "a", "--results", project.write("console.jsonl", as_file(batch["_results"])))
    assert paid_once(server) and said(project) == LABELLED


def test_a_file_of_errors_that_comes_first_does_not_pass_for_the_answers(project, vendor):
    unlucky, looks = {text for text, _ in ROWS[:80]}, count()
    runner = Runner(lambda post, n: (429, "rate_limit", "Slow down.") if post in unlucky and n == 1 else None)
    server = vendor(runner, model={"batch_lines": 200}, looks=1)

    def hook(call, stage):
        if (call, stage) == ("GET batches one", "after") and next(looks) == 0:
            (batch,) = server.batches.values()
            return {key: batch[key] for key in ("id", "status", "request_counts", "error_file_id")}
        return None

    server.hook = hook
    project.cli(*RUN)
    assert paid_once(server)


def test_a_server_that_cuts_prompts_stops_the_run_and_only_those_posts_are_asked_again(project, vendor):
    long = [("长" * 900 + text, label) for text, label in ROWS[:10]]
    rows = [*long, *ROWS[10:]]
    server = vendor(Runner(tokens=lambda prompt: min(len(prompt), 512)), rows=rows, model={"batch_lines": 200})
    assert "sees only 512" in project.error(*RUN, code=3)
    assert set(said(project)) == {text for text, _ in ROWS[10:]}
    server.runner.tokens = len
    project.cli("resume", "a")
    assert paid_once(server, ROWS[10:]) and said(project) == {text: label_of(text) for text, _ in rows}


def test_result_files_that_come_late_are_waited_for(project, vendor):
    server, looks = vendor(model={"batch_lines": 200}, looks=1), count()

    def hook(call, stage):
        if (call, stage) == ("GET batches one", "after") and next(looks) < 2:
            return {"id": next(iter(server.batches)), "status": "completed", "output_file_id": None}
        return None

    server.hook = hook
    project.cli(*RUN)
    assert paid_once(server)


def test_a_queue_that_another_run_fills_is_waited_for(project, vendor):
    server = vendor(queue=150, model={"batch_lines": 200})
    assert len(project.json("run", "exp.yaml", "--model", "m1", "--model", "m2", "--batch")["runs"]) == 2
    assert set(server.runner.paid.values()) == {2}


def test_a_server_with_no_batches_or_no_room_says_so(project, vendor):
    server = vendor(queue=0, model={"batch_lines": 4})
    server.hook = lambda call, _: (404, b"Not found")
    assert "no Batch API" in project.error(*RUN, code=3)
    server.hook = lambda call, _: None
    assert "no room in its queue" in project.error("resume", "a", code=3)


def test_only_our_key_goes_out_and_it_never_comes_back(project, vendor):
    server = vendor(model={"api_key_env": "OUR_KEY"})
    env = {"OUR_KEY": "sk-ours-12345", "OPENAI_API_KEY": "sk-other", "OPENAI_ADMIN_KEY": "sk-other"}
    env |= {"OPENAI_ORG_ID": "other", "OPENAI_CUSTOM_HEADERS": "X-Other: other", "OPENAI_LOG": "debug"}
    server.hook = lambda call, _: (401, {"error": {"message": "sk-ours-12345?"}}) if "DELETE" in call else None
    shown = project.cli(*RUN, env=env).stderr
    assert "stays at the vendor" in shown and "sk-ours" not in shown
    assert {headers["authorization"] for _, headers, _ in server.calls} == {"Bearer sk-ours-12345"}
    assert "other" not in str([headers for _, headers, _ in server.calls]).lower()
    server.hook = lambda call, _: None
    project.cli("resume", "a", env=env)
    assert not server.files


def test_a_dry_run_prices_a_batch_beside_live_requests(project, vendor):
    server = vendor(model={"prices": PRICES, "provider": "dashscope"})
    project.write("prompt.j2", "请分类。" * 100 + "\n微博：{{ text }}\n")
    estimate = project.json(*RUN, "--dry-run")
    assert estimate["cost_if_prefix_cached"] < estimate["batch_cost"] == pytest.approx(estimate["cost"] / 2)
    assert "As a batch" in project.cli(*RUN, "--dry-run").stdout and not server.calls
    assert project.json(*RUN)["usage"]["spent"] == pytest.approx(120 * 0.5)


def test_a_vendor_that_ignores_the_schema_stops_the_run_with_its_whole_bill_and_no_file_left(project, vendor):
    server = vendor(model={"constrain": True, "prices": PRICES, "batch_lines": 500})
    stopped = project.json(*RUN, code=3)
    assert "does not enforce" in stopped["error"] and stopped["counts"]["ok"] == 0
    assert (stopped["usage"]["spent"], server.files) == (pytest.approx(server.runner.paid.total() * 0.3), {})
