"""Classify texts with the exported model beside this file. export.json lists the packages it needs.

python predict.py "The first text" "The second text"
"""

import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from lgda_core.formats.strings import clean_string
from lgda_core.models.encoder.record import ENCODER_FILES, EncoderRecord
from lgda_core.personal_data.redaction import redact
from lgda_core.text.ngrams import ngram_ids
from lgda_core.text.subwords import Subwords
from lgda_core.text.treebank import TreebankTokenizer

FOLDER = Path(__file__).parent
FACTS = json.loads((FOLDER / "export.json").read_bytes())
VOCABULARY = json.loads((FOLDER / "vocabulary.json").read_bytes())
TOKENIZER = TreebankTokenizer(int(FACTS["tokenizer"]["rules"]))
SESSION = onnxruntime.InferenceSession(FOLDER / "model.onnx")


def word_ids(texts: list[str]) -> list[list[int]]:
    return [
        [VOCABULARY.get(token, FACTS["unknown_id"]) for token in tokens[: FACTS["max_tokens"]]]
        for tokens in TOKENIZER.tokenize(texts)
    ]


def hashed_ngrams(texts: list[str]) -> list[list[int]]:
    most, kind = FACTS["max_tokens"], FACTS["ngram_kind"]
    return [ngram_ids(tokens[:most], kind) for tokens in TOKENIZER.tokenize(texts)]


@cache
def open_subwords(member: str) -> Subwords:
    files = ENCODER_FILES[member]
    chunks = EncoderRecord.read(FOLDER / files.config).most_chunks
    return Subwords(FOLDER / files.tokenizer, most_chunks=chunks, first_id=FACTS["first_piece_id"])


ENCODERS: dict[str, Callable[[list[str]], list[list[int]]]] = {
    "ids": word_ids,
    "ngrams": hashed_ngrams,
    "pieces": lambda texts: open_subwords("pretrained").encode(texts),
    "sentence_pieces": lambda texts: open_subwords("sentence_encoder").encode(texts),
}


def pad(rows: list[list[int]]) -> np.ndarray:
    rows = [row or [FACTS["unknown_id"]] for row in rows]
    width = max(map(len, rows))
    return np.array([row + [FACTS["padding_id"]] * (width - len(row)) for row in rows], np.int64)


def run_graph(texts: list[str]) -> np.ndarray:
    inputs = {each.name: pad(ENCODERS[each.name](texts)) for each in SESSION.get_inputs()}
    return SESSION.run(None, inputs)[0]


def lineage(tag: int) -> list[int]:
    """Give a tag and, where the training rows always had them, its ancestors."""
    parents = FACTS["decision"].get("parents")
    return [tag, *lineage(parents[tag])] if parents and parents[tag] >= 0 else [tag]


def predict_proba(texts: list[str]) -> np.ndarray:
    if int(FACTS["tokenizer"]["rules"]) > 2:
        texts = [clean_string(text) for text in texts]
    texts = [redact(text, FACTS["redact"], rules=FACTS["redaction_rules"]) for text in texts]
    # An encoder takes a text at a time: padding would cost time, and change how sums are rounded.
    batches = [[text] for text in texts] if "tokenizers" in FACTS["packages"] else [texts]
    logits = np.concatenate(list(map(run_graph, batches)))
    logits = logits + FACTS["decision"].get("offsets", 0.0)
    if FACTS["shortlist"]:  # Only so many labels get a probability: the best, with their ancestors.
        for row in logits:
            order = np.argsort(-row, kind="stable").tolist()
            first = order[:10] + [label for tag in order[:10] for label in lineage(tag)]
            row[list(dict.fromkeys(first + order))[FACTS["shortlist"] :]] = -np.inf
    if FACTS["task"] == "multi":
        return np.exp(-np.logaddexp(0, -logits))
    return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


def decide(probabilities: np.ndarray) -> str | list[str]:
    """Apply the decision rule to one text's probabilities."""
    labels, rule = FACTS["labels"], FACTS["decision"]
    if FACTS["task"] == "single":
        if "gains" in rule:
            utility = probabilities * rule["gains"] - rule["costs"]
        else:
            utility = probabilities @ rule["payoffs"]
        is_possible = probabilities >= rule["least_relative_probability"] * probabilities.max()
        return labels[np.argmax(np.where(is_possible, utility, -np.inf))]
    passed = np.flatnonzero(probabilities >= rule["thresholds"]).tolist()
    tags = passed or ([int(probabilities.argmax())] if rule["at_least_one"] else [])
    # A tag comes with all of its ancestors, or not at all.
    chosen = {each for path in map(lineage, tags) if probabilities[path].all() for each in path}
    return [labels[tag] for tag in sorted(chosen)]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for probabilities in predict_proba(sys.argv[1:]):
        print(json.dumps({"prediction": decide(probabilities), "p": probabilities.tolist()}))
