"""Serve the exported model beside this file, with the code of `lgda serve`. It needs no torch."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import click
import numpy as np
import predict
from safetensors.numpy import load_file

from lgda_core.errors import InputError, RunError
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.card import parse_card
from lgda_core.prediction.familiarity import gather_signals, word_closeness
from lgda_core.serving.app import create_app
from lgda_core.serving.batcher import Batcher, ServedModel
from lgda_core.serving.launch import SERVER_OPTIONS, run_server

FACTS = json.loads((predict.FOLDER / "serve.json").read_bytes())


@dataclass(frozen=True)
class ExportedMember:
    """What the limit on a request's work asks of a member."""

    input_name: str
    rate: float

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> list[list[int]]:
        return predict.ENCODERS[self.input_name](texts, tokens)

    def seconds_per_id(self) -> float:
        return self.rate


class ExportedModel:
    def __init__(self) -> None:
        self.card = parse_card(FACTS["card"])
        self.labels = list(self.card.label_counts)
        self.members = {name: ExportedMember(**own) for name, own in FACTS["members"].items()}
        if self.card.familiarity:
            self._words = load_file(predict.FOLDER / "familiarity.safetensors")

    def answer_texts(self, texts: Sequence[str]) -> Answers:
        read, tokens = predict.read(texts or [""])  # Arrays of no rows still need their shapes.
        logits, *of_encoder = predict.run_graph(read, tokens)
        logits = logits + np.array(predict.FACTS["decision"].get("offsets", 0.0))
        answers = Answers.of(self.card.decision, *self.card.probabilities(logits))
        if self.card.familiarity:
            ids, unknown = predict.word_ids(read, tokens), predict.FACTS["unknown_id"]
            words = word_closeness(ids, **self._words, unknown=unknown)
            signals = gather_signals(answers.probabilities, words, next(iter(of_encoder), None))
            has_text = np.array(list(map(bool, tokens)))
            answers = replace(answers, familiarity=self.card.familiarity.score(signals) * has_text)
        return answers.take(slice(len(texts)))


@click.command(params=SERVER_OPTIONS, help=__doc__)
def main(max_work: float, **flags: Any) -> None:
    batcher = Batcher(ServedModel(ExportedModel(), FACTS["name"], FACTS["version"]))
    build_app = partial(create_app, batcher, max_work=max_work, version=FACTS["lgda"])
    try:
        run_server(FACTS["name"], build_app, **flags)
    except (InputError, RunError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)


if __name__ == "__main__":
    main()
