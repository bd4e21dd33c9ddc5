"""`harness labels`: review, agree, merge and split, as a user goes through them."""

import random
import shlex

import openpyxl
import pytest
from sklearn.metrics import cohen_kappa_score

from tests.support.project import LABELS, answered, posts
from tests.support.sheets import fill_in, read_sheet, save_sheet, through_libreoffice

TRUTH = {f"{text}😭" if n % 2 else f"={text}": label for n, (text, label) in enumerate(posts(60))}
PLANTED = list(TRUTH)[:4]
HEADER = ["id", "text", "label"]


def with_planted():
    ids = map(str, range(4751234567890123456, 2**63))
    return [[next(ids), text, "其他" if text in PLANTED else label] for text, label in TRUTH.items()]


def follow_hint(project, output, **options):
    return project.cli(*shlex.split(output.splitlines()[-1])[2:], **options).stdout


def labels_of(project, name):
    return {row["text"].removeprefix("'"): row["label"] for row in project.read_table(name)}


@pytest.fixture
def voted(project):
    """A dataset with four wrong labels, and runs of three models that each make mistakes of their own."""
    project.table("data.csv", HEADER, with_planted())
    for name, wrong in {"a": [10, 11], "b": [20, 21], "c": [30, 31]}.items():
        said = answered(TRUTH.items(), wrong)
        project.scored(name, [(*row[1:], answer) for row, (*_, answer) in zip(with_planted(), said, strict=True)])
    return project


@pytest.fixture
def reviewed(voted):
    voted.cli("labels", "review", "a", "b", "c", "-n", 10, "-o", "review.csv")
    fill_in(voted.folder / "review.csv", TRUTH)
    return voted


def test_the_loop_from_review_to_rescore_follows_its_hints(project, serve):
    project.table("data.csv", ["id", "内容", "类别"], with_planted())
    dataset = {"path": "data.csv", "text": "内容", "label": "类别", "id": "id"}
    project.experiment(serve(answers=TRUTH).url, dataset=dataset)
    assert project.json("run", "exp.yaml", "--name", "a")["metrics"]["accuracy"] == pytest.approx(56 / 60)
    output = project.cli("labels", "review", "a", "-n", 5, "-o", "review.xlsx").stdout
    assert "4 disputed and 1 drawn at random" in output
    assert "基础层 (9)" in output

    header, *rows = read_sheet(project.folder / "review.xlsx")
    assert header == ["key", "text", "label"]
    assert {row[1] for row in rows} > set(PLANTED)
    assert {row[2] for row in rows} == {None}
    book = openpyxl.load_workbook(project.folder / "review.xlsx")
    assert book.active.data_validations.count == 1
    assert [cell.value for cell in book.worksheets[1]["A"]] == LABELS

    fill_in(project.folder / "review.xlsx", TRUTH)
    output = follow_hint(project, output)
    assert "changed 4 of 4 suspects, and 0 of 1 random posts" in output
    assert "flatters them" in output
    assert "row 2: 其他 -> 基础层" in output
    assert "Next: harness rescore a exp.yaml" in output
    follow_hint(project, output)
    assert project.json("show", "latest")["metrics"]["accuracy"] == 1
    assert "no random sample" in project.error("run", "exp.yaml", "--set", "dataset=review.xlsx")


def test_runs_of_one_model_share_a_vote(project, serve):
    rows = posts(30)
    wrong = {"m": [0], "n": [1], "o": [1]}
    key = [{"model": m, "post": text, "reply": said} for m in wrong for text, _, said in answered(rows, wrong[m])]
    project.experiment(serve(answers=key).url, rows)
    names = ["m1", "m2", "m3", "n1", "o1"]
    for name in names:
        project.cli("run", "exp.yaml", "--model", name[0], "--name", name)
    result = project.json("labels", "review", *names, "-n", 5, "-o", "review.csv")
    assert result["models"] == [["m1", "m2", "m3"], ["n1"], ["o1"]]
    ranking = [(doubt["text"], doubt["rival"], round(3 * doubt["margin"], 6)) for doubt in result["ranking"]]
    assert ranking == [("第1条微博", "舒适层", -1), ("第0条微博", "保障层", 1)]
    assert (result["suspects"], result["random"]) == (2, 3)


