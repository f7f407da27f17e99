"""A few support requests in real English, and the stages run on rows without Prefect."""

import tempfile
from pathlib import Path

from benchmarks.in_process import run_stages
from tests.corpus import write_rows

LABELS = {
    "refund": "the customer wants their money back",
    "delivery": "a parcel is late or lost",
    "password": "the customer cannot log in",
}
REQUESTS = {
    "refund": ["Please reimburse me", "I was charged twice, pay it back", "Return my payment"],
    "delivery": ["My package never came", "The courier is days overdue", "Where is my shipment"],
    "password": ["I am locked out of my account", "Sign-in keeps failing", "Reset my passcode"],
}
TEXTS = [text for texts in REQUESTS.values() for text in texts]
TRUTH = [label for label, texts in REQUESTS.items() for _ in texts]
POOL = [f"{start} {text}" for start in ("Hello.", "Urgent:", "Hi,", "Help!") for text in TEXTS]


def without_splits(rows):
    return [{name: row[name] for name in row if name != "split"} for row in rows]


def write_label_list(folder, labels=LABELS):
    rows = [{"label": label, "description": words} for label, words in labels.items()]
    return write_rows(folder / "labels.csv", rows)


def train_on(rows, parent, choices):
    folder = Path(tempfile.mkdtemp(dir=parent))
    return run_stages(write_rows(folder / "rows.jsonl", rows), choices, "cpu", folder)
