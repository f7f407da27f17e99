import sqlite3
from pathlib import Path

import polars as pl
import pytest

import lgda
from lgda.commands.summary import summarise_run
from lgda.commands.terminal import render
from tests.corpus import planted_rows, write_rows
from tests.few_labels import LABELS, POOL, TEXTS, TRUTH, without_splits


def count_kept_texts(workspace):
    (file,) = workspace.glob("store/states/*/states.sqlite")
    return sqlite3.connect(file).execute("SELECT count(*) FROM chunks").fetchone()[0]


def test_from_no_labels_to_the_first_few(workspace):
    options = {"label_list": LABELS, "workspace": workspace, "name": "requests"}
    facts = lgda.retrain(pl.DataFrame({"text": POOL}), **options)
    assert (facts["measured_on"], facts["promoted"], facts["champion"]) == (None, False, None)
    assert "metrics" not in facts
    assert "unmeasured" in facts["reason"]
    assert any("unmeasured" in warning for warning in facts["warnings"])
    assert "lgda predict latest" in render(summarise_run(facts, "texts.csv", None))
    assert "Unmeasured" in Path(facts["report"]).read_text()
    described = pl.read_parquet(facts["descriptions"]).filter(label="delivery")["word"]
    assert "package never came" in described
    assert facts["stages"]["encode"] == "ran"
    more = pl.DataFrame({"text": [*POOL, "One more"]})
    before = count_kept_texts(workspace)
    lgda.run(more, label_list=LABELS, workspace=workspace, experiment="requests", until="encode")
    assert count_kept_texts(workspace) == before + 1
    with pytest.raises(lgda.InputError, match="needs labelled rows"):
        lgda.run(pl.DataFrame({"text": POOL}), model="lgda", label_list=LABELS, workspace=workspace)

    facts = lgda.retrain(pl.DataFrame({"text": TEXTS, "label": TRUTH}), unlabelled=POOL, **options)
    assert (facts["measured_on"], facts["unlabelled"]) == ("cross-validation", 36)
    assert facts["rows"] == {"train": 9, "validation": 9, "test": 9}
    assert pl.read_parquet(facts["predictions"])["text"].to_list() == TEXTS
    assert (facts["metrics"]["accuracy"], facts["promoted"]) == (1, True)
    assert facts["intervals"]["accuracy"][0] < 0.7


def test_small_files_are_compared_by_their_out_of_fold_answers(workspace, tmp_path):
    def retrain_on(rows):
        data = write_rows(tmp_path / "reviews.csv", without_splits(rows))
        return lgda.retrain(data, name="reviews", model="linear", workspace=workspace)

    # The last rows can only be learnt by heart, as both final models have done.
    noise = [{"text": f"x{n}q{n * 7}z", "label": "135"[n % 3]} for n in range(30)]
    rows = planted_rows(30) + noise
    assert retrain_on(rows)["promoted"]
    facts = retrain_on(rows + planted_rows(6, seed=1))
    assert (facts["promoted"], facts["evidence"]["rows"]) == (False, 66)
    assert max(facts["evidence"]["champion"], facts["evidence"]["challenger"]) < 0.85
