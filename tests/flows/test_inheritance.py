"""What a retraining takes over from its champion, and the fairness of their contest."""

import random
import tarfile
from pathlib import Path

import pytest
from click.testing import CliRunner

import lgda
from lgda.cli import cli
from lgda_core.training.sparse import linear
from tests.corpus import planted_rows, write_rows

RELEASE = Path(__file__).parents[1] / "releases" / "release-0f91f08.tar.xz"


def customers_rows(count):
    """Only the customer's own words tell the label, so a model wins only by having met them."""
    draw, rows = random.Random(0), []
    for customer in range(count):
        words = [f"w{customer}x{number}" for number in range(6)]
        for _ in range(6):
            text = " ".join(draw.sample(words, 4) + [f"n{draw.random()}" for _ in range(3)])
            rows.append({"text": text, "label": "ab"[customer % 2], "customer": f"c{customer}"})
    return rows


@pytest.fixture
def released(prefect_url, tmp_path, monkeypatch):
    with tarfile.open(RELEASE) as archive:
        archive.extractall(tmp_path / "release", filter="data")
    monkeypatch.chdir(tmp_path)  # Its paths are relative to another folder.

    def retrain(name, **options):
        place = {"model": "linear", "workspace": "release/lgda-workspace"}
        return lgda.retrain("release/customers.csv", name=name, **place, **options)

    return retrain


def test_settings_pass_down_the_generations_whatever_becomes_of_their_files(
    workspace, tmp_path, monkeypatch, capsys
):
    rows = [row | {"shop": f"s{at // 2}"} for at, row in enumerate(planted_rows(240))]
    rows[2]["text"] += " ask jo@example.com"
    data, place = write_rows(tmp_path / "a.csv", rows), {"name": "shops", "workspace": workspace}
    monkeypatch.chdir(tmp_path)
    label_map = write_rows(Path("map.csv"), [{"from": "3", "to": "1"}]).absolute()
    fixes = write_rows(Path("fixes.csv"), [{"text": rows[2]["text"], "label": "1"}]).absolute()
    options = {"group": "shop", "label_map": "map.csv", "corrections": "fixes.csv"}
    options |= {"label_list": ["1", "5"], "unlabelled": ["a superb box"]}

    def retrain(source=data, **options):
        return lgda.retrain(source, model="linear", **place, **options)

    def label_counts():
        return lgda.load("shops@champion", workspace=workspace).card.label_counts

    assert retrain(**options)["inherited"] == {}
    first = label_counts()
    monkeypatch.chdir(workspace)
    fixes.unlink()
    write_rows(label_map, [{"from": "3", "to": "5"}])
    second = retrain()
    assert second["inherited"].pop("read.label_list")
    assert second["inherited"] == {
        "read.group": "shop",
        "read.label_map": str(label_map),
        "read.corrections": str(fixes),
    }
    said = capsys.readouterr().err
    for line in ("read.group=shop", "map.csv has changed", "fixes.csv is gone", "are left out"):
        assert line in said

    CliRunner().invoke(cli, f"promote shops 2 --workspace {workspace}", catch_exceptions=False)
    own = [row["label"] for row in rows if row["split"] == "train"]
    assert first == {"1": own.count("1") + own.count("3") + 1, "5": own.count("5") - 1}
    assert label_counts() == {"1": own.count("1") + 1, "5": own.count("3") + own.count("5") - 1}
    label_map.unlink()
    assert retrain()["reason"] == "The data and settings are unchanged since version 2."
    assert "has changed" not in capsys.readouterr().err
    files = (path for path in workspace.rglob("*") if path.is_file())
    assert not any(b"jo@example" in path.read_bytes() for path in files)

    ungrouped = write_rows(tmp_path / "b.csv", planted_rows(240))
    with pytest.raises(lgda.InputError, match=r"no column 'shop'.* Inherited .* --set read.group="):
        retrain(ungrouped)
    dropped = retrain(ungrouped, group="")
    assert "read.group" not in dropped["inherited"]
    assert (dropped["promoted"], "no longer has that column" in dropped["reason"]) == (False, True)


@pytest.mark.parametrize("folds", [0, 3])
def test_a_challenger_does_not_win_by_the_groups_that_the_champion_kept_apart(
    workspace, tmp_path, folds
):
    data = write_rows(tmp_path / "a.csv", customers_rows(150))
    options = {"name": "a", "model": "linear", "workspace": workspace}
    lgda.retrain(data, group="customer", settings={"filter.folds": 3}, **options)
    CliRunner().invoke(cli, f"promote a 1 --workspace {workspace}", catch_exceptions=False)
    leaky = lgda.retrain(data, inherit=False, settings={"filter.folds": folds}, **options)
    assert (leaky["inherited"], leaky["promoted"]) == ({}, False)
    assert leaky["metrics"]["accuracy"] > 0.9
    assert "rows were left out of the comparison" in leaky["reason"]


def test_a_released_champion_passes_its_settings_on_even_without_its_files(released, tmp_path):
    with_files = released("grouped")
    assert with_files["inherited"] == {
        "read.group": "customer",
        "read.redact": ["email"],
        "read.label_map": str(tmp_path / "release/map.csv"),
        "read.label_list": str(tmp_path / "release/labels.txt"),
        "read.corrections": str(tmp_path / "release/corrections.csv"),
    }
    for name in ("map.csv", "labels.txt", "corrections.csv"):
        Path("release", name).unlink()
    assert with_files["champion"] == 1
    unchanged = f"unchanged since version {with_files['version']}."
    assert released("grouped")["reason"].endswith(unchanged)

    data = Path("release/customers.csv")
    data.write_text(data.read_text().replace(",1,c0", ",5,c0"))
    with pytest.raises(lgda.InputError, match=r"corrections.csv does not exist. Inherited from"):
        released("grouped")


def test_redaction_makes_no_row_new_to_a_champion_that_had_none(released, monkeypatch):
    monkeypatch.setattr(linear, "_affordable_tokens", lambda wanted, *_: (wanted // 2,) * 2)
    facts = released("plain")
    assert "Replaced 24 e-mail addresses with placeholders." in facts["warnings"]
    assert "drift" not in facts  # It is measured from 20 new rows.
    assert facts["evidence"]["rows"] == 240

    assert facts["reason"].endswith(facts["cut_short"])
    listed = CliRunner().invoke(cli, "versions plain --workspace release/lgda-workspace").stdout
    assert "Rejected, cut short" in listed
    assert facts["cut_short"] in listed
