"""A check of the data itself, which ends in a file for a person to correct."""

from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from lgda.flows.parameters import lgda_flow
from lgda.tasks.cache.sources import locate_data
from lgda.tasks.registry.loading import open_model
from lgda.tasks.runtime.liveness import alive
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.stages.audit import findings_step, folds_step
from lgda.tasks.stages.request import check_request
from lgda.tasks.stages.run import Run
from lgda_core.auditing.alarms import data_alarms
from lgda_core.auditing.results import AuditResult
from lgda_core.auditing.review_file import (
    ReviewFile,
    check_audit_size,
    file_for_unlabelled,
    protect_typed_work,
)
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.predictions import check_fit, check_output
from lgda_core.monitoring.drift import drift_of_labelled_rows, measure_drift, require_profile
from lgda_core.monitoring.report import read_traffic_file
from lgda_core.parquet import read_texts
from lgda_core.pipeline.checks import require_labels
from lgda_core.prediction.classifier import Predictor
from lgda_core.settings.choices import flatten
from lgda_core.settings.schema import ReadSettings

_PAIRS_LISTED = 100
# An audit has folds of its own, and looks for leaks by whole words and among held-out rows.
_PLAIN_LINEAR_MODEL = {"model.name": "linear", "filter.folds": 0, "auto.characters": False}


@lgda_flow("lgda-audit", "audit {data}")
def audit_flow(
    data: str,
    out: str,
    unlabelled: str | None = None,
    against: str | None = None,
    settings: dict[str, Any] | None = None,
    workspace: str | None = None,
    overwrite: bool = False,
) -> AuditResult:
    """Write the data's rows with the most doubtful label first, and look for leaks and copies.

    Args:
        out: The file to write. Its ending sets the format.
        unlabelled: A file of further texts, to rank by how much a label would be worth.
        against: A model folder or a registered name, to report the drift since its training:
            of `unlabelled` if that is given, and otherwise of the data.
        overwrite: Replace the files even if a person has typed in them.
    """
    choices = flatten(settings or {}) | _PLAIN_LINEAR_MODEL
    request = check_request(data, "default", choices, "cpu", "train")
    to_label = file_for_unlabelled(Path(out))
    check_output(request.source, Path(out))
    if pool := locate_data(unlabelled) if unlabelled else None:
        check_output(pool, Path(out))
        check_output(pool, to_label)
        check_output(request.source, to_label)
    protect = partial(protect_typed_work, request.source, request.reading, Path(out), pool)
    if not overwrite:
        protect()
    earlier = open_model(against, "auto", workspace).classifier if against else None
    if earlier:
        require_profile(earlier)
    opened = Workspace(workspace)

    # Its own experiment, or the next run would give its cache misses relative to this audit.
    with alive(opened), Run(request, opened, f"audit of {request.data_set}") as run:
        dataset = run.read()
        require_labels(dataset, "An audit")
        check_audit_size(dataset.report["rows"]["usable"])
        text_columns = dataset.report["text_columns"]
        check_fit(Inputs(request.source, request.reading, text_columns), Path(out))
        reading = ReadSettings(encoding=request.reading.encoding, redact=request.reading.redact)
        if pool:
            check_fit(Inputs(pool, reading, text_columns), to_label)
        model, inputs, splits = run.train(), run.training_data(), run.filter()
        doubts = pl.read_parquet(run.runner.run(folds_step(inputs, run.tokenize())).table)
        found = run.runner.run(findings_step(inputs, run.tokenize(), model))

        if not overwrite:  # A person may have saved the file meanwhile.
            protect()
        copies, leaks = pl.read_parquet(splits.leaks), found.report["leaks"]
        review = ReviewFile(request.source, request.reading, Predictor(model.model, "cpu"))
        facts = {"out": out, **review.write(Path(out), doubts, copies), "leaks": leaks}
        if pool:
            facts["label_next"] = review.write_unlabelled(pool, to_label)
            facts["unlabelled_out"] = str(to_label)
        held_out = splits.report["rows"]["validation"] + splits.report["rows"]["test"]
        alarms = list(data_alarms(leaks, len(copies), held_out))
        if earlier and pool:
            traffic, _ = read_traffic_file(earlier, Inputs(pool, reading, text_columns))
            facts["drift"] = drift = measure_drift(earlier, traffic)
        elif earlier:
            labelling, texts = dataset.labelling(), partial(read_texts, dataset.texts)
            rows = np.arange(len(labelling))
            facts["drift"] = drift = drift_of_labelled_rows(
                earlier, rows, texts, labelling, earlier.card.label_counts
            )
        alarms += drift["alarms"] if earlier else []

    pairs = review.number_pairs(copies.head(_PAIRS_LISTED))
    facts["near_duplicates"] = {
        "count": len(copies),
        "share": len(copies) / held_out,
        "pairs": pairs,
    }
    done = run.so_far()
    stages = {name: done.outcomes[name].status for name in (*done.stages, "folds", "findings")}
    facts |= {"alarms": alarms, "stages": stages, "warnings": done.warnings()}
    return cast(AuditResult, facts)
