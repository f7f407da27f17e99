import pytest

ROWS = [("Sharp, and light.", "good"), ("Rusted in a week.", "bad"), ("Trop cher à 9 €", "bad")]
CLEAN = 'text,label\n"Sharp, and light.",good\nRusted in a week.,bad\nTrop cher à 9 €,bad\n'
BODY = CLEAN.partition("\n")[2]
SEMICOLONS = "text;label\nSharp, and light.;good\nRusted in a week.;bad\nTrop cher à 9 €;bad\n"

SAME_ROWS = {
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "pipes": SEMICOLONS.replace(";", " | "),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n\n" + CLEAN.replace("good\n", "good\n\n  \n,\n") + ",\n\n",
    "title": "Knife survey,\n,\n" + CLEAN,
    "title that is a usual name": "Reviews\n\n" + CLEAN,
    "remarks": "# Exported on 3 May, 2021, by Ann\n# Page 1\n" + CLEAN,
    "group names": "Customer,Verdict\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under the header": "text,label\n" + BODY.replace("\n", ",\n"),
    "space before a quote": 'label,text\ngood, "Sharp, and light."\n'
    "bad, Rusted in a week.\nbad, Trop cher à 9 €\n",
    "decomposed accents": CLEAN.replace("à", "a\u0300"),
    "stray NUL": CLEAN.replace("week.", "week.\0"),
}


@pytest.mark.parametrize("contents", SAME_ROWS.values(), ids=SAME_ROWS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(files, contents):
    read = files.read(contents)
    assert read.rows == ROWS
    assert read.report == files.read(CLEAN).report


@pytest.mark.parametrize("name", ["DATA.CSV", "data.txt", "data.tsv", "data", "data.xlsx", "a.gz"])
def test_contents_decide_the_format_before_the_name(files, name):
    assert files.read(CLEAN, name).rows == ROWS


@pytest.mark.parametrize(("encoding", "text"), [("cp1252", "Déçu"), ("gbk", "送餐太慢")])
def test_a_legacy_encoding_is_refused_until_named(files, encoding, text):
    contents = f"text,label\nfine,a\n{text},b\n".encode(encoding)
    assert "line 3" in files.refusal(contents)
    assert "--encoding" in files.refusal(contents)
    assert files.read(contents, encoding=encoding).texts == ["fine", text]


def test_a_byte_order_mark_overrules_the_flag(files):
    assert files.read(CLEAN.encode("utf-8-sig"), encoding="cp1252").rows == ROWS


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(files, encoding):
    assert f"--encoding '{encoding}' is not known" in files.refusal(CLEAN, encoding=encoding)


def test_line_breaks_inside_a_text_are_kept_and_counted(files):
    read = files.read('text,label\r\n"One.\r\n\r\nTwo.",a\r\n,b\r\nThree.,b\r\n')
    assert read.texts == ["One.\n\nTwo.", "Three."]
    assert read.report["skipped"] == {"no text": {"count": 1, "places": ["line 5"]}}


def test_quote_marks_in_an_unquoted_tsv_are_part_of_the_text(files):
    texts = ['"Epic" is a stretch', '"Never again', "Quiet fan", 'He said "no', '"Last one']
    lines = "".join(f"{label}\t{text}\n" for label, text in zip("ababa", texts, strict=True))
    assert files.read("label\ttext\n" + lines).texts == texts


def test_two_stray_quotes_in_a_tsv_swallow_nothing(files):
    read = files.read('text\tlabel\n"Wow\ta\nPlain\tb\nOnly 12"\ta\n')
    assert read.texts == ['"Wow', "Plain", 'Only 12"']
    assert "Lines 2 to 4" in read.warnings


def test_two_stray_quotes_in_a_csv_are_refused(files):
    assert "Lines 2 to 4" in files.refusal('text,label\n"Wow,a\nPlain,b\nOnly 12",a\nMore,b\n')


def test_a_text_may_start_with_a_quotation(files):
    assert files.read('text,label\n"Epic" it is not,a\nFine,b\n').texts[0] == '"Epic" it is not'


@pytest.mark.parametrize("rest", ["", "b,Next\n", 'b,"Next, quoted"\n'])
def test_an_unclosed_quote_is_refused_by_its_line(files, rest):
    assert "line 3 opens a quote" in files.refusal('label,text\na,Fine\nb,"Cut off\n' + rest)


def test_an_unquoted_separator_is_refused_by_its_line(files):
    assert "line 5 has 3 cells" in files.refusal(CLEAN + "Dull, and heavy,bad\n")


def test_an_unquoted_line_break_is_pointed_out(files):
    assert "Line 2 is the first" in files.read("text,tags\nFirst\nhalf,a|b\nNext,a\n").warnings


def test_files_joined_end_to_end_do_not_learn_their_header(files):
    read = files.read(CLEAN + "\ufeff" + CLEAN)
    assert read.rows == ROWS * 2
    assert read.report["skipped"]["the header again"]["places"] == ["line 5"]


@pytest.mark.parametrize(
    ("contents", "rows"),
    [
        (BODY, ROWS),
        (
            "Great review,pos\nAwful,neg\nSuper,pos\n",
            [("Great review", "pos"), ("Awful", "neg"), ("Super", "pos")],
        ),
        (
            "Hello,comment\nWhy,question\nNice,comment\n",
            [("Hello", "comment"), ("Why", "question"), ("Nice", "comment")],
        ),
        ("ok, then\t1\nno, not now\t2\n", [("ok, then", "1"), ("no, not now", "2")]),
        (
            "Thanks,\nIt broke again.,a|b\nWhy,a\n",
            [("Thanks", ""), ("It broke again.", "a+b"), ("Why", "a")],
        ),
    ],
)
def test_a_file_with_no_header_is_read_once_columns_are_numbered(files, contents, rows):
    assert "no header" in files.refusal(contents)
    assert files.read(contents, text=("1",), label=("2",)).rows == rows


def test_numbers_work_under_a_header_too(files):
    assert files.read(CLEAN, text=("1",), label=("2",)).rows == ROWS
    read = files.read("avis,note\n" + BODY, text=("1",), label=("2",))
    assert read.rows == ROWS
    assert "taken for a header" in read.warnings


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n \n", "is empty"),
        (b"text,label\n", "a header and no rows"),
        (b"%PDF-1.7\n1 0 obj", "is a PDF"),
        (b"%PDF-1.7\n\xe2\xe3", "line 2 is not text"),
        (b"\x89PNG\r\n\x1a\n", "binary, such as a PDF or an image"),
        (b"SQLite format 3\x00\x10\x00\x01\x01\x00@  \x00\x00\x00\x02", "is not text"),
        (b"\xfd7zXZ\x00", "is not text"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "not a workbook"),
        (b"<!DOCTYPE html><title>Sign in</title>", "a web page"),
        ("text,label\nfine,a\n".encode("utf-16-le"), "utf-16-le"),
        (b"\x1f\x8b\x08\x00\x00\x00", "cut short"),
        (b"PAR1 and no more", "cut short"),
        (b"PK\x03\x04 and no more", "cut short"),
    ],
)
def test_what_holds_no_table_is_refused_with_its_cause(files, contents, cause):
    assert cause in files.refusal(contents)


