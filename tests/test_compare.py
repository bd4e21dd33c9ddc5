"""`harness compare`, `score` and `rescore`."""

import os
import random
import sys

import pytest
from scipy.stats import binomtest

from tests.support.project import answered, posts


def test_a_regression_exits_1_and_says_where(project):
    rows = posts(120)
    project.scored("a", answered(rows, wrong=[1, 2]))
    project.scored("b", random.Random(0).sample(answered(rows, wrong=range(0, 90, 6)), 120))

    result = project.json("compare", "a", "b", code=1)

    assert [result[key] for key in ("verdict", "items", "fixed", "broken", "changed")] == ["regressed", 120, 2, 15, []]
    accuracy = result["metrics"]["accuracy"]
    assert [accuracy[key] for key in ("a", "b", "delta")] == pytest.approx([118 / 120, 105 / 120, -13 / 120])
    assert accuracy["p"] == pytest.approx(binomtest(2, 17).pvalue)
    assert result["metrics"].keys() == project.json("show", "a")["metrics"].keys()
    assert result == project.json("compare", "a", "b", code=1)
    shown = project.cli("compare", "a", "b", code=1).stdout
    assert shown.startswith("Regressed: b is worse than a")
    assert "recall/基础层 fell 75.0 points" in shown.splitlines()[0]
    assert "基础层 → 保障层: from 0 to 15" in shown
    assert project.json("compare", "b", "a")["verdict"] == "improved"


def test_a_mixed_result_fails_the_gate(project):
    project.scored("a", answered(posts(120), wrong=range(0, 90, 6)))
    project.scored("b", answered(posts(120), wrong=range(1, 90, 6)))
    assert project.json("compare", "a", "b", code=1)["verdict"] == "mixed"


@pytest.mark.parametrize(("size", "words"), [(12, "too few posts"), (600, "still allows a drop of up to")])
def test_no_clear_change_says_what_it_cannot_rule_out(project, size, words):
    project.scored("a", answered(posts(size), wrong=[0]))
    project.scored("b", answered(posts(size), wrong=[1, 2]))
    lead = project.cli("compare", "a", "b").stdout.splitlines()[0]
    assert words in lead
    assert ("too few" in lead) == (size == 12)


def test_different_datasets_compare_their_shared_posts_under_bs_gold(project):
    rows = answered(posts(40))
    project.scored("a", rows[:30])
    project.scored(
        "b", [(text, "其他" if n == 6 else gold, said) for n, (text, gold, said) in enumerate(rows) if n >= 5]
    )
    result = project.json("compare", "a", "b")
    assert (result["items"], result["changed"]) == (25, ["dataset"])
    assert result["changes"]["dataset"] == "5 posts removed, 10 posts added, 1 gold label changed"
    assert result["metrics"]["accuracy"]["a"] == result["metrics"]["accuracy"]["b"] == 24 / 25
    assert "under B's gold labels" in result["notes"][0]


def test_runs_that_cannot_be_compared_never_pass(project):
    rows = answered(posts(40))
    project.scored("whole", rows)
    project.scored("under_half", rows[:19])
    project.scored("half", rows[:20])
    project.scored("fewer_labels", [row for row in rows if row[1] != "其他"])
    assert "overlap under half" in project.error("compare", "whole", "under_half")
    assert "overlap under half" in project.error("compare", "under_half", "whole")
    assert project.json("compare", "whole", "half")["items"] == 20
    assert "different labels" in project.error("compare", "whole", "fewer_labels")


def test_a_limited_run_compares_on_its_own_posts(project):
    project.experiment(rows=posts(100))
    project.cli("run", "exp.yaml", "--name", "a")
    project.cli("run", "exp.yaml", "--name", "b", "--limit", 20)
    assert project.json("compare", "a", "b")["items"] == 20


def test_posts_pair_by_id_only_where_the_texts_agree(project):
    header = ["mid", "text", "label", "answer"]
    project.table("a.csv", header, [(1, "同", "x", "x"), (2, "同", "x", "y"), (3, "甲", "y", "y"), (4, "乙", "y", "x")])
    project.table("b.csv", header, [(2, "同", "x", "y"), (1, "同", "x", "x"), (4, "甲", "y", "y"), (3, "乙", "y", "x")])
    for name in "ab":
        project.cli("score", f"{name}.csv", "--predicted", "answer", "--id", "mid", "--name", name)
    result = project.json("compare", "a", "b")
    assert (result["items"], result["fixed"], result["broken"]) == (4, 0, 0)


def test_duplicates_with_different_gold_labels_pair_like_with_like(project):
    rows = [("同", "x", "x"), ("同", "y", "y"), ("甲", "y", "y")]
    project.scored("a", rows)
    project.scored("b", rows[::-1])
    result = project.json("compare", "a", "b")
    assert (result["changed"], result["fixed"], result["broken"]) == ([], 0, 0)


def test_copies_of_one_broken_post_are_no_regression(project):
    rows = answered(posts(60))
    project.scored("a", rows + [("转发", "其他", "其他")] * 20)
    project.scored("b", rows + [("转发", "其他", "基础层")] * 20)
    result = project.json("compare", "a", "b")
    assert (result["verdict"], result["broken"], result["metrics"]["accuracy"]["p"]) == ("no_clear_change", 20, 1)


