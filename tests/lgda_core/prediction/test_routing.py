from dataclasses import replace

import numpy as np
import pandas
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lgda_core.dataset.inputs import Inputs
from lgda_core.errors import InputError
from lgda_core.evaluation.labelled_file import LabelledFile
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.familiarity import Familiarity
from lgda_core.prediction.frames import texts_of
from lgda_core.prediction.pyfunc import _load_pyfunc
from lgda_core.prediction.routing import Routing
from lgda_core.prediction.word_centroids import WordCentroids
from lgda_core.selection.acceptance import fit_acceptance, fit_acceptance_by_label
from lgda_core.settings.schema import ReadSettings
from lgda_core.text.treebank import TreebankTokenizer
from lgda_core.text.vocabulary import Vocabulary
from tests.corpus import planted_rows
from tests.saved_models import model_folder, saved_model

KNOWN = "the parcel was superb and lovely at home with a box"
STRANGERS = ["", " \n", None, "qqq zzz", "superb lovely " + " ".join(f"q{n}" for n in range(30))]


def test_closeness_to_the_labels_words_equals_a_value_worked_by_hand():
    vocabulary, texts = Vocabulary(["a", "b"]), pa.array([["a"], ["a", "b"], ["b"], ["b"]])
    words = WordCentroids.fit([texts], [["x"], ["x"], ["y"], ["y"]], ["x", "y"], vocabulary)
    found = words.closeness(pa.array([["b", "b"], ["b", "new"], ["new"], []]), vocabulary)
    of_b, of_new = 1 + np.log(5 / 4), 1 + np.log(5)
    assert found == pytest.approx([1, of_b / np.hypot(of_b, of_new), 0, 0], abs=1e-3)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(1, 400), st.integers(0, 99))
def test_the_threshold_flags_a_twentieth_of_the_held_out_rows_or_just_under(rows, seed):
    words, sureness = np.random.default_rng(seed).uniform(0.1, 1, (2, rows))
    signals = {"words": words, "sureness": sureness}
    assert rows // 20 - 1 <= (Familiarity.fit(signals).score(signals) < 0.5).sum() <= rows // 20


def test_about_a_twentieth_of_new_rows_like_the_old_are_unfamiliar():
    texts = [row["text"] for row in planted_rows(1_000, seed=1)]
    assert 0.02 < saved_model().answer_texts(texts).is_unfamiliar.mean() < 0.09


def test_no_blank_or_unfamiliar_text_is_accepted_however_sure_the_model_is():
    routing = Routing(precision=0.9, unfamiliar=True)
    table = saved_model().route([KNOWN, *STRANGERS], routing).to_pydict()
    assert table["confidence"][-1] > 0.9
    assert table["accepted"] == [True] + [False] * 5
    assert table["unfamiliar"] == [False] + [True] * 5
    assert table["familiarity"][1:5] == [0] * 4


def test_an_older_model_refuses_what_it_lacks_and_still_accepts_no_blank():
    model = saved_model()
    model.card = replace(model.card, familiarity=None, acceptance_by_label=None)
    assert model.accept([KNOWN, " "], 0.5) == [True, False]
    for routing in (Routing(unfamiliar=True), Routing(0.9, per_label=True)):
        with pytest.raises(InputError, match="Train it again"):
            model.route([KNOWN], routing)


@pytest.mark.parametrize("weak_rows", [60, 600])
def test_per_label_keeps_the_promise_for_a_label_that_the_others_would_carry(weak_rows):
    generator, model = np.random.default_rng(0), saved_model()
    chosen = np.eye(3, dtype=bool)[np.repeat([0, 1, 2], [6_000, 110, weak_rows])]
    answers = Answers(chosen * 1.0, chosen, generator.uniform(0.96, 1, len(chosen)))
    is_right = ~chosen[:, 2] | (np.arange(len(chosen)) % 4 > 0)
    card = replace(
        model.card,
        acceptance=fit_acceptance(answers.confidence, is_right),
        acceptance_by_label=fit_acceptance_by_label(answers, is_right, model.labels),
    )

    def accepted(routing):
        return routing.tabulate(card, answers, ["a"] * len(chosen))["accepted"].to_numpy()

    assert is_right[accepted(Routing(0.95)) & chosen[:, 2]].mean() < 0.8
    by_label = accepted(Routing(0.95, per_label=True))
    assert by_label[~chosen[:, 2]].mean() > 0.99
    assert is_right[by_label & chosen[:, 2]].all()


