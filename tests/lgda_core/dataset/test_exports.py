"""The same rows, in the shapes that labelling tools, survey tools and trackers give them."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.predictions import write_predictions
from lgda_core.settings.schema import ReadSettings

ROWS = [
    ("The tram was ten minutes late.", "late, again"),
    ("Why is the lift always broken?", "lifts"),
    ("Nobody told us about the delay.", "late, again"),
    ("The lift smells of old chips.", "lifts"),
    ("My bus never came at all.", "late, again"),
    ("Both lifts were out on Monday.", "lifts"),
]
NAMES = ["late, again", "lifts"]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def annotation(label, **more):
    return {"result": [{"type": "choices", "value": {"choices": [label]}}], **more}


def chat(text, label):
    turns = [("system", "Sort it."), ("user", "An example"), ("assistant", "other")]
    turns += [("user", [{"type": "text", "text": text}]), ("assistant", label)]
    return {"messages": [{"role": role, "content": content} for role, content in turns]}


SHAPES = {
    "nested": lambda text, label: {"id": 1, "review": {"body": text, "category": label}},
    "annotations": lambda text, label: {
        "data": {"text": text},
        "annotations": [annotation("wrong", was_cancelled=True), annotation(label)],
        "predictions": [annotation("guessed")],
    },
    "responses": lambda text, label: {
        "text": text,
        "team.responses": [label, label],
        "team.responses.users": ["ann", "bo"],
        "label.suggestion": "guessed",
    },
    "nested responses": lambda text, label: {
        "fields": {"text": text},
        "responses": {"label": [{"value": label, "user_id": "ann"}]},
        "suggestions": {"label": {"value": "guessed"}},
    },
    "named object": lambda text, label: {"text": text, "category": {"id": 1, "name": label}},
    "map": lambda text, label: {"text": text, "cats": {name: name == label for name in NAMES}},
    "printed map": lambda text, label: {"text": text, "label": repr({label: 1, "other": 0})},
    "printed choices": lambda text, label: {
        "text": text,
        "topic": json.dumps({"choices": [label]}),
    },
    "chat": chat,
    "conversation": lambda text, label: {
        "conversations": [{"from": "human", "value": text}, {"from": "gpt", "value": label}]
    },
    "pair": lambda text, label: [text, label],
    "pair, label first": lambda text, label: [label, text],
    "pair with a map": lambda text, label: [text, {"cats": {label: 1.0, "other": 0.0}}],
    "empty rival": lambda text, label: {"comments": [], "message": text, "label": label},
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("dump", [lines, json.dumps])
def test_records_of_any_usual_shape_need_no_flag(files, shape, dump):
    read = files.read(dump([shape(*row) for row in ROWS]), "export.json")
    assert (read.report["task"], read.rows) == ("single", ROWS)


def test_a_dotted_path_passes_through_lists_and_printed_objects(files):
    rows = [["in", "out"]]
    rows += [[json.dumps({"a.b": text}), repr([{"x": {"y": label}}])] for text, label in ROWS]
    path = files.table(rows, "csv")
    assert files.read(path, text=("in.a.b",), label=("out.x.y",)).rows == ROWS
    assert "Did you mean 'out.x.y'?" in files.refusal(path, text=("in.a.b",), label=("out.x.z",))


def test_lists_under_a_header_are_a_table(files):
    rows = [[number, label, text] for number, (text, label) in enumerate(ROWS)]
    frame = {"columns": ["id", "topic", "comment"], "index": list(range(6)), "data": rows}
    assert files.read(json.dumps(frame), "a.json").rows == ROWS
    assert "no header" in files.refusal(json.dumps(rows), "a.json")


@pytest.mark.parametrize("spell", [list, json.dumps, repr])
def test_a_list_of_named_objects_is_tags(files, spell):
    cells = [[{"id": 1, "name": "a, b"}, {"id": 0, "name": "c"}], [], [{"name": "c", "x": None}]]
    read = files.read(lines({"body": "Text", "labels": spell(cell)} for cell in cells), "a.jsonl")
    assert read.labels == [["a, b", "c"], [], ["c"]]


def test_a_parquet_map_is_a_map_of_labels(files):
    path = files.folder() / "a.parquet"
    cats = pa.array([{"a": 1, "b": 0}, {"b": 1}], pa.map_(pa.string(), pa.int8()))
    pq.write_table(pa.table({"text": ["A", "B"], "cats": cats}), path)
    assert files.read(path).rows == [("A", "a"), ("B", "b")]


@pytest.mark.parametrize("cell", ['{"choices": ["a", "b', "{'a': 0.7, 'b': 0.3}", '[{"id": 7}]'])
def test_an_object_that_gives_no_label_is_refused_and_not_cut_up(files, cell):
    path = files.table([["text", "label"], ["A", "a"], ["B", cell]], "csv")
    assert "line 3 has" in files.refusal(path)


def test_a_row_that_nobody_answered_is_no_row_without_tags(files):
    answers = [[["a", "b"]], [[]], None, [["a"]]]
    statuses = [["submitted"], ["submitted"], None, ["discarded"]]
    records = [
        {"text": f"T{n}", "tags.responses": answers[n], "tags.responses.status": statuses[n]}
        for n in range(4)
    ]
    read = files.read(lines(records), "a.jsonl")
    assert read.rows == [("T0", "a+b"), ("T1", "")]
    assert read.report["unlabelled"] == 2


def test_annotators_who_disagree_are_pointed_out(files):
    answers = [[label] for _, label in ROWS] + [NAMES]
    read = files.read(lines({"text": "T", "label.responses": each} for each in answers), "a.jsonl")
    assert "annotators disagree" in read.warnings


def test_rejected_rows_are_skipped_unless_the_answer_is_the_label(files):
    contents = "text,label,answer\nA,x,accept\nB,x,reject\nC,y,ignore\nD,y,accept\n"
    assert files.read(contents).texts == ["A", "D"]
    assert files.read(contents, label=("answer",)).texts == list("ABCD")


QUESTIONS = ["When did you travel?", "Which of these was it about?", "Please tell us more."]
IMPORT_IDS = [json.dumps({"ImportId": f"QID{n}"}) for n in range(3)]


def survey(files, *header_rows, ending="csv"):
    answers = [[f"2025-01-0{day + 1}", label, text] for day, (text, label) in enumerate(ROWS)]
    return files.table([*header_rows, *answers], ending)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    "describing",
    [
        [QUESTIONS],
        [QUESTIONS, IMPORT_IDS],
        [["Start Date", "Q 2", "Why"]],
        [[None, "Response", "Open-Ended Response"]],
        [[None, "Response", None]],
    ],
)
def test_rows_that_describe_the_columns_are_no_data(files, describing, ending):
    path = survey(files, ["StartDate", "Q2", "Q3"], *describing, ending=ending)
    read = files.read(path, text=("Q3",), label=("Q2",))
    assert (read.rows, read.report["rows"]["skipped"]) == (ROWS, 0)
    assert "The header continues" in read.warnings


def test_a_header_is_one_even_if_the_row_of_questions_repeats_a_name(files):
    path = survey(files, ["Date", "Q2", "Q3"], ["Date", *QUESTIONS[1:]], IMPORT_IDS)
    assert "names 'Date', 'Q2', 'Q3'. Choose one with --label" in files.refusal(path)


@pytest.mark.parametrize(
    "first", [["Is this the right form?", "N/A"], ["Response", "Response"], ["Text", "about 3?"]]
)
def test_an_odd_first_answer_is_still_data(files, first):
    rows = [["text", "label"], first, *([text, n % 2] for n, (text, _) in enumerate(ROWS))]
    assert "The header continues" not in files.read(files.table(rows, "csv")).warnings


@pytest.mark.parametrize(
    "header",
    [
        ["When", "Which category fits your trip best?", "Any comments on that category at all?"],
        ["When", "Category", "Why did you choose this category?"],
        [
            "When",
            "Pick the topic that suits it best.",
            "Tell us, in your own words, what happened.",
        ],
    ],
)
def test_a_column_may_be_named_by_a_whole_question(files, header):
    assert files.read(survey(files, header)).rows == ROWS


def test_questions_with_no_usual_name_are_a_header_too(files):
    path = survey(files, QUESTIONS)
    assert "for the label" in files.refusal(path)
    assert files.read(path, label=("2",)).rows == ROWS


def test_a_mostly_empty_column_is_no_rival(files):
    rows = [
        [text, "Seen by Ann on Monday" * (n == 0), label] for n, (text, label) in enumerate(ROWS)
    ]
    for name in ("body", "description"):
        assert files.read(files.table([[name, "comment", "label"], *rows], "csv")).rows == ROWS


@pytest.mark.parametrize("header", ["Tags,Tags,Tags", "Tags,Tags.1,Tags.2"])
def test_label_columns_that_share_a_name_hold_a_tag_each(files, header):
    contents = f"text,{header}\nOne,a,b,c\nTwo,,,\nThree,b,,\n"
    for label in ((), ("tags",)):
        assert files.read(contents, label=label).labels == [["a", "b", "c"], [], ["b"]]
    assert files.read(contents, label=("2",)).labels == [["a"], ["b"]]


@pytest.mark.parametrize(
    "contents",
    [
        "__label__a, __label__b, One\n__label__b, Two\n",
        "__label__a,__label__b,One\n__label__b,Two\n",
        "Product Class Name,text\n__label__a __label__b,One\n__label__b,Two\n",
        "text,tags\nOne,\"['__label__a', '__label__b']\"\nTwo,['__label__b']\n",
    ],
)
def test_fasttexts_marks_are_no_part_of_a_label(files, contents):
    assert files.read(contents).rows == [("One", "a+b"), ("Two", "b")]


def test_a_folder_of_unlabelled_texts_is_no_class(files):
    read = files.read({"neg/1.txt": "Dull", "pos/1.txt": "Fine", "unsup/1.txt": "Long"})
    assert (read.rows, read.report["unlabelled"]) == ([("Dull", "neg"), ("Fine", "pos")], 1)
    assert "'unsup' were read as unlabelled" in read.warnings


def test_a_text_file_may_hold_the_lines_of_one_label(files):
    folder = {"buses.txt": "Late, again\n\nFull, as ever\n", "lifts.txt": "Broken"}
    expected = [("Late, again", "buses"), ("Full, as ever", "buses"), ("Broken", "lifts")]
    assert files.read(folder).rows == expected
    assert "no header" in files.refusal(folder | {"more.txt": "text\tlabel\nSlow\tbuses\n"})
    assert "no header" in files.refusal({"train.txt": "Late, again.", "test.txt": "Broken."})
    listed = files.save("tea\nmilk\n", "labels.txt")
    assert files.read(folder, label_list=str(listed)).report["labels"] == {"milk": 0, "tea": 0}


def predict_into(source, ending, labels):
    def predict(texts):
        answers = [labels[len(text) % 2] for text in texts]
        ones = [1.0] * len(texts)
        return pa.table({"prediction": answers, "confidence": ones, f"p_{labels[0]}": ones})

    out = source.with_name(f"out.{ending}")
    write_predictions(Inputs(source, ReadSettings()), out, predict)
    return out


@pytest.mark.parametrize("shape", ["annotations", "chat", "map"])
def test_predict_gives_nested_fields_back_whole(files, shape):
    records = [SHAPES[shape](*row) for row in ROWS]
    source = files.save(lines(records), "in.jsonl")
    written = map(json.loads, predict_into(source, "jsonl", NAMES).read_text().splitlines())
    assert [{name: row[name] for name in records[0]} for row in written] == records
    for ending in ("csv", "parquet"):
        assert files.read(predict_into(source, ending, NAMES)).rows == ROWS


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl"])
def test_our_own_output_reads_back_as_it_was(files, ending):
    rows = [("=1+1", "-ve"), ("'=quoted'", "+ve"), ("''@twice", "-ve"), ("'tis so", "+ve")]
    source = files.table([["text", "label"], *rows], "csv")
    assert files.read(source).rows == rows
    out = predict_into(source, ending, ["-ve", "+ve"])
    assert files.read(out).rows == rows
    assert set(files.read(out, label=("prediction",)).report["labels"]) == {"-ve", "+ve"}


def test_a_guarded_label_that_was_pasted_into_other_data_is_the_plain_one(files):
    read = files.read("text,label\nA,'-ve\nB,'-ve\nC,-ve\nD,+ve\n")
    assert read.report["labels"] == {"+ve": 1, "-ve": 3}


def test_more_labels_than_a_model_takes_are_pointed_out(files):
    rows = "".join(f"Text,class{n}\n" for n in range(50_001))
    assert "50,001 labels, and the limit is 50,000" in files.read("text,label\n" + rows).warnings


@pytest.mark.parametrize("spell", [list, repr])
@pytest.mark.parametrize("wrap", [str, lambda label: [label]], ids=["label", "tags"])
def test_only_submitted_responses_count(files, spell, wrap):
    responses = [
        {"bus": "submitted", "tram": "discarded"},
        {"bus": "draft", "tram": "submitted"},
        {"bus": "draft"},
        {"bus": "discarded", "tram": "draft"},
    ]
    records = [
        {
            "text": f"T{n}",
            "category": "imported",
            "mode.responses": spell(list(map(wrap, each))),
            "mode.responses.status": spell(list(each.values())),
        }
        for n, each in enumerate(responses)
    ]
    assert files.read(lines(records), "a.jsonl").rows == [("T0", "bus"), ("T1", "tram")]


def test_nested_responses_count_only_once_they_are_handed_in(files):
    given = [("bus", "completed"), ("bus", "pending"), ("tram", "completed")]
    records = [
        {"fields": {"text": f"T{n}"}, "responses": {"label": [{"value": label}]}, "status": status}
        for n, (label, status) in enumerate(given)
    ]
    assert files.read(lines(records), "a.jsonl").rows == [("T0", "bus"), ("T2", "tram")]
    given = [(["bus", "tram"], "submitted"), (["bus"], "draft"), (["tram"], "submitted")]
    records = [
        {"text": f"T{n}", "tags": [{"value": tags, "status": status}]}
        for n, (tags, status) in enumerate(given)
    ]
    assert files.read(lines(records), "a.jsonl").rows == [("T0", "bus+tram"), ("T2", "tram")]


def test_annotations_beat_an_imported_label_and_marked_spans(files):
    records = [SHAPES["annotations"](*row) for row in ROWS]
    for record in records:
        record["data"]["label"] = "imported"
        record["annotations"][1]["result"].append({"value": {"text": "The", "labels": ["WORD"]}})
    assert files.read(json.dumps(records), "a.json").rows == ROWS


def test_the_answers_to_two_questions_are_not_merged(files):
    def task(text, label):
        answers = {"about": label, "mood": "cross"}.items()
        result = [{"from_name": name, "value": {"choices": [each]}} for name, each in answers]
        return {"data": {"text": text}, "annotations": [{"result": result}]}

    records = [task(*row) for row in ROWS] + [{"data": {"text": "Open"}, "annotations": []}]
    path = files.save(json.dumps(records), "a.json")
    assert "'annotations.result.about', 'annotations.result.mood'" in files.refusal(path)
    assert files.read(path, label=("annotations.result.about",)).rows == ROWS


def test_a_choice_task_keeps_its_answer_in_accept(files):
    task = {"label": "Pick one", "options": [{"id": name, "text": name} for name in NAMES]}
    records = [task | {"text": text, "accept": [label], "answer": "accept"} for text, label in ROWS]
    records.append(task | {"text": "Skipped", "accept": ["lifts"], "answer": "ignore"})
    read = files.read(lines(records), "a.jsonl")
    assert (read.report["task"], read.rows) == ("single", ROWS)


def test_doccanos_empty_list_is_a_row_that_nobody_annotated(files):
    def export(rows):
        records = ({"id": 1, "text": text, "label": tags, "Comments": []} for text, tags in rows)
        return files.read(lines(records), "a.jsonl")

    rows = [(text, [label]) for text, label in ROWS] + [("Still open", [])]
    read = export(rows)
    assert (read.report["task"], read.rows, read.report["unlabelled"]) == ("single", ROWS, 1)
    assert "export only the approved rows" in export([*rows, ("Both", NAMES)]).warnings


@pytest.mark.parametrize(
    "cells",
    [
        ["<3><12>", "<12>", ""],
        ["[np.int64(3), np.int64(12)]", "[np.int64(12)]", "[]"],
        ["[np.str_('3'), np.str_('12')]", "array(['12'], dtype=object)", "nan"],
        ["{np.int32(3), np.int32(12)}", "frozenset({12})", "set()"],
        ["{'3': np.int64(1), '12': np.int64(1)}", "{'12': 1}", "{'3': np.int64(0)}"],
        ['c("3", "12")', "12", "character(0)"],
    ],
)
def test_printed_tags_lose_their_wrapping(files, cells):
    path = files.table([["text", "tags"], *zip("ABC", cells, strict=True)], "csv")
    assert files.read(path).labels == [["12", "3"], ["12"], []]


@pytest.mark.parametrize("joined", ["{0}, {1}", "{0};{1}", "[{0}, {1}]"])
def test_a_separator_in_brackets_belongs_to_its_tag(files, joined):
    rail = "Rail (trams, trains; metro (new, old))"
    cells = [joined.format(rail, "Bus"), rail, "Bus"]
    path = files.table([["text", "topics"], *zip("ABC", cells, strict=True)], "csv")
    assert files.read(path).labels == [["Bus", rail], [rail], ["Bus"]]


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ("A,x,y\nB,x,NA\nC,NA,NA\n", [["x", "y"], ["x"], []]),
        ("A,x,NULL\nB,y,\n", [["x"], ["y"]]),
        ("A,NA,EU\nB,NA,\nC,EU,NA\n", [["EU", "NA"], ["NA"], ["EU", "NA"]]),
    ],
)
def test_na_is_no_tag_where_it_fills_unused_cells(files, rows, labels):
    assert files.read("text,tag1,tag2\n" + rows).labels == labels


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("name", ["", "Unnamed: 2"])
def test_a_text_that_runs_on_into_a_column_with_no_name_is_reported(files, ending, name):
    rows = [["label", "text", name], ["a", "On time", ""], ["b", "Late", ""]]
    assert "runs on" not in files.read(files.table(rows, ending)).warnings
    rows[2][2] = " as ever"
    assert "3 is the first that runs on" in files.read(files.table(rows, ending)).warnings


def test_the_advice_on_encodings_leaves_out_the_one_that_failed(files):
    refusal = files.refusal("text,label\nFaçade,a\n".encode("mac_roman"), encoding="windows-1252")
    assert "mac-roman" in refusal
    assert "cp1252" not in refusal.partition("such as")[2]