def test_what_changed_and_a_falling_exact_rate_are_pointed_out(project, serve):
    key = [{"post": text, "reply": gold} for text, gold in posts(30)]
    key += [{"post": text, "reply": f"答案：{gold}", "model": "chatty"} for text, gold in posts(30)]
    project.experiment(serve(answers=key).url, posts(30))
    project.write("new.j2", "请仔细分类。\n微博：{{ text }}")
    project.cli("run", "exp.yaml", "--name", "a")
    project.cli(
        "run", "exp.yaml", "--name", "b", "--prompt", "new.j2", "--model", "chatty", "--set", "model.params.seed=1"
    )
    assert project.json("compare", "a", "b")["changed"] == ["prompt", "model", "params"]
    shown = project.cli("compare", "a", "b").stdout
    assert all(words in shown for words in ("- 请分类。", "+ 请仔细分类。", "exact_rate fell from 100.0% to 0.0%"))


@pytest.mark.parametrize(
    ("gate", "code", "verdict", "missed"),
    [
        ({}, 1, "regressed", []),
        ({"metrics": ["recall/其他"]}, 0, "no_clear_change", []),
        ({"metrics": ["accuracy"], "tolerance": 0.1}, 0, "no_clear_change", []),
        ({"alpha": 0.001}, 0, "no_clear_change", []),
        ({"alpha": 0.001, "floors": {"recall/基础层": 0.6, "accuracy": 0.95}}, 1, "no_clear_change", ["accuracy"]),
    ],
)
def test_the_gate_is_bs(project, gate, code, verdict, missed):
    project.experiment(gate=gate)
    project.scored("a", answered(posts(120)))
    project.scored("b", answered(posts(120), wrong=range(0, 48, 6)), "--experiment", "exp.yaml")
    result = project.json("compare", "a", "b", code=code)
    assert (result["verdict"], result["floors_missed"]) == (verdict, missed)


def test_a_floor_that_cannot_be_measured_is_an_error(project):
    project.experiment(rows=posts(5), gate={"floors": {"recall/其他": 0.5}})
    assert "can't be measured" in project.error("run", "exp.yaml")
    project.experiment(gate={"floors": {"precision/其他": 0}})
    project.scored("a", answered(posts(5)), "--experiment", "exp.yaml")
    assert "can't be measured" in project.error("compare", "a", "a")


def test_score_joins_gold_labels_from_a_second_file(project):
    rows = answered(posts(200), wrong=[10, 199])
    project.table(
        "all.csv",
        ["微博正文", "模型"],
        [(text, "不知道" if n == 11 else said) for n, (text, _, said) in enumerate(rows)],
    )
    project.table("gold.csv", ["text", "需求层次"], posts(20)[::-1])
    result = project.json("score", "all.csv", "--predicted", "模型", "--gold", "gold.csv")
    assert (result["counts"]["items"], result["counts"]["unparsed"], result["metrics"]["accuracy"]) == (20, 1, 0.9)
    project.table("gold.csv", ["text", "label"], [*posts(20), ("别处的", "其他")])
    assert "row 22" in project.error("score", "all.csv", "--predicted", "模型", "--gold", "gold.csv")


def test_rescore_takes_todays_gold_and_parsing_with_no_request(project, serve):
    endpoint = serve(answers={"甲": "其他", "乙": "自我实现层"})
    project.experiment(endpoint.url, [("甲", "舒适层"), ("乙", "共鸣层")])
    assert project.json("run", "exp.yaml", "--name", "a")["metrics"]["accuracy"] == 0
    project.experiment(endpoint.url, [("乙", "共鸣层"), ("甲", "其他")], aliases={"自我实现层": "共鸣层"})
    assert project.json("rescore", "a", "exp.yaml")["metrics"]["accuracy"] == 1
    assert endpoint.count() == 2


def test_a_report_never_overwrites_data(project):
    project.scored("a", answered(posts(6)))
    assert "looks like your data" in project.error("compare", "a", "a", "--html", "a.csv")
    assert len(project.read_table("a.csv")) == 6


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_file_whose_name_came_out_of_a_gbk_archive_is_read(project):
    project.table(name := os.fsdecode("数据.csv".encode("gbk")), ["text", "label", "answer"], answered(posts(6)))
    assert project.json("score", name, "--predicted", "answer")["metrics"]["accuracy"] == 1


def test_labels_pair_whatever_their_case(project):
    project.scored("a", [("甲", "Yes", "Yes"), ("乙", "No", "Yes")])
    project.scored("b", [("甲", "yes", "yes"), ("乙", "no", "no")])
    result = project.json("compare", "a", "b")
    assert (result["fixed"], result["metrics"]["accuracy"]["a"], result["changed"]) == (1, 0.5, [])


def test_a_floor_covers_the_posts_that_only_b_has(project):
    project.experiment(gate={"floors": {"accuracy": 0.9}})
    project.scored("a", answered(posts(30)))
    project.scored("b", answered(posts(40), wrong=range(30, 40)), "--experiment", "exp.yaml")
    assert project.json("compare", "a", "b", code=1)["floors"] == [{"metric": "accuracy", "floor": 0.9, "value": 0.75}]
