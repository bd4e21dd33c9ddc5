"""`harness compare`."""

import random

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
    assert "10 new posts" in result["notes"][0] and "under B's gold labels" in result["notes"][1]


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


def test_a_report_never_overwrites_data(project):
    project.scored("a", answered(posts(6)))
    assert "looks like your data" in project.error("compare", "a", "a", "--html", "a.csv")
    assert len(project.read_table("a.csv")) == 6


def test_labels_pair_whatever_their_case(project):
    project.scored("a", [("甲", "Yes", "Yes"), ("乙", "No", "Yes")])
    project.scored("b", [("甲", "yes", "yes"), ("乙", "no", "no")])
    result = project.json("compare", "a", "b")
    assert (result["fixed"], result["metrics"]["accuracy"]["a"], result["changed"]) == (1, 0.5, [])


def test_a_comparison_fits_one_screen_with_one_p_value_a_row(project):
    rows = [(f"第{n}条", f"类{n % 40}") for n in range(800)]
    project.scored("a", [(text, gold, gold) for text, gold in rows])
    project.scored("b", [(text, gold, "类0" if n % 40 < 12 else gold) for n, (text, gold) in enumerate(rows)])
    short, whole = (project.cli("compare", "a", "b", *more, code=1).stdout for more in ([], ["--all"]))
    assert len(short.splitlines()) <= 25 < len(whole.splitlines())
    assert all(
        words in short for words in ("Regressed", "worse", "Left out: metrics that moved (", "Worst confusion", "Next:")
    )
    assert "kappa" in whole
    assert "p adj" not in whole


def test_posts_that_a_lacks_are_scored_apart_at_the_top(project):
    project.scored("a", answered(posts(60)))
    project.scored("b", answered(posts(60)) + [(text, gold, "?") for text, gold in posts(120)[60:]])
    found = project.json("compare", "a", "b")["findings"]
    apart = {"code": "new_posts", "posts": 60, "accuracy": 0, "macro_f1": 0, "parsed_rate": 0, "shared_accuracy": 1}
    assert apart in found
    assert "60 new posts" in project.cli("compare", "a", "b").stdout.splitlines()[1]


def test_posts_in_the_prompt_are_named_wherever_the_score_is_shown(project):
    project.experiment(rows=[(f"{text} http://t.cn/A1", gold) for text, gold in posts(30)])
    project.cli("run", "exp.yaml", "--name", "a")
    project.write("prompt.j2", "例：第17条微博 → 其他\n微博：{{ text }}")
    project.cli("run", "exp.yaml", "--name", "b")
    found = {"code": "posts_in_prompt", "run": "b", "posts": 1, "examples": ["第17条微博 http://t.cn/A1"]}
    assert found in project.json("show", "b")["findings"]
    assert "flatters the score" in project.cli("compare", "a", "b", "--html", "out.html").stdout
    for report in ("out.html", "runs/b/report.html", "runs/b/metrics.json"):
        assert "flatters the score" in (project.folder / report).read_text(encoding="utf-8")
