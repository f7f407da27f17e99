"""`lgda label` in a process of its own, and its page in a real browser."""

import csv
import json
import os
import re
import shlex
import subprocess
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from lgda_core.dataset.splits import text_digest
from tests.corpus import write_rows
from tests.flows.test_report import BROWSER, MARKUP
from tests.processes import LGDA, lgda_command

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not BROWSER, reason="needs Chromium")]
RARE = f"مرحبا parrot {MARKUP} " + "long " * 3_000 + "end"
TEXTS = [f"text number {number} about a {pet}" for number in range(9) for pet in ("cat", "dog")]
expect.set_options(timeout=120_000)


@pytest.fixture
def start(tmp_path):
    """Start the same command each time, on the same port. No encoder is to be had."""
    write_rows(tmp_path / "pile.csv", [{"text": text} for text in [*TEXTS, RARE]])
    (tmp_path / "labels.txt").write_text("cat\ndog\n")
    # It counts as skipped, so that only a search can bring it up.
    (tmp_path / ".out.csv.skipped").write_text(f"{text_digest(RARE)}\n")
    offline = os.environ | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    port = "0"

    def start_server(*flags):
        nonlocal port
        command = [*LGDA, "label", "pile.csv", "--out", "out.csv", "--label-list", "labels.txt"]
        server = subprocess.Popen(
            [*command, "--port", port, *flags],
            cwd=tmp_path,
            env=offline,
            stdout=subprocess.PIPE,
            text=True,
        )
        stack.enter_context(server)
        stack.callback(server.kill)
        url, port = re.search(r"(http://127.0.0.1:(\d+))", server.stdout.readline()).groups()
        return server, url

    with ExitStack() as stack:
        yield start_server


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=BROWSER).new_page(), []
        page.on("pageerror", faults.append)
        page.on("request", lambda it: "127.0.0.1:9/" in it.url and faults.append(it.url))
        yield page
        assert not faults


def stored(folder):
    with (folder / "out.csv").open(encoding="utf-8") as file:
        return [(row["text"], row["label"], row["picked"]) for row in csv.DictReader(file)]


def press(page, key):
    """Press a key that moves on to another text, and give the text that it left."""
    expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")
    text = page.locator("#text").text_content()
    page.keyboard.press(key)
    expect(page.locator("#text")).not_to_have_text(text)
    expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")
    return text


def add_and_find_the_rare_label(page):
    page.keyboard.type("bird")
    page.keyboard.press("Enter")
    page.get_by_label("Description").fill("a parrot")
    page.keyboard.press("Enter")
    expect(page.locator("#labels button")).to_have_count(3)
    page.keyboard.press("/")
    page.get_by_role("textbox", name="Search").fill("PARROT")
    expect(page.locator("#results button")).to_have_count(1)
    page.locator("#results button").click()
    expect(page.locator("#text")).to_have_text(RARE)


def test_one_label_by_keyboard_through_a_kill_to_the_command(start, page, tmp_path):
    server, url = start()
    page.goto(url)
    expect(page.locator("#status")).to_contain_text("linear model")
    expect(page.locator(".suggested")).to_have_count(1)
    page.keyboard.press("Enter")  # The suggestion is never chosen for the user.
    first, second = press(page, "1"), press(page, "1")
    assert [row[:2] for row in stored(tmp_path)] == [(first, "cat"), (second, "cat")]
    press(page, "ArrowLeft")
    assert stored(tmp_path) == [(first, "cat", "random")]
    assert press(page, "2") == second
    skipped = press(page, "ArrowRight")

    add_and_find_the_rare_label(page)
    assert page.evaluate("getComputedStyle(document.getElementById('text')).direction") == "rtl"
    press(page, "3")
    page.keyboard.press("Escape")
    assert stored(tmp_path)[1:] == [(second, "dog", "model"), (RARE, "bird", "search")]

    assert httpx.get(url, headers={"Host": "evil.example"}).status_code == 403
    assert httpx.post(f"{url}/api/next", headers={"Origin": "https://a.example"}).status_code == 403
    again = lgda_command("label", "pile.csv", "--out", "out.csv", "--port", 0, cwd=tmp_path)
    assert (again.returncode, "Another lgda label" in again.stderr) == (2, True)

    server.kill()
    server.wait()
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    server, _ = start()
    assert press(page, "1") not in (first, second, skipped)
    expect(page.locator("#tally")).to_have_text("4 of 19 labelled")

    page.get_by_role("button", name="Finish").click()
    page.get_by_role("button", name="Stop labelling").click()
    printed = server.communicate()[0].splitlines()[-1]
    assert (server.returncode, page.locator("#command").text_content()) == (0, printed.strip())
    expected = "run out.csv --label-list out.label-list.csv --task single --unlabelled pile.csv"
    assert shlex.split(printed)[1:] == expected.split()
    assert "bird,a parrot" in (tmp_path / "out.label-list.csv").read_text()


def test_tags_on_a_phone_through_a_kill_to_a_review(start, page, tmp_path):
    server, url = start("--task", "multi", "--encoder", "none")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(url)
    for tag in ("cat", "dog"):
        page.locator(f"#labels [value={tag}]").click()
    assert not (tmp_path / "out.csv").exists()
    first, _ = press(page, "Enter"), press(page, "Enter")
    assert [json.loads(row[1]) for row in stored(tmp_path)] == [["cat", "dog"], []]
    press(page, "Backspace")
    assert len(stored(tmp_path)) == 1

    add_and_find_the_rare_label(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.keyboard.type("bi\n")
    press(page, "Enter")
    server.kill()
    server.wait()

    start("--encoder", "none")  # The file tells the task.
    page.reload()
    expect(page.locator("#tally")).to_have_text("2 of 19 labelled")
    page.get_by_role("button", name="Review").click()
    page.locator("#results button", has_text="cat, dog").click()
    expect(page.locator("#labels [aria-pressed=true]")).to_have_count(2)
    page.keyboard.press("1")
    press(page, "Enter")
    assert stored(tmp_path) == [(first, '["dog"]', "random"), (RARE, '["bird"]', "search")]
