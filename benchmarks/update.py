"""A first retraining on 99% of a corpus, and then an update with the rest of its training rows.

Further flags go to `lgda retrain`.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import corpora_parser, print_header, print_row, run_python


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("--only", required=True, metavar="NAME", help="The corpus.")
    options, flags = parser.parse_known_args()
    rows = pl.read_parquet(options.corpora / f"{options.only}.parquet")
    training = np.flatnonzero(rows["split"] == "train")
    late = np.random.default_rng(0).choice(training, len(rows) // 100, replace=False)
    is_late = np.isin(np.arange(len(rows)), late)
    first = rows.filter(~is_late)
    grown = pl.concat([first, rows.filter(is_late)])
    print_header("Run", "Minutes", "Test score", "Decision")
    with tempfile.TemporaryDirectory() as folder:
        data, workspace = Path(folder, "export.parquet"), Path(folder, "workspace")
        command = ["-m", "lgda", "retrain", data, "--name", "model", "--workspace", workspace]
        runs = [
            ("first", first, []),
            ("unchanged", first, []),
            ("1% more, waiting for 2%", grown, ["--min-new-rows", str(2 * len(late))]),
            ("1% more, --warm-start", grown, ["--warm-start"]),
        ]
        for name, table, own in runs:
            table.write_parquet(data)
            finished = run_python(*command, "--json", *own, *flags)
            facts = json.loads(finished.printed)
            score = facts["metrics"][facts["validation"]["metric"]] if "metrics" in facts else None
            shown = "" if score is None else f"{100 * score:.1f}"
            print_row(name, f"{finished.seconds / 60:.1f}", shown, facts["reason"])


if __name__ == "__main__":
    main()
