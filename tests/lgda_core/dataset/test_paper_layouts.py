"""AAPD's paired files, and the summaries that the joint models train on."""

import polars as pl
import pytest

from lgda_core.artifacts import Dataset
from lgda_core.dataset.read import read_dataset
from lgda_core.errors import InputError
from lgda_core.settings.schema import ReadSettings


def read(source, tmp_path, **settings):
    (tmp_path / "out").mkdir()
    read_dataset(source, ReadSettings(**settings), Dataset(tmp_path / "out"))
    files = (tmp_path / "out").iterdir()
    return {path.stem: pl.read_parquet(path).to_series().to_list() for path in files}


@pytest.fixture
def aapd(tmp_path):
    (tmp_path / "aapd").mkdir()
    for split in ("train", "val", "test"):
        (tmp_path / f"aapd/text_{split}").write_text(f'on {split} , "codes\non {split} graphs\n')
        (tmp_path / f"aapd/label_{split}").write_bytes(b"cs.it math.it\r\ncs.dm\r\n\r\n")
    return tmp_path / "aapd"


def test_aapds_files_are_paired_line_by_line(aapd, tmp_path):
    columns = read(aapd, tmp_path)
    rows = list(zip(columns["texts"], columns["labels"], columns["splits"], strict=True))
    assert len(rows) == 6
    assert ('on val , "codes', ["cs.it", "math.it"], "validation") in rows
    assert ("on train graphs", ["cs.dm"], "train") in rows


def test_paired_files_of_unequal_length_are_refused(aapd, tmp_path):
    (aapd / "label_val").write_text("cs.it\n")
    with pytest.raises(InputError, match="label_val must have equally many lines"):
        read(aapd, tmp_path)


ROWS = 'text,label,Summary,title\nfine,5,"Good\nbuy",A\nlost,,Skipped,B\nbad,1,,C\nmeh,3,好,D\n'


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["Good\nbuy", "", "好"]),
        ({"summary": "title"}, ["A", "C", "D"]),
        ({"text": ("summary", "text")}, None),
    ],
)
def test_summaries_stay_with_their_rows(tmp_path, settings, expected):
    (tmp_path / "rows.csv").write_text(ROWS, encoding="utf-8")
    assert read(tmp_path / "rows.csv", tmp_path, **settings).get("summaries") == expected
