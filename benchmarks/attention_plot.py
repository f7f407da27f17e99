"""Train a small MSAPA on `emotions`, and draw where each label's attention falls in one text."""

import argparse
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

import lgda
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.explaining.evidence import ScoredText, weigh_by_attention

TEXT = "Sorry for the late reply and thanks for the hilarious video which I loved"
LABELS = ["gratitude", "amusement", "love", "remorse"]
ROWS, WORDS_SHOWN = 20_000, 4
SETTINGS = {
    "model.light": True,
    "model.hidden": 32,
    "embed.vectors": "cooccurrence",
    "embed.dim": 64,
    "describe.k": 10,
    "train.epochs": 4,
    "train.batch_size": 64,
    "train.learning_rate": 0.006,
}


def train(corpora: Path) -> Predictor:
    rows = pl.read_parquet(corpora / "emotions.parquet").filter(split="train").head(ROWS)
    estimator = lgda.Classifier(model="msapa", settings=SETTINGS)
    return estimator.fit(rows["text"].to_list(), rows["labels"].to_list()).model_


def draw(model: Predictor, picture: Path) -> None:
    numbers = [model.labels.index(label) for label in LABELS]
    scored = ScoredText.of(model, TEXT)
    weights = weigh_by_attention(scored, numbers)["label attention"]
    descriptions = model.members["network"].saved.descriptions

    figure = Figure(figsize=(11.5, 3), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(1, 2.8), sharey=True)
    right.imshow(weights, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for row, number in enumerate(numbers):
        words = ", ".join(descriptions[number][:WORDS_SHOWN])
        title = f"{model.labels[number]} ({scored.probabilities[number]:.0%})"
        left.text(0, row - 0.08, title, weight="bold", size=11)
        left.text(0, row + 0.25, f"{words}, …", size=9)
        for column, word in enumerate(TEXT.split()):
            colour = "white" if weights[row, column] > 0.5 else "black"
            right.text(column, row, word, color=colour, ha="center", va="center", size=8.5)
    left.set_title("Label, probability and description", loc="left")
    right.set_title("Where that label's attention falls (darker is more)", loc="left")
    left.set_axis_off()
    right.set_axis_off()
    figure.savefig(picture, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    draw(train(options.corpora), options.picture)


if __name__ == "__main__":
    main()
