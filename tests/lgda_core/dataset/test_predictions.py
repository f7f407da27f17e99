import csv
import datetime
import gzip
import io
import json
from decimal import Decimal

import openpyxl
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.predictions import write_predictions
from lgda_core.errors import InputError, RunError
from lgda_core.settings.schema import ReadSettings

ENDINGS = ["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "csv.gz", "JSONL.GZ"]


def echo(texts):
    """A model that shows which text it was given."""
    confidence = pa.array([0.9] * len(texts), pa.float32())
    return pa.table({"prediction": [f"<{text}>" for text in texts], "confidence": confidence})


def load(path):
    """Read an output file with other tools than our own reader."""
    name = path.name.lower()
    if name.endswith("parquet"):
        return pq.ParquetFile(path).read().to_pylist()
    if name.endswith("xlsx"):
        header, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    data = path.read_bytes()
    text = (gzip.decompress(data) if name.endswith("gz") else data).decode()
    if "jsonl" in name:
        return [json.loads(line) for line in text.splitlines()]
    if "json" in name:
        return json.loads(text)
    lines = io.StringIO(text, newline="")
    return list(csv.DictReader(lines, delimiter="\t" if "tsv" in name else ","))


@pytest.fixture
def run(tmp_path):
    def run(contents, name="in.csv", out="out.jsonl", predict=echo, text=(), **options):
        source = tmp_path / name
        if isinstance(contents, pa.Table):
            pq.write_table(contents, source)
        else:
            source.write_bytes(contents.encode())
        inputs = Inputs(source, ReadSettings(text=text), options.pop("trained_on", ()))
        count = write_predictions(inputs, tmp_path / out, predict, **options)
        rows = load(tmp_path / out)
        assert count == len(rows)
        return rows

    return run


def texts_seen(rows):
    return [row["prediction"][1:-1] for row in rows]


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_row_comes_out_in_order_with_its_columns(run, monkeypatch, ending):
    monkeypatch.setattr("lgda_core.dataset.inputs._BATCH_ROWS", 2)
    rows = run('id,text\n007," 好, ""very""\nnice"\n2.10,\n,\n 4,"null"\n\n,\n', out=f"o.{ending}")
    assert list(rows[0]) == ["id", "text", "prediction", "confidence"]
    assert [row["id"] or "" for row in rows] == ["007", "2.10", "", " 4"]
    assert rows[0]["text"] == ' 好, "very"\nnice'
    assert texts_seen(rows) == ['好, "very"\nnice', "", "", "null"]
    assert float(rows[0]["confidence"]) == (pytest.approx(0.9) if ending == "parquet" else 0.9)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_header_alone_gives_no_rows(run, ending):
    assert run("id,text\n", out=f"o.{ending}") == []


@pytest.mark.parametrize(
    ("name", "contents", "texts"),
    [
        (
            "a.txt",
            'Good\n\n"Bad", I say, bad\nOk, then\n',
            ["Good", "", '"Bad", I say, bad', "Ok, then"],
        ),
        ("a.txt", "Nice, warm\nThin, cold\n", ["Nice, warm", "Thin, cold"]),
        ("a.txt", "Fine\nbad review, sorry\nOk\n", ["Fine", "bad review, sorry", "Ok"]),
        ("a.txt", "text\nGood\n", ["Good"]),
        ("a.csv", 'review\n"Two\nlines"\n\nNice, warm\n', ["Two\nlines", "", "Nice, warm"]),
        ("a.csv", "text\nNice, warm\nThin, cold\n", ["Nice, warm", "Thin, cold"]),
        ("a.csv", "text\n" + "Nice, warm.\nThin, cold.\n" * 9, ["Nice, warm.", "Thin, cold."] * 9),
        ("a.csv", "It came a day late.\nFine, I guess\n", ["It came a day late.", "Fine, I guess"]),
        ("a.csv", ",text\n0,review\n1,Good\n", ["review", "Good"]),
    ],
)
def test_bare_texts_are_read_line_for_line(run, name, contents, texts):
    assert texts_seen(run(contents, name)) == texts


def test_a_doubtful_header_is_announced(run, caplog):
    assert texts_seen(run("Love it\nHate it\n")) == ["Hate it"]
    assert "'Love it', was taken for a header" in caplog.text


def test_the_columns_of_training_come_before_usual_names_and_after_flags(run, caplog):
    contents = "Titel,Inhalt,comment\nOben,Unten,internal\n"
    assert texts_seen(run(contents, trained_on=["titel", "inhalt"])) == ["Oben\nUnten"]
    assert texts_seen(run(contents, trained_on=["Inhalt"], text=("Titel",))) == ["Oben"]
    assert caplog.text == ""
    assert texts_seen(run(contents, trained_on=["Betreff", "Inhalt"])) == ["Unten"]
    assert "but 'Inhalt' was read" in caplog.text
    assert texts_seen(run(contents, trained_on=["review"])) == ["internal"]
    assert "trained on 'review', but 'comment' was read" in caplog.text


def test_no_column_is_lost_to_a_clash(run):
    (row,) = run("text,prediction,input_prediction,n,n,\nHi,old,older,1,2,\n")
    assert row == {
        "text": "Hi",
        "input_input_prediction": "old",
        "input_prediction": "older",
        "n": "1",
        "n_5": "2",
        "prediction": "<Hi>",
        "confidence": 0.9,
    }


def test_json_values_keep_their_kind_and_late_keys_are_kept(run, monkeypatch):
    monkeypatch.setattr("lgda_core.dataset.inputs._BATCH_ROWS", 1)
    monkeypatch.setattr("lgda_core.formats.rows.HEAD_ROWS", 1)
    records = [
        {"text": "a", "n": 1, "tags": [], "user": {"id": 1}, "x": float("nan")},
        {"text": "b", "n": 2.5, "tags": ["t"], "user": {"id": "u", "age": 3}, "late": True},
    ]
    first, second = run("\n".join(map(json.dumps, records)), "in.jsonl")
    assert first.items() >= (records[0] | {"x": None, "late": None}).items()
    assert second.items() >= records[1].items()


@pytest.mark.parametrize("ending", ENDINGS)
def test_typed_columns_go_into_every_format(run, ending):
    table = pa.table(
        {
            "text": pa.array(["a", None]).dictionary_encode(),
            "id": pa.array([2**60, None], pa.uint64()),
            "at": [datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), None],
            "day": [datetime.datetime(2020, 1, 2), None],
            "price": [Decimal("1.10"), None],
            "raw": [b"\xff", None],
            "user": [{"ids": [1]}, None],
        }
    )
    rows = run(table, "in.parquet", f"o.{ending}")
    assert texts_seen(rows) == ["a", ""]
    assert int(rows[0]["id"]) == 2**60
    if ending == "parquet":
        assert rows[0].items() >= table.to_pylist()[0].items()


