from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import lgda
from lgda_core.pipeline import steps
from lgda_core.pipeline.keys import member_key
from lgda_core.pipeline.pipeline import Pipeline, Request
from lgda_core.pipeline.runner import DirectRunner
from lgda_core.settings.schema import ReadSettings
from lgda_core.training.members import table
from lgda_core.training.members.table import BASELINE
from tests.corpus import QUICK, planted_rows, write_rows
from tests.few_labels import without_splits


class ListingRunner(DirectRunner):
    def __init__(self, folder):
        super().__init__(folder)
        self.stages = []

    def run(self, step):
        self.stages.append(step.key.stage)
        return super().run(step)


@pytest.fixture
def pipeline(tmp_path):
    reading = steps.read(write_rows(tmp_path / "rows.csv", planted_rows(240)), ReadSettings())
    with closing(ListingRunner(tmp_path / "store")) as runner:
        yield Pipeline(Request(choices=QUICK, device="cpu"), runner, reading)


def test_a_stage_runs_what_it_lacks_and_nothing_twice(pipeline):
    pipeline.filter()
    assert pipeline.runner.stages == ["read", "tokenize", "filter"]
    assert pipeline.train() is pipeline.train()
    assert pipeline.runner.stages[3:] == ["embed", "describe", "train", "linear", "network"]


def test_without_prefect_a_network_is_also_judged_by_what_it_adds(pipeline):
    choices = QUICK | {"train.batch_size": 2, "train.epochs": 3}
    pipeline.request = Request(choices=choices, device="cpu")
    assert "gain" in pipeline.train().report["parts"]["network"]["checks"][-1]


def test_a_lone_members_shortlists_are_no_cache_hit_for_a_blend(pipeline, monkeypatch):
    data = pipeline.training_data()
    model = replace(data.settings.model, name="linear")
    alone = replace(data, settings=replace(data.settings, model=model))
    assert member_key(BASELINE, alone, None) == member_key(BASELINE, data, None)
    monkeypatch.setattr(table, "MOST_LABELS_IN_FULL", 2)
    assert member_key(BASELINE, alone, None) != member_key(BASELINE, data, None)


def test_the_estimator_gives_the_probabilities_of_a_run(run):
    rows = without_splits(planted_rows(90))
    texts, labels = [row["text"] for row in rows], [row["label"] for row in rows]
    settings = QUICK | {"train.epochs": 2, "filter.folds": 2}
    model = lgda.load(run(rows, settings=settings, until="train")["model"])
    estimator = lgda.Classifier(settings=settings).fit(texts, labels)
    np.testing.assert_array_equal(estimator.predict_proba(texts), model.predict_proba(texts))
