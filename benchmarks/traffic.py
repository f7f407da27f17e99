"""How well a model knows strangers, and how often `monitor` is right to raise an alarm.

A case is CORPUS:ROWS, trained on so many rows a label or `all`. CORPUS:ROWS:N leaves N labels
out, and their texts are then the strangers; otherwise the other corpora named by --strangers are.
Ordinary traffic is drawn from the texts that the model did not train on.
"""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.few_label_data import Corpus
from benchmarks.measuring import corpora_parser, print_header, print_row
from lgda_core.monitoring.report import monitor_traffic
from lgda_core.monitoring.traffic import Sample, Traffic
from lgda_core.prediction.classifier import Predictor

TRAFFIC, NEW_TOPIC, SAMPLES, TRIALS = 2_000, 100, 20, 10


class Case:
    def __init__(self, corpora: Path, case: str, folder: Path, model: str) -> None:
        name, size, *left_out = case.split(":")
        corpus = Corpus(corpora / f"{name}.parquet")
        count = int(left_out[0]) if left_out else 0
        self.left_out = np.random.default_rng(0).choice(list(corpus.descriptions), count, False)
        for label in self.left_out:
            del corpus.descriptions[label]
        rows = corpus.draw(None if size == "all" else int(size), 0)
        rows = [row for row in rows if row["label"] not in self.left_out]
        if not folder.exists():
            folder.mkdir(parents=True)
            corpus.train(rows, "cpu", folder, unlabelled=False, model=model)
        self.model = Predictor(folder / "TrainedModel" / "model", "cpu")
        trained = {row["text"] for row in rows}
        # A left-out label has too few test rows to fill a twentieth of the traffic.
        rest = [
            row
            for row in corpus.table
            if row["text"] not in trained
            and (row["split"] != "train" or row["label"] in self.left_out)
        ]
        self.labels = np.array([str(row["label"]) for row in rest])
        self.is_test = np.array([row["split"] == "test" for row in rest])
        self.is_known = ~np.isin(self.labels, self.left_out)
        self.sample = Sample.of(self.model, [row["text"] for row in rest])

    def scores(self, sample: Sample) -> dict[str, np.ndarray]:
        answers = sample.answers
        scores = {"familiarity": answers.familiarity, "top": answers.probabilities.max(axis=1)}
        if encoder := self.model.members.get("sentence_encoder"):
            examples = encoder.scorer.examples[len(self.model.labels) :].numpy()
            scores["nearest"] = (answers.vectors @ examples.T).max(axis=1)
        return scores

    def tell_strangers(self, strangers: Sample) -> list[str]:
        known = self.scores(self.sample.take(np.flatnonzero(self.is_test & self.is_known)))
        other = self.scores(strangers)
        is_known = np.arange(len(known["top"]) + len(other["top"])) < len(known["top"])
        areas = [roc_auc_score(is_known, np.r_[known[name], other[name]]) for name in known]
        flagged = [(each["familiarity"] < 0.5).mean() for each in (known, other)]
        at_five = (other["familiarity"] < np.quantile(known["familiarity"], 0.05)).mean()
        shown = [f"{area:.3f}" for area in areas] + [""] * (3 - len(areas))
        return shown + [f"{it:.1%}" for it in (*flagged, at_five)]

    def monitor(self, rows: np.ndarray) -> dict:
        sample = self.sample.take(rows)
        answers = sample.answers
        predicted = dict(zip(self.model.labels, answers.chosen.sum(axis=0).tolist(), strict=True))
        unfamiliar, confidence = int(answers.is_unfamiliar.sum()), answers.confidence.mean()
        return monitor_traffic(
            self.model, Traffic(len(rows), 0, unfamiliar, confidence, predicted, sample, sample)
        )

    def ordinary(self, count: int, seed: int) -> np.ndarray:
        return np.random.default_rng(seed).permutation(np.flatnonzero(self.is_known))[:count]

    def watch_ordinary_traffic(self) -> list[str]:
        count = min(TRAFFIC, int(self.is_known.sum()) * 2 // 3)
        results = [self.monitor(self.ordinary(count, seed)) for seed in range(SAMPLES)]
        given = np.array(self.model.labels)[self.sample.answers.chosen.argmax(axis=1)]
        foreseen = np.mean([each["estimated_accuracy"] for each in results])
        alarms = sum(bool(each["alarms"]) for each in results)
        accuracy = (given == self.labels)[self.is_known].mean()
        return [f"{alarms} of {SAMPLES}", f"{foreseen:.1%}", f"{accuracy:.1%}"]

    def find_new_topics(self) -> str:
        """A topic counts if most of its examples have the left-out label."""
        frequent = [each for each in self.left_out if (self.labels == each).sum() >= NEW_TOPIC]
        found = 0
        for seed, label in enumerate(frequent[:TRIALS]):
            new = np.flatnonzero(self.labels == label)[:NEW_TOPIC]
            texts = {self.sample.texts[row] for row in new}
            topics = self.monitor(np.r_[self.ordinary(TRAFFIC - NEW_TOPIC, seed), new])["topics"]
            found += any(np.isin(each["examples"], list(texts)).mean() > 0.5 for each in topics[:3])
        return f"{found} of {len(frequent[:TRIALS])}" if frequent else ""


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--strangers", nargs="+", default=["tweets", "news"], metavar="CORPUS")
    parser.add_argument("--models", type=Path, help="A folder that keeps the models for next time.")
    parser.add_argument("--model", default="auto")
    options = parser.parse_args()
    print_header(
        *("Case", "AUROC", "Top probability", "Nearest text"),
        *("Known flagged", "Strangers flagged", "The same at 5%"),
        *("False alarms", "Foreseen", "Accuracy", "New topics found"),
    )
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.cases:
            folder = (options.models or Path(temporary)) / name.replace(":", "-")
            case = Case(options.corpora, name, folder, options.model)
            if len(case.left_out):
                strangers = case.sample.take(np.flatnonzero(case.is_test & ~case.is_known))
            else:
                others = [each for each in options.strangers if not name.startswith(each)]
                rows = [Corpus(options.corpora / f"{it}.parquet").rows("test") for it in others]
                strangers = Sample.of(case.model, [row["text"] for own in rows for row in own])
            figures = case.tell_strangers(strangers) + case.watch_ordinary_traffic()
            print_row(name, *figures, case.find_new_topics())


if __name__ == "__main__":
    main()
