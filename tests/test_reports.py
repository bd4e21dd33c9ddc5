"""The HTML reports, in a real browser."""

import os
import re
import shlex
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import harness
from harness.output.html.prompt_diff import folded_changes
from tests.support.gallery import MANY_LABELS, RULES, make_nights, make_reports, report_of
from tests.support.mock import completion, failure
from tests.support.project import ROOT, answered, posts
from tests.support.sheets import fill_in, read_sheet

HOSTILE = '</script><!--<img src="http://127.0.0.1:1/x" onerror="window.hacked=1"><script>window.hacked=1</script>'
QUIET = ["background-networking", "component-update", "sync", "quic"]
PHONE = {"width": 390, "height": 844}
A4 = {"width": 718, "height": 1047}  # Inside margins of a centimetre.
LAPTOP = {"width": 1280, "height": 800}
MISPLACED = (ROOT / "tests/support/layout.js").read_text(encoding="utf-8")
UNREADABLE = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  const box = (each) => each.getBoundingClientRect();
  for (const each of all(".scroll")) each.scrollLeft = each.scrollWidth;
  const isWhole = (each) => box(each).left >= 0 && box(each).right <= innerWidth;
  return [
    ...(document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : []),
    ...all("th[scope=row], .trend text").filter((each) => !isWhole(each)).map((each) => `hidden: ${each.textContent}`),
    ...all(".reply, #rows td").filter((each) => box(each).width < 300).map((each) => `narrow: ${each.textContent}`),
  ];
}"""


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if not path:
        pytest.skip("there is no Chromium on PATH or in $CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[f"--disable-{name}" for name in QUIET])


@pytest.fixture
def visit(browser, project):
    """Opens a report, and fails the test on any request, console message or script that is not the page's own."""
    page, trouble = browser.new_page(), []
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)

    def open_report(name):
        page.goto((project.folder / name).as_uri())
        return page

    yield open_report
    assert (trouble, page.evaluate("window.hacked"), page.locator("img").count()) == ([], None, 0)
    page.close()


def listed(page):
    return page.locator("#rows td:first-child").all_text_contents()


def test_a_cell_lists_its_posts_with_their_raw_replies_and_search_finds_one(project, serve, visit):
    key = dict(posts(60)) | {"第1条微博": "答案：舒适层", "第7条微博": "舒适层", "第2条微博": "难说"}
    project.experiment(serve(answers=key).url, posts(60))
    project.cli("run", "exp.yaml", "--name", "a")
    page = visit("runs/a/report.html")
    assert listed(page) == ["第1条微博", "第2条微博", "第7条微博"]
    expect(page.locator("#problems")).to_contain_text("难说")
    expect(page.get_by_text("2 of 10 保障层 posts went to 舒适层")).to_be_visible()

    page.click('.matrix [data-gold="保障层"][data-answer="舒适层"]')
    assert listed(page) == ["第1条微博", "第7条微博"]
    expect(page.locator("#rows .reply")).to_have_text("答案：舒适层")
    page.focus('.matrix [data-gold="其他"][data-answer="其他"]')
    page.keyboard.press("Enter")
    assert len(listed(page)) == 10
    expect(page.locator("#posts")).to_be_focused()

    visit("runs/a/report.html").get_by_role("searchbox").fill("第４２条")
    assert listed(page) == ["第42条微博"]


def test_hostile_text_stays_text_everywhere(project, serve, visit):
    label = '<b id="bold">"&'
    endpoint = serve(answers={HOSTILE: HOSTILE, "好": label})
    project.table("data.csv", ["text", "label", "来源"], [(HOSTILE, label, HOSTILE), ("好", "其他", "")])
    project.write("b.j2", HOSTILE + "微博：{{ text }}")
    project.experiment(endpoint.url, labels=[label, "其他"], dataset={"path": "data.csv", "slices": "来源"})
    project.cli("run", "exp.yaml", "--name", "a")
    project.cli("run", "exp.yaml", "--name", "b", "--prompt", "b.j2")
    project.cli("compare", "a", "b", "--html", "both.html")
    for name in ("runs/b/report.html", "both.html"):
        page = visit(name)
        page.locator(".matrix button").first.click()
        assert listed(page) == [HOSTILE]
        assert page.locator("#rows .reply").first.text_content() == HOSTILE
        assert page.locator("#bold").count() == 0


