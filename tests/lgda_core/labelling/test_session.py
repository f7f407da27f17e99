"""The page's routes and the labelled file, with the linear model or with none."""

import csv
import random

import pytest
from fastapi.testclient import TestClient
from scipy.stats import binomtest

from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.read import check_dataset
from lgda_core.errors import InputError
from lgda_core.labelling.app import create_app
from lgda_core.labelling.curve import Curve, advise
from lgda_core.labelling.label_file import Answer, LabelFile
from lgda_core.labelling.learner import Learner
from lgda_core.labelling.pool import Row, read_pool
from lgda_core.labelling.session import Session
from lgda_core.settings.schema import ReadSettings
from tests.corpus import planted_rows, write_rows
from tests.processes import wait_for

ODD_TEXTS = ["=1+1", "'quoted", 'two\nlines, "quotes"', "שלום עולם", "<b>x</b>", "007", "-"]
ODD_LABELS = ["billing, refunds", "4 stars", "a|b", "=SUM(1)", "[urgent]"]


class Desk:
    """One `lgda label`, without its server."""

    def __init__(self, data, out, labels=(), **reading):
        settings = ReadSettings(**reading)
        pool = read_pool(Inputs(data, settings))
        self.file = file = LabelFile(out, pool.text_columns, settings)
        self.learner = Learner(pool, file, "none", None)
        self.client = TestClient(create_app(Session(pool, file, self.learner), str, str))
        for label in labels:
            self.post("label", label=label, description="")

    def get(self, route, **query):
        return self.client.get(f"/api/{route}", params=query).raise_for_status().json()

    def post(self, route, **body):
        return self.client.post(f"/api/{route}", json=body).raise_for_status().json()

    def answer(self, text, labels, was=None):
        body = {"id": text["id"], "picked": text["picked"], "was": was, "labels": labels}
        return self.client.post("/api/answer", json=body)

    def label_next(self, labels):
        self.answer(text := self.post("next"), labels).raise_for_status()
        return text


@pytest.fixture
def data(tmp_path):
    return write_rows(tmp_path / "pile.csv", [{"text": row["text"]} for row in planted_rows(40)])


@pytest.mark.parametrize("task", ["single", "multi"])
@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
def test_odd_answers_survive_a_restart_and_are_read_with_no_flag(tmp_path, ending, task):
    rows = [
        {"id": number, "note": text, "review": "Not this", "label": "old", "split": "test"}
        for number, text in enumerate(ODD_TEXTS)
    ]
    data, out = write_rows(tmp_path / "pile.jsonl", rows), tmp_path / f"out.{ending}"
    generator, given = random.Random(0), {}
    for labels, count, asked in ((ODD_LABELS, 4, task), ([], 3, "auto")):
        desk = Desk(data, out, labels, text=("note",), task=asked)
        for _ in range(count):
            chosen = generator.sample(ODD_LABELS, 1 if task == "single" else len(given) % 3)
            given[desk.label_next(chosen)["text"]] = tuple(sorted(chosen))
        assert {it.row.text: it.labels for it in desk.file.answers.values()} == given
        desk.file.close()
    assert sorted(given) == sorted(ODD_TEXTS)
    assert desk.post("next") is None

    report = check_dataset(out, ReadSettings())
    used = {label for labels in given.values() for label in labels}
    assert (report["task"], set(report["labels"])) == (task, used)
    assert (report["text_columns"], report["splits"]) == (["text"], {})
    assert report["rows"] == {"usable": len(ODD_TEXTS), "skipped": 0}
    listed = check_dataset(out, ReadSettings(label_list=desk.file.label_list()))
    assert set(listed["labels"]) == set(ODD_LABELS)


def test_two_tabs_get_different_texts_and_cannot_undo_each_other(data, tmp_path):
    desk = Desk(data, tmp_path / "out.csv", "ab")
    first, second = desk.post("next"), desk.post("next")
    assert first["id"] != second["id"]
    assert desk.answer(first, ["a"]).is_success
    assert desk.answer(first, ["b"], was=["a"]).is_success  # The other tab's review.
    for labels, was in ((None, ["a"]), (["a"], None)):
        assert "Another tab" in desk.answer(first, labels, was).json()["detail"]
    assert desk.get("state")["counts"] == {"b": 1}


