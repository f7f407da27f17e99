"""`lgda label` under a simulated labeller, who answers through the page's own routes.

The scores are those of the page's own model on the test rows. With --speed, the real command is
timed on 20,000 texts instead.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from fastapi.testclient import TestClient

from benchmarks.few_label_data import Corpus
from benchmarks.measuring import corpora_parser, print_header, print_row
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.splits import text_digest
from lgda_core.labelling import models
from lgda_core.labelling.app import create_app
from lgda_core.labelling.label_file import LabelFile
from lgda_core.labelling.learner import Learner
from lgda_core.labelling.pool import read_pool
from lgda_core.labelling.session import Session
from lgda_core.settings.schema import ReadSettings
from lgda_core.vectors.kept_states import keeping_states

ANSWERS, RANDOM_ROWS, SEEDS, TEXTS = 300, 500, 3, 20_000
ANSWERS_BETWEEN_WAITS = 8  # A person is slower than the model, which would then learn from each.


def write_pile(corpus: Corpus, rows: list[dict], folder: Path) -> dict[int, list[str]]:
    pq.write_table(pa.table({"text": [row["text"] for row in rows]}), folder / "pile.parquet")
    pq.write_table(pa.table({"label": list(corpus.descriptions)}), folder / "labels.parquet")
    return {text_digest(row["text"]): row["tags"] for row in rows}


def answer(client: httpx.Client, text: dict, truth: dict[int, list[str]]) -> dict:
    """Label a text as the page does, and give the next."""
    change = {"id": text["id"], "picked": text["picked"], "was": None, "labels": truth[text["id"]]}
    client.post("/api/answer", json=change).raise_for_status()
    return client.post("/api/next").json()


def wait_for(client: httpx.Client, part: str) -> dict:
    while (state := client.get("/api/state").json())["behind"][part]:
        time.sleep(0.1)
    return state


def simulate(corpus: Corpus, model: models.Model, seed: int, folder: Path) -> list[str]:
    rows = corpus.draw(None, seed + 1)[: len(corpus.rows("train")) * 4 // 5]
    truth, pool = write_pile(corpus, rows, folder), read_pool(Inputs(folder / "pile.parquet"))
    reading = ReadSettings(label_list=str(folder / "labels.parquet"))
    file = LabelFile(folder / "out.csv", pool.text_columns, reading)
    learner = Learner(pool, file, "", None)
    learner.start()
    with TestClient(create_app(Session(pool, file, learner), str, str)) as client:
        while learner.status != model.note:  # Until it has read all the texts.
            time.sleep(0.5)
        text = client.post("/api/next").json()
        for count in range(1, ANSWERS + 1):
            text = answer(client, text, truth)
            if count % ANSWERS_BETWEEN_WAITS == 0:
                wait_for(client, "suggestions")
        shown = wait_for(client, "curve")["curve"][-1]
    learner.stopping.set()

    test, labels = corpus.rows("test"), list(corpus.descriptions)

    def predictions(texts: list[str], labelling: list) -> list[str]:
        unlabelled = model.embed([row["text"] for row in rows[:2_000]])
        predict = model.fit(model.embed(texts), labelling, file.labels, unlabelled)
        chances = predict(model.embed([row["text"] for row in test]))
        return [labels[column] for column in chances.argmax(axis=1)]

    given, drawn = file.answers.values(), rows[:RANDOM_ROWS]
    ours = predictions([each.row.text for each in given], [each.labels for each in given])
    by_chance = predictions([row["text"] for row in drawn], [row["tags"] for row in drawn])
    accuracy = np.mean([[label] == row["tags"] for label, row in zip(ours, test, strict=True)])
    scores = corpus.score(ours), corpus.score(by_chance), shown["low"], shown["high"], accuracy
    return [f"{100 * score:.1f}" for score in scores]


def measure_speed(corpus: Corpus, folder: Path) -> None:
    truth = write_pile(corpus, corpus.table[:TEXTS], folder)
    command = [sys.executable, "-m", "lgda", "label", "pile.parquet", "--out", "out.csv"]
    command += ["--label-list", "labels.parquet", "--port", "0"]
    command += ["--task", "multi" if corpus.has_tags else "single"]
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://[\d.:]+", server.stdout.readline())[0]
            client, process = httpx.Client(base_url=url, timeout=60), psutil.Process(server.pid)

            def clocks() -> np.ndarray:
                return np.array([time.perf_counter() - started, sum(process.cpu_times()[:2])])

            text = client.post("/api/next").json()
            print_header("Seconds until", "By the clock", "Of the server's processor")
            print_row("the first text", *clocks().round(2))
            wait_for(client, "suggestions")
            print_row("the first suggestion", *clocks().round(2))
            to_next, to_learn = [], []
            for count in range(1, ANSWERS + 1):  # All this while, it is still embedding texts.
                is_timed = count % 30 == 0 and wait_for(client, "suggestions")
                before = clocks()
                text = answer(client, text, truth)
                to_next.append(clocks() - before)
                if is_timed:
                    wait_for(client, "suggestions")
                    to_learn.append(clocks() - before)
            for share in (0.5, 0.99):
                print_row(f"the next text, {share:.0%}", *np.quantile(to_next, share, 0).round(3))
            print_row("an answer is learnt, at most", *np.max(to_learn, axis=0).round(2))
        finally:
            server.kill()


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--states", type=Path, help="A folder that keeps the encoder's output.")
    options = parser.parse_args()
    corpora = [Corpus(options.corpora / f"{name}.parquet") for name in options.names]
    if options.speed:
        with tempfile.TemporaryDirectory() as folder:
            return measure_speed(corpora[0], Path(folder))
    print_header("Corpus", "Seed", "300 answers", "500 random", "Shown from", "to", "True accuracy")
    with keeping_states(options.states):
        model = models.open_model("", [row["text"] for row in corpora[0].table], "single")
        models.open_model = lambda *_: model  # It remembers texts, so each is embedded once.
        for corpus in corpora:
            model.embed([row["text"] for row in corpus.table if row["split"] != "validation"])
            for seed in range(SEEDS):
                with tempfile.TemporaryDirectory() as folder:
                    print_row(corpus.path.stem, seed, *simulate(corpus, model, seed, Path(folder)))
    return None


if __name__ == "__main__":
    main()