def test_a_comparison_shows_the_edit_the_broken_posts_and_the_doubtful_gold(project, serve, visit):
    rows = [*posts(60), ("=标错了", "其他")]
    wrong = {"a": [3, 60], "b": [*range(0, 60, 6), 60]}
    key = [
        {"model": name, "post": text, "reply": said} for name in "ab" for text, _, said in answered(rows, wrong[name])
    ]
    project.experiment(serve(answers=key).url, rows)
    project.cli("run", "exp.yaml", "--name", "a", "--model", "a")
    project.write("prompt.j2", "请仔细分类！\n微博：{{ text }}\n")
    project.cli("run", "exp.yaml", "--name", "b", "--model", "b")
    page = visit(project.json("compare", "a", "b", code=1)["report"])

    expect(page.locator("h1")).to_contain_text("Regressed")
    assert [page.locator(f".diff {tag}").all_text_contents() for tag in ("del", "ins")] == [["。"], ["仔细", "！"]]
    assert page.locator("#rows tr").first.locator("td").all_text_contents() == [
        "第0条微博",
        "基础层",
        "基础层",
        "保障层",
    ]
    expect(page.locator('.matrix [data-gold="基础层"][data-answer="保障层"]')).to_contain_text("+10")
    page.click('.card[data-view="fixed"]')
    assert listed(page) == ["第3条微博"]
    expect(page.locator("#suspects")).to_contain_text("flatters the score")
    with page.expect_download() as download:
        page.get_by_text("Save a sheet for review").click()
    download.value.save_as(sheet := project.folder / "review.csv")
    assert [row[1:] for row in read_sheet(sheet)] == [["text", "label"], ["'=标错了", ""]]
    fill_in(sheet, {"=标错了": "基础层"})
    assert project.json("labels", "merge", "data.csv", sheet, "-o", "new.csv")["suspects"]["changed"] == 1


def test_doubtful_gold_labels_are_listed_by_their_margin(project, visit):
    rows = answered(posts(30), wrong=[2, 5, 20])
    project.scored("a", rows)
    project.scored("b", [(*rows[2][:2], "其他"), *answered(posts(30), wrong=[20])[3:], *rows[:2]])
    page = visit(project.json("compare", "a", "b")["report"])
    page.get_by_text("the most doubtful first").click()
    assert listed(page) == ["第20条微博", "第2条微博"]


def test_a_large_corpus_is_listed_a_page_at_a_time(project, visit):
    project.experiment(rows=posts(14_000))
    project.cli("predict", "exp.yaml", "data.csv", "-o", "out.csv", "--name", "all")
    page = visit("runs/all/report.html")
    expect(page.locator("#found")).to_contain_text("25 of 14,000 posts")
    page.click("#more")
    assert len(listed(page)) == 225
    page.get_by_role("searchbox").fill("第13999条")
    assert listed(page) == ["第13999条微博"]


