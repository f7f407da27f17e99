import gzip
import json
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lgda_core.dataset import read as dataset
from lgda_core.dataset.read import check_dataset, preview_dataset
from lgda_core.errors import InputError
from lgda_core.formats import limits
from lgda_core.settings.schema import ReadSettings

ENDINGS = ["csv", "tsv", "ssv", "psv", "csv.gz", "json", "jsonl", "jsonl.gz", "parquet", "xlsx"]
ROWS = [["text", "label"], *([f"Mug number {n}, in blue.", "ab"[n % 2]] for n in range(10))]


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )


def stored(read):
    return {path.name: path.read_bytes() for path in read.folder.iterdir()}


def test_stored_bytes_depend_only_on_their_own_content(files, monkeypatch):
    monkeypatch.setattr(dataset, "_ROW_GROUP_ROWS", 4)
    expected = stored(files.read(files.table(ROWS, "csv")))
    assert sorted(expected) == ["labels.parquet", "splits.parquet", "texts.parquet"]
    with_skipped = [*ROWS[:2], ["No label", None], [None, "c"], *ROWS[2:]]
    for ending in ENDINGS:
        written = stored(files.read(files.table(with_skipped, ending)))
        assert b"No label" in written.pop("unlabelled.parquet")
        assert written == expected
    corrected = stored(files.read(files.table([*ROWS[:-1], [ROWS[-1][0], "c"]], "csv")))
    assert [name for name in expected if corrected[name] != expected[name]] == ["labels.parquet"]


def test_the_fingerprint_follows_texts_labels_and_order(files):
    contents = ["A,x\nB,y", "A,y\nB,x", "B,y\nA,x", "A,x\nC,y", "A,x\nB,z"]
    reports = [files.read("text,label\n" + rows).report for rows in contents]
    assert len({report["fingerprint"] for report in reports}) == len(contents)


def test_the_report_counts_repeats_conflicts_and_rare_labels(files):
    path = files.save("text,label\n" + "It's ok,a\n" * 4 + "It’s ok,b\nLonger text,a\nHm,a\n")
    report = files.read(path).report
    assert report["duplicates"]["count"] == 4
    assert report["conflicts"] == {"count": 1, "places": ["line 2 and line 6"]}
    assert report["rare_labels"] == ["b"]
    assert report["characters"] == {"shortest": 2, "median": 7, "longest": 11}
    assert json.loads(json.dumps(report)) == check_dataset(path, ReadSettings())


def test_a_label_column_of_ids_is_pointed_out(files):
    read = files.read("text,label\n" + "".join(f"Text,id{n}\n" for n in range(30)))
    assert "Nearly every row has a label of its own" in read.warnings


def test_preview_raises_early_faults_and_reads_only_the_head(files):
    path = files.save("text,label\n" + "Fine,a\n" * 2000 + '"Never closed')
    preview_dataset(path, ReadSettings())
    with pytest.raises(InputError, match="Did you mean 'text'"):
        preview_dataset(path, ReadSettings(text=("txet",)))
    with pytest.raises(InputError, match="does not exist"):
        preview_dataset(path.with_name("gone.csv"), ReadSettings())


def test_a_very_long_text_is_read(files):
    text = "word, " * 200_000 + "end"
    assert files.read(files.table([*ROWS, [text, "a"]], "csv")).texts[-1] == text


PAST_A_LIMIT = {
    "text": lambda: "text,label\nA,a\n" + "x" * (limits.MAX_TEXT_CHARACTERS + 1) + ",b\n",
    "label": lambda: "text,label\nA,a\nB," + "x" * (limits.MAX_LABEL_CHARACTERS + 1),
    "line": lambda: "x" * (limits.MAX_RECORD_CHARACTERS + 1),
    "quote": lambda: 'text,label\n"' + "\n" * (limits.MAX_CELL_LINES + 2),
    "lines": lambda: "text,label\n" + "A,a\n" * limits.MAX_ROWS,
    "columns": lambda: "text,label" + ",c" * limits.MAX_COLUMNS + "\nA,a\n",
    "keys": lambda: json.dumps(dict.fromkeys(range(limits.MAX_COLUMNS + 1))),
    "nesting": lambda: (
        '{"a":' * (limits.MAX_JSON_DEPTH + 1) + "1" + "}" * (limits.MAX_JSON_DEPTH + 1)
    ),
    "endless nesting": lambda: '{"a":' + "[" * 100_000,
    "packing": lambda: gzip.compress(b"text,label\n" + (b" " * 10**6 + b"\n") * 33),
}


@pytest.mark.parametrize("make", PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(files, make):
    assert "the limit" in files.refusal(make())


@pytest.mark.parametrize(
    ("limit", "ending"),
    [
        ("MAX_ROWS", "csv"),
        ("MAX_ROWS", "jsonl"),
        ("MAX_ROWS", "parquet"),
        ("MAX_LABEL_CELLS", "csv"),
        ("MAX_UNPACKED_BYTES", "csv.gz"),
    ],
)
def test_limits_too_large_to_reach_here_are_enforced(files, monkeypatch, limit, ending):
    monkeypatch.setattr(limits, limit, 1)
    assert "the limit" in files.refusal(files.table(ROWS, ending))


awkward = st.sampled_from(
    [*",;|\t\n\"' \\#=[{\u2028", "\r\n", "null", "text", "label", "é", "好", "😀"]
)
texts = st.lists(awkward | st.characters(categories=["L", "N", "P"]), max_size=12).map("".join)
labels = st.sampled_from(["NA", "two words", "差评", "a@b", "7up"])


@pytest.mark.slow
@seeded(40)
@given(st.lists(st.tuples(texts, labels), max_size=8), st.booleans())
def test_any_table_reads_back_the_same_in_every_format(files, rows, label_first):
    rows = [*rows, ("First", "NA"), ("Second", "7up")]
    table = [row[::-1] if label_first else row for row in [("text", "label"), *rows]]
    tidied = [
        (unicodedata.normalize("NFC", text).replace("\r\n", "\n"), label) for text, label in rows
    ]
    expected = [(text.strip(), label) for text, label in tidied if text.strip()]
    for ending in ENDINGS:
        read = files.read(files.table(table, ending))
        # Tabs and line breaks in one text can make it the very image of two rows.
        assert read.rows == expected or (ending == "tsv" and "separate rows" in read.warnings)


starts = st.sampled_from(
    [b"", b"text,label\n", b"text\ttags\n", b'{"text":', b"[", b"\xff\xfe", b"__label__"]
)
pieces = (
    st.binary(max_size=3)
    | awkward.map(str.encode)
    | st.sampled_from([b"a", b"1", b"]", b"}", b":"])
)


@seeded(300)
@given(starts, st.lists(pieces, max_size=30), st.sampled_from(["a.csv", "a.txt", "a.json"]))
def test_arbitrary_bytes_give_a_result_or_a_message(files, start, rest, name):
    with suppress(InputError):
        check_dataset(files.save(start + b"".join(rest), name), ReadSettings())


@seeded(200)
@given(st.sampled_from(ENDINGS), st.floats(0, 1), st.binary(max_size=4), st.booleans())
def test_a_damaged_file_gives_a_result_or_a_message(files, ending, where, damage, cut):
    path = files.table(ROWS, ending)
    whole = path.read_bytes()
    at = int(where * len(whole))
    path.write_bytes(whole[:at] + damage + (b"" if cut else whole[at + len(damage) :]))
    with suppress(InputError):
        check_dataset(path, ReadSettings())
