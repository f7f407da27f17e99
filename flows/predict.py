"""Batch prediction as a flow."""

from typing import Any

from lgda.flows.parameters import lgda_flow
from lgda.tasks.registry.loading import open_model
from lgda.tasks.registry.scoring import PredictResult, Scoring, describe_scoring
from lgda.tasks.runtime.prefect_server import record_summary
from lgda.tasks.runtime.retries import with_retries
from lgda_core.prediction.routing import Routing
from lgda_core.settings.choices import flatten, reading_settings


@lgda_flow("lgda-predict", "predict {data}")
def predict_flow(
    model: str,
    data: str,
    out: str,
    precision: float | None = None,
    explain: bool = False,
    text: list[str] | None = None,
    encoding: str = "utf-8",
    device: str = "auto",
    workspace: str | None = None,
    per_label: bool = False,
    top: int | None = None,
    unfamiliar: bool = False,
    query: str = "",
    new_only: bool = False,
    settings: dict[str, Any] | None = None,
    retries: int = 0,
    probabilities: bool = False,
) -> PredictResult:
    """Write each row of the data with its prediction, confidence and probabilities.

    Args:
        data: A file, a folder, a pattern or an address.
        out: A file or an s3:// address. Its ending sets the format. It may hold {date} and {time}.
        precision: Add the column `accepted`: rows of which at least this share is right.
        explain: Add the words for and against each prediction.
        text: The text columns, if their names do not tell.
        encoding: The encoding of a text file.
        device: auto, cpu, cuda or cuda:N.
        per_label: Hold `precision` for each predicted label, and not only overall.
        top: Add the column `top`, with this many of the likeliest labels.
        unfamiliar: Add the columns `familiarity` and `unfamiliar`.
        query: The SQL that gives the rows, if the data is a database's address.
        settings: How to read the data, such as {"read.id": "ticket"}.
        probabilities: Write every label's probability, even if there are over 1,000.
    """
    given = {"read.text": text or (), "read.encoding": encoding, "read.query": query}
    reading = reading_settings(given | flatten(settings or {}))
    routing = Routing(precision, per_label, top, unfamiliar, probabilities)

    def attempt() -> PredictResult:
        opened = open_model(model, device, workspace)
        scoring = Scoring(opened, data, out, reading, routing, explain)
        result = scoring.score_new_rows(workspace) if new_only else scoring.score_all_rows()
        summary = describe_scoring(result | {"version": opened.number})
        record_summary(summary, result.get("warnings", []))
        return result

    return with_retries(attempt, retries)