def test_a_skipped_text_stays_away_and_a_second_process_is_refused(data, tmp_path):
    desk = Desk(data, out := tmp_path / "out.csv")
    desk.post("skip", id=(skipped := desk.post("next")["id"]))
    with pytest.raises(InputError, match="Another lgda label"):
        Desk(data, out)
    desk.file.close()
    assert Desk(data, out).post("next")["id"] != skipped


def test_edits_in_a_spreadsheet_are_kept_and_another_file_is_left_alone(data, tmp_path):
    desk = Desk(data, out := tmp_path / "out.csv", "ab")
    text = desk.label_next(["a"])["text"]
    write_rows(out, [{"text": text, "label": "c", "picked": "random", "why": "typed"}])
    desk.label_next(["b"])
    with out.open() as file:
        assert [(it["label"], it["why"]) for it in csv.DictReader(file)] == [
            ("c", "typed"),
            ("b", ""),
        ]
    with pytest.raises(InputError, match="did not write"):
        Desk(data, write_rows(tmp_path / "mine.csv", planted_rows(9)))


def test_a_bad_answer_or_label_changes_nothing(data, tmp_path):
    desk = Desk(data, out := tmp_path / "out.csv", "ab")
    text = desk.post("next")
    assert [desk.answer(text, labels).status_code for labels in (["z"], ["a", "b"], [])] == [
        422
    ] * 3
    for name in (" A ", "", "x" * 50_000):
        assert desk.client.post("/api/label", json={"label": name, "description": ""}).is_error
    assert (out.exists(), desk.get("state")["labels"]) == (False, 2)


def test_it_learns_from_the_answers_and_picks_one_text_in_four_at_random(tmp_path):
    truth = {row["text"]: row["label"] for row in planted_rows(300)}
    data = write_rows(tmp_path / "pile.csv", [{"text": text} for text in truth])
    desk, picked = Desk(data, tmp_path / "out.csv", "135"), []
    desk.learner.start()
    for _ in range(40):
        wait_for(lambda: not desk.get("state")["behind"]["suggestions"])
        text = desk.post("next")
        desk.answer(text, [truth[text["text"]]])
        picked.append(text["picked"])
    wait_for(lambda: not any(desk.get("state")["behind"].values()))
    desk.learner.stopping.set()
    desk.learner.join()
    assert picked == ["random", "model", "model", "model"] * 10
    later = [desk.post("next") for _ in range(30)]
    assert sum(text["suggested"] == [truth[text["text"]]] for text in later) >= 27
    curve = desk.get("state")["curve"]
    assert (curve[-1]["rows"], curve[-1]["accuracy"] >= 0.9) == (10, True)


def test_the_score_counts_only_random_texts_that_the_model_had_not_seen():
    def fit(rows):  # It is right on the texts that it has seen, and on every third.
        seen = dict(rows)
        return lambda keys: [["a"] if key in seen or key % 3 == 0 else ["b"] for key in keys]

    picks = ["random", "model", "search", "model"] * 30
    answers = {key: Answer(Row("", {}), ("a",), picked) for key, picked in enumerate(picks)}
    curve = Curve(fit)
    while not curve.advance(answers):
        pass
    interval = binomtest(10, 30).proportion_ci(method="wilson")
    expected = {"rows": 30, "accuracy": 1 / 3, "low": interval.low, "high": interval.high}
    assert curve.points[-1] == pytest.approx(expected | {"answers": 120}, abs=1e-4)


@pytest.mark.parametrize(
    ("rows", "accuracy", "advice"),
    [(20, 0.8, "too few"), (60, 0.86, "gained 6 points"), (60, 0.81, "You can stop")],
)
def test_it_says_to_stop_once_doubling_the_answers_gains_little(rows, accuracy, advice):
    by_size = {60: 0.5, 120: 0.8, 240: accuracy}
    points = [{"answers": size, "rows": rows, "accuracy": it} for size, it in by_size.items()]
    assert advice in advise(points, 0)