def test_a_label_with_too_few_rows_for_a_bound_is_never_accepted():
    """Thirteen right answers in a row come one time in four from a label that is 90% right."""
    model, chosen = saved_model(), np.eye(3, dtype=bool)[np.repeat([0, 1, 2], [200, 103, 13])]
    answers = Answers(chosen * 1.0, chosen, np.full(len(chosen), 0.999))
    is_right = np.ones(len(chosen), dtype=bool)
    card = replace(
        model.card,
        acceptance=fit_acceptance(answers.confidence, is_right),
        acceptance_by_label=fit_acceptance_by_label(answers, is_right, model.labels),
    )
    routing = Routing(0.95, per_label=True)
    accepted = routing.tabulate(card, answers, ["a"] * len(chosen))["accepted"].to_pylist()
    assert accepted == [True] * 303 + [False] * 13
    assert "no row is accepted as '5'" in routing.warning(card)


def test_top_lists_the_likeliest_labels_in_order():
    (row,) = saved_model().route(["superb superb okay"], Routing(top=9)).to_pylist()
    assert row["top"] == ["5", "3", "1"]
    assert row["top_probabilities"] == [row["p_5"], row["p_3"], row["p_1"]]
    for routing in (Routing(top=0), Routing(per_label=True)):
        with pytest.raises(InputError, match="--"):
            saved_model().route([], routing)


@pytest.mark.parametrize("kind", [pandas.DataFrame, pl.DataFrame])
def test_a_frame_comes_back_as_its_own_kind_with_all_its_columns(kind):
    model = saved_model()
    frame = kind({"id": [7, 8], " Text": ["awful", None], "prediction": ["mine", "too"]})
    if kind is pandas.DataFrame:
        frame.index = ["b", "b"]
    result = model.predict_frame(frame, top=1, explain=True)
    assert type(result) is kind
    assert list(result.columns)[:5] == [
        "id",
        " Text",
        "input_prediction",
        "prediction",
        "confidence",
    ]
    assert list(result["input_prediction"]) == ["mine", "too"]
    assert list(result["prediction"]) == model.predict(frame) == model.predict(["awful", ""])
    assert list(getattr(result, "index", "bb")) == ["b", "b"]
    assert len(model.predict_frame(frame[:0], unfamiliar=True, precision=0.9)) == 0
    with pytest.raises(InputError, match="no column with a usual name"):
        model.predict(kind({"superb": ["a"], "awful": ["b"]}))


def test_the_pyfunc_joins_the_columns_that_the_model_was_trained_on():
    pyfunc = _load_pyfunc(str(model_folder("single")))
    model = pyfunc._classifier
    model.card = replace(model.card, text_columns=["title", "body"])
    frame = pandas.DataFrame({"body": ["okay"], "title": ["awful broken"], "text": ["superb"]})
    answers = pyfunc.predict(frame, {"top": 2, "precision": 0.0})
    assert answers["top"][0].tolist() == ["1", "3"]
    assert "accepted" not in answers
    assert pyfunc.predict(frame[["text", "title"]])["prediction"][0] == "5"


@pytest.mark.parametrize(
    ("trained_on", "present", "expected", "warns"),
    [
        (["title", "body"], ["Body", "text", "title"], ["title", "Body"], False),
        (["title", "body"], ["title", "text"], ["text"], False),
        (["title", "body"], ["title", "comment"], ["title"], True),
        (["body"], ["remark", "Review Text"], ["Review Text"], True),
    ],
)
def test_predict_evaluate_and_a_frame_choose_the_same_text_columns(
    tmp_path, caplog, trained_on, present, expected, warns
):
    model = saved_model()
    model.card = replace(model.card, text_columns=trained_on)
    frame = pandas.DataFrame({name: [f"all of {name}"] for name in present} | {"label": "5"})
    frame.to_csv(source := tmp_path / "rows.csv", index=False)
    texts = ["\n".join(f"all of {name}" for name in expected)]
    inputs = Inputs(source, ReadSettings(), trained_on)
    labelled = LabelledFile(source, ReadSettings(), model, tmp_path)
    assert texts_of(frame, trained_on) == list(inputs.texts()) == texts
    assert list(labelled.given_texts()) == texts
    for said in (caplog.text, str(inputs.profile().warnings), str(labelled.warnings)):
        assert ("was trained on" in said) == warns


def test_python_strings_are_cleaned_as_a_files_are_unless_the_model_is_earlier():
    model, texts = saved_model(), ["sup\0erb", "superb", "sup erb", "half \ud83d"]
    cleaned, whole, cut, _ = model.predict_proba(texts).tolist()
    assert cleaned == whole != cut
    model.tokenizer = TreebankTokenizer(rules=2)
    assert model.predict_proba(texts)[0].tolist() == cut
    with pytest.raises(InputError, match="not a dictionary"):
        model.predict({"text": texts})
