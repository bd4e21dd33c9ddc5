"""A real LLM server, too small to classify: this tests the protocol and queueing. Run it with `make test-live`."""

import os
import socket
import subprocess
import time
import urllib.request

import pytest

from harness.model.endpoint import DEFAULT_TIMEOUT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def live_server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    direct, deadline = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.monotonic() + 600
    command = [os.environ.get("TRANSFORMERS", "transformers"), "serve", MODEL, "--log-level", "info", *options]
    with (tmp_path / "server.log").open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            while True:
                try:
                    direct.open(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    assert server.poll() is None and time.monotonic() < deadline
                    time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.mark.live
def test_forty_posts_complete_with_no_time_out(project, live_server):
    project.cli("init")
    model = {"name": MODEL, "params": {"max_tokens": 16}}
    project.experiment(live_server, dataset="datasets/metro.csv", prompt="prompts/demand_v1.j2", model=model)
    result = project.json("run", "exp.yaml", "--limit", 40)
    print(result["counts"], result["usage"])
    assert result["counts"]["ok"] + result["counts"]["unparsed"] == 40
    # A request that timed out would have been sent again.
    assert (project.folder / "server.log").read_bytes().count(b"POST /v1/chat/completions") == 40
    assert result["usage"]["latency"]["p99"] < DEFAULT_TIMEOUT / 2
    assert result["usage"]["tokens"]["output"] > 0
