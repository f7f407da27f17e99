"""The promotion test, with real linear models on invented rows."""

import random

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.metrics import f1_score

from lgda_core.dataset.splits import text_digest
from lgda_core.errors import InputError
from lgda_core.metrics import Outcomes
from lgda_core.prediction.classifier import Predictor
from lgda_core.promotion import record
from lgda_core.promotion.aligned_model import AlignedModel
from lgda_core.promotion.record import DataRecord
from lgda_core.promotion.rereading import find_digest_changes
from lgda_core.promotion.verdict import CONFIDENCE, PromotionTest, paired_bootstrap
from lgda_core.settings.schema import ReadSettings
from tests.corpus import MARKS, planted_rows, tagged_rows
from tests.training_data import train_in

ROWS = planted_rows(420)
# The champion has never met the words that decide these.
MORE = planted_rows(420, 1, {"1": ["dire"], "3": ["middling"], "5": ["stellar"]})


def record_of(rows, label_map=None):
    table = {
        "digest": [text_digest(row["text"]) for row in rows],
        "labels": [sorted(row["tags"]) if "tags" in row else [row["label"]] for row in rows],
        "seen": [row["split"] != "test" for row in rows],
        "trained": [row["split"] == "train" for row in rows],
    }
    return DataRecord(pl.DataFrame(table), label_map or {})


@pytest.fixture
def judge(tmp_path_factory):
    def train(rows):
        folder = tmp_path_factory.mktemp("model")
        train_in(folder, "linear", torch.device("cpu"), rows=rows)
        return Predictor(folder / "model", "cpu")

    def verdict(rows, before=ROWS, label_map=None, objective="macro_f1", groups=None):
        data = record_of(rows, label_map)
        test_rows = np.flatnonzero([row["split"] == "test" for row in rows])
        test = PromotionTest(
            AlignedModel(train(rows), data),
            test_rows,
            lambda numbers: [rows[number]["text"] for number in numbers],
            objective,
            np.arange(len(rows)) if groups is None else groups,
        )
        if before is None:
            return test.against_guessing()
        verdict.champion = train(before)
        return test.against_champion(
            AlignedModel(verdict.champion, record_of(before)).aligned_to(data)
        )

    return verdict


def relabelled(rows, change):
    return [row | {"label": change(row["label"])} for row in rows]


def at_random(rows, share=1.0):
    draw = random.Random(0)
    return relabelled(rows, lambda old: draw.choice(list(MARKS)) if draw.random() < share else old)


def test_a_first_model_must_beat_guessing_and_luck(judge):
    first = judge(ROWS, None)
    assert first.promoted
    assert first.evidence["guessing"] == pytest.approx(1 / 6)  # F1 of 1/2 for one label of three.
    assert not judge(at_random(ROWS), None).promoted


def test_a_better_model_wins_on_rows_that_neither_trained_on(judge):
    # The champion's training rows now come marked as test rows.
    rows = [row | {"split": "test"} for row in ROWS[:210]] + ROWS[210:] + MORE
    verdict = judge(rows)
    fresh = [row for row in ROWS + MORE if row["split"] == "test"]
    answers = judge.champion.predict([row["text"] for row in fresh])
    expected = f1_score([row["label"] for row in fresh], answers, average="macro")
    assert verdict.promoted
    assert (verdict.evidence["rows"], verdict.evidence["champion"]) == (
        120,
        pytest.approx(expected),
    )


def test_an_equal_model_does_not(judge):
    verdict = judge(ROWS + planted_rows(70, 2))
    assert not verdict.promoted
    assert "does not clearly beat" in verdict.reason


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (at_random(ROWS + MORE), "scrambled"),
        (relabelled(ROWS + MORE, {"1": "5", "3": "3", "5": "1"}.get), "with the old labels"),
        (at_random(MORE), "no better than chance"),
        (MORE[:300], "truncated"),
        (
            [row for row in ROWS + MORE if row["label"] != "3"],
            "lost nearly all their rows: '3'",
        ),
        (tagged_rows(420), "only one of them predicts tags"),
    ],
    ids=["scrambled", "swapped", "new and scrambled", "truncated", "vanished", "tags"],
)
def test_a_bad_export_is_refused_with_its_cause(judge, rows, cause):
    verdict = judge(rows)
    assert not verdict.promoted
    assert cause in verdict.reason


def test_corrected_labels_are_no_bad_export(judge):
    assert judge(ROWS + MORE, before=at_random(ROWS, share=0.5)).promoted


def test_a_new_label_counts_against_the_champion(judge):
    verdict = judge(ROWS + planted_rows(140, 3, {"spam": ["casino"]}))
    assert verdict.promoted
    assert verdict.reason.endswith("New labels: 'spam'.")


