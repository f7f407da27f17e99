import pytest
from mlflow import MlflowClient

import lgda
from lgda.tasks.runtime.tuning_study import next_trial, open_study
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.plan.resolve import resolve
from lgda_core.selection.search_space import search_space
from tests.corpus import QUICK
from tests.results import assert_has_type


def test_a_search_goes_on_under_one_parent_and_ends_with_a_file_for_run(first_run, workspace):
    data, options = first_run[0] / "reviews.csv", {"settings": QUICK, "workspace": workspace}
    begun = lgda.tune(data, trials=2, **options)
    facts = lgda.tune(data, trials=3, **options)
    assert_has_type(facts, lgda.TuneResult)
    assert facts["trials"][:2] == begun["trials"]
    assert facts["trials"][0]["settings"] == {}
    assert facts["trials"][0]["score"] == first_run[1]["validation"]["score"]
    assert set(facts["trials"][2]["settings"]) == {"train.adversarial", "model.word_dropout"}
    assert facts["best"]["score"] == max(trial["score"] for trial in facts["trials"])

    client = MlflowClient(f"sqlite:///{workspace}/mlflow.db")
    parent = client.get_run(facts["run_id"])
    assert (begun["run_id"], parent.info.status) == (facts["run_id"], "FINISHED")
    is_child = f"tags.mlflow.parentRunId = '{facts['run_id']}'"
    children = client.search_runs([parent.info.experiment_id], is_child)
    assert sorted(run.info.run_name for run in children) == ["trial 1", "trial 2", "trial 3"]
    for child in children:
        assert child.data.tags["stage.embed"] == "cached"
        assert "macro_f1" not in child.data.metrics  # Test rows are left alone.

    final = lgda.run(data, config=facts["settings"], workspace=workspace)
    assert final["stages"]["train"] == "cached"
    assert final["validation"]["score"] == facts["best"]["score"]


def test_a_trial_that_was_stopped_is_taken_up_with_its_settings(tmp_path):
    workspace, space = Workspace(tmp_path), search_space(resolve("default", {}, "single"), [])
    with open_study(workspace, {}, "mean_absolute_error") as (study, _):
        study.tell(next_trial(study, space, seed=0), 0.5)
        stopped = next_trial(study, space, seed=0).params
    with open_study(workspace, {}, "mean_absolute_error") as (study, _):
        again = next_trial(study, space, seed=5)
        assert again.params == stopped
        study.tell(again, 0.4)
        assert next_trial(study, space, seed=0).params != stopped
        assert study.best_params == stopped  # Less error is better.


def test_the_linear_model_has_nothing_to_tune(first_run, workspace):
    with pytest.raises(lgda.InputError, match="chooses its own settings"):
        lgda.tune(first_run[0] / "reviews.csv", model="linear", workspace=workspace)
