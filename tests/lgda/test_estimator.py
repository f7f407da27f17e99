import pickle

import numpy as np
import pandas
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.utils import estimator_checks

import lgda
from tests.corpus import planted_rows, tagged_rows

ROWS = planted_rows(90)
TEXTS, LABELS = [row["text"] for row in ROWS], [row["label"] for row in ROWS]
CLEAR = ["awful broken", "okay average", "superb lovely"]


def quick():
    return lgda.Classifier("linear", settings={"filter.folds": 2})


# The other checks fit on matrices of numbers.
@pytest.mark.parametrize(
    "name",
    [
        *("estimator_cloneable", "estimator_repr", "estimator_tags_renamed", "valid_tag_types"),
        *("no_attributes_set_in_init", "parameters_default_constructible", "mixin_order"),
        *("get_params_invariance", "set_params", "do_not_raise_errors_in_init_or_set_params"),
        *("estimators_unfitted", "requires_y_none"),
    ],
)
def test_it_passes_the_checks_of_scikit_learn_that_apply_to_texts(name):
    getattr(estimator_checks, f"check_{name}")("Classifier", lgda.Classifier())


@pytest.mark.parametrize(
    "classes",
    [[10, 9, -1], [1.0, 2.0, 3.0], [True, False, False], ["a, b", "Spam", "spam"]],
    ids=str,
)
def test_predictions_keep_the_type_of_y_and_the_order_of_its_classes(classes):
    y = np.array([classes["135".index(label)] for label in LABELS])
    fitted = quick().fit(TEXTS, y)
    predicted = fitted.predict(CLEAR)
    assert (predicted.tolist(), predicted.dtype) == (classes, y.dtype)
    assert fitted.classes_[fitted.predict_proba(CLEAR).argmax(axis=1)].tolist() == classes


def test_tags_come_back_as_lists_or_as_a_matrix_as_they_went_in():
    texts, tags = zip(*((row["text"], row["tags"]) for row in tagged_rows(90)), strict=True)
    fitted = quick().fit(texts, tags)
    assert fitted.predict(["cheap costly tight loose"]) == [["fit", "price"]]
    assert fitted.score(texts, tags) > 0.9
    matrix = MultiLabelBinarizer().fit_transform(tags)
    assert quick().fit(texts, matrix).predict(["cheap costly tight loose"]).tolist() == [[0, 1, 1]]


def test_it_works_in_a_pipeline_a_search_and_cross_validation():
    frame = pandas.DataFrame({"title": None, "body": TEXTS})
    pipeline = make_pipeline(FunctionTransformer(), quick())
    assert cross_val_score(pipeline, frame, LABELS, cv=2, scoring="neg_log_loss").min() > -0.4
    split = [(np.arange(60), np.arange(60, 90))]
    search = GridSearchCV(quick(), {"optimize": ["accuracy"]}, cv=split).fit(TEXTS, LABELS)
    assert search.best_score_ > 0.9


def test_it_saves_an_ordinary_folder_survives_a_pickle_and_leaves_nothing_else(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NotFittedError):
        quick().save("model")
    fitted = quick().fit(TEXTS, LABELS)
    expected = fitted.predict_proba(CLEAR)
    np.testing.assert_array_equal(lgda.load(fitted.save("model")).predict_proba(CLEAR), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(CLEAR), expected)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    with pytest.raises(ValueError, match="raw texts"):
        fitted.predict(np.ones((2, 3)))


NAMES = ["1", "3", "5"]
TICKS = [[int(name == label) for name in NAMES] for label in LABELS]


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([dict(zip(NAMES, row, strict=True)) for row in TICKS], NAMES),
        (pandas.Series(TICKS), np.eye(3).tolist()),
        (2 * np.array(TICKS) - 1, (2 * np.eye(3) - 1).tolist()),
    ],
    ids=["maps", "column of lists", "minus one"],
)
def test_ticks_in_any_form_mean_the_same(y, expected):
    fitted = quick().fit(TEXTS, y)
    assert fitted.predict(CLEAR).tolist() == expected
    assert fitted.score(TEXTS, y) > 0.9


def test_rows_are_read_as_a_files_are():
    texts = ["half \ud83d", "write to ada@example.org", None, *TEXTS[3:]]
    y = [float("nan"), *map(int, LABELS[1:-1]), None]
    with pytest.warns(UserWarning, match="Skipped|Replaced") as said:
        fitted = quick().fit(texts, y)
    lines = " ".join(str(each.message) for each in said)
    assert "2 rows with no label: row 1, row 90" in lines
    assert "Replaced 1 e-mail address" in lines
    assert (fitted.classes_.tolist(), fitted.classes_.dtype.kind) == ([1, 3, 5], "i")
    assert fitted.model_.card.training_rows == 87


def test_the_names_of_columns_are_kept():
    frame, ticks = pandas.DataFrame({"story": TEXTS}), pandas.DataFrame(TICKS, columns=[*"cab"])
    fitted = quick().set_params(label_descriptions={"a": "so-so"}).fit(frame, ticks)
    assert fitted.feature_names_in_.tolist() == fitted.model_.card.text_columns == ["story"]
    assert fitted.model_.labels == [*"abc"]
    wider = pandas.DataFrame({"text": "superb superb lovely", "story": CLEAR})
    assert fitted.predict(wider).tolist() == fitted.predict(CLEAR).tolist() == np.eye(3).tolist()


def test_what_cannot_be_meant_is_refused():
    with pytest.raises(lgda.InputError, match="key '55', which is no class"):
        quick().set_params(label_descriptions={"55": "superb"}).fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match="only 0 and 1"):
        quick().fit(TEXTS, np.array(TICKS) + 1)
    with pytest.raises(lgda.InputError, match=r"^The data has no usable rows"):
        quick().fit([""] * 90, LABELS)