def test_tags_are_a_list_or_its_json(run):
    def tagger(texts):
        return pa.table({"prediction": [["a, b", "好"]] * len(texts)})

    assert run("text\nHi\n", predict=tagger)[0]["prediction"] == ["a, b", "好"]
    assert run("text\nHi\n", out="o.csv", predict=tagger)[0]["prediction"] == '["a, b", "好"]'


def test_text_stays_text_in_a_spreadsheet(run, tmp_path):
    texts = ["=1+1", "+cmd", "- a list", "@home", "\t=A1", "-1.5", "a=b", "{=A1}"]
    contents = "text,=B2\n" + "".join(f"{text},x\n" for text in texts)
    rows = run(contents, out="o.csv")
    assert [row["text"] for row in rows] == [f"'{text}" for text in texts[:5]] + texts[5:]
    assert "'=B2" in rows[0]
    assert [row["text"] for row in run(contents, out="o.xlsx")] == texts
    sheet = openpyxl.load_workbook(tmp_path / "o.xlsx").active
    assert {cell.data_type for cell in [*sheet["A"], *sheet["B"]]} == {"s"}


def never(texts):
    raise AssertionError("The model must not be asked.")


@pytest.mark.parametrize("out", ["o.txt", "o", "o.parquet.gz", "o.xls"])
def test_a_bad_ending_is_refused_before_any_work(run, out):
    with pytest.raises(InputError, match="does not end in a format"):
        run("text\nHi\n", out=out, predict=never)


