"""The pace against a server that both has a limit and refuses at random, on a simulated clock.

python -m benchmarks.pacing
"""

from statistics import median

from benchmarks.support import header, row
from tests.support.paced import Server, Window, simulate

SEEDS, FAULTS = range(200, 220), (0, 0.05, 0.2, 0.4)
LIMITS = {
    "2 in flight": (500, lambda: {"capacity": 2}),
    "16 in flight": (1500, lambda: {"capacity": 16}),
    "50 a second": (3000, lambda: {"window": Window(50, 1, "bucket"), "retry_after": 1}),
    "60 a minute": (400, lambda: {"window": Window(60, counts_refused=True)}),
    "600 a minute": (2500, lambda: {"window": Window(600)}),
}


def shares_of_the_possible(server, posts):
    """Of a first meeting and of the next run. A random refusal uses up a limit by time, but no place in flight."""
    if window := server.window:
        possible = (1 - server.faults) * window.limit / window.seconds
    else:
        possible = server.capacity / (server.latency + server.network)
    first = simulate(server, posts)
    return [posts / run.seconds / possible for run in (first, simulate(server, posts, first.memory))]


if __name__ == "__main__":
    header("limit", *(f"{faults:.0%} at random" for faults in FAULTS))
    for name, (posts, limit) in LIMITS.items():
        servers = ([Server(faults=faults, seed=seed, **limit()) for seed in SEEDS] for faults in FAULTS)
        columns = ([share for each in some for share in shares_of_the_possible(each, posts)] for some in servers)
        row(name, *(f"{median(shares):.0%} ({min(shares):.0%})" for shares in columns))
