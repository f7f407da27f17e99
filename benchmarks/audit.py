"""The audit on ratings that were turned round, on planted faults, and on data left as it is."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from cleanlab.rank import get_label_quality_scores
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks.measuring import corpora_parser, print_header, print_row, run_python
from benchmarks.runs import lgda_run

TURNED_SHARE, TITLED_SHARE, COPIES = 0.05, 0.1, 100
TITLES = {
    "1": "One Star",
    "2": "Two Stars",
    "3": "Three Stars",
    "4": "Four Stars",
    "5": "Five Stars",
}


def audit(rows: pl.DataFrame, folder: Path, *flags: str) -> tuple[dict[str, Any], pl.DataFrame]:
    data, out = folder / "data.parquet", folder / "audit.parquet"
    rows.write_parquet(data)
    place = ["--out", out, "--workspace", folder / "workspace", "--json"]
    finished = run_python("-m", "lgda", "audit", data, *place, *flags)
    return json.loads(finished.printed) | {"seconds": finished.seconds}, pl.read_parquet(out)


def turned_ratings(rows: pl.DataFrame, folder: Path, seed: int) -> None:
    ratings = rows["label"].cast(int).to_numpy()
    count, generator = round(TURNED_SHARE * len(rows)), np.random.default_rng(seed)
    turned = generator.choice(np.flatnonzero(ratings != 3), count, replace=False)
    is_turned = np.isin(np.arange(len(rows)), turned)
    given = np.where(is_turned, 6 - ratings, ratings)
    facts, sheet = audit(rows.with_columns(label=given.astype(str), turned=is_turned), folder)
    print_header("Method", "Turned, of the 100 most doubted", "Seconds")
    print_row("lgda audit", sheet["turned"].head(100).sum(), f"{facts['seconds']:.0f}")

    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    features, model = vectorizer.fit_transform(rows["text"]), LogisticRegression(max_iter=500)
    probabilities = cross_val_predict(model, features, given, method="predict_proba")
    for method in ("self_confidence", "normalized_margin", "confidence_weighted_entropy"):
        quality = get_label_quality_scores(given - 1, probabilities, method=method)
        print_row(f"cleanlab, {method}", is_turned[np.argsort(quality)[:100]].sum(), "")


def with_planted_faults(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Titles that name the rating, and test rows that are training rows with one word changed."""
    generator, copies = np.random.default_rng(seed), []
    long = rows.filter(pl.col("split") == "train", pl.col("text").str.count_matches(" ") >= 20)
    for row in long.sample(COPIES, seed=seed).iter_rows(named=True):
        words = row["text"].split()
        words[generator.integers(len(words))] = "really"
        copies.append(row | {"text": " ".join(words), "split": "test"})
    rows = pl.concat([rows, pl.DataFrame(copies, schema=rows.schema)])
    title = pl.col("label").cast(str).replace_strict(TITLES)
    titled = pl.concat_str(title, "text", separator="\n")
    is_titled = pl.Series(generator.random(len(rows)) < TITLED_SHARE)
    return rows.with_columns(text=pl.when(is_titled).then(titled).otherwise("text"))


def print_findings(name: str, facts: dict[str, Any]) -> None:
    leaks = ", ".join(f"{leak['words']} ({leak['label']})" for leak in facts["leaks"])
    drift = [name for name, each in facts.get("drift", {}).items() if _is_alarm(each)]
    print_row(
        name, leaks, facts["near_duplicates"]["count"], ", ".join(drift), len(facts["alarms"])
    )


def _is_alarm(measure: Any) -> bool:
    return isinstance(measure, dict) and measure["alarm"]


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("--ratings", metavar="NAME", help="A corpus rated from 1 to 5.")
    parser.add_argument("--other", metavar="NAME", help="With it, one of another domain.")
    parser.add_argument("--clean", nargs="*", default=[], metavar="NAME", help="Audit these as is.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def corpus(name: str) -> pl.DataFrame:
        return pl.read_parquet(options.corpora / f"{name}.parquet")

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if options.ratings:
            turned_ratings(corpus(options.ratings), folder, options.seed)
        print_header("Data", "Leaks", "Near-duplicates", "Drift", "Alarms")
        if options.ratings:
            rows, file = corpus(options.ratings), options.corpora / f"{options.ratings}.parquet"
            against = (
                "--against",
                lgda_run(file, folder / "workspace", "--model", "linear")[0]["model"],
            )
            print_findings(options.ratings, audit(rows, folder, *against)[0])
            unseen = rows.filter(split="test").drop("split")
            print_findings("its test rows alone", audit(unseen, folder, *against)[0])
            print_findings("planted", audit(with_planted_faults(rows, options.seed), folder)[0])
            if options.other:
                other = corpus(options.other).filter(split="test").drop("split")
                print_findings(options.other, audit(other, folder, *against)[0])
        for name in options.clean:
            print_findings(name, audit(corpus(name), folder)[0])


if __name__ == "__main__":
    main()
