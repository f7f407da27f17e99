"""Which rows a job takes, as its files come, grow, break and go."""

import os
import random
from collections import Counter

import pytest

from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.new_rows import ROW_KEYS, find_new_rows
from lgda_core.errors import InputError, TransientError
from lgda_core.settings.schema import ReadSettings


class Job:
    def __init__(self, folder):
        self.folder, self.done = folder, ROW_KEYS.to_frame()

    def write(self, name, contents):
        (self.folder / name).write_text(contents)

    def find(self, **reading):
        inputs = Inputs(self.folder / "*.*", ReadSettings(**reading), ["text"])
        return find_new_rows(inputs, self.done, may_be_growing=True)

    def take(self, **reading):
        rows = self.find(**reading)
        self.done, self.warnings = rows.done_after, rows.warnings
        batches = rows.batches(rows.profile().schema)
        return [(batch.file, text) for batch in batches for text in batch.texts]


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def test_equal_rows_count_each_and_keep_their_file(job):
    job.write("b.csv", "text\nThanks\nHelp\nThanks\n")
    assert len(job.take()) == 3
    job.write("a.csv", "text\nThanks\n")
    job.write("b.csv", "note,text\n,Help\n,Thanks\n,Thanks\n,Thanks\n")
    assert job.take() == [("a.csv", "Thanks"), ("b.csv", "Thanks")]
    assert job.take() == []


def test_a_renamed_file_is_known_and_an_archived_one_hides_nothing(job):
    job.write("a.csv", "text\nThanks\nHelp\n")
    job.take()
    (job.folder / "a.csv").unlink()
    job.write("b.csv", "text\nThanks\nHelp\nMore\n")
    assert job.take() == [("b.csv", "More")]
    (job.folder / "b.csv").unlink()
    job.write("c.csv", "text\nThanks\nOther\n")
    assert job.take() == [("c.csv", "Thanks"), ("c.csv", "Other")]


def test_an_id_is_scored_once_whatever_its_text_or_file(job):
    job.write("a.csv", "key,text\n1,First\n1,Again\n,No id\n,No id\n")
    assert [text for _, text in job.take(id="key")] == ["First", "No id", "No id"]
    job.write("b.jsonl", '{"key": 1, "text": "Edited"}\n{"key": 2, "text": "First"}\n')
    assert job.take(id="key") == [("b.jsonl", "First")]
    with pytest.raises(InputError, match="no column 'number'"):
        job.take(id="number")


def test_a_last_line_with_no_end_waits_until_the_file_has_rested(job):
    job.write("a.csv", "id,text\n1,Whole\n2,Half")
    assert job.take() == [("a.csv", "Whole")]
    assert "its last line is left for later" in job.warnings[0]
    os.utime(job.folder / "a.csv", (0, 0))
    assert job.take() == [("a.csv", "Half")]


def test_a_file_may_grow_while_it_is_scored_but_not_change(job):
    job.write("a.csv", "id,text\n1,One\n")
    rows = job.find()
    job.write("a.csv", "id,text\n1,One\n2,Two\n")
    assert list(rows.texts()) == ["One"]
    job.write("a.csv", "id,text\n1,Another\n")
    with pytest.raises(TransientError, match="changed while it was read"):
        list(rows.texts())


@pytest.mark.parametrize("seed", range(4))
def test_files_that_are_cut_at_any_byte_give_each_row_once(job, seed):
    draw, texts = random.Random(seed), ["Thanks", "Late, again", "Two\nlines", "Café was shut"]
    rows = {name: draw.choices(texts, k=8) for name in ("a.csv", "b.csv", "c.jsonl")}
    whole = {name: "day,text\n" + "".join(f'1,"{it}"\n' for it in rows[name]) for name in rows}
    whole["b.csv"] = whole["b.csv"].replace('"Thanks"', "Thanks")
    whole["c.jsonl"] = "".join(
        f'{{"text": "{it}"}}\n'.replace("o\n", "o\\n") for it in rows["c.jsonl"]
    )
    job.write("done.csv", "day,text\n")
    taken, written = [], dict.fromkeys(rows, 0)
    while any(written[name] < len(whole[name].encode()) for name in rows):
        name = draw.choice(list(rows))
        written[name] += draw.randint(1, 60)
        (job.folder / name).write_bytes(whole[name].encode()[: written[name]])
        taken += job.take()
    assert Counter(taken) == Counter((name, text) for name in rows for text in rows[name])
