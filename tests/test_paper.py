"""`--tables` and `--chart`: a paper's tables and pictures."""

import hashlib
import shutil
import zipfile
from datetime import date
from urllib.parse import urlsplit

import openpyxl
import pytest
from PIL import Image
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from harness.version import VERSION
from tests.support.mock import completion
from tests.support.project import LABELS, ROOT, answered, posts


def sheets(project, name):
    """By sheet: each row's other cells, under its first."""
    book = openpyxl.load_workbook(project.folder / name)
    return {sheet.title: {row[0]: row[1:] for row in sheet.values if row[0]} for sheet in book}


def test_a_runs_tables_hold_real_numbers_and_its_method_but_no_address(project, mock):
    rows = answered(posts(60), wrong=[0, 1, 2, 7, 13])
    said = {text: answer for text, _, answer in rows}
    server = mock(lambda request: completion(said[request.post]))
    project.experiment(server.url, posts(60), model={"params": {"temperature": 0}})
    project.cli("run", "exp.yaml", "--name", "v1")
    result = project.json("show", "v1", "--tables", "paper/t.xlsx", "--chart", "paper/matrix.svg")
    assert (result["tables"], result["chart"]) == ("paper/t.xlsx", "paper/matrix.svg")

    found, (_, gold, answers) = sheets(project, "paper/t.xlsx"), zip(*rows, strict=True)
    scores = zip(*precision_recall_fscore_support(gold, answers, labels=LABELS), strict=True)
    matrix = confusion_matrix(gold, answers, labels=LABELS).tolist()
    for label, (*figures, support), counts in zip(LABELS, scores, matrix, strict=True):
        expected = (*figures, *result["intervals"][f"f1/{label}"], support)
        assert found["Scores by label"][label] == pytest.approx(expected)
        assert found["Confusion matrix"][label] == (*counts, support)
    assert openpyxl.load_workbook(project.folder / "paper/t.xlsx").active["B2"].number_format == "0.000"
    method = next(iter(found["Method"]))
    digest = hashlib.sha256((project.folder / "prompt.j2").read_bytes()).hexdigest()[:12]
    facts = ("scripted", str(date.today()), digest, "temperature 0", "60 labelled posts", "95% intervals", VERSION)
    assert [fact for fact in facts if fact not in method] == []

    picture = (project.folder / "paper/matrix.svg").read_text(encoding="utf-8")
    assert all(words in picture for words in ("Confusion matrix: v1", "scripted", *LABELS))
    assert urlsplit(server.url).netloc not in picture + str(found)


def test_no_picture_gives_away_the_servers_address(project, mock):
    servers = [mock(lambda request: completion("其他")) for _ in "ab"]
    for place, server in zip("ab", servers, strict=True):
        project.experiment(server.url, posts(12))
        project.cli("run", "exp.yaml", "--name", "v1", "--runs-dir", place)
    # Two servers at different addresses give the same picture, to the byte.
    assert len({(project.folder / place / "v1/confusion_matrix.png").read_bytes() for place in "ab"}) == 1

    project.cli("predict", "exp.yaml", "data.csv", "-o", "out.csv", "--name", "all")
    for command in (["show", "a/v1"], ["compare", "a/v1", "b/v1"], ["show", "all"]):
        project.cli(*command, "--chart", "chart.svg")
        picture = (project.folder / "chart.svg").read_text(encoding="utf-8")
        assert "scripted" in picture and "127.0.0.1" not in picture, command
    project.cli("show", "a/v1", "--chart", "chart.pdf")
    assert (project.folder / "chart.pdf").read_bytes().startswith(b"%PDF")


def test_comparisons_and_rankings_have_tables_and_pictures(project):
    project.scored("a", answered(posts(90)))
    project.scored("b", answered(posts(90), range(20)))
    result = project.json("compare", "a", "b", "--tables", "c.xlsx", "--chart", "c.pdf", code=1)
    found, change = sheets(project, "c.xlsx"), result["metrics"]["accuracy"]
    assert found["Differences"]["accuracy"] == pytest.approx(
        (1, 70 / 90, -20 / 90, *change["ci"], change["p_adjusted"], "worse")
    )
    assert found["Scores by label"]["基础层"][2:4] == pytest.approx((1, 11 / 15))
    for side, counts in (("A", [15, 0]), ("B", [11, 4])):
        matrix = found[f"Confusion matrix {side}"]
        assert [matrix["基础层"][matrix["True label"].index(label)] for label in LABELS[:2]] == counts
    assert (project.folder / "c.pdf").read_bytes().startswith(b"%PDF")

    result = project.json("rank", "b", "a", "--metric", "accuracy", "--tables", "r.xlsx", "--chart", "r.PNG")
    found = sheets(project, "r.xlsx")
    assert list(found["Ranking"])[:3] == ["Run", "a", "b"]
    assert found["Ranking"]["b"][1:4] == pytest.approx((70 / 90, *result["runs"][1]["ci"]))
    assert found["Recall by label"]["基础层"] == pytest.approx((1, 11 / 15, 15))
    with Image.open(project.folder / "r.PNG") as picture:
        assert round(picture.info["dpi"][0]) == 300


