"""`improve` on a simulated world: the gain that it finds, how often it claims a false one, and its time.

python -m benchmarks.improve [gain] [false] [http] [seconds]

The search was tuned on the worlds from 1000 up, never on these.
"""

import time
from statistics import mean, stdev

import numpy as np

from benchmarks.support import run_parts, workspace
from harness.analysis.gate import Rules
from harness.inputs.experiment import Gate
from harness.scoring.answers import Answers
from harness.search.holdout_uses import alpha_of_use
from tests.support.mock import MockServer
from tests.support.rule_world import LABELS, World
from tests.support.searching import classify, responder, search_in_process, set_up, share_of_gain

SEARCHED, HELD_OUT = 300, 200


def gain():
    """The same 30 worlds as the peer's."""
    for requests in (750, 1500, 3000, 6000):
        shares, edits, trips = [], [], []
        for seed in range(30):
            world = World(seed)
            found, made = search_in_process(world, world.posts(SEARCHED), requests)
            shares.append(share_of_gain(world, found.best and found.best.template))
            edits.append(len(found.candidates))
            trips.append(len(made))
        print(
            f"{requests} requests: {mean(shares):.3f} of the gain (standard error {stdev(shares) / 30**0.5:.3f}), "
            f"{mean(edits):.0f} edits, {mean(trips):.0f} round trips",
            flush=True,
        )


def false():
    """Worlds whose first prompt is the best, judged as the first use of a holdout is."""
    rules = Rules.of_comparison(Gate(alpha=alpha_of_use(0.05, 1)))
    verdicts = []
    for seed in range(200):
        world = World(seed, gains=False)
        found, _ = search_in_process(world, world.posts(SEARCHED), 10 * SEARCHED)
        if found.best:
            held = world.posts(HELD_OUT)
            sides = (answers(world, template, held) for template in (world.first_template, found.best.template))
            verdicts.append(rules.judge(*sides).verdict)
    counts = {verdict: verdicts.count(verdict) for verdict in ("improved", "mixed", "regressed", "no_clear_change")}
    print(f"Of 200 searches with nothing to gain, {len(verdicts)} had a candidate: {counts}", flush=True)


def answers(world, template, rows):
    gold = np.array([LABELS.index(label) for _, label in rows])
    said = np.array([[LABELS.index(classify(world, template, text))] for text, _ in rows])
    return Answers(tuple(LABELS), gold, said, np.ones_like(said, dtype=bool), np.arange(len(rows)))


def by_command(world, requests, latency=0):
    """The command's result, the share of the gain in the file that it wrote, and its seconds."""
    answer = responder(world)
    server = MockServer(lambda request: time.sleep(latency) or answer(request))
    with workspace() as project:
        set_up(project, world, server.url, rows=SEARCHED + HELD_OUT)
        started = time.perf_counter()
        result = project.json("improve", "exp.yaml", "-o", "new.j2", "--requests", requests)
        seconds = time.perf_counter() - started
        template = result["prompt"] and (project.folder / "new.j2").read_text(encoding="utf-8")
    server.stop()
    return result, share_of_gain(world, template), seconds


def http():
    for seed in range(6):
        result, share, _ = by_command(World(seed), 1500)
        print(f"World {seed} over HTTP: {share:.2f} of the gain in {result['requests']} requests, {result['verdict']}")


def seconds():
    for latency in (0, 1):
        result, _, taken = by_command(World(0), 1500, latency)
        print(f"{result['requests']} requests and {result['candidates']} edits at {latency} s a reply: {taken:.1f} s")


if __name__ == "__main__":
    run_parts(gain, false, http, seconds)
