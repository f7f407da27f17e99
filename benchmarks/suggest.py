"""Labelling by `suggest` against labelling at random, from no labels on. Macro-F1 on the test rows.

A round trains the sentence encoder's own head on frozen embeddings, which stands in for a full run:
that would take hours for each curve. Each seed draws another four fifths of the training texts.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from benchmarks.few_label_data import Corpus
from benchmarks.measuring import corpora_parser, print_header, print_row
from lgda_core.descriptions.names import label_text
from lgda_core.labels import one_hot
from lgda_core.monitoring.suggestions import pick_to_label
from lgda_core.settings.schema import EncoderSettings
from lgda_core.training.encoder.head import NamePrior, fit_head
from lgda_core.training.encoder.opened import OpenedEncoder
from lgda_core.vectors.encoders import MINILM, locate_encoder

ROUND, ROUNDS, SEEDS = 100, 10, 3
STYLES = {"lgda suggest": "#2171b5", "At random": "#737373"}


def simulate(corpus: Corpus, encoder: OpenedEncoder) -> dict[str, np.ndarray]:
    """Give each strategy's scores, as (seeds, rounds) with round 0 first."""
    labels, rows = list(corpus.descriptions), corpus.rows("train")
    names = encoder.frozen_vectors([f"a text about {label_text(label, '')}" for label in labels])
    every, test = (
        encoder.frozen_vectors([it["text"] for it in own]) for own in (rows, corpus.rows("test"))
    )
    all_truth = torch.from_numpy(one_hot([row["tags"] for row in rows], labels)).float()

    def curve(strategy: str, seed: int) -> list[float]:
        pool = np.random.default_rng(seed).permutation(len(rows))[: len(rows) * 4 // 5]
        vectors, truth, scores = every[pool], all_truth[pool], []
        is_labelled = np.zeros(len(pool), dtype=bool)
        for _ in range(ROUNDS + 1):
            known, free = vectors[is_labelled], np.flatnonzero(~is_labelled)
            prior = NamePrior.of(names, known, vectors[free], "single")
            if len(known):
                head = fit_head(known, truth[is_labelled], prior, torch.ones(len(known)))
            else:
                head = prior.head(vectors)
            scores.append(corpus.score([labels[column] for column in head(test).argmax(dim=1)]))
            picks = list(range(ROUND))
            if strategy != "At random":
                chances, counts = head(vectors[free]).softmax(dim=1), truth[is_labelled].sum(dim=0)
                picks = pick_to_label(
                    chances.numpy(), vectors[free].numpy(), counts, "single", ROUND
                )
            is_labelled[free[picks]] = True
        return scores

    return {name: 100 * np.array([curve(name, seed) for seed in range(SEEDS)]) for name in STYLES}


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--plot", type=Path, required=True)
    options = parser.parse_args()
    counts = ROUND * np.arange(ROUNDS + 1)
    figure = Figure(figsize=(4 * len(options.names), 3.3), layout="constrained")
    panels = figure.subplots(1, len(options.names), squeeze=False)[0]
    print_header("Corpus", "1,000 at random", "600 suggested", "Suggested labels that match 1,000")
    for name, axes in zip(options.names, panels, strict=True):
        with tempfile.TemporaryDirectory() as folder:
            published = locate_encoder(MINILM.name)
            encoder = OpenedEncoder(published, EncoderSettings(), torch.device("cpu"), Path(folder))
            curves = simulate(Corpus(options.corpora / f"{name}.parquet"), encoder)
        for strategy, scores in curves.items():
            axes.plot(
                counts, scores.mean(axis=0), "o-", ms=4, color=STYLES[strategy], label=strategy
            )
            axes.fill_between(
                counts, scores.min(0), scores.max(0), color=STYLES[strategy], alpha=0.15
            )
        suggested, goal = curves["lgda suggest"].mean(axis=0), curves["At random"][:, -1].mean()
        axes.axhline(goal, color="grey", linestyle=":")
        axes.set(title=name, xlabel="Labelled rows")
        axes.spines[["top", "right"]].set_visible(False)
        matched = next(iter(counts[suggested >= goal]), "none")
        print_row(name, f"{goal:.1f}", f"{suggested[6]:.1f}", matched)
    panels[0].set_ylabel("Macro-F1 on the test rows, %")
    panels[0].legend(frameon=False, loc="lower right")
    figure.savefig(options.plot, dpi=100)


if __name__ == "__main__":
    main()
