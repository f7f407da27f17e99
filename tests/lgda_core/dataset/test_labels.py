import pytest


@pytest.fixture
def read_cells(files):
    def read(cells, column="label", ending="csv", **settings):
        rows = [["text", column], *([f"Text {n}.", cell] for n, cell in enumerate(cells))]
        return files.read(files.table(rows, ending), **settings)

    return read


def joined(read):
    return [labels for _, labels in read.rows]


def test_the_spellings_of_a_rating_are_one_label(read_cells):
    fours = ["4", "4.00", "4,0", " 4 ", "4 Stars", "4.0 out of 5 stars", "4/5", "４", "4e+00"]
    read = read_cells([*fours, "3,5", "3.50", "10.0", "1 star"], "rating")
    assert read.report["labels"] == {"1": 1, "10": 1, "3.5": 2, "4": 9}
    assert read.warnings == ""


def test_placeholders_among_numbers_are_missing_and_words_are_pointed_out(read_cells):
    read = read_cells(["1", "N/A", "2", "#DIV/0!", "NaN", "3", "about 2"], "rating")
    assert joined(read) == ["1", "2", "3", "about 2"]
    assert read.report["skipped"]["no label"]["places"] == ["line 3", "line 5", "line 6"]
    assert "but not 'about 2'" in read.warnings


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "EU", "None", "null"],
        ["007", "7", "2.1", "2.10"],
        ["a/b", "@home", "差评", "C++", "C#", "two  spaces"],
        ["very good", "good", "bad", "very bad", "not bad"],
        ["Toys &amp; Games", "Food &amp; Drink"],
        ["[URGENT]", "[later]"],
        ["-1", "0", "1"],
    ],
)
def test_these_are_ordinary_labels(read_cells, cells):
    read = read_cells(cells)
    assert (read.report["task"], joined(read), read.warnings) == ("single", cells, "")


def test_spellings_merge_under_the_commonest(read_cells):
    read = read_cells(["lost item", "Lost Item ", "Lost Item", "ＬＯＳＴ ITEM.", "Refund"])
    assert read.report["labels"] == {"Lost Item": 4, "Refund": 1}
    assert "'Lost Item' is also spelled 'lost item'" in read.warnings


def test_truth_values_are_the_same_in_every_format(read_cells):
    assert joined(read_cells(["TRUE", "FALSE"])) == ["true", "false"]
    assert joined(read_cells([True, False], ending="jsonl")) == ["true", "false"]


@pytest.mark.parametrize(
    "cells",
    [
        ["red|tall", "", "red", "tall | red|", "tall"],
        ["red;tall", "", "red;", "tall; red; red", "tall"],
        ["red, tall", "", "red", "tall,red", "tall"],
        ["red tall", "", "red", "tall  red", "tall"],
        ["red\ntall", "", "red", "tall\nred", "tall"],
        ["red，tall", "", "red", "tall，red", "tall"],
        ["['red', 'tall']", "[]", '["red"]', "('tall', 'red')", "tall"],
        ["['red' 'tall']", "", "['red']", "[np.str_('tall'), np.str_('red')]", "['tall']"],
        ["{red,tall}", "{}", "{red}", "[tall, red]", "[tall]"],
    ],
)
def test_tags_are_found_however_they_are_written(read_cells, cells):
    read = read_cells(cells)
    assert read.report["task"] == "multi"
    assert joined(read) == ["red+tall", "", "red", "red+tall", "tall"]
    assert read.report["untagged"] == 1


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1.1;1.10", "1.1", "1.10"], ["1.1+1.10", "1.1", "1.10"]),
        (["[1.1, 1.10]", "[3 4]"], ["1.1+1.10", "3+4"]),
        (["2,7", "2", "7", "2,5", "5"], ["2+7", "2", "7", "2+5", "5"]),
        (["""["a, b", "it's"]""", '["\\u597d"]'], ["a, b+it's", "好"]),
        (["[0, 1, 1]", "[1, 0, 0]", "[0, 0, 0]"], ["1+2", "0", ""]),
        (["R&amp;D;ops", "ops"], ["R&amp;D+ops", "ops"]),
    ],
)
def test_awkward_tags_stay_whole(read_cells, cells, labels):
    assert joined(read_cells(cells)) == labels


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
def test_native_lists_are_never_split_further(read_cells, ending):
    read = read_cells([["a, b", "c|d"], [], None, ["c|d"]], ending=ending)
    assert joined(read) == ["a, b+c|d", "", "", "c|d"]


def test_a_comma_that_may_be_part_of_a_label_is_left_to_the_flag(read_cells):
    cells = ["Paris, France", "Lyon, France", "Oslo"]
    assert joined(read_cells(cells)) == cells
    assert "--label-separator" in read_cells(cells).warnings
    assert joined(read_cells(cells, label_separator=",")) == ["France+Paris", "France+Lyon", "Oslo"]
    assert read_cells(cells, label_separator="|").warnings == ""


def test_spaces_separate_when_asked(read_cells):
    assert joined(read_cells(["b a", "c"], label_separator="space")) == ["a+b", "c"]


@pytest.mark.parametrize("cells", [["a", "b", "a/b"], ["a|b", "a", "b", "b|a", "a;b"]])
def test_a_separator_that_was_not_used_is_pointed_out(read_cells, cells):
    assert "consist of other labels" in read_cells(cells).warnings


def test_the_task_flag_overrules_the_data(files, read_cells):
    assert joined(read_cells(["a|b", "a"], task="single")) == ["a|b", "a"]
    assert joined(read_cells(["a", "", "b"], task="multi")) == ["a", "", "b"]
    assert read_cells(["['a']", "['b']"], task="single").report["task"] == "single"
    contents = "text,label\nOne,['a']\nTwo,\"['a', 'b']\"\n"
    assert "line 3 has several labels" in files.refusal(contents, task="single")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("text,label\nA,yes\nB,Yes\n", "only one label"),
        ("text,label\nA,\nB, \n", "no text has a label"),
        ("text,label\n,a\n ,b\n", "'text' is empty"),
    ],
)
def test_nothing_to_learn_is_refused(files, contents, cause):
    assert cause in files.refusal(contents)


def test_among_lists_nan_is_no_tag_and_a_broken_list_is_pointed_out(read_cells):
    read = read_cells(["['a', None]", "nan", "['None', 'a']", "['b', 'a"])
    assert joined(read)[:3] == ["a", "", "None+a"]
    assert "cells are lists, but these are not" in read.warnings
