"""Each command's page fits a screen, however many labels, slices, kept fields and runs there are."""

import json
import random
import re

from harness.cli.main import cli
from harness.wrapping import wrapped
from tests.support.mock import completion, failure
from tests.support.project import answered, posts
from tests.support.sheets import fill_in

LINES, COLUMNS = 30, 100
LABELS = [f"第{n}类民事纠纷" for n in range(60)]
GOLD = {f"第{n}条：小区今天又停水了，物业电话一直打不通，希望有关部门尽快处理": LABELS[n % 60] for n in range(300)}
RULES = "".join(f"规则{n}：提到第{n}类纠纷时，按其最主要的诉求分类。\n" for n in range(40))
FIELDS = [f"field{n}" for n in range(8)]


def respond(request):
    """Each model misses a share of the posts that its name tells, and `down` is out of money."""
    model, luck = request.body["model"], random.Random(request.post).random()
    if model == "down":
        return failure(402, "Insufficient Balance")
    if model == "editor":
        return completion(f"```\n{RULES.replace('按其', '务必按其')}微博：{{{{ text }}}}\n```")
    if "务必" in request.body["messages"][-1]["content"]:
        luck = 1
    label = GOLD.get(request.post) if luck > int(model[1:]) / 100 else LABELS[int(luck * 1000) % 60]
    reply = {"label": label, "sure": round(luck, 2), **dict.fromkeys(FIELDS, "停水")}
    return completion(f"难说{luck}" if luck < 0.04 else json.dumps(reply, ensure_ascii=False))


def test_every_command_fits_a_screen_and_says_what_it_leaves_out(project, mock):
    rows = [(*row, f"2026-{n % 12 + 1:02}-15", f"城市{n % 40}") for n, row in enumerate(GOLD.items())]
    project.table("data.csv", ["text", "label", "date", "city"], rows)
    project.table("other.csv", ["text", "label"], [(text, LABELS[n % 50]) for n, text in enumerate(GOLD)])
    project.write("prompt.j2", RULES + "微博：{{ text }}\n")
    project.experiment(
        mock(respond).url,
        model={"name": "m20", "params": {"temperature": 0}},
        labels=LABELS,
        dataset={"path": "data.csv", "slices": ["date:month", "city"]},
        parse={"json": "label"},
        keep=FIELDS,
        confidence={"json": "sure"},
        gate={"floors": {f"recall/{label}": 0.5 for label in LABELS[:20]}},
    )
    tried = set()

    def fits(command, *, code=0, cut=True, language="en"):
        page = project.cli(*command.split(), code=code, env={"HARNESS_LANG": language}).stdout
        assert sum(len(wrapped(line, COLUMNS)) for line in page.splitlines()) <= LINES, command
        assert len(re.findall("^(?:Left out: |未列出：).*(?:--all|--json|report|报告)", page, re.M)) == cut, command
        tried.update(command.split()[:2])

    fits("init first --from data.csv")
    fits("sample data.csv -n 200 --holdout 50 -o sheet.csv", cut=False)
    fits("labels agree data.csv other.csv")
    fits("labels split data.csv --holdout 100 -o tune.csv")
    fits("labels merge data.csv other.csv -o merged.csv")
    fits("run exp.yaml --name a")
    fits("run exp.yaml --name b --model m70")
    for command in ("show a", "resume a", "rescore a exp.yaml --name again"):
        fits(command)
    fits("labels review a b -n 40 -o review.csv", cut=False)
    fits("compare a b", code=1)
    fits("predict exp.yaml data.csv -o one.csv --name one --correct-with a")
    fits("predict exp.yaml data.csv -o two.csv --name two --model m70")
    fits("compare one two")
    fits("sample --disagree one two -n 50 -o differ.csv", cut=False)
    fill_in(project.folder / "differ.csv", GOLD)
    fits("compare one two --gold differ.csv", code=1, cut=False)
    fits("score one.csv --predicted one_predicted --name imported --experiment exp.yaml")
    models = [f"--model m{n}" for n in range(21, 49)]
    fits(f"run exp.yaml --dry-run {' '.join(models)}")
    fits(f"run exp.yaml --limit 8 {' '.join(models[:20])}")
    fits(f"rank {' '.join(f'm{n}' for n in range(21, 41))} --against m21")
    fits("improve exp.yaml -o new.j2 --editor editor --model m70 --requests 400 --set gate.floors={}")
    fits("accept a", cut=False)
    project.run("check", "exp.yaml", "--model", "down", "--name", "outage")
    fits("show outage", code=3, cut=False)
    fits("check exp.yaml --model m70", code=1)
    fits("history")
    for command in ("show a", "show one", "compare b a", "history"):
        fits(command, code=int("compare" in command), language="zh")
    assert tried >= {*cli.commands, *cli.commands["labels"].commands}


def test_six_labels_are_all_shown_and_all_prints_what_is_left_out(project):
    rows = [(*row, f"2026-{n % 12 + 1:02}-15") for n, row in enumerate(answered(posts(120), range(0, 120, 5)))]
    project.table("a.csv", ["text", "label", "answer", "date"], rows)
    named = project.cli("score", "a.csv", "--predicted", "answer", "--slice", "date:month", "--name", "a").stdout
    assert "2026-12" in named
    short, whole, more = (project.cli("show", "a", *more).stdout for more in ([], ["--all"], ["--mistakes", 24]))
    assert all(re.search(f"^{label} ", page, re.M) for _, label in posts(6) for page in (short, more))
    assert "Left out: further figures, slices. --all prints more." in short and "2026-12" not in short
    assert "weighted" in whole and "2026-12" in whole and "Mistakes (24 of 24)" in more


def test_history_lists_the_number_of_runs_asked_for_and_says_where_the_rest_are(project):
    for name in ("first", "second"):
        project.scored(name, answered(posts(6)))
    page = project.cli("history", "--last", 1, "--all").stdout
    assert re.findall("^first|^second", page, re.M) == ["second"]
    assert "Left out: earlier runs (1 of 2). --json has all." in page
