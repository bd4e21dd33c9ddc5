"""Slices by time, cross-tables, and shares corrected slice by slice."""

import random
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from harness.errors import InputError
from harness.inputs.periods import period_in, read_periods
from harness.inputs.tables.problems import Problems
from tests.support.mock import completion
from tests.support.project import LABELS, answered, posts
from tests.support.sliced_corpus import corrected_slices


def periods(cells, name="hour"):
    problems = Problems(Path("corpus.csv"))
    found = read_periods(period_in(f"posted:{name}"), cells, range(2, len(cells) + 2), problems)
    problems.raise_errors()
    return found


FORMS = [
    "{t:%Y-%m-%d %H:%M:%S}",
    "{t:%Y-%m-%dT%H:%M:%S}.250+08:00",
    "{t.year}/{t.month}/{t.day} {t.hour}:{t:%M}",
    "{t:%Y.%m.%d  %H:%M} 来自 iPhone 15",
    "发布于 {t.year}年{t.month}月{t.day}日 星期四 {t.hour}时{t:%M}分",
    "{t:%Y年%m月%d日} {half}{t:%I:%M}",
    "{t:%a %b %d %H:%M:%S} +0800 {t.year}",
    "{t:%a, %d %b %Y %H:%M:%S} GMT",
    "{t:%B} {t.day}, {t.year} {t:%I:%M %p}",
    "{t.day}-{t:%b-%y %H:%M}",
    "{t.month}/{t.day}/{t.year} {t:%I:%M:%S %p}",
    "{t:%d.%m.%Y %H:%M}",
    "{t:%d/%m/%y %H:%M}",
    "{t:%y}-{t.month}-{t.day} {t:%H:%M}",
    "{t:%Y%m%d%H%M%S}",
    "{t:%Y%m%d %H:%M}",
    "{serial:.8f}",
    "{stamp}",
    "{stamp}123",
]


@pytest.mark.parametrize("form", FORMS)
def test_a_column_of_dates_is_read_as_pandas_reads_the_times_behind_it(form):
    rng = random.Random(form)
    times = [datetime(2024, 12, 20) + timedelta(minutes=rng.randrange(600_000), seconds=7) for _ in range(150)]
    cells = [
        form.format(
            t=t,
            half="下午" if t.hour >= 12 else "凌晨",
            serial=(t - datetime(1899, 12, 30)) / timedelta(1),
            stamp=int(t.timestamp()),
        )
        for t in times
    ]
    index = pd.DatetimeIndex(times)
    for name, frequency in (("year", "Y"), ("month", "M"), ("day", "D"), ("hour", "h")):
        assert periods(cells, name) == list(index.to_period(frequency).astype(str))
    assert periods(cells, "week") == [f"{year}-W{week:02}" for year, week, _ in index.isocalendar().values]
    assert periods(cells, "hour-of-day") == [f"{hour:02}:00" for hour in index.hour]


def test_what_a_cell_leaves_open_is_not_guessed():
    unread = ["03月05日 12:30", "3-5 12:30", "今天 12:30", "5分钟前", "Mar-26", "5-Mar", "2026-02-30", "0000-00-00"]
    unread += ["2026", "2026.1", "1.77E+12", "4750000000000001", "12", "maybe", "#####", "1.2.3", "NaT", "May"]
    months = ["2026-03", "2026年3月", "202603", "Mar 2026", "２０２６／３／５", "20260305", "46086", '="2026-03-05"']
    assert periods([*unread, "", *months], "month") == ["(unreadable)"] * len(unread) + [""] + ["2026-03"] * len(months)
    assert periods(["2026-03", "2026-03-05"], "day") == ["(unreadable)", "2026-03-05"]
    assert periods(["2026-03-05", "2026-03-05 0:10"]) == ["(unreadable)", "2026-03-05 00:00"]
    with pytest.raises(InputError, match="needs a date and a time"):
        periods(["2026-03-05", ""])


def test_the_whole_column_tells_the_day_from_the_month_or_else_the_user_does():
    assert periods(["03/04/2026", "13/04/2026"], "month") == ["2026-04"] * 2
    assert periods(["03/04/2026", "03/14/2026"], "month") == ["2026-03"] * 2
    assert periods(["03/04/2026", "2025-01-20"], "year") == ["2026", "2025"]
    assert periods(["03/04/2026", "2025-01-20"], "month:mdy") == ["2026-03", "2025-01"]
    with pytest.raises(InputError, match=r"row 3.*ambiguous.*month:dmy for 2026-04-03, .*month:mdy for 2026-03-04"):
        periods(["2026-01-20", "03/04/2026"], "month")
    with pytest.raises(InputError, match="ambiguous"):
        periods(["25/03/26"], "month")
    with pytest.raises(InputError, match="different orders, as in 04/13/2026, 13/04/2026"):
        periods(["13/04/2026", "04/13/2026"], "month")


