"""Runs that a release stored open, whole, in every later one. The fixtures are never edited."""

import json
import shutil

import pytest

from harness.run.info import FORMAT
from tests.support.mock import completion
from tests.support.project import ROOT


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, project):
    return shutil.copytree(ROOT / f"tests/stored/format-{request.param}", project.runs)


def test_a_run_and_its_baseline_give_the_figures_of_their_day(project, stored):
    then = json.loads((stored / "scored/metrics.json").read_bytes())
    for run in ("scored", "baseline"):
        now = project.json("show", run)
        assert now["metrics"] == pytest.approx(then["metrics"])
        assert all(now[key] == then[key] for key in ("counts", "confusion", "usage", "served", "unstable"))
    result = project.json("compare", "baseline", "scored")
    assert (result["items"], result["changed"], len(result["floors"]), len(result["slices"])) == (13, [], 1, 2)
    assert len(project.json("history")["runs"]) == len(list(stored.glob("*/run.json")))


def test_every_kind_of_run_keeps_its_counts_scores_and_bill(project, stored):
    for path in stored.glob("*/metrics.json"):
        then = json.loads(path.read_bytes())
        now = project.json("show", path.parent.name, code=0 if then["status"] == "complete" else 3)
        assert (now["counts"], now["usage"]) == (then["counts"], then["usage"]), path
        assert now["metrics"] == pytest.approx(then["metrics"]), path


def test_a_stored_baseline_still_checks_and_its_requests_are_known(project, mock, stored):
    info = json.loads((stored / "scored/run.json").read_bytes())
    items = [json.loads(line) for line in (stored / "scored/items.jsonl").read_bytes().splitlines()]
    for name, text in info["templates"].items():
        project.write(name, text)
    project.table(
        "data.csv", ["mid", "text", "label", "线路"], [(i["id"], i["text"], i["gold"], "1号线") for i in items]
    )
    keys = {key: info["experiment"][key] for key in ("system", "aliases")}
    dataset, floors = {"path": "data.csv", "id": "mid"}, {"floors": {"accuracy": 0.5}}
    project.experiment(mock(lambda request: completion("其他")).url, dataset=dataset, gate=floors, **keys)
    result = project.json("check", "exp.yaml", code=1)
    assert (result["changed"], result["control"]) == (["endpoint", "model"], None)
    assert "exact_rate" in result["gated"]  # It is gated only where the requests' hashes are the baseline's.


def test_a_corpus_run_keeps_its_correction(project, stored):
    then, now = json.loads((stored / "corpus/metrics.json").read_bytes()), project.json("show", "corpus")
    for label, share in then["shares"].items():
        assert (now["shares"][label]["count"], now["shares"][label]["corrected"]) == pytest.approx(
            (share["count"], share["corrected"])
        )


def test_a_corpus_run_resumes_and_compares(project, serve, stored):
    records = shutil.copytree(stored / "corpus", stored / "cut") / "records.jsonl"
    records.write_bytes(b"".join(records.read_bytes().splitlines(keepends=True)[:10]))
    result = project.json("resume", "cut", "-o", "new.csv", "--set", f"model.base_url={serve().url}")
    assert (result["status"], result["usage"]["duplicates"]) == ("complete", 1)
    assert sum(row["corpus_status"] != "empty" for row in project.read_table("new.csv")) == 13
    result = project.json("compare", "corpus", "cut")
    assert (result["items"], result["changed"]) == (13, ["endpoint"])


def test_an_incomplete_run_resumes(project, serve, stored):
    assert project.json("resume", "incomplete", "--set", f"model.base_url={serve().url}")["status"] == "complete"


def test_a_newer_format_gets_a_clear_message(project, stored):
    project.write("runs/scored/run.json", json.dumps({"format": FORMAT + 1}))
    assert "Upgrade harness" in project.error("show", "scored")


@pytest.mark.parametrize(("name", "words"), [("records.jsonl", "line 1"), ("items.jsonl", "line 1"), ("run.json", "")])
def test_damage_is_named_and_never_skipped(project, stored, name, words):
    path = stored / "scored" / name
    path.write_bytes(path.read_bytes()[5:])
    assert f"{name} is damaged: {words}" in project.error("show", "scored")
