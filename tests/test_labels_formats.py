"""`labels merge` and `labels split` keep a dataset's cells as they were, in each format that we read."""

import datetime
import json
import re
import zipfile

import openpyxl
import pytest
import xlsxwriter
import xlwt

from harness.errors import InputError
from harness.inputs.dataset import Source, load_dataset
from harness.jobs.labels.merging import merge_sheets
from harness.jobs.labels.splitting import split_dataset
from harness.output.editing import writing
from harness.output.editing.edit import Edit
from harness.run.store import Store
from tests.support.project import LABELS, ROOT, posts
from tests.support.sheets import read_sheet, save_sheet, through_libreoffice

CASES = json.loads((ROOT / "tests/cases/files.json").read_bytes())
READABLE = {
    name: rows
    for name, case in CASES.items()
    if (rows := CASES[case.get("same_as", name)].get("rows")) and name != "conflicting_duplicates.csv"
}
NEW_POST = '=新的, "一条"\n微博😭 <&_x0041_>'


def merge(project, dataset, rows, output=None):
    save_sheet(project.folder / "sheet.csv", [["text", "label"], *rows])
    output = project.folder / (output or f"new{dataset.suffix}")
    sheets = [project.folder / "sheet.csv"]
    merge_sheets(Source(dataset), sheets, output, project.experiment(labels=[*LABELS, "0", "1"]), Store(project.runs))
    return output


def posts_in(path):
    return [[item.text, item.gold] for item in load_dataset(Source(path), None).items]


@pytest.mark.parametrize("name", READABLE)
def test_every_readable_file_is_merged_and_split_in_its_own_format(project, name):
    path, rows = ROOT / "tests/cases/files" / name, READABLE[name]
    assert merge(project, path, rows[:1], f"same{path.suffix}").read_bytes() == path.read_bytes() or "xlsx" in name
    changed = [rows[-1][0], next(label for label in LABELS if label != rows[-1][1])]
    assert posts_in(merge(project, path, [changed], f"changed{path.suffix}")) == [*rows[:-1], changed]
    assert posts_in(merge(project, path, [changed, [NEW_POST, "其他"]])) == [*rows[:-1], changed, [NEW_POST, "其他"]]
    if len(rows) > 1:
        parts = split_dataset(Source(path), 1, project.folder / f"part{path.suffix}", 0, None, Store(project.runs))
        assert sorted(post for part in parts.labels for post in posts_in(part)) == sorted(rows)


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-8-sig", "utf-16"])
def test_other_lines_of_a_csv_stay_to_the_byte(project, encoding):
    text = '标注结果\r\nid;text;label;备注\r\n"007";"空调太冷了\n真的";其他; =1+1 \r\n-1.50;电梯又坏了;{};\r\n;;;\r\n'
    path = project.write("data.csv", text.format("其他"), encoding)
    assert merge(project, path, [["电梯又坏了", "保障层"]]).read_bytes() == text.format("保障层").encode(encoding)


