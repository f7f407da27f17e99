"""Record what a release stores: python -m tests.releases.record_release release-COMMIT.tar.xz

Run it on the released commit. test_release.py then holds every later version to the archive.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import lgda
from tests.corpus import QUICK, planted_rows, summarise, tagged_rows, write_rows
from tests.few_labels import without_splits
from tests.tiny_encoder import QUICK_ENCODER, write_encoder

TEXTS = ["superb and lovely", "awful late courier", "it was cheap but tight", "qqq", ""]
# Between them, these train every kind of member. Paths are relative to the archive's top.
RUNS = {
    "auto": {"data": "reviews.csv", "settings": QUICK},
    "linear": {"data": "reviews.csv", "settings": QUICK, "model": "linear"},
    "joint": {"data": "reviews.csv", "settings": QUICK, "model": "max"},
    "encoder": {
        "data": "reviews.csv",
        "settings": QUICK | QUICK_ENCODER | {"encoder.name": "encoder"},
        "model": "lgda",
    },
    "tags": {"data": "tags.jsonl", "settings": QUICK},
    "sparse": {"data": "tags.jsonl", "settings": QUICK, "model": "pfastrexml"},
    "sentence": {"data": "few.csv", "settings": {"auto.sentence_encoder": "encoder"}},
}
# Two further champions, from texts with personal data: `plain`, and `grouped` with these options.
READING = {
    "group": "customer",
    "label_map": "map.csv",
    "label_list": "labels.txt",
    "corrections": "corrections.csv",
    "redact": "email",
}


def record_reading_options():
    rows = [
        {"id": number, "text": row["text"], "label": row["label"], "customer": f"c{number // 2}"}
        for number, row in enumerate(planted_rows(240, seed=1))
    ]
    for row in rows[::10]:
        row["text"] += f" write to buyer{row['id']}@example.com"
    write_rows(Path("customers.csv"), rows)
    write_rows(Path("map.csv"), [{"from": "3", "to": "1"}])
    write_rows(Path("corrections.csv"), [{"id": 1, "label": "5"}])
    Path("labels.txt").write_text("1\n5\n")
    lgda.retrain("customers.csv", name="plain", model="linear")
    lgda.retrain("customers.csv", name="grouped", model="linear", **READING)


def record():
    rows = [row | {"summary": summarise(row)} for row in planted_rows(240)]
    write_rows(Path("reviews.csv"), rows)
    write_rows(Path("tags.jsonl"), tagged_rows(240))
    write_rows(Path("few.csv"), without_splits(planted_rows(45)))
    write_encoder(Path("encoder"))
    expected = {"texts": TEXTS, "runs": {}}
    for name, arguments in RUNS.items():
        facts = lgda.run(**arguments)
        model = lgda.load(facts["model"])
        expected["runs"][name] = {
            "arguments": arguments,
            "model": str(Path(facts["model"]).relative_to(Path.cwd())),
            "keys": sorted(facts),
            "metrics": facts["metrics"],
            "predictions": model.predict(TEXTS),
            "probabilities": model.predict_proba(TEXTS).tolist(),
        }
    lgda.retrain(**RUNS["auto"], name="reviews")
    record_reading_options()
    lgda.audit("reviews.csv", out="audit.csv", settings=QUICK)
    export = [sys.executable, "-m", "lgda", "export", "reviews@champion", "--out", "export"]
    subprocess.run(export, check=True)
    Path("expected.json").write_text(json.dumps(expected, indent=1))
    shutil.rmtree("lgda-workspace/prefect")  # workspace-1.tar.xz has one.
    for compiled in list(Path().rglob("__pycache__")):
        shutil.rmtree(compiled)


if __name__ == "__main__":
    out = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as temporary, chdir(temporary):
        record()
        with tarfile.open(out, "w:xz", preset=9) as archive:
            archive.add(".")
