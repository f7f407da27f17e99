"""Time and peak memory of a run on invented texts of up to 400 words with many labels."""

import argparse
import json
import random
import tempfile
from pathlib import Path

from benchmarks.measuring import print_header, print_row
from benchmarks.runs import lgda_run

BRIEF = ("--model=msapa", "--set=train.epochs=1", "--set=embed.epochs=1")


def write_corpus(path: Path, labels: int, rows: int) -> None:
    generator = random.Random(0)
    with path.open("w") as file:
        for row in range(rows):
            tags = {row % labels, *generator.sample(range(labels), 4)}
            length = 400 if row % 20 == 0 else generator.randint(20, 100)
            words = [f"word{generator.randrange(2_000)}" for _ in range(length)]
            words[: len(tags)] = [f"mark{tag}" for tag in tags]
            record = {"text": " ".join(words), "tags": [f"T{tag}" for tag in sorted(tags)]}
            file.write(json.dumps(record) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, nargs="+", default=[1_000, 5_000])
    parser.add_argument("--rows", type=int, default=2_000)
    options = parser.parse_args()
    print_header("Labels", "Rows", "Seconds for one epoch and all else", "Peak MB")
    for labels in options.labels:
        with tempfile.TemporaryDirectory() as folder:
            corpus = Path(folder) / "corpus.jsonl"
            write_corpus(corpus, labels, options.rows)
            _, finished = lgda_run(corpus, folder, *BRIEF)
        print_row(labels, options.rows, f"{finished.seconds:.0f}", f"{finished.megabytes:,.0f}")


if __name__ == "__main__":
    main()
