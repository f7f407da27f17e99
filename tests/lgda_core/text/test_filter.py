from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lgda_core.artifacts import Dataset, Splits, Tokens
from lgda_core.errors import InputError
from lgda_core.parquet import read_column
from lgda_core.settings.schema import FilterSettings
from lgda_core.text.filter import filter_rows
from lgda_core.text.tokenize import tokenize_texts
from lgda_core.text.treebank import TreebankTokenizer

TEXTS = [f"text number {number}" for number in range(3_000)]


@pytest.fixture
def fates(tmp_path):
    def filter_texts(texts, marks=None, **settings):
        text_file, mark_file = tmp_path / "texts.parquet", tmp_path / "splits.parquet"
        # Row groups of other sizes than ours, as long texts give.
        pq.write_table(pa.table({"text": texts}), text_file, row_group_size=700)
        marks = pa.array(marks or [None] * len(texts), pa.string())
        pq.write_table(pa.table({"split": marks}), mark_file)
        data, tokens = Dataset(tmp_path), Tokens(tmp_path)
        tokenize_texts(data, TreebankTokenizer(), tokens)
        filter_texts.report = filter_rows(
            data, tokens, FilterSettings(**settings), Splits(tmp_path)
        )
        return read_column(tmp_path / "rows.parquet", "fate").to_pylist()

    return filter_texts


def test_shares_follow_the_settings_and_each_split_holds_its_own_rows(fates, tmp_path):
    result = fates(TEXTS, validation=0.2, test=0.1)
    assert Counter(result) == pytest.approx({"train": 2100, "validation": 600, "test": 300}, abs=60)
    stored = read_column(tmp_path / "test.parquet", "tokens").to_pylist()
    assert stored == [
        text.split() for text, fate in zip(TEXTS, result, strict=True) if fate == "test"
    ]


def test_more_rows_in_another_order_move_no_old_row(fates):
    assert fates(TEXTS[::-1])[::-1][:500] == fates(TEXTS[:500])


def test_duplicates_share_a_split_whatever_their_case_and_spacing(fates):
    copies = [f" {text.upper()}\n".replace(" N", "\u00a0 N") for text in TEXTS[:200]]
    result = fates(TEXTS[:200] + copies)
    assert result[:200] == result[200:]


def test_marked_splits_are_obeyed_row_for_row_even_for_one_text(fates):
    marks = ["test", "train", "validation", "train"]
    assert fates(["the same text"] * 4, marks) == marks


def test_a_missing_validation_split_is_carved_from_training_rows_alone(fates):
    result = fates(TEXTS[:600], ["test"] * 100 + ["train"] * 500)
    assert set(result[:100]) == {"test"}
    assert Counter(result[100:]) == pytest.approx({"train": 450, "validation": 50}, abs=20)
    assert "has no validation rows" in fates.report["warnings"][0]


def test_the_limits_are_inclusive_and_drops_are_counted(fates):
    texts = ["a", "a b", "a b c", "a b c", "a b c d"]
    marks = ["train", "train", "validation", "test", "test"]
    result = fates(texts, marks, min_tokens=2, max_tokens=3)
    assert result == ["too short", "train", "validation", "test", "too long"]
    assert fates.report["dropped"] == {"too short": 1, "too long": 1}


def test_a_filter_that_leaves_nothing_names_its_setting(fates):
    with pytest.raises(InputError, match=r"dropped 50 as too short \(filter.min_tokens is 16\)"):
        fates(TEXTS[:50], min_tokens=16)


def test_too_few_texts_for_a_validation_split_are_refused(fates):
    with pytest.raises(InputError, match=r"No rows are left for .*Add more distinct texts"):
        fates(["one text", "one text"])