@pytest.mark.parametrize("how", ["gbk", "libreoffice"])
def test_a_sheet_comes_back_after_a_spreadsheet_has_had_it(voted, how):
    sheet = voted.folder / ("review.csv" if how == "gbk" else "review.xlsx")
    voted.cli("labels", "review", "a", "b", "c", "-n", 10, "-o", sheet)
    fill_in(sheet, TRUTH)
    if how == "gbk":
        header, *rows = read_sheet(sheet)
        spare = next(row for row in rows if row[1].removeprefix("'") not in PLANTED)
        save_sheet(sheet, [header, *sorted((row for row in rows if row != spare), key=lambda row: row[1])], "gbk")
    else:
        through_libreoffice([sheet], voted.folder / "saved")
        sheet = voted.folder / "saved" / sheet.name
    result = voted.json("labels", "merge", "data.csv", sheet, "-o", "new.csv")
    assert (result["changed"], result["appended"], result["suspects"]["changed"]) == (4, 0, 4)
    assert read_sheet(voted.folder / "new.csv") == [HEADER, *([*row[:2], TRUTH[row[1]]] for row in with_planted())]


def test_a_dataset_that_was_sorted_and_saved_as_gbk_since_the_run_still_joins(reviewed):
    save_sheet(reviewed.folder / "data.csv", [HEADER, *with_planted()[::-1]], "gbk")
    result = reviewed.json("labels", "merge", "data.csv", "review.csv", "-o", "new.csv")
    assert [change["row"] for change in result["changes"]] == [58, 59, 60, 61]


def test_a_second_review_leaves_out_the_first(reviewed):
    reviewed.cli("labels", "review", "a", "b", "c", "-n", 99, "-o", "again.csv", "--exclude", "review.csv")
    first, second = (labels_of(reviewed, name).keys() for name in ("review.csv", "again.csv"))
    assert second == TRUTH.keys() - first


def test_a_reposted_post_is_reviewed_once_and_mended_everywhere(project):
    project.scored("a", [*answered(posts(30)), *[("转发", "其他", "基础层")] * 5])
    assert project.json("labels", "review", "a", "-n", 5, "-o", "review.csv")["suspects"] == 1
    fill_in(project.folder / "review.csv", {"转发": "基础层"})
    result = project.json("labels", "merge", "a.csv", "review.csv", "-o", "new.csv")
    assert (result["changed"], result["blank"], result["suspects"]) == (5, 4, {"labelled": 1, "changed": 1})


def test_merge_names_the_row_of_each_mistake_and_writes_nothing(reviewed):
    header, *rows = read_sheet(reviewed.folder / "review.csv")
    key, text, label = rows[1]
    other = next(name for name in LABELS if name != label)
    mistakes = {
        "Did you mean 舒适层": [key, text, "舒适"],
        "key was changed": [key[:-3] + ("0" if key[-3] != "0" else "1") + "-1", text, label],
        "key was changed. Restore": ["p0123456789abcdef-1", text, label],
        "Restore it": ["4.75E+15", text, label],
        "key is unknown": ["", "别处的微博", label],
        f"review.csv, row 3 gives this post {label}": [key, text, other],
        "sorted alone": [key, next(row[1] for row in rows if row[1] != text), label],
    }
    for words, row in mistakes.items():
        save_sheet(reviewed.folder / "bad.csv", [header, rows[0], row, *rows[2:]])
        error = reviewed.error("labels", "merge", "data.csv", "review.csv", "bad.csv", "-o", "new.csv")
        assert words in error
        assert "bad.csv, row 3:" in error

    reviewed.table("short.csv", HEADER, [row for row in with_planted() if row[1] != text.removeprefix("'")])
    assert "row 3: the key is unknown" in reviewed.error("labels", "merge", "short.csv", "review.csv", "-o", "new.csv")
    assert not (reviewed.folder / "new.csv").exists()
    for taken in ("data.csv", "review.csv"):
        assert "exists" in reviewed.error("labels", "merge", "data.csv", "review.csv", "-o", taken)
    assert read_sheet(reviewed.folder / "data.csv") == [HEADER, *with_planted()]


def test_an_alias_is_no_change_and_an_unused_label_needs_the_experiment(project):
    project.experiment(rows=[("甲", "自我实现层"), ("乙", "其他")], aliases={"自我实现层": "共鸣层"})
    project.table("sheet.csv", ["text", "label"], [("甲", "共鸣层"), ("乙", " 基础层")])
    command = ["labels", "merge", "data.csv", "sheet.csv", "-o", "new.csv"]
    assert "add --experiment" in project.error(*command)
    assert project.json(*command, "--experiment", "exp.yaml")["changed"] == 1
    assert labels_of(project, "new.csv") == {"甲": "自我实现层", "乙": "基础层"}


