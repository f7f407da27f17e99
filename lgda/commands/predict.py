"""`lgda predict`: label the rows of a file."""

import json
import math
from functools import partial
from pathlib import Path
from typing import Any

import click

from lgda import api
from lgda.commands.options import device_option, json_option, workspace_option
from lgda.commands.reading_options import text_options


@click.command()
@click.argument("model")
@click.argument("data")
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Where to write. Its ending sets the format: csv, tsv, jsonl, json, parquet or xlsx.",
)
@click.option(
    "--precision",
    type=float,
    metavar="SHARE",
    help="Add the column `accepted`: rows of which at least this share is right, as in 0.95.",
)
@text_options
@device_option
@workspace_option
@json_option
def predict(
    model: str,
    data: str,
    out: Path,
    precision: float | None,
    reading: dict[str, Any],
    device: str,
    workspace: str | None,
    as_json: bool,
) -> None:
    """Write each row of DATA with its prediction, confidence and probabilities.

    MODEL is a model folder, or a registered name such as reviews@champion.
    """
    from lgda.data import DATA_SETS
    from lgda_core.console import say, showing_progress
    from lgda_core.reading.source import locate
    from lgda_core.settings.schema import ReadSettings
    from lgda_core.writing.predictions import check_output, write_predictions

    source = locate(data, DATA_SETS)
    check_output(source, out)
    classifier = api.load(model, device=device, workspace=workspace)
    if precision is not None and math.isinf(classifier.threshold(precision)):
        say(
            f"Warning: the validation rows cannot vouch for a precision of {precision:g}, so no "
            "row is accepted. Ask for less, or train with more validation rows."
        )
    with showing_progress("predict") as progress:
        rows = write_predictions(
            source,
            ReadSettings(**reading),
            out,
            partial(classifier.predict_table, precision=precision),
            trained_on=classifier.card.text_columns,
            progress=progress,
        )
    facts = {"out": str(out), "rows": rows}
    click.echo(json.dumps(facts) if as_json else f"Wrote {rows:,} rows to {out}")
