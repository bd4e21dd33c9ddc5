"""`harness run`, `show` and `init`, and the Python API."""

import asyncio
import csv
import json
import shutil
import zlib

import pytest
from PIL import Image
from sklearn.metrics import accuracy_score, f1_score

import harness
from tests.support.project import LABELS, posts, public_data


def test_a_run_scores_and_stores_every_post(project, serve):
    rows = posts(60)
    key = [{"post": text, "reply": gold if n % 5 else "其他"} for n, (text, gold) in enumerate(rows)]
    key[1] = {"post": rows[1][0], "reply": "看不出来"}
    key[2] = {"post": rows[2][0], "status": 400, "error": "Content Exists Risk"}
    project.experiment(serve(answers=key).url, rows)

    result = project.json("run", "exp.yaml", "--name", "run_a")

    gold, said = [gold for _, gold in rows], [entry.get("reply", "refused") for entry in key]
    assert (result["run"], result["status"]) == ("run_a", "complete")
    assert result["counts"] == {"items": 60, "ok": 58, "unparsed": 1, "refused": 1, "failed": 0}
    assert result["metrics"]["accuracy"] == pytest.approx(accuracy_score(gold, said))
    assert result["metrics"]["macro_f1"] == pytest.approx(f1_score(gold, said, labels=LABELS, average="macro"))
    assert [row[-2:] for row in result["confusion"]["counts"][1:3]] == [[1, 0], [0, 1]]
    records = {record["text"]: record for record in project.records("run_a")}
    assert [records[text]["predicted"] for text, _ in rows] == [label if label in LABELS else None for label in said]
    assert [row["text"] for row in project.read_table("runs/run_a/predictions.csv")] == [text for text, _ in rows]
    assert {row["metric"]: float(row["value"]) for row in project.read_table("runs/run_a/metrics.csv")} == result[
        "metrics"
    ]
    assert json.loads((project.runs / "run_a/metrics.json").read_bytes()) == result == project.json("show", "run_a")
    with Image.open(project.runs / "run_a/confusion_matrix.png") as picture:
        assert round(picture.info["dpi"][0]) == 300
    shown = project.cli("show", "run_a").stdout
    assert "0.167  for always answering 基础层" in shown
    assert "保障层 → (unparsed): 第1条微博" in shown
    assert "Content Exists Risk" in shown


def test_the_example_works_with_no_key_and_a_better_prompt_does_better(project):
    project.cli("init")
    assert "DEEPSEEK_API_KEY" in (error := project.error("run", "exp.yaml"))
    assert "--provider builtin" in error
    assert not project.runs.exists()
    for version in ("v1", "v3"):
        done = project.cli("run", "exp.yaml", "--provider", "builtin", "--prompt", f"prompts/demand_{version}.j2")
        assert "no LLM" in done.stdout
        assert "Warning" not in done.stderr
    result = project.json("compare", "previous", "latest")
    assert (result["verdict"], result["changed"]) == ("improved", ["prompt"])
    assert len({row["微博原文"] for row in project.read_table("datasets/metro.csv")}) == result["items"] >= 300


def test_init_overwrites_no_edit(project):
    project.cli("init", "here")
    project.cli("init", "here")
    edited = project.write("here/exp.yaml", "mine")
    assert "exp.yaml" in project.error("init", "here")
    assert edited.read_bytes() == b"mine"


def test_a_run_is_never_overwritten(project):
    project.experiment(rows=posts(6))
    project.cli("run", "exp.yaml", "--name", "a")
    before = project.records("a")
    assert "already exists" in project.error("run", "exp.yaml", "--name", "a")
    assert project.records("a") == before


@pytest.mark.parametrize("name", ["../out", "a/b", "a\\b", "..", "latest", "baselines", "CON", "a:b", ""])
def test_a_name_that_is_no_safe_folder_is_refused(project, name):
    project.experiment(rows=posts(6))
    assert "name" in project.error("run", "exp.yaml", "--name", name)
    assert sorted(path.name for path in project.folder.iterdir()) == ["data.csv", "exp.yaml", "prompt.j2"]