def test_a_new_sample_is_appended_once_and_disagreements_of_runs_never(voted):
    voted.cli("sample", "data.csv", "-n", 30, "-o", "first.csv")
    fill_in(voted.folder / "first.csv", TRUTH)
    voted.cli("sample", "data.csv", "-n", 10, "-o", "more.csv", "--exclude", "first.csv")
    fill_in(voted.folder / "more.csv", TRUTH)
    first, more = (read_sheet(voted.folder / name) for name in ("first.csv", "more.csv"))
    more[1][2] = ""
    save_sheet(voted.folder / "more.csv", more)
    result = voted.json("labels", "merge", "first.csv", "more.csv", "-o", "both.csv")
    assert (result["appended"], result["changed"], result["blank"], result["rows"]) == (9, 0, 1, 39)
    assert read_sheet(voted.folder / "both.csv") == first + more[2:]
    assert voted.json("labels", "merge", "both.csv", "more.csv", "-o", "same.csv")["appended"] == 0

    voted.cli("sample", "--disagree", "a", "b", "-n", 4, "-o", "differ.csv")
    fill_in(voted.folder / "differ.csv", TRUTH)
    voted.table("few.csv", ["text", "label"], posts(6))
    assert "no random sample" in voted.error("labels", "merge", "few.csv", "differ.csv", "-o", "new.csv")


def annotate(project, name, seed, encoding="utf-8-sig", keys=True):
    """Labels a copy of sheet.csv with a few slips and gaps, and sorts it. Returns the labels by the posts' texts."""
    rng = random.Random(seed)
    given = {text: rng.choices([label, rng.choice(LABELS), ""], [8, 2, 1])[0] for text, label in TRUTH.items()}
    header, *rows = read_sheet(project.folder / "sheet.csv")
    rows = [[key, text, given[text.removeprefix("'")]] for key, text, _ in rng.sample(rows, len(rows))]
    save_sheet(project.folder / name, [row[not keys :] for row in [header, *rows]], encoding)
    return given


@pytest.mark.parametrize("keys", [True, False])
def test_annotators_are_compared_and_their_disagreements_settled(project, keys):
    project.table("corpus.csv", ["text"], [[text] for text in TRUTH])
    project.cli("sample", "corpus.csv", "-n", 60, "-o", "sheet.csv")
    a, b = annotate(project, "a.csv", 1), annotate(project, "b.csv", 2, "gbk", keys)
    both = [text for text in TRUTH if a[text] and b[text]]
    differ = [text for text in both if a[text] != b[text]]
    result = project.json("labels", "agree", "a.csv", "b.csv")
    assert (result["items"], result["disagreements"]) == (len(both), len(differ))
    assert result["rated_once"] == sum(bool(a[text]) != bool(b[text]) for text in TRUTH) > 0
    assert result["kappa"] == pytest.approx(cohen_kappa_score([a[text] for text in both], [b[text] for text in both]))
    assert result["intervals"]["kappa"][0] < result["kappa"] < result["intervals"]["kappa"][1]
    assert sum(pair["items"] for pair in result["confused"]) == len(differ)

    output = follow_hint(project, project.cli("labels", "agree", "a.csv", "b.csv").stdout)
    header, *rows = read_sheet(sheet := project.folder / "labels-disputed.xlsx")
    assert header == ["key", "text", "label", "a.csv", "b.csv"]
    assert {row[1]: row[2:] for row in rows} == {text: [None, a[text], b[text]] for text in differ}
    fill_in(sheet, TRUTH)
    follow_hint(project, output)
    expected = {text: TRUTH[text] if text in differ else a[text] or b[text] for text in TRUTH}
    assert labels_of(project, "a-settled.csv") == expected