@pytest.mark.parametrize("name", ["BMI", "GIFT", "ID3", "MZ", "SQLite"])
def test_a_column_name_is_not_taken_for_a_file_signature(files, name):
    assert files.read(f"{name},text,label\n1,Fine,a\n2,Poor,b\n").texts == ["Fine", "Poor"]


def test_quote_marks_may_be_escaped_with_a_backslash(files):
    contents = 'text,label\n"Said \\"new\\", was used",a\n"C:\\temp, again",b\n'
    assert files.read(contents).texts == ['Said "new", was used', "C:\\temp, again"]


def test_a_row_of_totals_is_not_learned(files):
    read = files.read("text,stars\nTotal,10\nSum,5\nTotal,15\n")
    assert read.rows == [("Total", "10"), ("Sum", "5")]
    assert read.report["skipped"]["a total"]["places"] == ["line 4"]


@pytest.mark.parametrize(
    "text", ["Dear makers,\nit is too tight.", "Sizes s,m\nand l are gone.", "Hi,\nthanks,\nAnn"]
)
def test_a_text_whose_lines_hold_commas_raises_no_alarm_among_plain_rows(files, text):
    rows = [["text", "stars"], *([f"Fits as number {n} should.", n % 5] for n in range(30))]
    read = files.read(files.table([*rows, [text, 2]], "csv"))
    assert (read.texts[-1], read.warnings) == (text, "")


def test_stray_quotes_are_noticed_among_plain_rows_even_under_a_new_label(files):
    rows = "text,label\n" + "Fits as it should.,good\n" * 30
    assert "Lines 32 to 33" in files.read(rows + '"Wow,odd\nOnly 12",bad\n').warnings


@pytest.mark.parametrize(
    ("contents", "name"),
    [
        ("% Weather\n\n@RELATION days\n@attribute text string\n", "ARFF"),
        ("# Greetings\nversion: '2.0'\nnlu:\n- intent: greet\n", "Rasa"),
        ("## intent:greet\n- hey\n", "Rasa"),
    ],
)
def test_a_format_that_is_not_read_is_named(files, contents, name):
    assert name in files.refusal(contents, "data.txt")