def test_a_limit_takes_the_same_random_subset_each_time(project):
    project.experiment(rows=sorted(posts(120), key=lambda row: row[1]))
    for name in "ab":
        assert project.json("run", "exp.yaml", "--limit", 30, "--name", name)["counts"]["items"] == 30
    assert project.records("a")[0]["text"] == project.records("b")[0]["text"]
    assert len({record["gold"] for record in project.records("a")}) > 4


def test_repeats_pool_with_no_vote_and_name_the_unstable_posts(project, serve):
    endpoint = serve(answers={"稳": "其他", "晃": ["其他", "其他", "舒适层"]})
    project.experiment(endpoint.url, [("稳", "其他"), ("晃", "其他")], repeats=3)
    result = project.json("run", "exp.yaml", "--name", "a")
    assert (result["metrics"]["accuracy"], result["metrics"]["support/其他"]) == (pytest.approx(5 / 6), 2)
    assert result["unstable"] == [next(r["id"] for r in project.records("a") if r["text"] == "晃")]
    assert "1 unstable post" in project.cli("show", "a").stdout


def test_slices_break_the_scores_down(project, serve):
    project.table(
        "data.csv", ["text", "label", "线路"], [("甲", "其他", "1"), ("乙", "基础层", "1"), ("丙", "其他", "2")]
    )
    project.experiment(
        serve(answers=dict.fromkeys("甲乙丙", "其他")).url, dataset={"path": "data.csv", "slices": "线路"}
    )
    slices = project.json("run", "exp.yaml")["slices"]
    assert [(part["value"], part["items"], part["metrics"]["accuracy"]) for part in slices] == [
        ("1", 2, 0.5),
        ("2", 1, 1),
    ]


def test_runs_are_found_by_prefix_folder_and_age(project, tmp_path_factory):
    project.experiment(rows=posts(6))
    for name in ("first", "fine"):
        project.cli("run", "exp.yaml", "--name", name)
    moved = shutil.copytree(project.runs / "first", tmp_path_factory.mktemp("elsewhere") / "copy")
    assert [project.json("show", word)["run"] for word in ("fir", "latest", "previous", moved)] == [
        "first",
        "fine",
        "first",
        "first",
    ]
    assert "several runs" in project.error("show", "fi")
    project.cli("run", "exp.yaml", "--set", "name=other")
    assert "--experiment" in project.error("show", "latest")
    assert project.json("show", "latest", "--experiment", "exp.yaml")["run"] == "fine"
    assert "no latest run" in project.error("show", "latest", env={"HARNESS_RUNS_DIR": "empty"})


def test_an_error_is_one_json_object_too(project):
    assert "missing.yaml" in project.json("run", "missing.yaml", code=2)["error"]


def test_the_api_works_inside_a_running_event_loop(project, serve):
    path = project.experiment(serve(answers=dict(posts(30))).url, posts(30))

    async def notebook_cell():
        a, b = (harness.run_experiment(path, runs_dir=project.runs, name=name, fresh=True) for name in "ab")
        return a, harness.compare_runs(a, b), harness.compare_runs("a", "b", runs_dir=project.runs)

    run, by_result, by_name = asyncio.run(notebook_cell())
    assert run.metrics["accuracy"] == 1
    assert by_result.verdict == by_name.verdict == "no_clear_change"


def test_two_thousand_real_posts_reach_the_endpoint_as_written(project, serve):
    path = public_data("smp2020_weibo_emotion.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["text"].strip(), row["label"]) for row in csv.DictReader(file)]
    key = {text: gold if zlib.crc32(text.encode()) % 4 else "neutral" for text, gold in rows}
    endpoint = serve(answers={text.rpartition("微博：")[2]: reply for text, reply in key.items()})
    project.experiment(endpoint.url, dataset=str(path), labels=sorted({gold for _, gold in rows}))
    result = project.json("run", "exp.yaml")
    assert result["counts"]["items"] == 2000
    assert result["metrics"]["accuracy"] == pytest.approx(sum(key[text] == gold for text, gold in rows) / 2000)
    assert {body["messages"][0]["content"] for body in endpoint.requests()} == {
        f"请分类。\n微博：{text}" for text in key
    }