def test_a_tested_confidence_has_its_table(project, mock):
    said = {text: (answer, 0.9 if answer == gold else 0.6) for text, gold, answer in answered(posts(40), range(10))}
    server = mock(lambda request: completion('{{"label": "{}", "sure": {}}}'.format(*said[request.post])))
    project.experiment(server.url, posts(40), confidence={"json": "sure"})
    project.cli("run", "exp.yaml", "--name", "v1")
    project.cli("show", "v1", "--tables", "t.xlsx")
    found = sheets(project, "t.xlsx")["Accuracy by confidence"]
    assert (found["any"][:3], found["0.9 or more"][:3]) == ((1, 40, 0.75), (0.75, 30, 1))


def test_corpus_runs_compare_by_their_shares(project, mock):
    server = mock(
        lambda request: completion("其他" if request.body["model"] == "a" or "1" in request.post else "基础层")
    )
    project.experiment(server.url, posts(10))
    for name in "ab":
        project.cli("predict", "exp.yaml", "data.csv", "-o", f"{name}.csv", "--model", name, "--name", name)
    project.cli("compare", "a", "b", "--tables", "t.xlsx", "--chart", "c.svg")
    found = sheets(project, "t.xlsx")
    assert found["Shares"]["其他"] == (10, 1, 1, 0.1)
    assert found["Moves"]["其他"] == (9, 0, 0, 0, 0, 1)
    picture = (project.folder / "c.svg").read_text(encoding="utf-8")
    assert "100.0% → 10.0%" in picture
    assert urlsplit(server.url).netloc not in picture


def test_users_text_stays_text_and_an_undefined_score_is_blank(project):
    labels, columns = ["=1+1", "<r>x</r>", "010", "$a$"], ["[站/点]:*" + "😭" * 20 + end for end in "甲乙"]
    rows = [(f"第{n}条", label, label.replace("$a$", "010"), "=A1", "1-2") for n, label in enumerate(labels)]
    project.table("odd.csv", ["text", "label", "said", *columns], rows)
    project.cli("score", "odd.csv", "--predicted", "said", "--name", "odd", *(f"--slice={name}" for name in columns))
    project.cli("show", "odd", "--tables", "t.xlsx")
    found = sheets(project, "t.xlsx")
    assert set(labels) < found["Scores by label"].keys()
    assert found["Scores by label"]["$a$"][:2] == (None, 0)
    by_slice = [list(rows) for name, rows in found.items() if "站" in name]
    assert by_slice == [[columns[0], "=A1"], [columns[1], "1-2"]]
    assert all(len(name.encode("utf-16-le")) <= 62 for name in found)
    with zipfile.ZipFile(project.folder / "t.xlsx") as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())


def test_only_our_own_unedited_workbook_is_replaced(project):
    project.scored("a", answered(posts(12)))
    for _ in range(2):
        project.cli("show", "a", "--tables", "t.xlsx")
    book = openpyxl.load_workbook(project.folder / "t.xlsx")
    book.active["H1"] = "my notes"
    book.save(project.folder / "t.xlsx")
    assert "not an unedited workbook" in project.error("show", "a", "--tables", "t.xlsx")
    assert openpyxl.load_workbook(project.folder / "t.xlsx").active["H1"].value == "my notes"
    assert "must end in .xlsx" in project.error("show", "a", "--tables", "a.csv")
    assert ".png, .svg or .pdf" in project.error("show", "a", "--tables", "new.xlsx", "--chart", "c.jpg")
    assert not (project.folder / "new.xlsx").exists()


def test_an_incomplete_run_has_no_tables(project, serve):
    project.experiment(serve("--balance", 3).url, posts(12))
    project.cli("run", "exp.yaml", "--name", "half", code=3)
    assert "harness resume" in project.error("show", "half", "--tables", "t.xlsx", code=3)
    assert not (project.folder / "t.xlsx").exists()


def test_every_stored_run_has_tables(project):
    shutil.copytree(ROOT / "tests/stored", project.folder / "stored")
    folders = sorted(path.parent for path in project.folder.glob("stored/**/run.json"))
    assert folders
    for folder in folders:
        code, _, error = project.run("show", folder, "--tables", "t.xlsx")
        assert (code == 0 and "Method" in sheets(project, "t.xlsx")) or "is incomplete" in error
