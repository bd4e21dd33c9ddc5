"""Corrected shares by slice on corpora whose truth is known, and the speed of reading dates. All seeded.

python -m benchmarks.slices [coverage] [dates]
"""

import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.support import header, row, run_parts
from harness.inputs.periods import Period, read_periods
from harness.inputs.tables.problems import Problems
from tests.support.sliced_corpus import MODELS, corrected_slices

DRAWS, DATES = 300, 1_000_000
FORMS = ("%Y-%m-%d %H:%M:%S", "%a %b %d %H:%M:%S +0800 %Y", "%Y年%m月%d日 %H:%M", "%d/%m/%Y %H:%M", "%d %b %Y %H:%M")


def coverage():
    header("model", "intervals", "coverage", "of the worst label", "with 30 to 49 labelled", "mean width")
    for model in MODELS:
        found = [each for seed in range(DRAWS) for each in corrected_slices(model, seed)]
        label, labelled, covered, width = np.array(found).T
        worst = min(covered[label == code].mean() for code in set(label))
        rates = covered.mean(), worst, covered[labelled < 50].mean()
        row(model, f"{len(found):,}", *(f"{rate:.1%}" for rate in rates), f"{100 * width.mean():.1f} points")


def dates():
    header("dates written as", "CPU seconds for a million")
    seconds = np.random.default_rng(0).integers(365 * 86_400, size=DATES).tolist()
    for form in FORMS:
        cells = [(datetime(2026, 1, 1) + timedelta(seconds=second)).strftime(form) for second in seconds]
        start = time.process_time()
        read_periods(Period("posted", "month"), cells, range(DATES), Problems(Path("corpus.csv")))
        row(cells[0], f"{time.process_time() - start:.1f}")


if __name__ == "__main__":
    run_parts(coverage, dates)
