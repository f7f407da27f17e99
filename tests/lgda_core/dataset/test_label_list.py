import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lgda_core.artifacts import Dataset
from lgda_core.dataset import unlabelled
from lgda_core.dataset.labels import label_list
from lgda_core.dataset.labels.label_list import Entry, read_label_list
from lgda_core.dataset.language import is_english
from lgda_core.dataset.read import read_dataset
from lgda_core.errors import InputError
from lgda_core.settings.schema import ReadSettings

NAMES = {"Refund": Entry(), "Late, or lost": Entry()}
DESCRIBED = {"Refund": Entry("money back"), "Late, or lost": Entry()}


def heap_of(folder):
    return sorted(pq.read_table(Dataset(folder).unlabelled)["text"].to_pylist())


@pytest.mark.parametrize(
    ("name", "contents", "expected"),
    [
        ("a.txt", "Refund\nLate, or lost\n", NAMES),
        ("a.txt", "\ufeffRefund \r\n\r\nLate, or lost\r\nrefund", NAMES),
        ("a.txt", "Late, or lost\nRefund\n".encode("utf-16"), NAMES),
        ("a.csv", 'Refund\n"Late, or lost"\n', NAMES),
        ("a.csv", 'Label\nRefund\n"Late, or lost"\n', NAMES),
        ("a.csv", "Label;Description\nRefund;money back\nLate, or lost;\n;\n", DESCRIBED),
        ("a.txt", "label\tdescription\nRefund\tmoney back\nLate, or lost\t\n", DESCRIBED),
        ("a.jsonl", '{"label": "Refund"}\n{"label": "Late, or lost"}\n', NAMES),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(files, name, contents, expected):
    assert read_label_list(str(files.save(contents, name))) == expected


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "two labels or more"),
        ("label\nonly\n", "two labels or more"),
        ("name,meaning\na,b\nc,d\n", "needs a column `label`"),
        ("label,description\na,b\n,lost\n", "no label for 'lost'"),
        ("label,description\na,b\nA,c\n", "describes 'a' in two ways"),
        ("label,parent\na,b\nb,c\nc,a\n", "parents of 'a' go round in a circle"),
    ],
)
def test_a_faulty_list_is_refused(files, contents, message):
    with pytest.raises(InputError, match=message):
        read_label_list(str(files.save(contents)))


@pytest.fixture
def listed(files):
    return str(files.save("Refund\nLate, or lost\nPraise\n", "labels.txt"))


def test_the_list_spells_the_labels_and_may_have_more(files, listed):
    read = files.read('text,label\na,refund\nb,"late, or lost"\n', label_list=listed)
    assert read.report["labels"] == {"Late, or lost": 1, "Praise": 0, "Refund": 1}
    assert (read.report["task"], read.labels) == ("single", [["Refund"], ["Late, or lost"]])


def test_a_label_that_the_list_lacks_is_refused_with_the_nearest(files, listed):
    refusal = files.refusal("text,label\na,Refund\nb,Prize\n", label_list=listed)
    assert "'Prize', which the label list lacks. Did you mean 'Praise'?" in refusal


@pytest.mark.parametrize(
    ("label", "is_slip"),
    [("Refnud", True), ("Prase", True), ("Retired", False), ("x:12", False), ("http://x/c", False)],
)
def test_one_unlisted_label_is_added_unless_it_looks_like_a_slip(files, label, is_slip):
    listed = str(files.save("Refund\nPraise\nx:11\nhttp://x/a\n", "labels.txt"))
    data = f"text,label\na,Refund\nb,Praise\nc,{label}\n"
    if is_slip:
        assert f"{label!r}, which the label list lacks" in files.refusal(data, label_list=listed)
    else:
        read = files.read(data, label_list=listed)
        assert read.report["labels"][label] == 1
        assert f"Added 1 label that the label list lacks: {label!r}" in read.warnings


SKOS = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix x: <http://example.org/> .
x:1 a skos:Concept; skos:prefLabel "animals"@en, "eläimet"@fi; skos:narrower x:3 .
x:2 a skos:Concept; skos:prefLabel "cats"@en-GB, "kissat"@fi; skos:altLabel "felines"@en;
    skos:broader x:1 .
x:3 a skos:Concept; skos:prefLabel "dogs"@en .
x:4 a skos:Concept; <http://www.w3.org/2002/07/owl#deprecated> true .
"""


def test_skos_gives_names_descriptions_and_parents_in_one_language(files):
    file, top = str(files.save(SKOS, "a.ttl")), "http://example.org/1"
    assert read_label_list(file) == {
        top: Entry("", "animals", ""),
        "http://example.org/2": Entry("felines", "cats", top),
        "http://example.org/3": Entry("", "dogs", top),
    }
    assert [it.name for it in read_label_list(file, "fi").values()] == ["eläimet", "kissat", "dogs"]
    with pytest.raises(InputError, match="no names in 'sv'"):
        read_label_list(file, "sv")
    with pytest.raises(InputError, match="cannot be read as SKOS"):
        read_label_list(str(files.save(SKOS[:-20], "a.ttl")))


def test_a_list_that_is_too_long_is_blamed_itself(files, monkeypatch):
    monkeypatch.setattr(label_list, "MAX_LISTED_LABELS", 2)
    with pytest.raises(InputError, match=r"The label list .* has over 2 labels"):
        read_label_list(str(files.save("a\nb\nc\n", "a.txt")))


@pytest.mark.parametrize(
    ("name", "contents"),
    [("a.csv", "text\nb\na\n"), ("a.csv", "id,text,label\n1,a,\n2,b,\n"), ("a.txt", "a\nb\n")],
)
@pytest.mark.parametrize("task", ["auto", "multi"])
def test_with_no_labels_every_text_is_unlabelled(files, listed, name, contents, task):
    read = files.read(contents, name, label_list=listed, task=task)
    assert read.report["task"] == {"auto": "single", "multi": "multi"}[task]
    assert (set(read.report["labels"].values()), heap_of(read.folder)) == ({0}, ["a", "b"])


def test_the_heap_has_blank_rows_and_the_further_file_but_no_labelled_text(files):
    data, more = files.save("text,label\na,x\nb,y\nc,\n"), files.save("Body\na\nc\n \nd\n")
    out = Dataset(files.folder())
    assert read_dataset(data, ReadSettings(), out, more)["unlabelled"] == 2
    assert heap_of(out.folder) == ["c", "d"]


def test_a_large_heap_gives_one_sample_in_any_order(files, monkeypatch):
    monkeypatch.setattr(unlabelled, "MOST_TEXTS", 10)
    blank = [f"text {number},\n" for number in range(50)]
    first, second = (
        files.read("text,label\na,x\nb,y\n" + "".join(rows)) for rows in (blank, blank[::-1])
    )
    assert len(heap_of(first.folder)) == 10
    assert heap_of(first.folder) == heap_of(second.folder)
    assert "a random sample of 10 " in first.warnings


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Where is my new card", True), ("Wo ist meine neue Karte", False), ("我的新卡在哪里", False)],
)
def test_english_is_told_from_other_languages(tmp_path, text, expected):
    texts = [f"{text} {number}" for number in range(9)]
    pq.write_table(pa.table({"text": texts}), tmp_path / "texts.parquet")
    assert is_english(tmp_path / "texts.parquet") is expected
