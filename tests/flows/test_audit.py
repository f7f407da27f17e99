import csv
import json

import openpyxl
import pytest
from click.testing import CliRunner

import lgda
from lgda.cli import cli
from lgda_core.dataset.read import check_dataset
from lgda_core.settings.schema import ReadSettings
from tests.corpus import planted_rows, tagged_rows, write_rows
from tests.results import assert_has_type


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_an_audits_file_goes_back_in_as_the_data_or_as_corrections(first_run, workspace, tmp_path):
    rows = [{"id": number, **row} for number, row in enumerate(planted_rows(240))]
    rows[0]["text"] = "=" + rows[0]["text"]
    right = {row["id"]: row["label"] for row in rows}
    wrong = {0: "5", 30: "5", 101: "1"}
    rows = [row | {"label": wrong.get(row["id"], row["label"])} for row in rows]
    extra = [("", "1"), ("superb lovely", ""), ("awful superb", "")]
    rows += [{"id": 900, "text": text, "label": label, "split": ""} for text, label in extra]
    data, out = write_rows(tmp_path / "reviews.csv", rows), tmp_path / "audit.csv"

    facts = lgda.audit(data, out=out, against=first_run[1]["model"], workspace=workspace)
    assert_has_type(facts, lgda.AuditResult)
    sheet = read_rows(out)
    assert {int(row["id"]): row["audit_suggested_label"] for row in sheet[:3]} == {
        number: right[number] for number in wrong
    }
    assert sorted(int(row["audit_row"]) for row in sheet) == list(range(1, 244))
    assert [row["text"] for row in sheet[-3:]] == ["awful superb", "superb lovely", ""]
    assert facts["rows"] == {"labelled": 240, "unlabelled": 2, "other": 1}
    assert facts["drift"]["alarms"] == []
    again = CliRunner().invoke(cli, f"audit {data} --out {out} --workspace {workspace} --json")
    assert set(json.loads(again.stdout)["stages"].values()) == {"cached"}

    for row in sheet[:3]:
        row["label"] = row["audit_suggested_label"]
    write_rows(out, sorted(sheet, key=lambda row: int(row["audit_row"])))
    clean = write_rows(
        tmp_path / "clean.csv", [row | {"label": right[row["id"]]} for row in rows[:240]]
    )
    fingerprints = {
        check_dataset(source, ReadSettings(corrections=str(fixes)))["fingerprint"]
        for source, fixes in ((clean, ""), (out, ""), (data, out))
    }
    assert len(fingerprints) == 1

    with pytest.raises(lgda.InputError, match="holds labels that a person gave"):
        lgda.audit(data, out=out, workspace=workspace)
    second = tmp_path / "second.csv"
    assert lgda.audit(data, out=second, corrections=out, workspace=workspace)["disputed"] == 0
    kept = check_dataset(data, ReadSettings(corrections=str(second)))
    assert (kept["corrected"], {kept["fingerprint"]}) == (3, fingerprints)
    flags = f"--out {out} --overwrite --workspace {workspace}"
    CliRunner().invoke(cli, f"audit {data} {flags}", catch_exceptions=False)
    assert check_dataset(data, ReadSettings(corrections=str(out)))["corrected"] == 0


def test_tags_are_audited_into_a_workbook_in_the_datas_own_spelling(workspace, tmp_path):
    rows = [row | {"tags": ";".join(row["tags"])} for row in tagged_rows(280)]
    victim = next(row for row in rows if row["tags"] == "price;fit")
    victim["tags"] = "fit"
    data, out = write_rows(tmp_path / "tickets.csv", rows), tmp_path / "audit.xlsx"
    pool = write_rows(tmp_path / "new.csv", [{"text": victim["text"]}, {"text": "a cheap day"}])
    facts = lgda.audit(data, out=out, unlabelled=pool, workspace=workspace)

    names, first, *_ = openpyxl.load_workbook(out).active.values
    top = dict(zip(names, first, strict=True))
    assert (top["text"], top["audit_suggested_label"]) == (victim["text"], "fit;price")
    assert "price is missing" in top["audit_reason"]
    assert (
        check_dataset(out, ReadSettings())["labels"]
        == check_dataset(data, ReadSettings())["labels"]
    )
    assert [each["row"] for each in facts["label_next"]] == [2, 1]
    with pytest.raises(lgda.InputError, match="would be overwritten"):
        lgda.audit(data, out=data, workspace=workspace)
