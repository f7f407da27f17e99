"""Scores with few labels or none, on all the test rows, and whether the reported ones were honest.

A case is CORPUS:SIZE, with +unlabelled to add 5,000 such texts and @N for the Nth random draw.
SIZE is rows a label, or rows in all for tags. Example: news:0+unlabelled tweets:32@1
With a SIZE of `all`, the corpus is run as it is, with its own validation rows.
The seconds include every fold, and answering the test rows.
"""

import json
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

from benchmarks.few_label_data import Corpus, parse_case
from benchmarks.in_process import run_stages
from benchmarks.measuring import corpora_parser, print_header, print_row
from lgda_core.vectors.kept_states import keeping_states


def measure(corpora: Path, case: str, device: str, states: Path | None) -> dict:
    name, size, unlabelled, seed = parse_case(case)
    corpus = Corpus(corpora / f"{name}.parquet")
    with tempfile.TemporaryDirectory() as folder, keeping_states(states):
        if size is None:
            return {"case": case} | measure_whole(corpus, device, Path(folder))
        trained = corpus.train(corpus.draw(size, seed), device, Path(folder), unlabelled=unlabelled)
        started = time.process_time()
        result = {"case": case, "score": corpus.score_model(trained.model.model, device)}
        result["seconds"] = trained.processor_seconds + time.process_time() - started
        if trained.model.baseline.exists():
            result["linear"] = corpus.score_model(trained.model.baseline, device)
    if trained.scores:
        result["reported"] = trained.scores["metrics"][corpus.metric]
        result["interval"] = trained.scores["intervals"][corpus.metric]
    return result | {"used": trained.model.report["used"]}


def measure_whole(corpus: Corpus, device: str, folder: Path) -> dict:
    trained = run_stages(corpus.path, {}, device, folder)
    scores, report = trained.scores, trained.model.report
    assert scores
    return {
        "score": scores["metrics"][corpus.metric],
        "interval": scores["intervals"][corpus.metric],
        "validation_loss": report["validation"]["loss"],
        "without_encoder": scores.get("without_encoder"),
        "texts_per_second": scores["texts_per_second"],
        "used": report["used"],
        "seconds": trained.processor_seconds,
    }


def print_result(result: dict) -> None:
    scores = [result.get(name) for name in ("score", "linear", "reported")]
    shown = ["" if score is None else f"{100 * score:.1f}" for score in scores]
    interval = " to ".join(f"{100 * end:.1f}" for end in result.get("interval", []))
    print_row(
        result["case"], *shown, interval, " + ".join(result["used"]), f"{result['seconds']:.0f}"
    )


def print_honesty(results: list[dict]) -> None:
    if measured := [each for each in results if "reported" in each]:
        held = sum(each["interval"][0] <= each["score"] <= each["interval"][1] for each in measured)
        bias = statistics.mean(each["reported"] - each["score"] for each in measured)
        print(f"\nThe interval held the test score {held} times in {len(measured)}.")
        print(f"The reported score was off by {100 * bias:+.1f} points on average.")


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="How many cases run at once.")
    parser.add_argument("--out", type=Path, help="A file to append each result to, as JSON.")
    parser.add_argument("--states", type=Path, help="A folder in which cases share encoded texts.")
    options = parser.parse_args()
    print_header(
        "Case", "Test", "Linear alone", "Reported", "Interval", "Kept", "Processor seconds"
    )
    results = []
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        jobs = [
            pool.submit(measure, options.corpora, case, options.device, options.states)
            for case in options.cases
        ]
        for job in as_completed(jobs):
            results.append(job.result())
            print_result(results[-1])
            if options.out:
                with options.out.open("a") as file:
                    print(json.dumps(results[-1]), file=file)
    print_honesty(results)


if __name__ == "__main__":
    main()
