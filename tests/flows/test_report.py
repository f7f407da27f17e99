"""The pages, in a real browser."""

import json
import random
import shutil
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright
from sklearn.metrics import confusion_matrix

import lgda
from lgda.cli import cli
from lgda_core.evaluation.reports.confusion import build_confusion
from lgda_core.evaluation.reports.page import render
from tests.corpus import planted_rows

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), ""
)
MARKUP = '<img src="http://127.0.0.1:9/x" onerror="alert(1)"> {{ 7 * 7 }}'
MARKS = {"好评": ["好 吃", "很 快"], f"<script>{MARKUP}": ["难 吃", "太 慢"]}
PHONE = 360


def in_browser(file, act=lambda page: None):
    """Give what `act` gives, and the page's text. Nothing may be loaded, run or cut off."""
    if not BROWSER:
        pytest.skip("Neither Chromium nor Chrome is installed.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": PHONE, "height": 700}, color_scheme="dark")
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(Path(file).as_uri())
        result = act(page)
        assert events == [Path(file).as_uri()]
        assert page.locator("script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE
        assert page.evaluate("getComputedStyle(document.body).color") == "rgb(230, 234, 240)"
        assert page.locator("nav a").all_inner_texts() == page.locator("h2").all_inner_texts()
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return result, page.inner_text("body")


def noisy(marks, count):
    generator = random.Random(0)
    rows = [row | {"text": f"{row['text']} {MARKUP}"} for row in planted_rows(count, 0, marks)]
    for row in rows[::5]:
        row["label"] = generator.choice(list(marks))
    return rows


def test_a_cell_of_the_matrix_opens_its_texts_and_markup_stays_text(run):
    facts = run(noisy(MARKS, 420), model="linear")
    answers = pl.read_parquet(facts["predictions"])
    counts = confusion_matrix(answers["truth"], answers["prediction"])

    def open_cell(page):
        description = page.locator(".words").first.bounding_box()
        assert description["x"] + description["width"] <= PHONE
        cells = page.locator(".matrix td")
        shown = [int(text or 0) for text in cells.all_inner_texts()]
        cells.nth(1).locator("button").click()
        return shown, page.locator(":popover-open p").all_inner_texts()

    (shown, texts), body = in_browser(facts["report"], open_cell)
    assert shown == counts.ravel().tolist()
    mistaken = answers.filter(pl.col("truth") != "好评", prediction="好评")
    assert sorted(texts) == sorted(mistaken["text"])
    assert MARKUP in body
    assert f"{facts['metrics']['macro_f1']:.1%}" in body
    right = (answers["truth"] == answers["prediction"]).mean()
    assert f"right for {right:.0%} of {len(answers)} texts that it had not seen" in body
    assert f"version {Path(facts['model']).parent.name[:8]}" in body


def test_two_runs_are_compared_by_their_ids(first_run, run, workspace, tmp_path):
    def report(*runs):
        flags = ["--out", str(tmp_path / "page.html"), "--workspace", str(workspace), "--json"]
        result = CliRunner().invoke(cli, ["report", *runs, *flags], catch_exceptions=False)
        return json.loads(result.stdout)

    first = first_run[1]
    swap = {"1": "3", "3": "1", "5": "5"}
    rows = [row | {"label": swap[row["label"]]} for row in planted_rows(240)]
    second = run(rows, model="linear", settings={"describe.k": 2})
    assert Path(report()["out"]).read_bytes() == Path(second["report"]).read_bytes()
    with pytest.raises(lgda.InputError, match="no run 'xyz'"):
        report("xyz")

    # Only a training run can be compared, so `latest` passes over this one.
    lgda.evaluate(second["model"], pl.DataFrame(rows), workspace=workspace)
    compared = report(first["run_id"][:8], "latest")
    assert compared["better"] == second["run_id"]  # Both are judged by its labels.
    assert f"and {second['metrics']['macro_f1']:.1%} for the second" in compared["verdict"]
    _, body = in_browser(compared["out"])
    assert compared["verdict"] in body
    before, after = (pl.read_parquet(each["predictions"])["prediction"] for each in (first, second))
    assert f"both runs have, {(before != after).sum()} changed" in body
    assert "describe.k\t50\t2" in body
    assert "The texts and labels differ" in body
    assert report("latest", "latest")["verdict"].startswith("Neither run is clearly better")


def test_tags_pair_each_miss_with_each_wrong_call():
    confusion = build_confusion(["x", "y", "z"], [["a", "b"], ["a"], []], [["a", "c"], [], ["b"]])
    assert {place: cell.texts for place, cell in confusion.cells.items()} == {
        ("a", "a"): ["x"],
        ("b", "c"): ["x"],
        ("a", None): ["y"],
        (None, "b"): ["z"],
    }


def test_the_fullest_matrix_leaves_room_under_five_megabytes():
    generator, labels = random.Random(0), [f"{number}" + "<" * 500 for number in range(300)]
    truth, predicted = ([[generator.choice(labels)] for _ in range(200_000)] for _ in "ab")
    confusion = build_confusion(['"好' * 2_000] * len(truth), truth, predicted)
    page = render("confusion.html", confusion=confusion, is_single=True)
    assert len(page.encode()) < 4_000_000
    assert confusion.labels_left_out == 200
