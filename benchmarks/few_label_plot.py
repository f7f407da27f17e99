"""Draw score against labels, from the --out files of few_labels and few_label_peers.

A point is the mean of its draws.
"""

import argparse
import json
import statistics
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.few_label_data import parse_case

SIZES = (0, 2, 8, 32, None)
STYLES = {
    "unlabelled": {
        "label": "lgda + unlabelled",
        "color": "#08306b",
        "ls": "",
        "marker": "*",
        "ms": 11,
    },
    "lgda": {"label": "lgda", "color": "#2171b5", "lw": 2.5, "marker": "o"},
    "setfit": {"label": "SetFit", "color": "#cb181d", "ls": "", "marker": "D"},
    "minilm": {"label": "Frozen MiniLM", "color": "#6a51a3", "marker": "v", "ms": 4},
    "e5": {"label": "Frozen e5", "color": "#e6842a", "marker": "s", "ms": 4},
    "tfidf": {"label": "TF-IDF", "color": "#737373", "marker": "^", "ms": 4},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("corpora", nargs="+")
    options = parser.parse_args()
    curves: dict[tuple[str, str], dict[int, list[float]]] = defaultdict(dict)
    for result in map(json.loads, options.results.read_text().splitlines()):
        name, size, unlabelled, _ = parse_case(result["case"])
        if size in SIZES:
            contender = result.get("peer", "unlabelled" if unlabelled else "lgda")
            draws = curves[name, contender].setdefault(SIZES.index(size), [])
            draws.append(100 * result["score"])

    figure = Figure(figsize=(3.8 * len(options.corpora), 3.7), layout="constrained")
    panels = figure.subplots(1, len(options.corpora), squeeze=False)[0]
    for name, axes in zip(options.corpora, panels, strict=True):
        for contender, style in STYLES.items():
            if points := sorted(curves[name, contender].items()):
                means = [statistics.mean(draws) for _, draws in points]
                axes.plot([place for place, _ in points], means, **style)
        axes.set(title=name, xlabel="Labelled rows a label")
        axes.set_xticks(range(len(SIZES)), ["all" if size is None else size for size in SIZES])
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
    panels[0].set_ylabel("Macro-F1 on the test rows, %")
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=len(STYLES), frameon=False)
    figure.savefig(options.picture, dpi=110)


if __name__ == "__main__":
    main()
