"""Nothing that was paid for is lost, or paid for again."""

import random
import shutil
import signal
import sys
import time

import pytest

from tests.support.project import Project, posts


def wait_for_records(project, count, process):
    path, deadline = project.runs / "a" / "records.jsonl", time.monotonic() + 60
    while not path.exists() or path.read_bytes().count(b"\n") < count:
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)


def test_kills_lose_only_the_requests_in_flight(project, serve):
    endpoint, rng = serve("--latency", 0.03), random.Random(0)
    project.experiment(serve().url, posts(600))
    clean = project.json("run", "exp.yaml")
    project.experiment(endpoint.url, model={"concurrency": 4})
    for kill, count in enumerate(sorted(rng.sample(range(450), 6))):
        with project.start(*(["resume", "a"] if kill else ["run", "exp.yaml", "--name", "a"])) as process:
            wait_for_records(project, count, process)
            process.kill()
    assert project.json("resume", "a")["metrics"] == clean["metrics"]
    assert 600 <= endpoint.count() <= 600 + 6 * 4


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C can't be sent to one process there")
def test_ctrl_c_says_how_to_go_on_and_a_second_writer_is_refused(project, serve):
    endpoint = serve("--latency", 0.2)
    project.experiment(endpoint.url, posts(300), model={"concurrency": 1})
    with project.start_cold("run", "exp.yaml", "--name", "a") as process:
        wait_for_records(project, 2, process)
        assert "Another process" in project.error("resume", "a")
        process.send_signal(signal.SIGINT)
        error = process.communicate()[1]
    assert (process.returncode, "harness resume a" in error, "Traceback" in error) == (130, True, False)
    assert project.json("resume", "a", "--set", "model.concurrency=100")["status"] == "complete"
    assert endpoint.count() <= 301


def test_an_empty_balance_and_a_torn_line_resume_on_another_machine(project, serve, tmp_path_factory):
    project.experiment(serve("--balance", 20).url, posts(50))
    assert project.json("run", "exp.yaml", "--name", "a", code=3)["counts"]["ok"] == 20
    other, topped_up = Project(tmp_path_factory.mktemp("other"), warm_start=True), serve()
    records = shutil.copytree(project.runs / "a", other.runs / "a") / "records.jsonl"
    records.write_bytes(records.read_bytes() + '{"id": "p1", "text": "第'.encode()[:-1])
    assert "can change only" in other.error("resume", "a", "--set", "model.name=other")
    assert other.json("resume", "a", "--set", f"model.base_url={topped_up.url}")["counts"]["ok"] == 50
    assert "can change only" in other.error("resume", "a", "--set", "model.name=other")  # also once it is complete
    assert topped_up.count() == 30
    assert {record["text"] for record in other.records("a")} == {text for text, _ in posts(50)}
    other.cli("resume", "a")
    assert topped_up.count() == 30


def test_two_runs_share_a_folder(project, serve):
    project.experiment(serve("--latency", 0.05).url, posts(200))
    with project.start("run", "exp.yaml", "--fresh") as one, project.start("run", "exp.yaml", "--fresh") as other:
        assert not any("Warning" in process.communicate()[1] for process in (one, other))
    assert [run["status"] for run in project.json("history")["runs"]] == ["complete"] * 2
