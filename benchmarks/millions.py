"""Corpora of millions of posts: CPU time and peak memory. It needs 15 GB of disk in the temporary folder.

python -m benchmarks.millions [million] [growth]
"""

import csv
import os
import random
import resource
import shutil
import sys
import time

from benchmarks.support import ROOT, answer_shards, header, row, run_parts, timed, workspace
from tests.support.project import LABELS

SCALE = float(os.environ.get("SCALE", 1))
"""For a quick try with fewer posts."""
PROMPT = "请判断这条微博的需求层次。\n微博：{{ text }}\n"
# The model is a function that costs next to nothing. Under the two names it differs on one post in ten.
PREDICT = f"""
import sys, zlib, harness
name, labels = sys.argv[1], {LABELS}

def checksum(messages):
    number = zlib.crc32(messages[-1]["content"].encode())
    return "不知道" if number % 101 == 0 else labels[(number + (name == "b" and number % 50 < 5)) % len(labels)]

harness.predict("exp.yaml", "corpus.csv", name + ".csv", name=name, model=checksum, slices="city")
"""


def write_corpus(project, size):
    """Posts of Weibo's length, of which one in twenty is a repost."""
    with (ROOT / "datasets" / "metro.csv").open(encoding="utf-8-sig", newline="") as file:
        texts = [line["微博原文"] for line in csv.DictReader(file)]
    rng = random.Random(size)
    with (project.folder / "corpus.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "city", "text"])
        for n in range(size):
            text = f"{rng.choice(texts)} {rng.choice(texts)} {n}" if n % 20 else rng.choice(texts)
            writer.writerow([n, f"城市{rng.randrange(12)}", text])
    project.write("prompt.j2", PROMPT)


def measured(project, title, *arguments, **options):
    """Prints a row, and gives the CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    timing = timed(project, *arguments, **options)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    row(title, f"{cpu:.0f}", f"{timing.seconds:.0f}", f"{timing.megabytes:.0f}")
    return cpu


def opening(path):
    """The page's megabytes, and the seconds until it lists its first posts."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("#rows tr")
        return f"{path.stat().st_size / 1e6:.1f}", f"{time.perf_counter() - started:.1f}"


def million():
    size = round(1_200_000 * SCALE)
    with workspace() as project:
        write_corpus(project, size)
        project.experiment()
        header(f"{size:,} posts", "CPU seconds", "seconds", "MB")
        for name in "ab":
            measured(project, f"`predict` {name}", name, program=[sys.executable, "-c", PREDICT])
        measured(project, "`compare`", "compare", "a", "b", "--html", "compare.html")
        measured(project, "`show`", "show", "a")
        measured(project, "`sample`", "sample", "corpus.csv", "-n", 500, "--holdout", 100, "-o", "random.csv")
        measured(project, "`sample --disagree`", "sample", "--disagree", "a", "b", "-n", 100, "-o", "sheet.csv")
        sheet = project.read_table("sheet.csv")
        project.table("sheet.csv", ["key", "text", "label"], [(r["key"], r["text"], LABELS[0]) for r in sheet])
        measured(project, "`compare --gold`", "compare", "a", "b", "--gold", "sheet.csv", codes=(0, 1))
        header("report", "MB", "seconds to open")
        row("`predict`", *opening(project.runs / "a" / "report.html"))
        row("`compare`", *opening(project.folder / "compare.html"))


def growth():
    header("through files", "CPU seconds", "seconds", "MB")
    totals = []
    for size in (round(500_000 * SCALE), round(5_000_000 * SCALE)):
        with workspace() as project:
            write_corpus(project, size)
            project.experiment("http://127.0.0.1:8000/v1")  # It is never asked.
            predict = "predict", "exp.yaml", "corpus.csv", "-o", "out.csv", "--name", "a", "--batch-files", "shards"
            cpu = measured(project, f"`predict --batch-files`, {size:,}", *predict, codes=(3,))
            results = answer_shards(project.folder / "shards")
            totals.append(
                cpu + measured(project, f"`resume --results`, {size:,}", "resume", "a", "--results", *results)
            )
    print(f"\nTen times the posts take {totals[1] / totals[0]:.1f} times the CPU time.")


if __name__ == "__main__":
    run_parts(million, growth)