def test_the_trend_has_only_nights_each_on_its_date_with_its_verdict_and_cause(project, mock, visit):
    make_nights(project, mock, "qrot  oq")
    project.cli("check", "exp.yaml", "--run", "day1", "--html", "night.html", code=1)
    page = visit("night.html")
    marks = page.locator(".trend .night")
    states = ["passed", "failed", "outage", "outage", "passed"]
    assert marks.evaluate_all("all => all.map(mark => mark.classList[1])") == states
    centres = [box["x"] + box["width"] / 2 for box in (mark.bounding_box() for mark in marks.all())]
    days = [7 * (x - centres[0]) / (centres[-1] - centres[0]) for x in centres]
    assert days == pytest.approx([0, 1, 2, 6, 7], abs=0.02)
    expect(page.locator(".trend line.link")).to_have_count(1)
    rows = page.locator("#trend > table tbody tr")
    expect(rows).to_contain_text([re.compile(r"2026-03-0\d.*day6.*No result.*Insufficient", re.S), "day2", "Regressed"])
    expect(rows.last).to_contain_text("the model has drifted: accuracy fell")
    expect(page.locator("#trend")).to_contain_text("Of 5 nights, 2 passed, 1 failed and 2 had no result.")
    assert "day3" not in page.locator("#trend").text_content()
    page.set_viewport_size(PHONE)
    assert page.evaluate(MISPLACED) == page.evaluate(UNREADABLE) == []

    nights = project.cli("history", "--chart", "trend.svg").stdout.partition("Nights of")[2].partition("\n\n")[0]
    assert "Regressed (day1): the model drifted" in nights and nights.count("No result") == 2
    assert "█▁  █" in nights and " !xx" in nights and "day3" not in nights
    picture = (project.folder / "trend.svg").read_text(encoding="utf-8")
    assert all(words in picture for words in ("Nights of demand", "No result", "the model drifted", "Other runs"))


def test_the_page_of_an_outage_has_the_trend_too(project, mock, visit):
    make_nights(project, mock, "qo")
    page = visit("night.html")
    expect(page.locator("h1")).to_contain_text("No result")
    expect(page.locator("#trend")).to_contain_text("The last to pass was on 2026-03-0")
    expect(page.locator(".trend .outage.night")).to_have_count(1)


def test_every_report_is_readable_on_a_phone_and_fits_on_paper(project, mock, visit):
    for kind, path in make_reports(project, mock, MANY_LABELS).items():
        page = visit(path)
        for media, size in (("print", A4), ("screen", LAPTOP), ("screen", PHONE)):
            page.emulate_media(media=media)
            page.set_viewport_size(size)
            assert (kind, size, page.evaluate(MISPLACED)) == (kind, size, [])
        assert (kind, page.evaluate(UNREADABLE)) == (kind, [])
        if kind == "moved":
            move = page.locator(".moves button").first
            move.click()
            assert len(listed(page)) == int(move.text_content())
        if kind == "search":
            expect(page.locator("#changes ins").first).to_have_text("务必")


def test_back_and_reload_give_the_same_posts(project, visit):
    project.scored("a", answered(posts(240), wrong=range(0, 240, 5)))
    project.scored("b", answered(posts(6)))
    page = visit("runs/a/report.html")
    mistakes = listed(page)
    page.click('.matrix [data-gold="保障层"][data-answer="保障层"]')
    page.go_back()
    expect(page.locator("#rows td:first-child")).to_have_text(mistakes)
    page.select_option("[name=gold]", "保障层")
    page.get_by_role("searchbox").fill("微博")
    page.click("#more")
    controls = "[...new FormData(document.forms.filters)]"
    before = listed(page), page.evaluate(controls)
    assert len(before[0]) == 40
    visit("runs/b/report.html").go_back()
    assert (listed(page), page.evaluate(controls)) == before
    page.reload()
    assert (listed(page), page.evaluate(controls)) == before


@pytest.mark.parametrize("rules", [RULES, RULES.replace("\n", "")], ids=["many lines", "one line"])
def test_a_small_edit_in_a_long_prompt_is_in_view(project, visit, rules):
    project.experiment(rows=posts(12))
    for name, text in (("a", rules), ("b", rules.replace("规则50：", "规则50：务必"))):
        project.write("prompt.j2", text + "微博：{{ text }}")
        project.cli("run", "exp.yaml", "--name", name)
    page = visit(project.json("compare", "a", "b")["report"])
    diff = page.locator(".diff")
    expect(diff.locator("ins")).to_have_text("务必")
    assert diff.locator("ins").bounding_box()["y"] - diff.bounding_box()["y"] < 150
    assert "规则10：" not in diff.inner_text() and "规则50：" in diff.inner_text()
    diff.locator("summary").first.click()
    assert "规则10：" in diff.inner_text()