def test_agreement_says_what_is_undefined_or_cannot_be_measured(project):
    for name, rows in {"a": posts(12), "b": posts(12), "c": [*posts(11), ("第11条微博", "其它")]}.items():
        project.table(f"{name}.csv", ["text", "label"], rows)
    result = project.json("labels", "agree", "a.csv", "b.csv", "c.csv")
    assert (result["kappa"], result["undefined"], result["agreement"]) == (None, ["kappa"], pytest.approx(34 / 36))
    assert "Only c.csv has the label '其它'" in result["notes"][-1]
    output = project.cli("labels", "agree", "a.csv", "c.csv", "-o", "settle.csv").stdout
    fill_in(project.folder / "settle.csv", {"第11条微博": "其它"})
    assert "1 changed" in follow_hint(project, output)
    project.experiment()
    assert "c.csv, row 13: '其它'" in project.error("labels", "agree", "a.csv", "c.csv", "--experiment", "exp.yaml")

    project.table("one.csv", ["text", "label"], [*posts(1), ("别的", "基础层")])
    output = project.cli("labels", "agree", "a.csv", "one.csv").stdout
    assert "Kappa and alpha are undefined" in output
    assert "nan" not in output
    project.table("far.csv", ["text", "label"], [("别的", "基础层")])
    assert "No post is labelled in two" in project.error("labels", "agree", "a.csv", "far.csv")
    assert "named twice" in project.error("labels", "agree", "a.csv", "./a.csv")
    assert "at least two" in project.error("labels", "agree", "a.csv")


def test_split_holds_out_what_sample_would_and_keeps_copies_apart(project):
    rows = [[str(n), *post] for n, post in enumerate([*posts(40), *[("转发微博", "其他")] * 20])]
    project.table("data.csv", HEADER, rows)
    project.experiment()
    output = project.cli("labels", "split", "data.csv", "--holdout", 15, "-o", "t.csv", "--experiment", "exp.yaml")
    (_, *rest), (header, *held) = (read_sheet(project.folder / name) for name in ("t.csv", "t-holdout.csv"))
    assert (header, len(held)) == (HEADER, 15)
    assert held == [row for row in rows if row in held]
    assert rest == [row for row in rows if row[1] not in {text for _, text, _ in held}]
    assert f"{45 - len(rest)} further copies" in output.stdout
    assert f"{len(rest)} posts" in follow_hint(project, output.stdout)

    project.cli("sample", "data.csv", "-n", 60, "--holdout", 15, "-o", "s.csv")
    assert sorted(row["text"] for row in project.read_table("s-holdout.csv")) == sorted(row[1] for row in held)
    assert "leaves none" in project.error("labels", "split", "data.csv", "--holdout", 60, "-o", "u.csv")
    assert "t-holdout.csv exists" in project.error("labels", "split", "t.csv", "--holdout", 1, "-o", "t-holdout.csv")


def test_a_sampled_row_is_labelled_alone_and_its_copies_keep_their_labels(project):
    project.table("data.csv", ["text", "label"], [("转发", "其他")] * 3 + posts(2))
    project.cli("sample", "data.csv", "-n", 5, "-o", "sheet.csv")
    header, *rows = read_sheet(project.folder / "sheet.csv")
    key, text, *_ = next(row for row in rows if row[0].endswith("-2"))
    save_sheet(project.folder / "sheet.csv", [header[:3], [key, text, "基础层"]])
    result = project.json("labels", "merge", "data.csv", "sheet.csv", "-o", "new.csv")
    assert [change["row"] for change in result["changes"]] == [3]


def test_a_new_post_is_appended_with_its_settled_label(project):
    project.table("data.csv", ["text", "label"], posts(6))
    for name, label in (("a.csv", "基础层"), ("b.csv", "保障层")):
        project.table(name, ["text", "label"], [*posts(6), ("新来的微博", label)])
    project.cli("labels", "agree", "a.csv", "b.csv", "-o", "settle.csv")
    fill_in(project.folder / "settle.csv", {"新来的微博": "舒适层"})
    project.cli("labels", "merge", "data.csv", "a.csv", "b.csv", "settle.csv", "-o", "new.csv")
    assert labels_of(project, "new.csv") == dict(posts(6)) | {"新来的微博": "舒适层"}


@pytest.mark.parametrize(("labels", "command"), [(None, "init"), (["a", "b"], "init"), (LABELS, "run")])
def test_the_hint_after_a_split_works_with_no_stored_run(project, serve, labels, command):
    if labels:
        project.experiment(serve(answers=TRUTH).url, labels=labels)
    project.table("mine.csv", ["内容 [原文]", "类别"], TRUTH.items())
    columns = ("--text", "内容 [原文]", "--label", "类别")
    output = project.cli("labels", "split", "mine.csv", "--holdout", 20, "-o", "tune.csv", *columns).stdout
    assert f"Next: harness {command} " in output
    assert "40" in follow_hint(project, output)