def test_a_label_map_applies_to_the_champion_too(judge):
    label_map = {"1": "bad", "3": "good", "5": "good"}
    verdict = judge(relabelled(ROWS, label_map.get), label_map=label_map)
    assert (verdict.promoted, verdict.evidence["champion"]) == (False, 1.0)


def test_tags_are_judged_too(judge):
    rows = tagged_rows(420)
    rotated = {"price": "fit", "fit": "C151", "C151": "price"}
    mixed_up = [row | {"tags": [rotated[tag] for tag in row["tags"]]} for row in rows]
    assert judge(rows, None, objective="ndcg_at_5").promoted
    assert "scrambled" in judge(mixed_up, rows, objective="ndcg_at_5").reason


def test_a_map_that_both_had_is_not_applied_twice():
    label_map = {"3": "1", "5": "3"}
    data = record_of(relabelled(ROWS, {"1": "1", "3": "1", "5": "3"}.get), label_map)
    assert data.label_names_in(data) == {"1": "1", "3": "3"}


def test_new_and_relabelled_rows_are_counted():
    later = relabelled(ROWS[:5], lambda _: "other") + ROWS[5:] + MORE[:7]
    assert record_of(later).count_new_rows(record_of(ROWS)) == 12


@pytest.mark.parametrize(
    ("before", "now"), [((), ("all",)), (("all",), ()), (("email",), ("all",))]
)
def test_a_text_is_known_however_each_model_redacted_it(files, before, now):
    data = "text,label\nAsk a@b.org,x\nAsk c@d.org,x\nPay 4111 1111 1111 1111 e@f.org,y\nNew,y\n"
    path = files.save(data)

    def record_with(redact):
        texts = files.read(path, redact=redact).texts
        return record_of([{"text": text, "label": "x", "split": "train"} for text in texts])

    earlier, later = record_with(before), record_with(now)
    earlier = DataRecord(earlier.rows.head(3), {})
    assert not earlier.has_seen(later.rows["digest"])[2]
    earlier = earlier.with_digests(find_digest_changes(path, ReadSettings(redact=now)))
    assert earlier.has_seen(later.rows["digest"]).to_list() == [True, True, True, False]
    assert len(earlier.labelled) == 3
    assert not now or later.count_new_rows(earlier) == 1


def test_a_warm_start_has_seen_what_its_ancestor_saw(tmp_path, monkeypatch):
    record_of(MORE).inheriting(record_of(ROWS)).save(tmp_path / "record")
    heir = DataRecord.load(tmp_path / "record")
    seen = heir.has_seen(record_of(ROWS).rows["digest"])
    assert seen.to_list() == [row["split"] != "test" for row in ROWS]
    assert len(heir.labelled) == len(MORE)
    monkeypatch.setattr(record, "RECORD_FORMAT", 0)
    with pytest.raises(InputError, match="newer version of lgda"):
        DataRecord.load(tmp_path / "record")


def test_rows_to_learn_are_new_or_relabelled_or_were_held_out_before():
    def row(text, label="a", split="train"):
        return {"text": text, "label": label, "split": split}

    before = record_of([row("same"), row("relabelled"), row("moved", split="validation")])
    now = [row("test", split="test"), row("relabelled", "b"), row("same"), row("moved"), row("new")]
    assert record_of(now).inheriting(before).rows_to_learn(before).tolist() == [0, 2, 3]
    as_released = DataRecord(before.rows.drop("trained"), {})
    assert record_of(now).rows_to_learn(as_released).tolist() == [0, 1, 2, 3]


def test_near_copies_are_one_piece_of_evidence(judge):
    """All the rows that only the challenger gets right are of one family."""
    families = np.concatenate([np.arange(len(ROWS)), np.full(len(MORE), -1)])
    assert judge(ROWS + MORE).promoted
    assert not judge(ROWS + MORE, groups=families).promoted


def test_at_most_one_in_twenty_equal_challengers_wins():
    generator, rows, wins = np.random.default_rng(0), 100, 0
    for _ in range(200):
        truth = generator.choice(3, rows, p=[0.6, 0.3, 0.1])
        guesses = generator.integers(3, size=(2, rows))
        answers = np.eye(3, dtype=bool)[np.where(generator.random((2, rows)) < 0.6, truth, guesses)]
        pair = [Outcomes("single", np.eye(3)[truth], each, each) for each in answers]
        wins += paired_bootstrap(*pair, "macro_f1")["share_won"] >= CONFIDENCE
    assert 0 < wins <= 10
