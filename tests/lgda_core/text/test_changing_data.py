"""Dates, groups, label maps and earlier tokens: from a file through read, tokenize and filter."""

import random
from collections import defaultdict
from datetime import date, timedelta

import pytest

from lgda_core.artifacts import Dataset, Splits, Tokens
from lgda_core.dataset.read import read_dataset
from lgda_core.errors import InputError
from lgda_core.parquet import read_column
from lgda_core.settings.schema import FilterSettings, ReadSettings
from lgda_core.text.filter import filter_rows
from lgda_core.text.previous_tokens import PreviousTokens
from lgda_core.text.tokenize import tokenize_texts
from lgda_core.text.treebank import TreebankTokenizer
from tests.corpus import write_rows
from tests.training_data import write_texts


def dated_rows():
    """One row for each of 100 days, out of order."""
    days = random.Random(0).sample(range(100), 100)
    return [
        {
            "text": f"day {day}",
            "label": str(1 + day % 5),
            "when": date(2026, 1, 1) + timedelta(day),
            "customer": f"c{day % 40}",
        }
        for day in days
    ]


def days_by_fate(folder, rows, window_days=0, **reading):
    data, tokens = Dataset(folder), Tokens(folder)
    read_dataset(write_rows(folder / "rows.csv", rows), ReadSettings(**reading), data)
    tokenize_texts(data, TreebankTokenizer(), tokens)
    filter_rows(data, tokens, FilterSettings(window_days=window_days), Splits(folder))
    days = defaultdict(set)
    for row, fate in zip(rows, read_column(folder / "rows.parquet", "fate"), strict=True):
        days[fate.as_py()].add(int(row["text"].split()[1]))
    return days


def test_the_newest_rows_are_for_test_and_a_window_drops_the_oldest(tmp_path):
    assert days_by_fate(tmp_path, dated_rows(), window_days=30, date="When") == {
        "too old": set(range(49)),
        "train": set(range(49, 80)),
        "validation": set(range(80, 90)),
        "test": set(range(90, 100)),
    }


def test_a_row_without_a_date_is_trained_on(tmp_path):
    rows = [row | {"when": ""} if row["text"] == "day 99" else row for row in dated_rows()]
    days = days_by_fate(tmp_path, rows, date="when")
    assert 99 in days["train"]
    assert days["test"] == set(range(89, 99))


@pytest.mark.parametrize("dated", ["", "when"])
def test_a_group_keeps_to_one_split(tmp_path, dated):
    days = days_by_fate(tmp_path, dated_rows(), group="customer", date=dated)
    customers = [{day % 40 for day in each} for each in days.values()]
    assert len(customers) == 3
    assert sum(map(len, customers)) == 40
    assert 99 in days["test"] or not dated


def test_a_single_date_for_all_names_the_cause(tmp_path):
    with pytest.raises(InputError, match="too few dates or groups"):
        days_by_fate(tmp_path, [row | {"when": "2026-01-01"} for row in dated_rows()], date="when")


def test_a_bad_date_is_placed(tmp_path):
    rows = dated_rows()
    rows[4]["when"] = "soon"
    with pytest.raises(InputError, match="line 6 has the unreadable date 'soon'"):
        days_by_fate(tmp_path, rows, date="when")


def labels_under(label_map, folder):
    (folder / "map.csv").write_text(label_map)
    settings = ReadSettings(label_map=str(folder / "map.csv"))
    return read_dataset(write_rows(folder / "rows.csv", dated_rows()), settings, Dataset(folder))[
        "labels"
    ]


def test_a_label_map_merges_once_and_leaves_the_rest(tmp_path):
    label_map = "From;To\n2.0;1\n3;2\n4;Good\n5;good\n1;\nunused;x\n"
    assert labels_under(label_map, tmp_path) == {"1": 40, "2": 20, "Good": 40}


@pytest.mark.parametrize(
    ("label_map", "cause"),
    [("from,to\n1,a\n1.0,b\n", "both 'a' and 'b'"), ("was,is\nx,y\n", "`from` and `to`")],
)
def test_a_faulty_label_map_is_refused(tmp_path, label_map, cause):
    with pytest.raises(InputError, match=cause):
        labels_under(label_map, tmp_path)


def test_an_update_tokenises_only_new_texts_and_gives_the_same_bytes(tmp_path):
    def tokenize(name, texts, previous=None):
        folder = tmp_path / name
        folder.mkdir()
        data, tokenizer = write_texts(folder, texts), TreebankTokenizer()
        report = tokenize_texts(data, tokenizer, Tokens(folder), previous=previous)
        return report, (folder / "tokens.parquet").read_bytes()

    texts = [f"It's number {number}." for number in range(4_550)]
    tokenize("old", texts[:4_500])
    edition = random.Random(0).sample(texts[100:] + texts[200:210], 4_460)
    report, updated = tokenize("new", edition, PreviousTokens(Tokens(tmp_path / "old"), tmp_path))
    assert (report["rows_tokenised"], report["rows_reused"]) == (50, 4_410)
    assert updated == tokenize("anew", edition)[1]
