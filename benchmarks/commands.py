"""Every command as a whole process, on small, large and awkward inputs, then the Python API.

python -m benchmarks.commands [sizes] [history] [api]
"""

import random
import shutil
import timeit
from contextlib import chdir
from itertools import count

import harness
from benchmarks.support import PROMPT, answer_shards, distinct_posts, header, row, run_parts, serving, timed, workspace
from tests.support.mock import MockServer, completion
from tests.support.scenarios import draw

SHAPES = {
    "50": (50, 6, 2),
    "14,088": (14_088, 6, 2),
    "14,088, 100 labels": (14_088, 100, 2),
    "500 of 10,000 characters": (500, 6, 330),
    "140,000": (140_000, 6, 2),
}
"""Posts, labels, and how many of the example's posts make one."""
COMMANDS = {
    "init --from": "init new --from data.csv",
    "run --dry-run": "run exp.yaml --dry-run",
    "run": "run exp.yaml --name a",
    "run, cached": "run exp.yaml --name cached",
    "run --batch-files": "run exp.yaml --name files --fresh --batch-files shards",
    "resume --results": "resume files --results",
    "score": "score data.csv --predicted other --name b --experiment exp.yaml",
    "rescore": "rescore a exp.yaml",
    "show": "show a",
    "show --tables": "show a --tables tables.xlsx",
    "show --chart": "show a --chart chart.png",
    "show --brief": "show a --brief brief.md",
    "compare": "compare a b",
    "rank": "rank a b",
    "improve": "improve exp.yaml -o new.j2 --editor editor.yaml --requests 2000",
    "accept": "accept a",
    "check --run": "check exp.yaml --run b",
    "sample": "sample data.csv -n 50 -o sheet.xlsx",
    "labels review": "labels review a b -n 20 -o review.xlsx",
    "labels agree": "labels agree data.csv second.csv",
    "labels merge": "labels merge data.csv sheet.csv -o merged.csv",
    "labels split": "labels split data.csv --holdout 20 -o part.csv",
    "predict, cached": "predict exp.yaml data.csv -o out.csv",
}
STORING = ("run_experiment", "compare_runs", "rank_runs", "improve", "predict")
EDITS = count()


def time_commands(size, label_count, parts):
    rng, labels = random.Random(size), [f"第{n}类" for n in range(label_count)]
    rows = [(text, labels[n % label_count]) for n, (text, _) in enumerate(distinct_posts(size, parts))]

    def guess(gold):
        return gold if rng.random() < 0.85 else rng.choice(labels)

    with workspace() as project, serving(answers={text: guess(gold) for text, gold in rows}) as endpoint:
        project.table("data.csv", ["text", "label", "other"], [(text, gold, guess(gold)) for text, gold in rows])
        project.table("second.csv", ["text", "label"], [(text, guess(gold)) for text, gold in rows])
        project.table("sheet.csv", ["text", "label"], [(text, guess(gold)) for text, gold in rows[:20]])
        project.experiment(endpoint.url, labels=labels)
        editor = MockServer(lambda _: completion(useless_edit()))
        project.experiment(editor.url, labels=labels, file="editor.yaml")
        timings = []
        for name, command in COMMANDS.items():
            results = answer_shards(project.folder / "shards", labels) if name == "resume --results" else []
            timings.append(timed(project, *command.split(), *results, codes=(3,) if "--batch-" in name else (0, 1)))
        editor.stop()
        return timings


def useless_edit():
    """The model's answers do not depend on the prompt, so every search here tries some edits and keeps none."""
    return f"```\nRule {next(EDITS)}.\n{PROMPT}\n```"


def sizes():
    columns = [time_commands(*shape) for shape in SHAPES.values()]
    header("seconds (MB), by posts", *SHAPES)
    for name, *timings in zip(COMMANDS, *columns, strict=True):
        row(f"`{name}`", *(f"{timing.seconds:.2f} ({timing.megabytes:.0f})" for timing in timings))


def history():
    header("among 1,000 runs", "seconds")
    with workspace() as project:
        project.experiment(rows=distinct_posts(500))
        timed(project, "run", "exp.yaml", "--name", "run")
        for number in range(999):
            shutil.copytree(project.runs / "run", project.runs / f"copy{number}")
        for command in ("--help", "history", "compare previous latest"):
            row(f"`{command}`", f"{sorted(timed(project, *command.split()).seconds for _ in range(3))[1]:.2f}")


def api():
    header("posts", *(f"`{name}`" for name in ("score", "compare_predictions", *STORING)))
    for size in (50, 14_088, 140_000):
        gold, a, b = draw("drop", 0, size)
        calls = (harness.score, (gold, a)), (harness.compare_predictions, (gold, a, b))
        row(f"{size:,}", *(f"{median_seconds(*call):.3f} s" for call in calls), *storing_seconds(gold, a, b))


def storing_seconds(gold, a, b):
    """With a function as the model, which costs next to nothing."""

    def model(answers):
        return lambda messages: answers[int(messages[-1]["content"].rpartition(" ")[2])]

    with workspace() as project, chdir(project.folder):
        project.experiment(rows=[(text, gold[n]) for n, (text, _) in enumerate(distinct_posts(len(gold)))])
        harness.run_experiment("exp.yaml", model=model(a), name="a")
        calls = (
            lambda: harness.run_experiment("exp.yaml", model=model(b), name="b"),
            lambda: harness.compare_runs("a", "b").verdict,
            lambda: harness.rank_runs(["a", "b"]),
            lambda: harness.improve(
                "exp.yaml", "new.j2", model=model(b), editor=lambda _: useless_edit(), requests=2000
            ),
            lambda: harness.predict("exp.yaml", "data.csv", "out.csv", model=model(b)),
        )
        return [f"{timeit.timeit(call, number=1):.2f} s" for call in calls]


def median_seconds(function, arguments):
    return sorted(timeit.repeat(lambda: function(*arguments), number=1, repeat=5))[2]


if __name__ == "__main__":
    run_parts(sizes, history, api)