def test_slices_past_the_fiftieth_are_gathered_and_the_page_says_so(project, visit):
    rows = [(*row, f"城市{n if n >= 50 else n + 100}") for n, row in enumerate(posts(60))]
    rows += [(f"另{n}", "其他", f"城市{n + 100}") for n in range(50)]
    project.table("data.csv", ["text", "label", "city"], rows)
    project.experiment(dataset={"path": "data.csv", "slices": "city"})
    for command in (["run", "exp.yaml"], ["predict", "exp.yaml", "data.csv", "-o", "out.csv", "--slice", "city"]):
        page = visit(report_of(project, *command))
        expect(page.locator(".note", has_text="(all others)")).to_contain_text("60")
        page.get_by_role("button", name="(all others)").click()
        assert listed(page) == [text for text, _ in posts(60)[50:]]


def test_a_corpus_lists_the_posts_of_a_label_and_its_corrected_shares_have_a_report(project, serve, visit):
    project.experiment(serve(answers=dict(posts(60)) | {"第2条微博": "难说"}).url, posts(60))
    page = visit(report_of(project, "predict", "exp.yaml", "data.csv", "-o", "out.csv", "--name", "all"))
    page.select_option("[name=answer]", "保障层")
    assert listed(page) == [text for text, _ in posts(60)[1::6]]
    page.locator("#shares tr", has_text="舒适层").locator("td").first.click()
    assert len(listed(page)) == 9
    page.locator("#shares").get_by_role("button", name="unparsed").click()
    assert listed(page) == ["第2条微博"]
    page.get_by_text("List their posts").click()
    page.select_option("[name=answer]", "其他")
    page.get_by_text("List the 10 among all posts").click()
    assert len(listed(page)) == 10

    project.cli("run", "exp.yaml", "--name", "sample")
    page = visit(report_of(project, "show", "all", "--correct-with", "sample"))
    expect(page.locator("#shares tr", has_text="舒适层")).to_contain_text(re.compile("15.0%.*16.7%", re.S))


def test_the_list_explains_a_count_that_differs_from_the_cell(project, visit):
    rows = [(f"第{n}条", "基础层") for n in range(30)] + [("好", "保障层")]
    project.scored("a", answered(rows, wrong=range(11)))
    project.scored("b", answered(rows, wrong=range(7, 20)))
    page = visit(project.json("compare", "a", "b")["report"])
    page.get_by_text("from 11 to 13").click()
    assert len(listed(page)) == 20
    expect(page.locator("#explained")).to_contain_text(
        "4 in both, 7 only in A, and 9 only in B. That makes 11 in A and 13"
    )


def test_with_repeats_the_list_says_how_many_replies_its_posts_have(project, mock, visit):
    gold = dict(posts(12))
    server = mock(lambda seen: completion("其他" if seen[:2] == ("第0条微博", 2) else gold.get(seen.post, "好")))
    project.experiment(server.url, posts(12), repeats=3)
    page = visit(report_of(project, "run", "exp.yaml", "--name", "a"))
    cell = page.locator('.matrix [data-gold="基础层"][data-answer="基础层"]')
    cell.click()
    assert (cell.text_content(), len(listed(page))) == ("5", 2)
    expect(page.locator("#explained")).to_contain_text("5 replies")
    expect(page.get_by_text("TP, FP, FN and TN count replies")).to_be_visible()
    project.cli("run", "exp.yaml", "--name", "b", "--fresh")
    visit(project.json("compare", "a", "b")["report"]).click('.matrix [data-gold="基础层"][data-answer="基础层"]')
    expect(page.locator("#explained")).to_contain_text("1.7 from 5 such replies in A, and 2 from 6 in B")


def test_a_gain_that_misses_a_floor_is_one_message(project, serve, visit):
    wrong = {"a": range(30), "b": range(6)}
    key = [{"model": m, "post": text, "reply": said} for m in "ab" for text, _, said in answered(posts(60), wrong[m])]
    project.experiment(serve(answers=key).url, posts(60), gate={"floors": {"accuracy": 0.95}})
    for name in "ab":
        project.cli("run", "exp.yaml", "--name", name, "--model", name)
    shown = project.cli("compare", "a", "b", "--html", "both.html", code=1).stdout
    header = visit("both.html").locator("header")
    expect(header.locator("h1")).to_contain_text(re.compile("▼ Floor missed: accuracy is 0.900.*better than a"))
    assert shown.startswith("Floor missed") and "Improved" not in shown + header.text_content()


