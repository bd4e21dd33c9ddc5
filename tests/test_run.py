"""`harness run` and `show`."""

import csv
import json
import zlib

import pytest
from PIL import Image
from sklearn.metrics import accuracy_score, f1_score

from tests.support.healthy import ROWS, healthy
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


def test_an_error_is_one_json_object_too(project):
    assert "missing.yaml" in project.json("run", "missing.yaml", code=2)["error"]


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


def test_a_record_holds_its_requests_hash_and_a_run_the_version(project, mock):
    project.experiment(mock(healthy).url, ROWS[:3], repeats=2)
    project.cli("run", "exp.yaml", "--name", "a")
    project.cli("run", "exp.yaml", "--name", "elsewhere", "--set", f"model.base_url={mock(healthy).url}")
    project.cli("run", "exp.yaml", "--name", "warmer", "--set", "model.params.temperature=1")
    a, elsewhere, warmer = ({r["request"] for r in project.records(name)} for name in ("a", "elsewhere", "warmer"))
    assert len(a) == 3 and a == elsewhere and a.isdisjoint(warmer)
    info = json.loads((project.runs / "a/run.json").read_bytes())
    assert info["format"] == 2 and info["version"] in project.cli("--version").stdout


def test_a_run_fits_a_screen_and_all_shows_the_rest(project, serve):
    rows = posts(120)
    dated = [(text, gold, f"2026-{n % 12 + 1:02}-15") for n, (text, gold) in enumerate(rows)]
    project.table("data.csv", ["text", "label", "date"], dated)
    answers = {text: LABELS[n % 5] for n, (text, _) in enumerate(rows)}
    project.experiment(serve(answers=answers).url, dataset={"path": "data.csv", "slices": "date:month"})
    commands = ("run", "exp.yaml", "--name", "a"), ("show", "a"), ("show", "a", "--all")
    ran, short, whole = (project.cli(*command).stdout for command in commands)
    assert max(len(ran.splitlines()), len(short.splitlines())) <= 30
    assert all(words in short for words in ("Over 12 slices", "Mistakes (", "Cost:", "--all"))
    assert all(words in whole for words in ("2026-12", "weighted", "Mistakes (20 of", "Tokens:", "Latency:"))
