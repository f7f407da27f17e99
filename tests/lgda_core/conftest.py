"""The `files` fixture. It imports its libraries late, since the CUDA tests run without them."""

import csv
import gzip
import io
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lgda_core.artifacts import Dataset
from lgda_core.errors import InputError
from lgda_core.settings.schema import ReadSettings


@dataclass
class Read:
    report: dict
    texts: list
    labels: list
    splits: list
    folder: Path

    @property
    def rows(self):
        """Each text with its labels, joined by +."""
        return list(zip(self.texts, map("+".join, self.labels), strict=True))

    @property
    def warnings(self):
        """Without the one about rare labels, which nearly every small file earns."""
        return " ".join(each for each in self.report["warnings"] if "too few to learn" not in each)


class Files:
    """Saves files as users' tools do, and reads them through the read stage."""

    def __init__(self, root):
        self.root = root

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.root))

    def save(self, contents, name="data.csv"):
        """Save a file; or a folder, if given contents by relative name."""
        if isinstance(contents, Path):
            return contents
        folder = self.folder()
        for each, data in (contents if isinstance(contents, dict) else {name: contents}).items():
            (folder / each).parent.mkdir(parents=True, exist_ok=True)
            (folder / each).write_bytes(data if isinstance(data, bytes) else data.encode())
        return folder if isinstance(contents, dict) else folder / name

    def table(self, rows, ending):
        """Save rows, of which the first is the header, in the format of an ending."""
        records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
        path = self.folder() / f"data.{ending}"
        match ending.removesuffix(".gz"):
            case "xlsx":
                return self.workbook({"Sheet1": rows})
            case "parquet":
                pq.write_table(pa.Table.from_pylist(records), path, row_group_size=3)
                return path
            case "json":
                text = json.dumps(records, indent=2)
            case "jsonl":
                text = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records)
            case kind:
                buffer = io.StringIO()
                separator = {"csv": ",", "tsv": "\t", "ssv": ";", "psv": "|"}[kind]
                csv.writer(buffer, delimiter=separator).writerows(rows)
                text = buffer.getvalue()
        path.write_bytes(gzip.compress(text.encode()) if ending.endswith(".gz") else text.encode())
        return path

    def workbook(self, sheets):
        import xlsxwriter

        path = self.folder() / "data.xlsx"
        options = {"strings_to_formulas": False, "strings_to_urls": False}
        with xlsxwriter.Workbook(path, options) as book:
            for title, rows in sheets.items():
                sheet = book.add_worksheet(title)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return path

    def read(self, contents, name="data.csv", **settings):
        from lgda_core.dataset.read import read_dataset

        out = Dataset(self.folder())
        report = read_dataset(self.save(contents, name), ReadSettings(**settings), out)
        texts, labels, splits = (
            pq.ParquetFile(file).read().column(0).to_pylist()
            for file in (out.texts, out.labels, out.given_splits)
        )
        return Read(report, texts, labels, splits, out.folder)

    def refusal(self, contents, name="data.csv", **settings):
        path = self.save(contents, name)
        with pytest.raises(InputError) as caught:
            self.read(path, **settings)
        return str(caught.value).replace(str(path), "FILE")


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("reading"))
