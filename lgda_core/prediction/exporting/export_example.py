"""Classify texts with the exported model beside this file. export.json lists the packages it needs.

python predict.py "The first text" "The second text"
"""

import json
import os
import sys
from collections.abc import Callable, Sequence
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

Texts = Sequence[str]
Tokens = Sequence[Sequence[str]]

FOLDER = Path(__file__).parent
FACTS = json.loads((FOLDER / "export.json").read_bytes())
VOCABULARY = json.loads((FOLDER / "vocabulary.json").read_bytes())
TOKENIZER = TreebankTokenizer(int(FACTS["tokenizer"]["rules"]))
OPTIONS = onnxruntime.SessionOptions()
OPTIONS.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))  # 0 is every core.
# Idle threads would otherwise spin, and take the cores from a server's other work.
OPTIONS.add_session_config_entry("session.intra_op.allow_spinning", "0")
SESSION = onnxruntime.InferenceSession(FOLDER / "model.onnx", OPTIONS)


def read(texts: Texts) -> tuple[Texts, Tokens]:
    """Give the texts as the model is to see them, and their tokens."""
    if int(FACTS["tokenizer"]["rules"]) > 2:
        texts = [clean_string(text) for text in texts]
    texts = [redact(text, FACTS["redact"], rules=FACTS["redaction_rules"]) for text in texts]
    return texts, [tokens[: FACTS["max_tokens"]] for tokens in TOKENIZER.tokenize(texts)]


def word_ids(texts: Texts, tokens: Tokens) -> list[list[int]]:
    return [[VOCABULARY.get(token, FACTS["unknown_id"]) for token in own] for own in tokens]


@cache
def open_subwords(member: str) -> Subwords:
    files = ENCODER_FILES[member]
    chunks = EncoderRecord.read(FOLDER / files.config).most_chunks
    return Subwords(FOLDER / files.tokenizer, most_chunks=chunks, first_id=FACTS["first_piece_id"])


ENCODERS: dict[str, Callable[[Texts, Tokens], list[list[int]]]] = {
    "ids": word_ids,
    "ngrams": lambda _, tokens: [ngram_ids(own, FACTS["ngram_kind"]) for own in tokens],
    "pieces": lambda texts, _: open_subwords("pretrained").encode(texts),
    "sentence_pieces": lambda texts, _: open_subwords("sentence_encoder").encode(texts),
}


def run_graph(texts: Texts, tokens: Tokens) -> list[np.ndarray]:
    """Give the outputs, text by text: padding would cost time, and change an encoder's rounding."""
    rows = {each.name: ENCODERS[each.name](texts, tokens) for each in SESSION.get_inputs()}
    outputs = []
    for row in range(len(texts)):
        ids = {name: own[row] or [FACTS["unknown_id"]] for name, own in rows.items()}
        outputs.append(SESSION.run(None, {name: np.array([ids[name]], np.int64) for name in ids}))
    return [np.concatenate(each) for each in zip(*outputs, strict=True)]


def lineage(tag: int) -> list[int]:
    """Give a tag and, where the training rows always had them, its ancestors."""
    parents = FACTS["decision"].get("parents")
    return [tag, *lineage(parents[tag])] if parents and parents[tag] >= 0 else [tag]


def predict_proba(texts: Texts) -> np.ndarray:
    logits = run_graph(*read(texts))[0]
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
