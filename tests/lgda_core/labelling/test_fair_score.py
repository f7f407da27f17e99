"""A run on a file from `lgda label` scores only the rows that were picked at random."""

import random

import pyarrow.parquet as pq
import pytest

import lgda
from tests.corpus import MARKS, planted_rows, write_rows


@pytest.mark.parametrize("folds", [3, 0])
def test_the_hard_rows_train_and_are_not_scored(prefect_url, tmp_path, folds):
    generator, rows = random.Random(0), []
    for number, row in enumerate(planted_rows(400)):
        is_hard = number % 4 == 1  # No model can get these right, but by chance.
        label = generator.choice([*MARKS]) if is_hard else row["label"]
        picked = "random" if number % 4 == 0 else generator.choice(["model", "search"])
        rows.append({"text": row["text"], "label": label, "picked": picked})
    data, settings = write_rows(tmp_path / "out.csv", rows), {"filter.folds": folds}
    facts = lgda.run(data, model="linear", settings=settings, workspace=tmp_path / "workspace")

    scored = pq.read_table(facts["predictions"])["text"].to_pylist()
    assert set(scored) <= {row["text"] for row in rows[::4]}
    assert facts["rows"]["test"] == len(scored)
    assert any(f"only the {len(scored)} rows" in line for line in facts["warnings"])
    if folds:
        assert (facts["rows"]["train"], len(scored)) == (400, 100)
        assert facts["metrics"]["accuracy"] > 0.92  # Over all the rows it cannot pass 0.84.
