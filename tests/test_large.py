"""Corpora that are not held in memory, and reports that list a sample."""

import json
import random
import re
from collections import Counter

import numpy as np
import pytest

from harness import lazy
from harness.errors import InputError
from harness.inputs import text_file
from harness.inputs.dataset import Source, load_corpus
from harness.inputs.tables import json_rows, raw
from harness.output.html import listed_posts as html_sample
from harness.scoring import arrays
from tests.support.project import LABELS, answered, posts

# Bounds so low that a few hundred posts are many.
LOW_BOUNDS = """
import harness.lazy, harness.output.html.listed_posts as sample
harness.lazy.IN_MEMORY, sample.LISTED_WHOLE, sample.MOST_POSTS = 7, 100, 60
"""


def with_low_bounds(project, *commands):
    project.prelude = LOW_BOUNDS
    for command in commands:
        project.cli(*command.split())
    project.prelude = ""


def listed_posts(path):
    page = path.read_text(encoding="utf-8")
    data = json.loads(re.search(r'<script[^>]* id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])
    return page, [post for piece in data["pieces"] for post in piece], data["answers"]


@pytest.fixture
def small_bounds(monkeypatch):
    monkeypatch.setattr(lazy, "IN_MEMORY", 7)
    monkeypatch.setattr(text_file, "_BLOCK", 101)
    monkeypatch.setattr(json_rows, "_LINES_A_PIECE", 5)


def test_a_corpus_past_the_bounds_gives_the_same_files_and_pays_once(project, serve):
    rng = random.Random(0)
    texts = [f"第{rng.randrange(200)}条\n微博" if n % 40 else "" for n in range(300)]
    said = {text: rng.choice([*LABELS[:3], "不知道"]) for text in texts if text}
    other = {text: rng.choice([label, label, "其他"]) for text, label in said.items()}
    project.table("corpus.csv", ["city", "text"], [(f"城{n % 3}", text) for n, text in enumerate(texts)])
    endpoint = serve(answers=said)
    project.experiment(endpoint.url, model={"cache_hours": 0})
    project.experiment(serve(answers=other).url, file="other.yaml")
    with_low_bounds(
        project,
        "predict exp.yaml corpus.csv -o a.csv --name a --slice city",
        "predict other.yaml corpus.csv -o b.csv --name b --limit 250",
        "compare a b --html low.html",
        "sample --disagree a b -n 20 -o low-disagree.csv",
        "sample corpus.csv -n 40 --holdout 10 -o low.csv",
    )
    rows = project.read_table("a.csv")
    assert [(row["text"], row["a_predicted"]) for row in rows] == [
        (text, said.get(text, "").replace("不知道", "")) for text in texts
    ]
    assert Counter(record["origin"] for record in project.records("a"))["model"] == len(said)
    assert json.loads((project.runs / "a" / "metrics.json").read_bytes()) == project.json("show", "a")

    asked = [row for row in project.read_table("b.csv") if row["b_status"] in ("ok", "unparsed")]
    moved = sum(said[row["text"]] != other[row["text"]] for row in asked)
    assert (len(asked), project.json("compare", "a", "b")["moved"]) == (250, moved)
    project.cli("sample", "--disagree", "a", "b", "-n", 20, "-o", "disagree.csv")
    project.cli("sample", "corpus.csv", "-n", 40, "--holdout", 10, "-o", "usual.csv")
    for low, usual in [("low-disagree", "disagree"), ("low", "usual"), ("low-holdout", "usual-holdout")]:
        assert project.read_table(f"{low}.csv") == project.read_table(f"{usual}.csv")

    page, listed, answers = listed_posts(project.folder / "low.html")
    assert len(listed) == 60 and "60 of the 250 posts" in page
    cells = {tuple(answers[run[0]][1] for run in post[4]) for post in listed}
    assert cells == {(said[row["text"]], other[row["text"]]) for row in asked}

    # A kill leaves some of the records, and the last of them torn.
    records = project.runs / "a" / "records.jsonl"
    lines = records.read_bytes().splitlines(keepends=True)
    records.write_bytes(b"".join(lines[:100]) + lines[100][:30])
    paid = {json.loads(line)["text"] for line in lines[:100]}
    with_low_bounds(project, "resume a -o again.csv")
    assert project.read_table("again.csv") == rows
    assert sum(record["origin"] == "model" for record in project.records("a")[100:]) == len(said) - len(paid)


def test_a_large_scored_report_lists_every_cell_and_counts_all(project):
    rows = answered(posts(400), wrong={5, *range(6, 400, 6)})
    project.table("said.csv", ["text", "label", "answer"], rows)
    with_low_bounds(project, "score said.csv --predicted answer --name a")
    page, listed, answers = listed_posts(project.runs / "a" / "report.html")
    assert len(listed) == 60 and "60 of the 400 posts" in page
    assert {(post[1], answers[post[4][0][0]][0]) for post in listed} == {row[1:] for row in rows}
    assert all(("mistakes" in post[2]) == (post[1] != answers[post[4][0][0]][0]) for post in listed)
    assert re.search(r'value="mistakes".*?>67<', page, re.DOTALL)


def test_a_sample_of_long_posts_stays_small():
    chosen = html_sample.sample_of_cells(5000, [np.arange(5000) // 4990], lambda _: 100_000)
    assert len(chosen) == 50 and set(range(4990, 5000)) <= set(chosen)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_stream_is_read_as_a_whole_file_is(project, small_bounds, encoding, suffix):
    texts = [f"第{n % 30}条微博，地铁今天又晚点了\n真的很生气" for n in range(80)]
    lines = [json.dumps({"text": text}, ensure_ascii=False) for text in texts]
    content = "\n".join(lines) if suffix == "jsonl" else "text\n" + "".join(f'"{text}"\n' for text in texts)
    path = project.write(f"corpus.{suffix}", content, encoding)
    items = load_corpus(Source(path)).items
    assert [item.text for item in items] == texts
    assert [item.key.split("-")[1] for item in items] == [str(n // 30 + 1) for n in range(80)]
    assert items[-1] == items[70:][9]


def test_late_damage_is_named_by_its_line(project, small_bounds):
    lines = ['{"text": "地铁又晚点了"}'] * 60
    broken = project.write("a.jsonl", "\n".join([*lines, '{"text": "甲",}', *lines]))
    with pytest.raises(InputError, match=r"begins on line 61 .*line 61 has a comma"):
        load_corpus(Source(broken))
    broken.write_bytes("\n".join(lines).encode() + b'\n{"text": "\xff"}')
    with pytest.raises(InputError, match="line 61: this is not utf-8"):
        load_corpus(Source(broken, encoding="utf-8"))


def test_a_key_that_only_late_lines_have_is_a_column(project, small_bounds):
    path = project.write("a.jsonl", '{"text": "甲乙"}\n' * 30 + '{"city": "北京", "text": "丙"}')
    assert load_corpus(Source(path)).table.rows == [["甲乙", ""]] * 30 + [["丙", "北京"]]


@pytest.mark.parametrize(("head", "line"), [("text\n", "甲\n"), ("", '{"text": "甲"}\n')])
def test_streams_have_a_limit_of_their_own(project, monkeypatch, head, line):
    monkeypatch.setattr(raw, "MAX_ROWS", 10)
    monkeypatch.setattr(text_file, "MAX_BYTES", 10)
    monkeypatch.setattr(raw, "MAX_STREAMED_ROWS", 50)
    assert len(load_corpus(Source(project.write("a.txt", head + line * 50))).items) == 50
    with pytest.raises(InputError, match="limit of 50 rows"):
        load_corpus(Source(project.write("a.txt", head + line * 51)))


def test_arrays_do_what_dictionaries_would():
    rng = np.random.default_rng(0)
    for size in (0, 1, 50):
        values, others = rng.integers(-5, 5, size), rng.integers(-7, 7, 30)
        plain = values.tolist()
        assert arrays.occurrences(values).tolist() == [plain[:at].count(value) for at, value in enumerate(plain)]
        assert arrays.numbered(values)[0].tolist() == [list(dict.fromkeys(plain)).index(value) for value in plain]
        firsts, counts = arrays.commonest(values)
        assert list(zip(values[firsts], counts, strict=True)) == Counter(plain).most_common()
        places = [[at for at, value in enumerate(plain) if value == other] for other in others]
        assert arrays.find(values, others, 1).tolist() == [found[1] if found[1:] else -1 for found in places]


def test_sorting_in_parts(small_bounds):
    texts = [str(random.Random(n).random()) for n in range(40)]
    assert list(lazy.in_order(texts)) == sorted(texts)


def test_a_spool_can_be_read_while_it_grows(small_bounds):
    spool, plain, rng = lazy.Spool(), [], random.Random(0)
    for n in range(60):
        for values in (spool, plain):
            values.append("微博" * n)
        assert spool[at := rng.randrange(n + 1)] == plain[at]
    assert list(spool) == plain