def test_a_fault_late_in_the_input_is_found_before_predicting(run):
    with pytest.raises(InputError, match="line 5002"):
        run("id,text\n" + "1,Hi\n" * 5000 + '2,"cut', predict=never)


def test_a_text_too_long_for_a_sheet_is_refused_and_not_cut(run):
    with pytest.raises(InputError, match=r"line 2 has a cell of 40,000 .* is 32,767"):
        run("text\n" + "x" * 40_000, out="o.xlsx")


def test_the_input_is_never_overwritten(tmp_path):
    source = tmp_path / "in" / "a.csv"
    source.parent.mkdir()
    source.write_text("text\nHi\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for given in (source, source.parent):
        for out in ("in/a.csv", "in/../in/a.csv", "soft.csv", "hard.csv"):
            with pytest.raises(InputError, match="is the input"):
                write_predictions(Inputs(given, ReadSettings()), tmp_path / out, never)
    with pytest.raises(InputError, match="inside the input folder"):
        write_predictions(Inputs(source.parent, ReadSettings()), tmp_path / "in/new.csv", never)
    assert source.read_text() == "text\nHi\n"


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_interrupted_run_leaves_the_old_output(run, tmp_path, ending):
    def interrupted(texts):
        if texts != [""]:
            raise KeyboardInterrupt
        return echo(texts)

    out = tmp_path / f"o.{ending}"
    out.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        run("text\nHi\n", out=out.name, predict=interrupted)
    assert out.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [tmp_path / "in.csv", out]


def test_an_input_that_changes_meanwhile_gives_no_output(run, tmp_path):
    def meddling(texts):
        (tmp_path / "in.csv").write_text("text\nSomething else\n")
        return echo(texts)

    with pytest.raises(RunError, match="changed while"):
        run("text\nHi\n", predict=meddling)
    assert list(tmp_path.iterdir()) == [tmp_path / "in.csv"]


def test_progress_counts_up_to_the_total(run):
    seen = []
    run("text\n" + "Hi\n" * 2500, progress=lambda done, total, note: seen.append((done, total)))
    assert seen == [(0, 2500), (2000, 2500), (2500, 2500)]


def test_files_of_a_folder_share_their_columns(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("text,a\nOne,1\n")
    (tmp_path / "in/b.jsonl").write_text('{"b": 2, "text": "Two"}')
    write_predictions(Inputs(tmp_path / "in", ReadSettings()), tmp_path / "new/o.json", echo)
    rows = [(row["text"], row["a"], row["b"]) for row in load(tmp_path / "new/o.json")]
    assert rows == [("One", "1", None), ("Two", None, 2)]


def test_blank_texts_are_counted_in_a_warning(run, caplog):
    run("id,text\n1,\n2,Hi\n")
    assert "blank in 1 of 2 rows" in caplog.text


@pytest.mark.parametrize("pandas_has_loaded_the_type", [True, False])
def test_a_column_of_months_stays_months(tmp_path, pandas_has_loaded_the_type):
    months = pandas.PeriodIndex(["2031-12", None], freq="M")
    frame = pandas.DataFrame({"month": months, "text": ["One", "Two"]})
    frame.to_parquet(source := tmp_path / "in.parquet")
    kind = pa.array(frame["month"]).type
    if not pandas_has_loaded_the_type:
        pa.unregister_extension_type(kind.extension_name)
    try:
        inputs = Inputs(source, ReadSettings(), ())
        (batch,) = inputs.batches(inputs.profile().schema)
    finally:
        if not pandas_has_loaded_the_type:
            pa.register_extension_type(kind)
    assert batch.columns[0].to_pylist() == ["2031-12", None]
