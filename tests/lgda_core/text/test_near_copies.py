"""Near-copies, from texts through the tokenize and filter stages."""

import random
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lgda_core.artifacts import Dataset, Splits, Tokens
from lgda_core.parquet import read_column
from lgda_core.settings.schema import FilterSettings
from lgda_core.text.filter import filter_rows
from lgda_core.text.tokenize import tokenize_texts
from lgda_core.text.treebank import TreebankTokenizer

WORDS = [first + second + "o" for first in "bcdfghjklmnprstvwz" for second in "abeilmnorstuy"]


def stories(count, words=30, seed=0):
    generator = random.Random(seed)
    return [" ".join(generator.choices(WORDS, k=words)) for _ in range(count)]


def with_references(texts, copies=4):
    return [f"{text} [ref {row}]" for row, text in enumerate(texts * copies)]


class Placed:
    def __init__(self, texts, marks=None, groups=None, days=None, **settings):
        with tempfile.TemporaryDirectory() as folder:
            data, tokens, splits = (kind(Path(folder)) for kind in (Dataset, Tokens, Splits))
            marks = pa.array(marks or [None] * len(texts), pa.string())
            pq.write_table(pa.table({"text": texts}), data.texts)
            pq.write_table(pa.table({"split": marks}), data.given_splits)
            if groups:
                pq.write_table(pa.table({"group": groups}), data.groups)
            if days:
                pq.write_table(pa.table({"date": np.array(days) * 86_400.0}), data.dates)
            tokenize_texts(data, TreebankTokenizer(), tokens)
            self.report = filter_rows(data, tokens, FilterSettings(**settings), splits)
            self.fates = read_column(splits.placements, "fate").to_pylist()
            self.keys, self.leaks = splits.row_keys(), pq.read_table(splits.leaks).to_pylist()

    def splits_of_each_story(self, count):
        return [set(self.fates[story::count]) - {"near-copies"} for story in range(count)]


@pytest.mark.parametrize("words", [2, 30])
def test_near_copies_share_a_split_and_the_splits_keep_their_shares(words):
    placed = Placed(with_references(stories(1_000, words)))
    assert {len(splits) for splits in placed.splits_of_each_story(1_000)} == {1}
    shares = {split: rows / 4_000 for split, rows in placed.report["rows"].items()}
    assert shares == pytest.approx({"train": 0.75, "validation": 0.1, "test": 0.1}, abs=0.03)


def test_under_cross_validation_near_copies_share_a_key_and_all_train():
    texts = stories(150)
    placed = Placed([*texts, *(f"dear team, {text}" for text in texts)], folds=3)
    assert placed.fates == ["train"] * 300
    assert placed.keys[:150].tolist() == placed.keys[150:].tolist()
    assert len(set(placed.keys)) == 150


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.integers(0, 999), st.integers(1, 250))
def test_appended_rows_never_move_an_old_test_row_into_training(seed, old_rows):
    generator, texts = random.Random(seed), stories(60, seed=seed)
    while len(texts) < 400:  # Each is an edit of an earlier one, so that families drift and meet.
        words = generator.choice(texts).split()
        words[generator.randrange(30)] = generator.choice(WORDS)
        texts.append(" ".join(words))
    before, after = Placed(texts[: 60 + old_rows]).fates, Placed(texts).fates
    assert ("test", "train") not in set(zip(before, after, strict=False))


def test_a_near_copy_put_above_an_old_test_row_does_not_move_it_into_training():
    texts = stories(300)
    before, after = Placed(texts).fates, Placed(with_references(texts, 1) + texts).fates[300:]
    moves = set(zip(before, after, strict=True))
    assert ("test", "near-copies") in moves
    assert ("test", "train") not in moves


def test_a_held_out_row_with_a_near_copy_in_another_group_goes_unscored():
    texts, (training, validating, testing) = stories(40), (2**47, 2**48 - 1, 1)
    groups = [training] * 20 + [validating] * 10 + [testing] * 11
    placed = Placed([*texts, f"{texts[0]} thanks"], groups=groups)
    assert placed.fates == ["train"] * 20 + ["validation"] * 10 + ["test"] * 10 + ["near-copies"]
    assert placed.report["dropped"]["near-copies"] == 1


def test_a_new_copy_of_an_old_text_trains_and_leaves_the_window_alone():
    texts = stories(99)
    placed = Placed([*texts, f"{texts[70]} again"], days=list(range(100)), window_days=30)
    counts = {"too old": 48, "train": 32, "validation": 10, "test": 10}
    assert (placed.fates[-1], Counter(placed.fates)) == ("train", counts)


def test_the_datas_own_split_is_obeyed_and_its_leaks_are_listed():
    texts = stories(200)
    edited = [text.replace(text.split()[15], "changed", 1) for text in texts[3:5]]
    half_and_half = " ".join(texts[6].split()[:15] + texts[7].split()[:15])
    texts += [*edited, "", "thank you", "Thank you", half_and_half]
    marks = ["train"] * 200 + ["test", "train", "validation", "train", "test", "test"]
    placed = Placed(texts, marks)
    assert placed.fates == marks
    assert placed.leaks == [
        {"row": 204, "other": 203, "similarity": 1},
        {"row": 200, "other": 3, "similarity": pytest.approx(28 / 32, abs=0.1)},
    ]


def test_a_long_footer_makes_no_near_copies_and_hides_none():
    (footer,) = stories(1, words=200, seed=1)
    placed = Placed([f"{text} {footer}" for text in with_references(stories(200, 12), 2)], folds=3)
    assert placed.keys[:200].tolist() == placed.keys[200:].tolist()
    assert len(set(placed.keys)) == 200
    assert "a template or a footer" in placed.report["warnings"][0]
