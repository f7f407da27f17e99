import json
import zipfile

import pytest

from lgda_core.dataset.inputs import read_columns

ROWS = [("Warm socks", "5"), ("Itchy seams", "2")]
RECORDS = [{"text": "Warm socks", "stars": 5}, {"text": "Itchy seams", "stars": 2.0}]
SHEET = [["text", "stars"], ["Warm socks", 5], ["Itchy seams", "2"]]


@pytest.mark.parametrize(
    "contents",
    [
        json.dumps(RECORDS),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        "\n\n".join(map(json.dumps, RECORDS)),
        json.dumps({"total": 2, "items": RECORDS}),
        json.dumps({"text": ["Warm socks", "Itchy seams"], "stars": [5, 2]}),
        json.dumps({"text": {"0": "Warm socks", "1": "Itchy seams"}, "stars": {"0": 5, "1": 2}}),
    ],
)
def test_every_usual_shape_of_json_is_read(files, contents):
    assert files.read(contents, "export.txt").rows == ROWS


def test_json_records_may_span_chunks(files):
    records = [{"text": f"{n} " + "é" * 997 * n, "label": n % 2} for n in range(1, 40)]
    read = files.read(json.dumps(records, indent=1), "a.json")
    assert read.texts == [record["text"] for record in records]


def test_half_an_emoji_is_replaced(files):
    contents = '{"text": "so \\ud83d", "label": 1}\n{"text": "\\ud83d\\ude00", "label": 2}'
    assert files.read(contents, "a.jsonl").texts == ["so \ufffd", "😀"]


@pytest.mark.parametrize(
    ("third_line", "cause"),
    [
        ('{"text": "cut', "broken JSON"),
        ('{"text": "open", "stars": 1', "broken JSON"),
        ("{'text': 'Python', 'stars': 1}", "broken JSON"),
        ("17", "not a JSON object"),
        ('{"text": "a", "stars": {"mean": 4}}', "--label"),
        ('{"text": "a", "stars": ' + "9" * 5000 + "}", "digits"),
    ],
)
def test_a_bad_json_record_is_refused_by_its_line(files, third_line, cause):
    good = json.dumps(RECORDS[0])
    message = files.refusal("\n".join([good, "", third_line, good]), "a.jsonl")
    assert "line 3" in message
    assert cause in message


def test_a_json_array_cut_between_records_is_refused(files):
    assert "cut short" in files.refusal(json.dumps(RECORDS)[:-1], "a.json")


def test_an_object_is_no_text(files):
    assert "objects" in files.refusal('{"text": {"en": "Hi"}, "label": 1}\n' * 2, "a.jsonl")


def test_fasttext_labels_may_stand_anywhere(files):
    lines = '__label__tea __label__milk Steep, "then" pour\n'
    lines += "Too hot __label__tea\n__label__milk , Sour\n"
    rows = [('Steep, "then" pour', "milk+tea"), ("Too hot", "tea"), ("Sour", "milk")]
    assert files.read(lines, "drinks.valid").rows == rows


def test_the_one_sheet_with_data_is_found(files):
    book = files.workbook({"Notes": [["Made in May"]], "Empty": [], "Socks": [[], *SHEET]})
    assert files.read(book).rows == ROWS


def test_two_sheets_of_data_need_a_choice(files):
    book = files.workbook({"May": [*SHEET, ["Thin", 1]], "June": SHEET})
    assert "'May', 'June'. Choose one with --sheet" in files.refusal(book)
    assert files.read(book, sheet="june").rows == files.read(book, sheet="2").rows == ROWS
    assert "Did you mean 'June'?" in files.refusal(book, sheet="Juen")


def test_a_sheet_is_placed_by_its_own_row_numbers(files):
    rows = [["Socks"], [], *([None, *row] for row in SHEET), [None, "Unrated", None, "a note"]]
    read = files.read(files.workbook({"Socks": rows}))
    assert read.rows == ROWS
    assert read.report["skipped"]["no label"]["places"] == ["row 6"]


def test_a_sheet_that_understates_its_size_is_read_whole(files):
    path = files.folder() / "small.xlsx"
    with zipfile.ZipFile(files.table(SHEET, "xlsx")) as book, zipfile.ZipFile(path, "w") as copy:
        for name in book.namelist():
            copy.writestr(name, book.read(name).replace(b'ref="A1:B3"', b'ref="A1:B2"'))
    assert files.read(path).rows == ROWS


def test_only_a_workbook_has_sheets(files):
    assert "Leave out --sheet" in files.refusal(files.table(SHEET, "csv"), sheet="May")


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
def test_read_columns_gives_strings_under_the_header(files, ending):
    rows = [["label", "rank", "word"], ["2.10", 1, "null"], ["NA", 2, None]]
    assert read_columns(files.table(rows, ending)) == {
        "label": ["2.10", "NA"],
        "rank": ["1", "2"],
        "word": ["null", ""],
    }
