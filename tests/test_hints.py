"""The next command that we print works as printed."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.project import LABELS, answered, posts


def follow_hint(project, *command, code=0):
    """Runs a command, and then the one that it names as the next. Returns that one's words."""
    hint = project.cli(*command, code=code).stdout.splitlines()[-1].removeprefix("Next: harness ")
    words = shlex.split(hint)
    if shutil.which("sh"):
        shown = subprocess.run(["sh", "-c", f"printf '%s\\n' {hint}"], capture_output=True, encoding="utf-8")
        assert shown.stdout.splitlines() == words
    assert project.run(*words)[0] in (0, 1), words
    return words


def test_a_renamed_run_goes_by_its_folders_name(project):
    project.scored("a", answered(posts(60), range(30)))
    (project.runs / "a").rename(project.runs / "old one")
    project.scored("a", answered(posts(60)))
    assert "old one is worse than a" in project.cli("compare", "a", "old one", code=1).stdout
    assert follow_hint(project, "compare", "a", "old one", code=1) == ["show", "old one"]
    assert project.json("show", "old one")["run"] == "old one"


def test_a_hint_compares_only_runs_that_can_be_compared(project):
    project.experiment(rows=posts(12))
    project.table("other.csv", ["text", "label"], [(f"别的{text}", gold) for text, gold in posts(12)])
    project.table("most.csv", ["text", "label"], posts(10))
    project.cli("run", "exp.yaml", "--name", "a")
    assert follow_hint(project, "run", "exp.yaml", "--name", "b", "--set", "dataset=other.csv") == ["show", "b"]
    assert follow_hint(project, "history") == ["show", "b"]
    more = f"labels={json.dumps([*LABELS, 'x'])}"
    assert follow_hint(project, "run", "exp.yaml", "--name", "c", "--set", more) == ["show", "c"]
    assert follow_hint(project, "run", "exp.yaml", "--name", "d", "--set", "dataset=most.csv") == ["compare", "a", "d"]


@pytest.mark.parametrize("name", ["v2 (new)", "it's $5", "-x", "a&b"])
def test_a_hint_survives_the_shell(project, name):
    project.experiment(rows=posts(6))
    follow_hint(project, "run", "exp.yaml", f"--name={name}", "--runs-dir", "my runs")


def test_hints_work_for_runs_that_are_kept_elsewhere(project, serve):
    assert follow_hint(project, "history", "--runs-dir", "far") == ["init"]
    project.experiment(serve("--balance", 2).url, posts(12))
    stopped = project.error("run", "exp.yaml", "--name", "a", "--runs-dir", "far", code=3)
    resume = shlex.split(re.findall("harness (resume .*)", stopped)[-1])
    project.cli(*resume, "--set", f"model.base_url={serve().url}")
    follow_hint(project, "compare", "far/a", "far/a")


def test_a_first_sample_leads_to_an_experiment(project):
    project.table("corpus.csv", ["text"], [[text] for text, _ in posts(12)])
    assert project.cli("sample", "corpus.csv", "-n", 9, "-o", "a.csv").stdout.endswith("harness init --from a.csv\n")


def test_a_hint_repeats_the_prompt_model_and_dataset_of_the_run(project, serve):
    project.experiment(serve().url, posts(12))
    project.table("other.csv", ["text", "label"], posts(120))
    project.write("v2.j2", "再分类。微博：{{ text }}")
    changes = ["--prompt", "v2.j2", "--model", "large", "--set", "dataset.path=other.csv"]
    project.cli("run", "exp.yaml", "--name", "a", *changes)
    assert follow_hint(project, "show", "a", "--brief", "brief.md") == ["run", "exp.yaml", *changes]
    assert follow_hint(project, "accept", "a") == ["check", "exp.yaml", *changes]


def test_a_trial_and_a_run_that_waits_are_not_called_failures(project, serve):
    project.experiment(serve().url, posts(40))
    project.cli("run", "exp.yaml", "--name", "gold")
    trial = ("predict", "exp.yaml", "data.csv", "-o", "out.csv", "--limit", 5)
    assert "without --correct-with" in project.error(*trial, "--correct-with", "gold")
    assert "Error" not in project.error(*trial, "--name", "a", "--fresh", "--batch-files", "shards", code=3)
    assert "5 with no answer yet" in project.cli("show", "a", code=3).stdout


def test_a_run_on_other_posts_makes_no_dip_in_the_trend(project, serve):
    project.experiment(serve(answers=dict(posts(12))).url, posts(12))
    project.table("hard.csv", ["text", "label"], [(text, "其他") for text, _ in posts(12)])
    for options in ((), ("--set", "dataset=hard.csv"), ()):
        project.cli("run", "exp.yaml", *options)
    assert "1.000 ██ 1.000" in project.cli("history").stdout


def test_hints_work_with_no_run_yet_with_no_experiment_and_for_a_ranking_from_elsewhere(project):
    for name in "ab":
        project.scored(name, answered(posts(30), range(9 * (name == "b"))), "--runs-dir", "far")
    assert follow_hint(project, "rank", "far/a", "far/b") == ["show", str(Path("far/a"))]
    assert follow_hint(project, "accept", "a", "--runs-dir", "far")[:2] == ["compare", "baseline"]
    project.experiment(rows=posts(12))
    assert follow_hint(project, "history") == ["run", "exp.yaml", "--dry-run"]


def test_a_command_inside_a_refusal_finds_its_run(project):
    project.scored("all wrong", answered(posts(12), range(12)), "--runs-dir", "far")
    refusal = project.error("accept", "all wrong", "--runs-dir", "far")
    assert project.json(*shlex.split(refusal.rpartition("harness ")[2]))["run"] == "all wrong"


def test_a_baseline_is_rescored_beside_the_runs_and_not_among_the_baselines(project):
    project.experiment(rows=posts(60))
    project.scored("a", answered(posts(60)), "--experiment", "exp.yaml")
    project.cli("accept", "a")
    project.experiment(labels=[*LABELS, "new"])
    project.cli("run", "exp.yaml", "--name", "b")
    hint = project.error("compare", "baseline", "b").rpartition("harness ")[2].replace("EXP", "exp.yaml")
    assert (project.runs / project.json(*shlex.split(hint))["run"]).is_dir()
