"""The model of scenarios.py, as one that can be asked about the same posts again and again."""

import numpy as np

from harness.scoring.answers import Answers
from tests.support.scenarios import SHARES


class SimulatedTask:
    """Some posts, of which a share are copies of others. Copies get the same reply, as they do in a run."""

    def __init__(self, seed, size=500, copies=0.0, shares=None):
        shares = shares or list(SHARES.values())
        self.rng = rng = np.random.default_rng(seed)
        distinct = size - round(size * copies)
        self.labels = tuple(map(str, range(len(shares))))
        self.gold = rng.choice(len(shares), distinct, p=shares)
        self.wrong = (self.gold + rng.integers(1, len(shares), distinct)) % len(shares)
        self.skill = rng.choice([0, 0.5, 1], distinct, p=[0.06, 0.06, 0.88])
        # Reposts gather on a few posts.
        self.rows = np.concatenate([np.arange(distinct), rng.integers(0, distinct // 10, size - distinct)])

    def ask(self, repeats=1, drop=0.0):
        right = self.rng.random((len(self.gold), repeats)) < self.skill[:, None] * (1 - drop)
        predicted = np.where(right, self.gold[:, None], self.wrong[:, None])[self.rows]
        return Answers(self.labels, self.gold[self.rows], predicted, np.ones(predicted.shape, bool), self.rows)
