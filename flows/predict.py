"""Batch prediction as a flow."""

import tempfile
from pathlib import Path

from lgda.flows.parameters import lgda_flow
from lgda.tasks.cache.bucket import Bucket
from lgda.tasks.registry.loading import predict_file
from lgda_core.prediction.routing import Routing
from lgda_core.settings.schema import ReadSettings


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
) -> dict[str, object]:
    """Write each row of the data with its prediction, confidence and probabilities.

    Args:
        data: A file, a folder, a pattern or an address.
        out: A file or an s3:// address. Its ending sets the format.
        precision: Add the column `accepted`: rows of which at least this share is right.
        explain: Add the words for and against each prediction.
        text: The text columns, if their names do not tell.
        encoding: The encoding of a text file.
        device: auto, cpu, cuda or cuda:N.
        per_label: Hold `precision` for each predicted label, and not only overall.
        top: Add the column `top`, with this many of the likeliest labels.
        unfamiliar: Add the columns `familiarity` and `unfamiliar`.
        query: The SQL that gives the rows, if the data is a database's address.
    """
    reading = ReadSettings(text=tuple(text or ()), encoding=encoding, query=query)
    routing = Routing(precision, per_label, top, unfamiliar)
    with tempfile.TemporaryDirectory() as temporary:
        is_remote = out.startswith("s3://")
        file = Path(temporary, Path(out).name) if is_remote else Path(out)
        rows = predict_file(model, data, file, routing, explain, reading, device, workspace)
        if is_remote:
            Bucket(out).upload(file, "")
    return {"out": out, "rows": rows}
