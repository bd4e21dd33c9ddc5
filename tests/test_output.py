"""Users' text stays text in the terminal, Markdown, XML and pictures."""

import re
import sys
import time
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from PIL import Image, ImageChops
from rich.cells import cell_len

from harness.output.wording.figures import money, points
from tests.support.mock import completion
from tests.support.project import answered, posts
from tests.support.terminal import on_a_terminal

NASTY = "[doge][/cy]\x1b[2J\x07\u202e😭"


@pytest.fixture
def two_runs(project):
    rows = [(NASTY, "其他"), *posts(60)]
    project.scored("a", answered(rows))
    project.scored("b", answered(rows, wrong=[0]))


def test_a_pipe_gets_no_control_code_and_the_next_command(project, two_runs):
    for command in (["show", "b"], ["compare", "a", "b"], ["history"], ["accept", "a"]):
        shown = project.cli(*command).stdout
        assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", shown)
        assert shown.splitlines()[-1].startswith("Next: harness ")
    assert "[doge][/cy]" in project.cli("show", "b").stdout


@pytest.mark.parametrize("encoding", ["gbk", "ascii"])
def test_a_console_without_unicode_does_not_crash(project, two_runs, encoding):
    env = {"PYTHONIOENCODING": encoding}
    assert "[doge]" in project.cli("compare", "a", "b", env=env).stdout
    assert "recall/其他" in project.json("show", "b", env=env)["metrics"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads a Linux pseudo-terminal")
def test_a_terminal_gets_aligned_columns_and_colour_only_if_wanted(project, two_runs):
    assert "\x1b[1m" in on_a_terminal(project, "compare", "--all", "a", "b")
    plain = on_a_terminal(project, "compare", "--all", "a", "b", NO_COLOR="1")
    assert "\x1b" not in plain
    assert max(map(cell_len, plain.splitlines())) <= 80
    rows = [line for line in plain.splitlines() if re.match(r"(recall/\S+|macro_f1) +\d", line)]
    assert len(rows) > 6
    assert len({cell_len(line.partition(" to ")[0]) for line in rows}) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads a Linux pseudo-terminal")
def test_a_terminal_shows_how_far_a_run_is(project, mock):
    def respond(request):
        time.sleep(2 * (len(server.seen) == 30))  # The bar is drawn by the clock.
        return completion("其他")

    server = mock(respond)
    project.experiment(server.url, posts(30), model={"concurrency": 1})
    assert "29 of 30 replies" in on_a_terminal(project, "run", "exp.yaml")


def test_markdown_and_junit_hold_posts_and_labels_as_text(project):
    label, post = "<i>*a*|\x01", "<img src=x>|**粗** [链](http://a.b) `码` &amp; ]]>"
    rows = [(f"{post} {n}", label) for n in range(12)] + [("别的", "其他")]
    project.experiment(rows=rows, labels=[label, "其他"])
    for name, said in (("a", label), ("b", "其他")):
        project.scored(name, [(text, gold, said) for text, gold in rows], "--experiment", "exp.yaml")
    project.cli("check", "exp.yaml", "--baseline", "a", "--run", "b", "--markdown", "a.md", "--junit", "a.xml", code=1)
    tokens = MarkdownIt().enable("table").parse((project.folder / "a.md").read_text(encoding="utf-8"))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert f"{post} 0" in [child.content for child in inline]
    assert "recall/<i>*a*|\ufffd" in [
        case.get("name") for case in ElementTree.parse(project.folder / "a.xml").iter("testcase")
    ]


def test_the_heatmap_draws_chinese_and_has_a_column_for_unparsed_replies(project):
    def heatmap(label, last_answer):
        project.scored("a", [("一", label, label), ("二", "层", last_answer)], "--runs-dir", label + last_answer)
        with Image.open(project.folder / (label + last_answer) / "a/confusion_matrix.png") as picture:
            return picture.convert("L")

    # Missing glyphs would all be drawn as the same box.
    assert ImageChops.difference(heatmap("舒", "层"), heatmap("适", "层")).getbbox()
    assert heatmap("舒", "无").width > heatmap("鸣", "层").width


def test_help_loads_no_heavy_library_and_compare_no_matplotlib(project, two_runs):
    def loaded(*arguments):
        return project.cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr

    assert not re.search("numpy|pydantic|openai", loaded("--help"))
    assert not re.search("matplotlib|openai", loaded("compare", "a", "b"))
    assert "matplotlib" in loaded("compare", "a", "b", "--chart", "chart.png")


def test_a_tiny_figure_keeps_its_digits():
    assert [points(size) for size in (-0.0003, 0.0123, 0)] == ["0.03 points", "1.2 points", "0.0 points"]
    amounts = (0.000091, 0.05, 0.5, 1234.5, 0)
    assert [money(amount, "")[:-1] for amount in amounts] == ["0.000091", "0.050", "0.50", "1,234.50", "0.00"]


def test_a_control_code_in_an_error_leaves_the_junit_file_readable(project):
    project.error("check", "no\x01ne.yaml", "--junit", "a.xml")
    assert "no\ufffdne.yaml" in ElementTree.parse(project.folder / "a.xml").find(".//error").text


def test_a_gain_that_misses_a_floor_is_never_called_improved_in_ci(project):
    project.experiment(rows=posts(60), gate={"floors": {"accuracy": 0.95}})
    for name, wrong in (("a", range(30)), ("b", range(6))):
        project.scored(name, answered(posts(60), wrong), "--experiment", "exp.yaml")
    project.cli("check", "exp.yaml", "--baseline", "a", "--run", "b", "--markdown", "a.md", "--junit", "a.xml", code=1)
    summary, junit = ((project.folder / name).read_text(encoding="utf-8") for name in ("a.md", "a.xml"))
    assert "demand: failed (floor missed)" in summary and "improved" not in (summary + junit).lower()