def test_every_period_is_kept_and_small_values_are_gathered_and_said(project, mock):
    days = [datetime(2026, 1, 1) + timedelta(n // 2, hours=9 * (n % 2)) for n in range(140)] + ["刚刚", None]
    rows = [[text, day, f"user{min(n, 69)}"] for n, ((text, _), day) in enumerate(zip(posts(142), days, strict=True))]
    book, said = openpyxl.Workbook(), dict(posts(142))
    for row in [["text", "发布时间", "user"], *rows]:
        book.active.append(row)
    book.save(project.folder / "corpus.xlsx")
    server = mock(lambda request: completion(said[request.post]))
    project.write("prompt.j2", "{{ row }}\n微博：{{ text }}")
    project.experiment(server.url, dataset={"path": "data.csv", "slices": ["发布时间：Hour", "user", "gone:month"]})
    done = project.cli("predict", "exp.yaml", "corpus.xlsx", "-o", "out.csv", "--name", "all")
    assert "row 142: 1 cell can't be read" in done.stderr
    assert not any(":hour" in request.body["messages"][0]["content"] for request in server.seen)

    slices = project.json("show", "all")["slices"]
    hours = {s["value"]: s["shares"] for s in slices if s["column"] == "发布时间:hour"}
    assert list(hours) == [f"{day:%Y-%m-%d %H}:00" for day in days[:140]] + ["(unreadable)", ""]
    assert [[label for label, share in shares.items() if share["count"]] for shares in hours.values()] == [
        [label] for label in said.values()
    ]
    users = {s["value"]: s["denominator"] for s in slices if s["column"] == "user"}
    assert (len(users), users["user69"], users["(all others)"], sum(users.values())) == (51, 73, 20, 142)
    whole = project.cli("show", "all", "--all").stdout
    assert "gathers the remaining 20" in done.stdout
    for shown in (whole, (project.runs / "all/report.html").read_text(encoding="utf-8")):
        assert all(words in shown for words in ("has 70 values", "gathers the remaining 20", *list(hours)[:-1]))
    with Image.open(project.runs / "all/shares_over_time.png") as picture:
        assert len(picture.convert("L").getcolors()) > 10

    project.cli("sample", "corpus.xlsx", "-n", 5, "-o", "sheet.csv", "--experiment", "exp.yaml")
    assert list(project.read_table("sheet.csv")[0]) == ["key", "text", "label", "发布时间", "user"]


def test_a_bad_slice_is_refused_before_any_request_and_its_hint_works(project, mock):
    server = mock(lambda request: completion("其他"))
    project.table("corpus.csv", ["text", "date"], [["一", "3/4/2026"], ["二", "5/4/2026"]])
    project.experiment(server.url)
    predict = ("predict", "exp.yaml", "corpus.csv", "-o", "out.csv", "--slice")
    for name, words in {"date:month": "date:month:dmy", "date:moth": "week, day", "dates:day": "mean date?"}.items():
        assert words in project.error(*predict, name)
    assert not server.seen
    project.table("scored.csv", ["text", "label", "said", "date"], [["一", "a", "a", "3/4/2026"], ["二", "b", "a", ""]])
    result = project.json("score", "scored.csv", "--predicted", "said", "--slice", "date:month:dmy")
    assert [(s["value"], s["metrics"]["accuracy"]) for s in result["slices"]] == [("2026-04", 1), ("", 0)]


def test_a_stored_corpus_is_sliced_anew_with_no_request(project):
    project.experiment(rows=posts(6))
    project.table("corpus.csv", ["text", "line"], [(text, n % 3) for n, (text, _) in enumerate(posts(30))])
    project.cli("predict", "exp.yaml", "corpus.csv", "-o", "out.csv", "--name", "some", "--limit", 11)
    (project.folder / "corpus.csv").unlink()
    slices = project.json("show", "some", "--slice", "line")["slices"]
    asked = Counter((row["line"], row["some_predicted"]) for row in project.read_table("out.csv"))
    counts = {(s["value"], label): share["count"] for s in slices for label, share in s["shares"].items()}
    assert +Counter(counts) == {key: count for key, count in asked.items() if key[1]}
    assert sum(s["denominator"] for s in slices) == 11


def test_gathered_slices_are_in_a_comparison_too(project):
    for name, wrong in (("a", ()), ("b", range(55, 60))):
        rows = [(*row, f"{n:02}") for n, row in enumerate(answered(posts(60), wrong))]
        project.table(f"{name}.csv", ["text", "label", "said", "user"], rows)
        project.cli("score", f"{name}.csv", "--predicted", "said", "--name", name, "--slice", "user")
    _, out, _ = project.run("compare", "a", "b", "--json")
    assert '"value": "(all others)", "posts": 10, "accuracy": [1.0, 0.5]' in out
    assert "slices_gathered" in out


def test_a_slice_is_corrected_by_its_own_labelled_posts_or_marked_raw(project, serve):
    """The model takes 保障层 for 舒适层, but only in February."""
    rng = random.Random(0)
    months = [1] * 300 + [2] * 300 + [3] * 30
    rows = [(f"第{n}条", rng.choice(LABELS[:3]), f"2026/{month}/9") for n, month in enumerate(months)]
    said = {text: "舒适层" if (gold, date) == ("保障层", "2026/2/9") else gold for text, gold, date in rows}
    sample = rng.sample(rows, 160)
    project.table("corpus.csv", ["text", "date"], [(text, date) for text, _, date in rows])
    project.table("data.csv", ["text", "label", "date"], sample)
    project.table("january.csv", ["text", "label", "date"], rows[:100])
    project.experiment(serve(answers=said).url)
    project.cli("predict", "exp.yaml", "corpus.csv", "-o", "out.csv", "--name", "all", "--slice", "date:month")
    project.cli("run", "exp.yaml", "--name", "sample")
    before = {path: path.read_bytes() for path in (project.runs / "all").iterdir()}

    result = project.json("show", "all", "--correct-with", "sample", "--tables", "t.xlsx", "--chart", "time.svg")
    labelled, truth = Counter(date for *_, date in sample), Counter((date, gold) for _, gold, date in rows)
    assert [(s["basis"], s["labelled"]) for s in result["slices"]] == [
        (basis, labelled[f"2026/{month}/9"]) for month, basis in ((1, "corrected"), (2, "corrected"), (3, "raw"))
    ]
    january, february, march = (s["shares"]["保障层"] for s in result["slices"])
    assert january["corrected"] == pytest.approx(truth["2026/1/9", "保障层"] / 300)
    assert february["raw"] == 0 < february["ci"][0] < truth["2026/2/9", "保障层"] / 300 < february["ci"][1]
    assert (march["corrected"], march["ci"]) == (None, None)
    assert "sample_uneven" not in str(result["share_findings"])

    report = (project.folder / result["report"]).read_text(encoding="utf-8")
    assert all(f"<b>{share['corrected']:.1%}</b>" in report for share in (result["shares"]["保障层"], february))
    assert before == {path: path.read_bytes() for path in (project.runs / "all").iterdir()}
    book = openpyxl.load_workbook(project.folder / "t.xlsx")
    cells = {row[:2]: row[2:] for row in book["Corrected by date month"].values}
    figures = (300, labelled["2026/2/9"], 0, february["corrected"], *february["ci"], "corrected")
    assert cells["2026-02", "保障层"] == pytest.approx(figures)
    assert cells["2026-03", "保障层"][3:] == (None, None, None, "raw")
    counts = pd.read_excel(project.folder / "t.xlsx", "Counts by date month", index_col=0, engine="openpyxl")
    oracle = pd.crosstab(np.array([f"2026-0{month}" for month in months]), np.array(list(said.values())))
    assert counts.loc[oracle.index, oracle.columns].values.tolist() == oracle.values.tolist()
    assert "2026-02" in (project.folder / "time.svg").read_text(encoding="utf-8")

    by_year = project.json("show", "all", "--slice", "date:year", "--correct-with", "sample")
    assert [(s["value"], s["shares"]) for s in by_year["slices"]] == [("2026", result["shares"])]
    assert by_year["report"] != result["report"]
    assert "dataset.slices" in project.error("show", "sample", "--slice", "date:year")

    project.cli("run", "exp.yaml", "--name", "january", "--set", "dataset=january.csv")
    shown = project.cli("show", "all", "--correct-with", "january").stdout
    assert "100% of it has date:month 2026-01, but 48% of the corpus" in shown
    assert shown.endswith("--open --correct-with january\n")


def test_corrected_shares_by_slice_cover_the_truth():
    covered = [covers for seed in range(12) for _, _, covers, _ in corrected_slices("right on 85%", seed)]
    assert len(covered) > 500
    assert np.mean(covered) >= 0.93
