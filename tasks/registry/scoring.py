"""`lgda predict`: label the rows of a source with a saved model."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NotRequired, TypedDict

from lgda.tasks.cache.credentials import is_address
from lgda.tasks.cache.sources import locate_data
from lgda.tasks.registry.ledger import dated, move_output, taking_new_rows, unused_name
from lgda.tasks.registry.loading import OpenedModel
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.console import showing_progress, warn
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.predictions import check_output, write_predictions
from lgda_core.dataset.source import is_pattern
from lgda_core.formats.writing import check_ending
from lgda_core.prediction.routing import Routing
from lgda_core.settings.schema import ReadSettings


class PredictResult(TypedDict):
    out: str | None  # None if no row was new.
    rows: int
    version: NotRequired[int | None]
    warnings: NotRequired[list[str]]


@dataclass(frozen=True)
class Scoring:
    model: OpenedModel
    data: str
    out: str  # It may hold {date} and {time}.
    reading: ReadSettings
    routing: Routing
    explain: bool

    def __post_init__(self) -> None:
        check_ending(Path(self.out))
        self.routing.check(self.model.classifier.card)
        if warning := self.routing.warning(self.model.classifier.card):
            warn(warning)

    def score_all_rows(self) -> PredictResult:
        source, out = locate_data(self.data, self.reading.query), dated(self.out)
        inputs = Inputs(source, self.reading, self.model.classifier.card.text_columns)
        is_daily = out != self.out or is_pattern(source)
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, Path(out).name) if is_address(out) else Path(out)
            rows = self._write(inputs, file, with_origin=is_daily)
            if is_address(out):
                move_output(file, out)
        return {"out": out, "rows": rows}

    def score_new_rows(self, workspace: str | None) -> PredictResult:
        job = ("predict", self.model, self.data, self.reading, self.out, Workspace(workspace))
        out, count = None, 0
        with taking_new_rows(*job) as (rows, ledger):
            if rows.chosen:
                out = unused_name(dated(self.out))
                check_output(rows.source, Path(out))
                count = self._write(rows, draft := ledger.draft_for(out), with_origin=True)
                ledger.commit(rows, draft, out)
        return {"out": out, "rows": count, "version": self.model.number, "warnings": rows.warnings}

    def _write(self, inputs: Inputs, out: Path, *, with_origin: bool) -> int:
        classifier, number = self.model.classifier, self.model.number
        origin = {"model_version": number} if number else {}
        with showing_progress("predict") as progress:
            return write_predictions(
                inputs,
                out,
                partial(classifier.route, routing=self.routing),
                progress=progress,
                annotate=classifier.add_evidence if self.explain else None,
                origin=origin if with_origin else None,
            )


def describe_scoring(result: PredictResult) -> str:
    if not result["out"]:
        return "No new rows."
    by = f", scored by version {result['version']}" if result.get("version") else ""
    return f"Wrote {result['rows']:,} rows to {result['out']}{by}"
