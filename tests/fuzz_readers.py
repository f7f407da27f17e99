"""Feed the readers damaged and random files. Each must give a result or an InputError.

python -m tests.fuzz_readers SECONDS [FIRST_SEED]
"""

import io
import json
import logging
import random
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.predictions import write_predictions
from lgda_core.dataset.read import check_dataset
from lgda_core.errors import InputError
from lgda_core.settings.schema import ReadSettings
from tests.lgda_core.conftest import Files
from tests.lgda_core.dataset.test_exports import IMPORT_IDS, QUESTIONS, ROWS, SHAPES, lines, survey
from tests.lgda_core.formats.workbooks.test_sheets import STRICT, XLS, edited_xlsx, ods, zipped

KEYS = [
    *("text", "label", "labels", "name", "choices", "cats", "messages", "role", "content", "data"),
    *("value", "annotations", "label.responses", "answer", "status", "columns", "split", "", "0"),
]
ATOMS = [
    *(None, True, 0, 1, -1, 0.5, 1e308, float("nan"), 2**70, "", " ", "a", "b", "user", "reject"),
    *("assistant", "__label__", "'=x", "\0", "\ud83d", "好", "[[", "{'a': 1}", '{"a": [', "a|b"),
    *("Is this a question?", "a@example.com", "+1 202 555 0143", "٣٣٣٣٣٣٣", "{1: b'', 2: ...}"),
]
SPLICES = [*(mark.encode() for mark in "\"',;\t\n[]{}:.?\\<>\0"), b"\xff", b"null", b"9" * 12, b""]
FLAGS = [("1",), ("2",), ("text",), ("data.text",), ("label.name",), ("a.",), (".",)]
SLOW_SECONDS = 10


def originals(files):
    found = {"a.xls": XLS.read_bytes(), "a.ods": ods(), "strict.xlsx": edited_xlsx(files, STRICT)}
    for number, shape in enumerate(SHAPES.values()):
        records = [shape(*row) for row in ROWS]
        found[f"{number}.jsonl"] = lines(records).encode()
        found[f"{number}.json"] = json.dumps(records).encode()
    for ending in ("csv", "tsv", "csv.gz", "xlsx", "parquet"):
        path = survey(files, ["When", "topic", "body"], QUESTIONS, IMPORT_IDS, ending=ending)
        found[f"survey.{ending}"] = path.read_bytes()
        found[f"{ending}.zip"] = zipped({path.name: path.read_bytes()})
    found["a.txt"] = "".join(f"__label__{label[:4]}, {text}\n" for text, label in ROWS).encode()
    classes = {"info": {"features": {"label": {"feature": {"names": ["a", "b"]}}}}}
    columns = {"text": ["One", "Two"], "label": [[0], [1, 0]], "more": [{"a": ["x"]}, None]}
    buffer = io.BytesIO()
    table = pa.table(columns, metadata={"huggingface": json.dumps(classes)})
    pq.write_table(table, buffer, compression="none", store_schema=True)
    return found | {"classes.parquet": buffer.getvalue()}


def damaged(contents, generator):
    if contents.startswith(b"PK") and generator.random() < 0.6:
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        name = generator.choice(list(members))
        return zipped(members | {name: damaged(members[name], generator)})
    for _ in range(generator.choice([1, 1, 2, 4])):
        at, source = (generator.randrange(len(contents) + 1) for _ in range(2))
        piece = generator.choice([generator.randbytes(1), contents[source:][:30], *SPLICES])
        contents = (
            contents[:at] + piece + contents[at + generator.choice([0, 9, *[len(piece)] * 4]) :]
        )
    return contents


def random_value(generator, depth):
    kind, size = generator.random(), generator.randrange(4)
    if depth == 0 or kind < 0.4:
        return generator.choice(ATOMS)
    if kind < 0.65:
        return [random_value(generator, depth - 1) for _ in range(size)]
    return {generator.choice(KEYS): random_value(generator, depth - 1) for _ in range(size)}


def random_file(files, generator):
    names = generator.sample(KEYS, generator.randrange(3))
    names = list(dict.fromkeys([generator.choice(KEYS[:1] * 20 + KEYS), "label", *names]))
    depths = [generator.choice([0, 0, 1, 3]) for _ in names]
    rows = [[random_value(generator, depth) for depth in depths] for _ in range(5)]
    if generator.random() < 0.3:
        spell = generator.choice([json.dumps, ascii])
        return files.table([names, *([spell(cell) for cell in row] for row in rows)], "csv")
    records = [dict(zip(names, row, strict=True)) for row in rows]
    shapes = [records, records, rows, [names, *rows], random_value(generator, 4)]
    return files.save(json.dumps(generator.choice(shapes)), "a.json")


def try_seed(seed, files, known):
    """Give the outcome, or raise what the readers raised."""
    generator = random.Random(seed)
    name = generator.choice(list(known))
    is_random = generator.random() < 0.4
    path = (
        random_file(files, generator)
        if is_random
        else files.save(damaged(known[name], generator), name)
    )
    text, label = (generator.choice([()] * 40 + FLAGS) for _ in range(2))
    settings = ReadSettings(text=text, label=label, redact=generator.choice([(), ("all",)]))
    out = path.with_name(f"out.{generator.choice(['csv', 'jsonl', 'parquet', 'xlsx'])}")
    try:
        if seed % 3:
            json.dumps(check_dataset(path, settings), ensure_ascii=False).encode()
        else:
            write_predictions(
                Inputs(path, settings), out, lambda texts: pa.table({"prediction": texts})
            )
    except InputError:
        return "refused"
    return "read"


def main(seconds, first_seed=0):
    logging.disable()
    outcomes, deadline = Counter(), time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as folder:
        known = originals(Files(Path(folder)))
    for seed in count(first_seed):
        if (started := time.monotonic()) > deadline:
            break
        with tempfile.TemporaryDirectory() as folder:
            try:
                outcome = try_seed(seed, Files(Path(folder)), known)
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                outcome = f"{type(error).__name__} at {place.filename}:{place.lineno}"
                if not outcomes[outcome]:
                    print(f"Seed {seed}: {traceback.format_exc(-4)}")
        outcomes[outcome] += 1
        if time.monotonic() - started > SLOW_SECONDS:
            outcomes[f"slow at seed {seed}"] += 1
    print(dict(outcomes))
    return not outcomes.keys() <= {"read", "refused"}


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