def test_search_by_keyboard(project, serve, visit):
    rows = [("停水了，WiFi 也断了", "基础层"), ("ｗｉｆｉ很快", "舒适层"), ("又停水", "基础层"), ("随便", "其他")]
    project.experiment(serve(answers=dict(rows) | {"随便": "与停水无关。答案：其他"}).url, rows)
    page = visit(report_of(project, "run", "exp.yaml"))
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.focus(".matrix button")
    page.keyboard.type("/wifi")
    assert page.locator("#rows mark").all_text_contents() == ["WiFi", "ｗｉｆｉ"]
    page.keyboard.type("\u3000停水")
    assert (listed(page), page.locator("#rows mark").all_text_contents()) == ([rows[0][0]], ["停水", "WiFi"])
    page.keyboard.press("Escape")
    assert len(listed(page)) == 4
    page.keyboard.type("停水")
    assert len(listed(page)) == 3
    page.select_option("[name=within]", "posts")
    assert listed(page) == [rows[0][0], "又停水"]
    page.select_option("[name=gold]", "其他")
    page.get_by_role("button", name="Clear").click()
    assert len(listed(page)) == 4


def test_the_script_speaks_the_language_of_the_page(project, visit):
    project.table("a.csv", ["text", "label", "answer"], [*answered(posts(12)), ("难", "其他", "")])
    project.cli("score", "a.csv", "--predicted", "answer", "--name", "a", env={"HARNESS_LANG": "zh"})
    page = visit("runs/a/report.html")
    expect(page.locator("html")).to_have_attribute("lang", "zh")
    page.select_option("[name=answer]", "(unparsed)")
    assert listed(page) == ["难"]
    assert re.findall("[A-Za-z{}]+", page.locator("#posts").inner_text()) == []


def test_a_ranking_lists_its_posts_as_the_other_reports_do(project, visit):
    for name, wrong in {"a": [0, 1, 2], "b": [0, 1], "c": [0, 1, 5]}.items():
        project.scored(name, answered(posts(30), wrong))
    page = visit(project.json("rank", "a", "b", "c")["report"])
    assert sorted(listed(page)) == ["第0条微博", "第1条微博"]
    page.keyboard.type("/第1条")
    assert listed(page) == ["第1条微博"]
    expect(page.locator("#rows td").last).to_contain_text("舒适层 ×3")
    expect(page.locator("#suspects")).to_contain_text("Save a sheet for review")


def test_the_command_that_an_incomplete_report_gives_finishes_the_run(project, mock, visit):
    server = mock(lambda seen: failure(402, "No money") if len(server.seen) > 3 else completion("其他"))
    project.experiment(server.url, posts(12))
    project.cli("run", "exp.yaml", "--name", "a", "--runs-dir", "my runs", code=3)
    command = visit("my runs/a/report.html").locator("#incomplete code").text_content()
    server.respond = lambda seen: completion("其他")
    assert project.json(*shlex.split(command)[1:])["status"] == "complete"


def test_an_incomplete_run_of_a_function_gives_no_command(project, visit):
    def broken(messages):
        raise RuntimeError("The pipeline is down")

    with pytest.raises(Exception, match="pipeline is down"):
        harness.run_experiment(project.experiment(rows=posts(6)), model=broken, name="a", runs_dir=project.runs)
    project.cli("show", "a", code=3)
    note = visit("runs/a/report.html").locator("#incomplete")
    expect(note).to_contain_text("Incomplete")
    expect(note.locator("code")).to_have_count(0)


def test_an_english_prompts_changes_are_marked_in_whole_words():
    pieces = folded_changes("Which emotion does this tweet express?", "Which feeling does the tweet express?")
    assert [text for tag, text in pieces if tag != "same"] == ["emotion", "feeling", "this", "the"]
