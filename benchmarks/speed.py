"""`harness run` at its defaults against the tuned peer: whole processes, in turn, at 0.2 s a reply.

python -m benchmarks.speed PEER_PYTHON [POSTS ...]
"""

import shutil
import sys
from pathlib import Path
from statistics import median

from benchmarks.support import PROMPT, distinct_posts, header, row, serving, timed, workspace

ROUNDS = 3
PEER = Path(__file__).with_name("peer.py").resolve()


def race(size, peer_python):
    """Ours, ours with every reply cached, and the peer."""
    rounds = []
    with workspace() as project, serving("--latency", 0.2) as endpoint:
        project.table("data.csv", ["微博原文", "需求层次"], distinct_posts(size))
        project.write("system.txt", PROMPT.rpartition("微博：")[0])
        project.experiment(endpoint.url)
        for _ in range(ROUNDS):
            shutil.rmtree(project.runs, ignore_errors=True)
            before = endpoint.count("answered")
            ours, cached = timed(project, "run", "exp.yaml"), timed(project, "run", "exp.yaml")
            peer = timed(project, PEER, endpoint.url, "data.csv", "system.txt", program=[peer_python])
            assert endpoint.count("answered") - before == 2 * size, peer.output
            rounds.append((ours, cached, peer))
    return zip(*rounds, strict=True)


if __name__ == "__main__":
    header("posts", "harness", "peer", "times as fast", "all cached", "harness memory", "peer memory")
    for size in map(int, sys.argv[2:] or (500, 5000, 14088)):
        timings = list(race(size, Path(sys.argv[1]).absolute()))
        ours, cached, peer = (median(timing.seconds for timing in side) for side in timings)
        memory = (f"{max(timing.megabytes for timing in timings[side]):.0f} MB" for side in (0, 2))
        row(f"{size:,}", f"{ours:.2f} s", f"{peer:.2f} s", f"{peer / ours:.2f}", f"{cached:.2f} s", *memory)
