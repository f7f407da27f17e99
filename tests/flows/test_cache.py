"""For each kind of change, exactly the right stages run again."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import lgda
from tests.corpus import QUICK, planted_rows
from tests.processes import latest_flow_run


def ran(facts):
    stages = [stage for stage, status in facts["stages"].items() if status == "ran"]
    assert stages == list(facts["reasons"])
    return stages


def relabel(split):
    rows = planted_rows(240)
    for row in [row for row in rows if row["split"] == split][:5]:
        row["label"] = "1" if row["label"] == "5" else "5"
    return rows


def test_the_first_run_computes_every_stage_and_learns(first_run):
    facts = first_run[1]
    assert ran(facts) == ["read", "tokenize", "filter", "embed", "describe", "train", "evaluate"]
    assert facts["rows"] == {"train": 170, "validation": 35, "test": 35}
    assert facts["metrics"]["macro_f1"] > 0.9


def test_a_copied_file_reruns_nothing_and_prefect_shows_cached(run, first_run):
    facts = run(planted_rows(240), name="a copy.csv")
    assert ran(facts) == []
    assert facts["metrics"] == first_run[1]["metrics"]
    states = {name: task.state.name for name, task in latest_flow_run()[0].items()}
    assert states.pop("log") == "Completed"
    assert states.pop("report") == "Completed"  # Its title is the file's name.
    assert states == dict.fromkeys(facts["stages"], "Cached")


def test_the_same_rows_in_another_format_or_a_frame_are_only_read_again(run, workspace):
    assert ran(run(planted_rows(240), name="reviews.jsonl")) == ["read"]
    frame = pl.DataFrame(planted_rows(240)).to_pandas()
    assert ran(lgda.run(frame, settings=QUICK, workspace=workspace)) == ["read"]


def test_a_new_k_reruns_describe_and_what_follows(run):
    assert run(planted_rows(240), settings={"describe.k": 2})["reasons"] == {
        "describe": "describe.k 50 -> 2",
        "train": "descriptions changed",
        "evaluate": "the model changed",
    }


def test_corrected_labels_rerun_neither_tokenize_nor_embed(run):
    facts = run(relabel("train"), until="train")
    assert ran(facts) == ["read", "describe", "train"]
    assert facts["reasons"]["describe"] == "labels changed"


def test_validation_labels_reach_training_but_not_the_descriptions(run):
    assert run(relabel("validation"), until="train")["reasons"] == {
        "read": "the data changed",
        "train": "validation labels changed",
    }


def test_test_labels_reach_no_stage_but_evaluate_even_when_all_is_computed_anew(run, first_run):
    rows = relabel("test")
    rows[1]["label"] = "2"
    facts = run(rows)
    assert ran(facts) == ["read", "evaluate"]
    assert facts["metrics"]["accuracy"] < first_run[1]["metrics"]["accuracy"]
    assert "'2'" in facts["warnings"][0]
    again = run(rows, redo=["tokenize", "filter", "embed", "describe", "train"])
    assert (set(again["parts"].values()), again["stages"]["evaluate"]) == ({"ran"}, "cached")


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        ("train", ["read", "tokenize", "filter", "embed", "describe"]),
        ("test", ["read", "tokenize", "filter", "evaluate"]),
    ],
)
def test_a_new_text_reruns_what_reads_its_split(run, split, expected):
    new = {"text": "a superb new arrival", "label": "5", "split": split}
    assert ran(run([new, *planted_rows(240)], until=expected[-1])) == expected


def test_a_new_seed_shares_all_before_training(run):
    facts = run(planted_rows(240), seed=1, until="train")
    assert facts["reasons"] == {"train": "train.seed 0 -> 1"}
    assert facts["parts"] == {"linear": "cached", "network": "ran"}


def test_a_new_objective_trains_no_member_again(run):
    facts = run(planted_rows(240), optimize="accuracy", until="train")
    assert facts["reasons"]["train"] == "train.optimize macro_f1 -> accuracy"
    assert facts["parts"] == {"linear": "cached", "network": "cached"}
    assert facts["validation"]["metric"] == "accuracy"


def test_the_linear_model_is_the_one_beside_auto_and_needs_no_vectors(run, first_run, workspace):
    facts = run(planted_rows(240), model="linear")
    assert (ran(facts), facts["parts"]) == (["train", "evaluate"], {"linear": "cached"})
    assert facts["metrics"] | facts["rating_metrics"] == first_run[1]["linear"]
    shutil.rmtree(workspace / "store" / "embed")
    assert ran(run(planted_rows(240), model="linear")) == ["embed"]
    assert not list(workspace.glob("store/embed/*/vectors.safetensors"))
    reasons = run(planted_rows(240), until="embed")["reasons"]
    assert reasons == {"embed": "embed.vectors none -> word2vec"}


def test_a_deleted_or_truncated_artifact_is_rebuilt_alone(run, workspace):
    shutil.rmtree(workspace / "store" / "embed")
    (weights,) = workspace.glob("store/train/*/model/weights.safetensors")
    weights.write_bytes(weights.read_bytes()[:100])
    assert run(planted_rows(240))["reasons"] == {
        "embed": "its files were missing",
        "train": "its files were damaged",
    }


def test_until_leaves_out_what_it_does_not_reach_and_redo_computes_again(run):
    facts = run(planted_rows(240), until="describe", redo="filter")
    assert list(facts["stages"].values()) == ["cached", "cached", "ran", "cached", "cached"]
    assert Path(facts["descriptions"]).is_file()
    assert not {"model", "metrics"} & set(facts)


def test_an_edit_of_the_descriptions_reaches_the_model(run, first_run, tmp_path):
    table = pl.read_parquet(first_run[1]["descriptions"]).filter(pl.col("rank") == 1)
    table = table.with_columns(pl.Series("word", ["refund", "okay", "Parcel"]))
    table.write_csv(tmp_path / "edit.csv")
    facts = run(planted_rows(240), descriptions=tmp_path / "edit.csv", until="train")
    assert ran(facts) == ["describe", "train"]
    kept = pl.read_parquet(Path(facts["model"]) / "descriptions.parquet")
    assert kept["word"].to_list() == ["refund", "okay", "parcel"]
    table.write_parquet(tmp_path / "edit.parquet")
    assert ran(run(planted_rows(240), descriptions=tmp_path / "edit.parquet", until="train")) == []
