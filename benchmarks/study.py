"""The comparisons that test the two papers' claims, at a size for two cores.

Each leaves its tables and plots in a folder of --out. After a stop, the same command goes on.
"""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

import lgda
from benchmarks.measuring import corpora_parser
from benchmarks.runs import shrink
from lgda_core.evaluation.comparison.tables import as_markdown

# The paper's descriptions, since two of its claims are about them.
ONE_LABEL = {"describe.source": "mined", "describe.method": "ilf", "train.patience": 2}
MANY_LABELS = {"train.epochs": 8, "train.max_tokens": 100, "train.learning_rate": 0.004}
# For comparisons of many runs. A higher rate makes up for some of the missing epochs.
ONE_LABEL_BRIEF = ONE_LABEL | {"train.epochs": 5, "train.learning_rate": 0.004}
MANY_LABELS_BRIEF = MANY_LABELS | {"train.epochs": 5, "train.max_tokens": 64}
ABSTRACTS = {"train.epochs": 4, "train.max_tokens": 200, "train.learning_rate": 0.004}
WORDS = [10, 30, 50, 70, 90]


@dataclass(frozen=True)
class Comparison:
    corpus: str
    share_positions: float
    models: str
    settings: dict[str, Any]
    seeds: int = 1
    sweep: dict[str, list[int]] = field(default_factory=dict)


COMPARISONS = {
    "lgda-baselines": Comparison("clothing", 0.5, "linear,baselines", ONE_LABEL),
    "msapa-baselines": Comparison("reuters", 1, "linear,baselines", MANY_LABELS),
    "lgda-ablations": Comparison("clothing", 0.25, "ablations", ONE_LABEL_BRIEF, seeds=3),
    "msapa-ablations": Comparison("reuters", 1, "ablations", MANY_LABELS_BRIEF, seeds=3),
    "k": Comparison("clothing", 0.25, "lgda", ONE_LABEL_BRIEF, sweep={"describe.k": WORDS}),
    "dual-view-quarter": Comparison("clothing", 0.25, "lgda,dual-view", ONE_LABEL),
    "dual-view-all": Comparison("clothing", 1, "lgda,dual-view", ONE_LABEL),
    # At the Transformer's own, lower rate, which the ablations' common one overrules.
    "transformer": Comparison("clothing", 0.25, "lgda,lgda-transformer", ONE_LABEL),
    "arxiv": Comparison("arxiv", 0.125, "linear,msapa,lsan,attentionxml", ABSTRACTS),
}


def carry_out(name: str, corpora: Path, out: Path, jobs: int) -> None:
    comparison = COMPARISONS[name]
    data = corpora / f"{comparison.corpus}.parquet"
    (out / name).mkdir(parents=True, exist_ok=True)
    if comparison.share_positions < 1:
        training_rows = (pl.read_parquet(data)["split"] == "train").sum()
        rows = round(training_rows * comparison.share_positions)
        whole, data = data, out / name / f"{comparison.corpus}-{rows}.parquet"
        shrink(whole, {"train": rows}, seed=0, out=data)
    facts = lgda.compare(
        data,
        models=comparison.models,
        seeds=comparison.seeds,
        sweep=comparison.sweep,
        settings=comparison.settings,
        jobs=jobs,
        workspace=out / "workspace",
    )
    for file in facts["files"]:
        shutil.copy(file, out / name)
    print(f"\n## {name}\n\n{as_markdown(facts['rows'], facts['metric'])}", flush=True)
    for failure in facts["failures"]:
        print(f"Failed: {failure['job']}: {failure['error']}", flush=True)


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=COMPARISONS, default=list(COMPARISONS))
    parser.add_argument("--out", type=Path, default=Path("build/study"))
    parser.add_argument("--jobs", type=int, default=0, help="Runs at once, as for lgda compare.")
    options = parser.parse_args()
    for name in options.only:
        carry_out(name, options.corpora, options.out, options.jobs)


if __name__ == "__main__":
    main()
