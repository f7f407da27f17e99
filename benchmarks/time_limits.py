"""Test score against time: `lgda run --time-limit` beside fastText and scikit-learn.

Each of our runs starts in a new workspace. A peer's time counts from reading the file, and each of
its points is its best setting so far on the validation rows. What --out holds is not rerun.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.measuring import corpora_parser, print_header, print_row
from benchmarks.peers import fasttext_trials, linear_trials, read_corpus
from benchmarks.runs import lgda_run
from lgda_core.machine import usable_cores

MINUTES = (1, 2, 5, 10)
_PEERS_SEARCH_SECONDS = 120  # After this a peer begins no further setting.
PEERS = {
    "fastText": partial(fasttext_trials, threads=usable_cores()),
    "scikit-learn": linear_trials,
}
STYLES = {
    "lgda": {"color": "#2171b5", "marker": "o", "lw": 2.5},
    "fastText": {"color": "#e6842a", "marker": "s"},
    "scikit-learn": {"color": "#737373", "marker": "^"},
}

Point = tuple[str, float, float]  # What was run, the seconds and the score.


def our_points(path: Path) -> Iterator[Point]:
    for minutes in MINUTES:
        with tempfile.TemporaryDirectory() as workspace:
            facts, finished = lgda_run(path, workspace, "--time-limit", f"{minutes}m")
        yield f"{minutes}m", finished.seconds, 100 * facts["metrics"][facts["validation"]["metric"]]


def peer_points(name: str, path: Path) -> Iterator[Point]:
    started, corpus, tried = time.perf_counter(), read_corpus(path), []
    for setting, (validation, test) in PEERS[name](corpus):
        tried.append((corpus.score(corpus.validation, validation), corpus.score(corpus.test, test)))
        seconds = time.perf_counter() - started
        yield setting, seconds, max(tried, key=lambda scores: scores[0])[1]
        if seconds > _PEERS_SEARCH_SECONDS:
            return


def draw(results: dict[str, list[Point]], title: str, path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel="Minutes", ylabel="Test score, %")
    for name, style in STYLES.items():
        _, seconds, scores = zip(*results[name], strict=True)
        axes.plot([each / 60 for each in seconds], scores, label=name, **style)
        if name in PEERS:
            axes.hlines(scores[-1], seconds[-1] / 60, max(MINUTES), style["color"], "dotted")
    for limit, seconds, score in results["lgda"]:
        axes.annotate(limit, (seconds / 60, score), (6, -13), textcoords="offset points")
    axes.margins(y=0.12)
    axes.set_xlim(left=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False, loc="center right")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("name", help="The corpus.")
    parser.add_argument("--out", type=Path, required=True, help="A JSON file of the results.")
    parser.add_argument("--only", nargs="+", choices=STYLES, default=list(STYLES))
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    path = options.corpora / f"{options.name}.parquet"
    results = json.loads(options.out.read_text()) if options.out.exists() else {}
    print_header("Contender", "Run", "Seconds", "Score")
    for name in options.only:
        points = results.get(name) or (
            peer_points(name, path) if name in PEERS else our_points(path)
        )
        results[name] = []
        for run, seconds, score in points:
            print_row(name, run, f"{seconds:.0f}", f"{score:.1f}")
            results[name].append((run, seconds, score))
        options.out.write_text(json.dumps(results))
    if options.plot:
        draw(results, f"{options.name}, by --time-limit", options.plot)


if __name__ == "__main__":
    main()
