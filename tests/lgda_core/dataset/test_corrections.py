import polars as pl
import pytest

from lgda_core.artifacts import Dataset
from lgda_core.dataset.read import read_dataset
from lgda_core.errors import InputError
from lgda_core.settings.schema import ReadSettings

DATA = "id,text,stars\n1,Great,5\n2,Great,1\n3,Poor fit,1\n4,- so so,3\n5,New,\n"
AUDITED = "text,stars,audit_label_was,audit_row\n"


@pytest.fixture
def correct(tmp_path):
    def labels(corrections, data=DATA, **settings):
        (tmp_path / "data.csv").write_text(data)
        (tmp_path / "fixes.csv").write_text(corrections, encoding="utf-8-sig")
        reading = ReadSettings(corrections=str(tmp_path / "fixes.csv"), **settings)
        labels.report = read_dataset(tmp_path / "data.csv", reading, Dataset(tmp_path))
        return ["|".join(row) for row in pl.read_parquet(tmp_path / "labels.parquet")["labels"]]

    return labels


@pytest.mark.parametrize(
    ("corrections", "expected"),
    [
        ("id,stars\n2,4\n", "5413"),
        ("ID;Rating\n3;2,0\n5;4 stars\n1;\n", "51234"),
        ("text,stars\n  POOR  fit,2\n", "5123"),
        ("text,label\nGreat,4\n", "4413"),
        ("id,text,stars\n2,Great,4\n", "5413"),
        ("id,text,stars\n1,Poor fit,2\n", "5123"),  # The export has numbered its rows afresh.
        (AUDITED + "Great,4,1,2\n", "5413"),
        (AUDITED + "Poor fit,2.0,2,3\n'- so so,4,3,4\n", "5114"),  # An untouched row is stale.
        (AUDITED + "Poor fit,,1,3\nNew,2,,5\n", "5132"),
    ],
)
def test_a_correction_reaches_its_row_and_no_other(correct, corrections, expected):
    assert correct(corrections) == list(expected)


def test_a_label_that_is_corrected_away_is_gone(correct):
    correct("id,stars\n4,5\n")
    assert (correct.report["labels"], correct.report["corrected"]) == ({"1": 2, "5": 2}, 1)


def test_tags_are_corrected_in_any_of_their_forms(correct):
    assert correct("text,tags\nb,y|z\n", "text,tags\na,x|y\nb,x\n") == ["x|y", "y|z"]
    ticked = "text,x,y\na,1,1\nb,1,0\n"
    audited = 'text,x,y,audit_label_was\na,0,1,"[""y""]"\nb,0,1,"[""x""]"\n'
    assert correct(audited, ticked) == ["x|y", "y"]


def test_corrections_that_find_no_row_or_another_text_are_counted(correct):
    assert correct("id,text,stars\n9,Gone,2\n3,Poor fitting,2\n") == list("5123")
    lost, reworded = correct.report["warnings"][:2]
    assert lost == "Ignored 1 correction with no matching row in the data. The first is at line 2."
    assert "by id, although the text in the data is different" in reworded


@pytest.mark.parametrize(
    ("corrections", "data", "message"),
    [
        ("id,stars\n2,4\n2,3\n", DATA, "different labels"),
        ("id,remark\n2,4\n", DATA, "needs a column 'stars'"),
        ("id,stars\n1,4\n", DATA.replace("3,Poor", "1,Poor"), "unique ids"),
    ],
)
def test_ambiguous_corrections_are_refused(correct, corrections, data, message):
    with pytest.raises(InputError, match=message):
        correct(corrections, data)
