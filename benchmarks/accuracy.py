"""Scores on the test rows, with the whole command's time and peak memory, for each corpus.

Further flags go to `lgda run`, as in: --only clothing --recipe paper
"""

import statistics
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.measuring import Finished, corpora_parser, print_header, print_row
from benchmarks.runs import lgda_run, shrink

COLUMNS = (
    *("Corpus", "Seed", "Score (95% interval)", "Linear", "Chose", "Calibration error"),
    *("Accepted (right) at 90, 95, 99%", "All metrics", "Minutes", "MB"),
)


def describe(facts: dict[str, Any], finished: Finished) -> list[str]:
    metric = facts["validation"]["metric"]
    low, high = facts["intervals"][metric]
    promises = [
        f"{100 * each['accepted']:.1f} ({100 * each['precision']:.1f})" if each["accepted"] else "0"
        for each in facts["acceptance"]
    ]
    return [
        f"{metric} {100 * facts['metrics'][metric]:.1f} ({100 * low:.1f} to {100 * high:.1f})",
        f"{100 * facts['linear'][metric]:.1f}" if "linear" in facts else "",
        " + ".join(facts["validation"]["parts"]),
        ", ".join(f"{name} {error:.3f}" for name, error in facts["calibration_error"].items()),
        ", ".join(promises),
        ", ".join(f"{name} {100 * value:.1f}" for name, value in facts["metrics"].items()),
        f"{finished.seconds / 60:.1f}",
        f"{finished.megabytes:,.0f}",
    ]


def mean_and_deviation(runs: list[dict[str, Any]], key: str) -> str:
    scores = [100 * run[key][run["validation"]["metric"]] for run in runs if key in run]
    return f"{statistics.mean(scores):.1f} ± {statistics.stdev(scores):.1f}" if scores else ""


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="Corpora to run, by name.")
    parser.add_argument("--workspace", help="Keep the runs here. Cached stages then take no time.")
    parser.add_argument("--seeds", type=int, default=1, help="Later seeds find stages cached.")
    parser.add_argument("--rows", type=int, help="Train on this many, drawn anew for each seed.")
    options, flags = parser.parse_known_args()
    print_header(*COLUMNS)
    for corpus in sorted(options.corpora.glob("*.parquet")):
        if options.only and corpus.stem not in options.only:
            continue
        runs = []
        with tempfile.TemporaryDirectory() as folder:
            workspace = options.workspace or Path(folder) / "workspace"
            for seed in range(options.seeds):
                data = corpus
                if options.rows:
                    data = Path(folder) / corpus.name
                    shrink(
                        corpus, {"train": options.rows, "validation": options.rows // 8}, seed, data
                    )
                facts, finished = lgda_run(data, workspace, "--seed", str(seed), *flags)
                print_row(corpus.stem, seed, *describe(facts, finished))
                runs.append(facts)
        if len(runs) > 1:
            means = [mean_and_deviation(runs, key) for key in ("metrics", "linear")]
            print_row(corpus.stem, "mean", *means, *[""] * (len(COLUMNS) - 4))


if __name__ == "__main__":
    main()
