"""Runs the read stage on rows in memory, and keeps their class names exactly as given."""

import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lgda_core.artifacts import Dataset
from lgda_core.dataset.read import read_dataset
from lgda_core.errors import InputError
from lgda_core.labels import Labelling, count_labels
from lgda_core.settings.schema import ReadSettings
from lgda_core.stage_reports import ReadReport

_CLASS_COLUMN = "lgda class"


def read_rows(
    texts: Sequence[Mapping[str, str]],
    labelling: Labelling,
    described: dict[str, str],
    settings: ReadSettings,
    out: Dataset,
) -> ReadReport:
    """`texts` has each row's cells by column, and `described` every class with its description."""
    # The stage merges spellings such as Spam and spam, so it is given each class as a code.
    name_of = {f"class {number}": name for number, name in enumerate(described)}
    code_of = {name: code for code, name in name_of.items()}
    with tempfile.TemporaryDirectory(dir=out.folder) as temporary:
        source, label_list = Path(temporary, "rows.jsonl"), Path(temporary, "labels.txt")
        label_list.write_text("\n".join(name_of), encoding="ascii")
        with source.open("w", encoding="ascii") as file:
            for cells, labels in zip(texts, labelling, strict=True):
                codes = [code_of[label] for label in labels]
                print(json.dumps({**cells, _CLASS_COLUMN: codes}), file=file)
        settings = replace(settings, text=tuple(texts[0]), label=(_CLASS_COLUMN,))
        settings = replace(settings, label_list=str(label_list))
        try:
            report = read_dataset(source, settings, out)
        except InputError as error:
            raise InputError(str(error).replace(str(source), "The data")) from None
    coded = pq.read_table(out.labels)
    named = [sorted(name_of[code] for code in codes) for codes in coded["labels"].to_pylist()]
    pq.write_table(pa.table([named], schema=coded.schema), out.labels)
    report["labels"], report["listed"] = count_labels(named, described), described
    report["warnings"] = [re.sub(r"\bline (?=\d)", "row ", each) for each in report["warnings"]]
    return report
