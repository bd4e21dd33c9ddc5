"""`harness run` at its defaults against an endpoint that fails, limits or dies.

python -m benchmarks.drills [limits] [faults] [kills] [dooms]
"""

import json
import os
import random
import time
from itertools import product

from benchmarks.support import distinct_posts, header, row, run_parts, serving, timed, workspace
from harness.model.concurrency import DEFAULT_CAP

LIMITS = (("--capacity", 16), ("--capacity", 64), ("--capacity", 200), ("--rps", 50))
SECONDS = 20
KEY = "sk-drill-0123456789abcdef"


def metrics_of(project, run):
    return json.loads((project.runs / run / "metrics.json").read_bytes())["metrics"]


def limits():
    """The rate is over the whole process, start-up and reports included."""
    header("limit", "latency", "posts", "seconds", "lost", "share of the possible rate", "throttled")
    for latency, (option, limit) in product((0.2, 0.5, 1), LIMITS):
        possible = limit / latency if option == "--capacity" else limit
        size = round(possible * SECONDS)
        with workspace() as project, serving("--latency", latency, "--spread", 0.5, option, limit) as endpoint:
            project.experiment(endpoint.url, distinct_posts(size))
            seconds = timed(project, "run", "exp.yaml", "--name", "run").seconds
            lost = size - sum(record["status"] == "ok" for record in project.records("run"))
            throttled = endpoint.count("throttled") / endpoint.count()
            row(
                f"`{option} {limit}`",
                latency,
                size,
                f"{seconds:.1f}",
                lost,
                f"{size / seconds / possible:.0%}",
                f"{throttled:.1%}",
            )


def clean_metrics(project, rows):
    with serving() as endpoint:
        project.experiment(endpoint.url, rows)
        timed(project, "run", "exp.yaml", "--name", "clean")
    return metrics_of(project, "clean")


def faults():
    header("fault", "posts", "faults met", "seconds", "same metrics as a clean run")
    for options, model in ((("--faults", 0.2), {}), (("--faults", 0.1, "--fault-kinds", "hang"), {"timeout": 2})):
        with workspace() as project, serving("--latency", 0.2, *options) as endpoint:
            clean = clean_metrics(project, distinct_posts(2000))
            project.experiment(endpoint.url, model=model)
            seconds = timed(project, "run", "exp.yaml", "--name", "run").seconds
            name = " ".join(map(str, options))
            row(f"`{name}`", 2000, endpoint.count("faults"), f"{seconds:.1f}", metrics_of(project, "run") == clean)


def kills(size=30_000, times=20):
    header("kills", "posts", "paid twice", "most that can have been in flight", "same metrics as a clean run")
    rng = random.Random(0)
    with workspace() as project, serving("--latency", 0.2) as endpoint:
        clean = clean_metrics(project, distinct_posts(size))
        project.experiment(endpoint.url)
        for _ in range(times):
            command = ["resume", "run"] if (project.runs / "run").exists() else ["run", "exp.yaml", "--name", "run"]
            with project.start(*command) as process:
                time.sleep(rng.uniform(0.5, 4))
                assert process.poll() is None, "the run ended before it could be killed"
                process.kill()
        timed(project, "resume", "run")
        twice, in_flight = endpoint.count("answered") - size, times * DEFAULT_CAP
        row(times, size, twice, in_flight, metrics_of(project, "run") == clean)


def dooms():
    header("endpoint", "exit code", "seconds", "requests refused", "key found anywhere")
    os.environ["DRILL_KEY"] = KEY
    for options in (("--key", "other"), ("--balance", 200), ()):
        with workspace() as project, serving("--latency", 0.2, *options) as endpoint:
            project.experiment(endpoint.url, distinct_posts(2000), model={"api_key_env": "DRILL_KEY"})
            if not options:
                endpoint.stop()
            run = timed(project, "run", "exp.yaml", codes=range(256))
            refused = endpoint.count("unauthorized") + endpoint.count("unpaid") if options else ""
            stored = b"".join(path.read_bytes() for path in project.folder.rglob("*") if path.is_file())
            name = f"`{options[0]} {options[1]}`" if options else "nothing listening"
            row(name, run.code, f"{run.seconds:.1f}", refused, KEY.encode() in stored + run.output.encode())


if __name__ == "__main__":
    run_parts(limits, faults, kills, dooms)
