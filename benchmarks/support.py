"""Inputs, a stopwatch and tables for the benchmarks. Memory is measured on Linux only."""

import compileall
import csv
import random
import subprocess
import sys
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import orjson
from threadpoolctl import threadpool_limits

from tests.support.project import COMMAND, LABELS, ROOT, Project, ScriptedEndpoint

PROMPT = (ROOT / "prompts" / "demand_v3.j2").read_text(encoding="utf-8")


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    code: int
    output: str


def distinct_posts(count, parts=2):
    """Posts of Weibo's length, each joined from some of the example's, with the first one's label."""
    with (ROOT / "datasets" / "metro.csv").open(encoding="utf-8-sig", newline="") as file:
        example = [(row["微博原文"], row["需求层次"]) for row in csv.DictReader(file)]
    rng = random.Random(count)
    drawn = (rng.choices(example, k=parts) for _ in range(count))
    return [(" ".join(text for text, _ in some) + f" {n}", some[0][1]) for n, some in enumerate(drawn)]


@contextmanager
def workspace():
    compileall.compile_dir(ROOT / "harness", quiet=1)  # as an install does
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.write("prompt.j2", PROMPT)
        yield project


@contextmanager
def serving(*options, answers=None):
    with tempfile.TemporaryDirectory() as folder:
        endpoint = ScriptedEndpoint(Path(folder), options, answers, log=False)
        try:
            yield endpoint
        finally:
            endpoint.stop()


def answer_shards(folder, labels=LABELS):
    """Turns each file of requests into one of results in another order, as `vllm run-batch` might."""
    results = []
    for shard in sorted(folder.glob("*.jsonl")):
        with shard.open("rb") as lines:
            requests = [(orjson.loads(line)["custom_id"], len(line) // 4) for line in lines]
        shard.unlink()
        random.Random(0).shuffle(requests)
        results.append(folder.with_name(f"results-{shard.name}"))
        with results[-1].open("wb") as file:
            for id_, tokens in requests:
                message = {"role": "assistant", "content": labels[zlib.crc32(id_.encode()) % len(labels)]}
                body = {
                    "model": "scripted",
                    "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                    "usage": {"prompt_tokens": tokens, "completion_tokens": 3},
                }
                line = {"custom_id": id_, "response": {"status_code": 200, "body": body}, "error": None}
                file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
    return results


def timed(project, *arguments, program=COMMAND, codes=(0,)):
    """The whole process. Its peak memory is polled, since a child's rusage starts from its parent's."""
    with tempfile.TemporaryFile() as output:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen([*program, *map(str, arguments)], cwd=project.folder, stdout=output, stderr=output)
        while process.poll() is None:
            peak = max(peak, _peak_kilobytes(process.pid))
            time.sleep(0.005)
        seconds = time.perf_counter() - started
        output.seek(0)
        text = output.read().decode()
    if process.returncode not in codes:
        raise SystemExit(f"{arguments} exited with {process.returncode}:\n{text}")
    return Timing(seconds, peak / 1000, process.returncode, text)


def _peak_kilobytes(pid):
    try:
        return int(Path(f"/proc/{pid}/status").read_bytes().split(b"VmHWM:")[1].split()[0])
    except (OSError, IndexError):
        return 0


def in_parallel(work, seeds):
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        return list(pool.map(work, seeds, chunksize=5))


def run_parts(*parts):
    """Those named on the command line, or else all."""
    for part in parts:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
