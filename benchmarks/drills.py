"""`harness run` at its defaults against an endpoint that fails, limits or dies.

python -m benchmarks.drills [limits] [faults] [kills] [dooms] [minutes]
"""

import json
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

from benchmarks.support import distinct_posts, header, row, run_parts, serving, timed, workspace

LIMITS = (("--capacity", 16), ("--capacity", 64), ("--capacity", 200), ("--rps", 50))
RESULTS = ("posts", "seconds", "lost", "share of the possible rate", "throttled")
SECONDS = 60
KEY = "sk-drill-0123456789abcdef"


def metrics_of(project, run):
    return json.loads((project.runs / run / "metrics.json").read_bytes())["metrics"]


def drill(options, possible, *sizes):
    """For each size in turn, a run of new posts against one endpoint. The rate is over the whole process."""
    rows = []
    with workspace() as project, serving("--spread", 0.5, *options) as endpoint:
        for number, size in enumerate(sizes):
            project.experiment(endpoint.url, [(f"{text}-{number}", label) for text, label in distinct_posts(size)])
            requests, throttled = endpoint.count(), endpoint.count("throttled")
            seconds = timed(project, "run", "exp.yaml", "--name", f"run{number}").seconds
            lost = size - sum(record["status"] == "ok" for record in project.records(f"run{number}"))
            throttled = (endpoint.count("throttled") - throttled) / (endpoint.count() - requests)
            rows.append((size, f"{seconds:.1f}", lost, f"{size / seconds / possible:.0%}", f"{throttled:.1%}"))
    return rows


def side_by_side(jobs):
    """They mostly wait. Each starts a little after the last, so that their start-ups do not share a core."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = []
        for job in jobs:
            futures.append(pool.submit(job))
            time.sleep(2)
        return [future.result() for future in futures]


def limits():
    def met_before(latency, option, limit):
        possible = limit / latency if option == "--capacity" else limit
        runs = drill(("--latency", latency, option, limit), possible, round(possible * 8), round(possible * SECONDS))
        return f"`{option} {limit}`", latency, *runs[1]

    header("limit", "latency", *RESULTS)
    # At a thousand requests a second, one drill and its endpoint need both cores.
    heavy = (0.2, ("--capacity", 200))
    quick, slow = ([each for each in product(at, LIMITS) if each != heavy] for at in ((0.2,), (0.5, 1)))
    for group in (quick, [heavy], slow):
        for cells in side_by_side([partial(met_before, at, *limit) for at, limit in group]):
            row(*cells)


def minutes():
    """Limits by the minute, and outages. They take five minutes and hardly any CPU, so they run beside the rest."""

    def limited(rpm, *sizes):
        runs = drill(("--latency", 1, "--rpm", rpm), rpm / 60, *sizes)
        return [(f"`--rpm {rpm}`", meeting, *run) for meeting, run in zip(("first", "second"), runs, strict=False)]

    def outage(seconds):
        with workspace() as project, serving("--latency", 0.2, "--down-after", 200, "--down-for", seconds) as endpoint:
            project.experiment(endpoint.url, distinct_posts(2000))
            run = timed(project, "run", "exp.yaml", codes=range(256))
            return f"{seconds} s", 2000, run.code, f"{run.seconds:.1f}", endpoint.count("down")

    jobs = [partial(limited, 60, 200, 90), partial(limited, 600, 2000, 900), partial(limited, 3, 8)]
    *limited_runs, short, long = side_by_side([*jobs, partial(outage, 20), partial(outage, 120)])
    return {
        ("limit", "meeting", *RESULTS): [cells for runs in limited_runs for cells in runs],
        ("outage", "posts", "exit code", "seconds", "requests during it"): [short, long],
    }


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


def kills(size=40_000, times=20):
    header("kills", "posts", "paid twice", "most that can have been in flight", "same metrics as a clean run")
    rng = random.Random(0)
    with workspace() as project, serving("--latency", 0.2) as endpoint:
        clean = clean_metrics(project, distinct_posts(size))
        project.experiment(endpoint.url)
        for _ in range(times):
            command = ["resume", "run"] if (project.runs / "run").exists() else ["run", "exp.yaml", "--name", "run"]
            with project.start(*command) as process:
                time.sleep(rng.uniform(0.5, 2.5))
                assert process.poll() is None, "the run ended before it could be killed"
                process.kill()
        timed(project, "resume", "run")
        twice, in_flight = endpoint.count("answered") - size, times * endpoint.count("peak")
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
    with ThreadPoolExecutor() as background:
        tables = background.submit(minutes if "minutes" in sys.argv or len(sys.argv) == 1 else dict)
        run_parts(limits, faults, kills, dooms)
    for names, rows in tables.result().items():
        header(*names)
        for cells in rows:
            row(*cells)