RECORDS = [
    {"text": "甲", "label": 0, "id": 4751234567890123456, "more": {"a": [None, 1.5]}},
    {"text": "乙", "label": 0},
]
LAYOUTS = {
    "array": lambda rows: rows,
    "wrapped": lambda rows: {"user": "某人", "posts": rows},
    "keyed by row": lambda rows: {str(n): row for n, row in enumerate(rows)},
    "columns": lambda rows: {name: [row[name] for row in rows] for name in ("text", "label")},
    "pandas": lambda rows: {name: {str(n): row[name] for n, row in enumerate(rows)} for name in ("text", "label")},
    "split": lambda rows: {
        "columns": ["text", "label"],
        "index": list(range(len(rows))),
        "data": [[row["text"], row["label"]] for row in rows],
    },
    "arrays": lambda rows: [["text", "label"], *([row["text"], row["label"]] for row in rows)],
    "lists of one": lambda rows: [row | {"label": [row["label"]]} for row in rows],
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_json_keeps_its_layout_fields_and_types(project, layout):
    path = project.write("data.json", json.dumps(layout(RECORDS), indent=2))
    expected = [RECORDS[0] | {"label": 1}, RECORDS[1], {"text": "丙", "label": 1}]
    assert merge(project, path, [["甲", "1"], ["丙", "1"]]).read_text("utf-8") == json.dumps(layout(expected), indent=2)


def test_a_workbook_keeps_its_types_formulas_styles_and_other_sheets(project):
    path = project.folder / "data.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("说明").write_formula("A1", "=COUNTA(数据!C:C)", None, 3)
        sheet, red = book.add_worksheet("数据"), book.add_format({"bg_color": "red"})
        sheet.write("B1", "标题")
        sheet.write_row("B3", ["text", "label", "n", "when", "sum"])
        for row, text in enumerate("甲乙丙丁", 3):
            sheet.write_row(row, 1, [text, None, 1.5 * row])
            sheet.write_datetime(row, 4, datetime.date(2026, 3, row), book.add_format({"num_format": "m/d"}))
            sheet.write_formula(row, 5, f"=D{row + 1}*2", None, 3 * row)
        sheet.merge_range("C4:C6", "其他", red)
    new = merge(project, path, [["甲", "基础层"], ["丁", "舒适层"], ["戊", "尊重层"]])

    def cells(path, **how):
        sheets = openpyxl.load_workbook(path, **how).worksheets
        return {(s.title, c.coordinate): (c.value, c.number_format) for s in sheets for r in s for c in r if c.value}

    edited = {"C4": "基础层", "C5": "其他", "C6": "其他", "C7": "舒适层", "B8": "戊", "C8": "尊重层"}
    for results in (False, True):
        expected = cells(path, data_only=results) | {("数据", at): (text, "General") for at, text in edited.items()}
        assert cells(new, data_only=results) == expected
    assert openpyxl.load_workbook(new)["数据"]["C4"].fill.fgColor.rgb == "FFFF0000"
    through_libreoffice([new], project.folder / "saved")
    assert posts_in(project.folder / "saved" / new.name) == posts_in(new)


def test_a_workbook_whose_cells_do_not_say_where_they_stand(project):
    book = openpyxl.Workbook()
    for row in (["text", "label"], ["甲", 0], ["乙", 0]):
        book.active.append(row)
    book.save(project.folder / "full.xlsx")
    with zipfile.ZipFile(project.folder / "full.xlsx") as full, zipfile.ZipFile(project.folder / "d.xlsx", "w") as bare:
        for name in full.namelist():
            bare.writestr(name, re.sub(rb' r="\w+"', b"", full.read(name)))
    assert read_sheet(merge(project, project.folder / "d.xlsx", [["乙", "1"]]))[1:] == [["甲", 0], ["乙", 1]]


def test_an_old_workbook_becomes_a_new_one_with_its_types(project):
    book, day = xlwt.Workbook(), datetime.datetime(2026, 3, 1, 8, 30)
    sheet = book.add_sheet("数据")
    rows = [["text", "label", "n", "when", "code", "ok"], ["甲", "其他", 1.25, day, "007", True]]
    for r, row in enumerate(rows):
        for c, value in enumerate(row):
            sheet.write(r, c, value, xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm" if value is day else "General"))
    book.save(path := project.folder / "data.xls")
    assert read_sheet(merge(project, path, [["甲", "基础层"]], "new.xlsx")) == [rows[0], ["甲", "基础层", *rows[1][2:]]]
    assert ".xlsx" in project.error("labels", "merge", path, "sheet.csv", "-o", "new.xls", "--experiment", "exp.yaml")


@pytest.mark.parametrize("suffix", [".xlsx", ".tsv", ".json", ".jsonl"])
def test_another_ending_converts_the_table(project, suffix):
    project.table("data.csv", ["id", "text", "label"], [["007", NEW_POST, "其他"], ["4751234567890123456", "乙", ""]])
    table = load_dataset(
        Source(merge(project, project.folder / "data.csv", [["乙", "基础层"]], f"n{suffix}")), None
    ).table
    assert table.rows == [["007", NEW_POST, "其他"], ["4751234567890123456", "乙", "基础层"]]


def test_a_copy_that_kept_a_row_which_was_to_go_is_never_saved(project, monkeypatch):
    project.table("data.csv", ["text", "label"], posts(6))
    dataset = load_dataset(source := Source(project.folder / "data.csv"), None)
    monkeypatch.setattr(writing, "edit_delimited", lambda text, edit: text)
    with pytest.raises(InputError, match="cannot be copied exactly"):
        writing.write_copy(source, Edit(dataset.table, 1, dropped={5}), 0, project.folder / "copy.csv")
    assert not (project.folder / "copy.csv").exists()


def test_a_last_record_of_nothing_but_spaces_does_not_stop_a_merge(project):
    rows = [["空调太冷了", "其他"], ["电梯又坏了", "其他"], [" ", "  "]]
    path = project.write("data.jsonl", "".join(json.dumps({"text": a, "label": b}) + "\n" for a, b in rows))
    sheet = [["电梯又坏了", "保障层"], [NEW_POST, "其他"]]
    assert posts_in(merge(project, path, sheet)) == [rows[0], *sheet]
