import io
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from lgda_core.dataset.inputs import Inputs
from lgda_core.settings.schema import ReadSettings

XLS = Path(__file__).with_name("socks.xls")  # SHEET from its second row, and a hidden sheet.
SHEET = [[], ["id", "text", "stars"], [7, "Warm socks", 5], [8, "Itchy seams, très", 2]]
SHEET += [[9, "Unrated"]]
ROWS = [("Warm socks", "5"), ("Itchy seams, très", "2")]
STRICT = {
    "schemas.openxmlformats.org/spreadsheetml/2006/": "purl.oclc.org/ooxml/spreadsheetml/",
    "schemas.openxmlformats.org/officeDocument/2006/": "purl.oclc.org/ooxml/officeDocument/",
}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


def edited_xlsx(files, replacements):
    with zipfile.ZipFile(files.workbook({"Socks": SHEET})) as book:
        members = {name: book.read(name).decode() for name in book.namelist()}
    for old, new in replacements.items():
        members = {name: xml.replace(old, new) for name, xml in members.items()}
    return zipped(members)


def ods():
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        start = f"<table:table-cell office:value-type={kind}>"
        return f"{start}<text:p>{value}</text:p></table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in SHEET)
    sheet = f'<table:table table:name="Socks">{rows}</table:table>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:spreadsheet>{sheet}</office:spreadsheet>",
        }
    )


@pytest.mark.parametrize("kind", ["xls", "ods", "strict"])
def test_every_kind_of_workbook_reads_like_the_usual_xlsx(files, kind):
    contents = {"xls": XLS.read_bytes(), "ods": ods(), "strict": edited_xlsx(files, STRICT)}
    path = files.save(contents[kind], "socks")
    read = files.read(path)
    assert read.rows == ROWS
    assert read.report["skipped"]["no label"]["places"] == ["row 5"]
    assert Inputs(path, ReadSettings(), ()).profile().schema.field("id").type == "int64"


def test_a_hidden_sheet_of_an_xls_is_read_only_when_named(files):
    assert "only one label" in files.refusal(XLS, sheet="old")


def test_a_damaged_xls_is_refused(files):
    contents = XLS.read_bytes()
    assert "damaged" in files.refusal(contents[:40] + b"\xff" * 40 + contents[80:])


def test_a_cell_in_the_far_corner_is_refused(files):
    corner = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    assert "the limit" in files.refusal(edited_xlsx(files, {"</sheetData>": corner}))


def test_a_great_many_empty_cells_do_no_harm(files):
    empty = f"<row>{'<c/>' * 999}</row>" * 600
    assert files.read(edited_xlsx(files, {"</sheetData>": f"{empty}</sheetData>"})).rows == ROWS


def test_cells_keep_their_values_and_kinds(files):
    row = [" Two\nlines ", "007", 7, 2.5, True, datetime(2031, 12, 1), "#N/A", None, "<&>"]
    book = openpyxl.Workbook()
    book.active.append(["text", *"abcdefgh"])
    book.active.append(row)
    book.save(path := files.folder() / "kinds.xlsx")
    ((_, _, cells),) = Inputs(path).rows()
    assert [(cell, type(cell)) for cell in cells.values()] == [(cell, type(cell)) for cell in row]


def test_a_zip_is_read_as_its_one_data_file(files):
    litter = {"__MACOSX/._socks.csv": "\0", "out/.DS_Store": "\0", "README.md": "Hi", "a.png": "\0"}
    for ending in ("csv", "jsonl.gz", "parquet", "xlsx"):
        table = files.table([["text", "stars"], *ROWS], ending)
        archive = zipped(litter | {f"out/socks.{ending}": table.read_bytes()})
        assert files.read(archive, "download.zip").rows == ROWS


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"a.csv": "", "b.csv": ""}, "several data files: 'a.csv', 'b.csv'"),
        ({"word/document.xml": "", "styles.xml": ""}, "a document"),
        ({"a.zip": zipped({"a.csv": ""})}, "another zip archive"),
        ({"a.csv": 'text,label\n"Cut'}, "FILE/a.csv, line 2"),
        ({"a.csv": " " * 33_000_000}, "the limit"),
    ],
)
def test_any_other_zip_is_refused_with_its_cause(files, members, cause):
    assert cause in files.refusal(zipped(members), "download.zip")


def test_a_download_beside_its_unpacked_table_is_not_read_twice(files):
    table = "text,label\nOne,a\nTwo,b\n"
    assert files.read({"a.csv": table, "a.zip": zipped({"a.csv": table})}).texts == ["One", "Two"]
    assert files.read({"a.zip": zipped({"a.csv": table})}).texts == ["One", "Two"]
