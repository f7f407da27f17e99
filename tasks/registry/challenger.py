"""The model that a retraining makes: whether it is due, where it starts, and its promotion."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

import numpy as np
import polars as pl
from mlflow.entities.model_registry import ModelVersion

from lgda.results import Promotion
from lgda.tasks.registry import versions
from lgda.tasks.registry.registered import CHAMPION, Registered, number_of
from lgda.tasks.runtime.mlflow_store import find_run, mlflow_client
from lgda.tasks.runtime.prefect_server import wait_until_recorded
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.tracking.finished_run import FinishedRun
from lgda.tasks.tracking.live_run import LiveRun
from lgda.tasks.tracking.log_run import MEASURED_TAG, log_drift, log_verdict, record_of
from lgda.tasks.tracking.verdicts import announce_verdict
from lgda_core.artifacts import Dataset, Evaluation, Splits, TrainedModel
from lgda_core.console import say
from lgda_core.digests import value_digest
from lgda_core.errors import InputError
from lgda_core.labels import count_labels
from lgda_core.monitoring.results import Drift
from lgda_core.parquet import read_texts
from lgda_core.pipeline.keys import settings_digest
from lgda_core.promotion.record import DataRecord, Reading
from lgda_core.promotion.rereading import NO_CHANGES, find_digest_changes, find_in_whole_groups
from lgda_core.promotion.results import Verdict
from lgda_core.training.data import TrainingData

if TYPE_CHECKING:
    from lgda_core.training.warm_start import WarmStart

# Tags that hold digests: of the settings, of settings and data, and of both and the model's key.
_SETTINGS, _REQUEST, _SUBJECT = "lgda.settings", "lgda.request", "lgda.subject"
_STARTED_FROM = "lgda.started_from"
_BY_FOLDS = "cross-validation"
_NO_RECORD = (
    "The record of the champion's training rows is missing, perhaps because its run was deleted. "
    "Without it, the two cannot be compared fairly. Use `lgda promote` to promote by hand."
)
_NO_GROUPS = (
    "The champion's rows were split by the column {!r}, and the data no longer has that column. "
    "Without it, the two cannot be compared fairly."
)
_LEFT_OUT = (
    "{:,} rows were left out of the comparison, because it trained on other rows with the same "
    "{!r}, which the champion was not allowed to do."
)


@contextmanager
def open_challenger(
    name: str, workspace: Workspace, run: FinishedRun, reading: Reading
) -> Iterator["Challenger"]:
    """`run` has come as far as the filter stage."""
    with mlflow_client(workspace) as client, tempfile.TemporaryDirectory() as scratch:
        registered = Registered(client, name, workspace)
        yield Challenger(registered, workspace, run, reading, Path(scratch))


class Challenger:
    def __init__(
        self,
        registered: Registered,
        workspace: Workspace,
        run: FinishedRun,
        reading: Reading,
        scratch: Path,
    ) -> None:
        self._registered = registered
        self._workspace = workspace
        self._scratch = scratch
        self._data, self._splits = run.get(Dataset), run.get(Splits)
        self._record = replace(record_of(run), reading=reading)
        self._source, self._settings = run.source, run.plan.settings
        self._digest_changes = NO_CHANGES
        if self._data.report.keys() & {"redacted", "personal_data"} and registered.versions():
            self._digest_changes = find_digest_changes(run.source, self._settings.read)
        self._has_chosen_epochs = run.plan.requested.train.epochs != "auto"
        self._drift: Drift | None = None
        # A few more rows can adjust a setting, which must not end the wait for rows.
        requested = [run.plan.recipe, settings_digest(run.plan.requested)]
        data = [self._data.digests, self._data.report.get("listed")]
        self._tags = {
            _SETTINGS: value_digest(requested),
            _REQUEST: value_digest([settings_digest(self._settings), *data]),
        }

    def wait_for_rows(self, wanted: int) -> Promotion | None:
        """Return a 'waiting' result if too few rows are new since these settings' last version."""
        last = self._latest(_SETTINGS)
        if not last or last.tags[_REQUEST] == self._tags[_REQUEST]:
            return None
        earlier = self._record_of(last)
        new = self._record.count_new_rows(earlier) if earlier else wanted
        if new >= wanted:
            return None
        reason = (
            f"Waiting for {wanted:,} new rows. So far there are {new:,} since version "
            f"{last.version}."
        )
        return self._outcome(None, Verdict(False, reason, {"new_rows": new}))

    def fetch_warm_start(self) -> "WarmStart | None":
        """Start from the champion or, if nothing changed, where the last training did."""
        # torch is slow to import.
        from lgda_core.training.warm_start import WarmStart, why_no_warm_start

        if self._settings.filter.folds:
            say("--warm-start is ignored, because cross-validation must start from scratch.")
            return None
        same = self._latest(_REQUEST)
        which = same.tags.get(_STARTED_FROM) if same else CHAMPION
        version = self._registered.find(which) if which else None
        if not version or not (record := self._record_of(version)):
            return None
        folder = self._registered.download(version, self._scratch)
        labels = count_labels(self._data.labelling(self._splits.rows("train")))
        if obstacle := why_no_warm_start(folder, self._settings, labels):
            say(
                f"Training starts from scratch, and not from version {version.version}: {obstacle}."
            )
            return None
        self._record = self._record.inheriting(record)
        self._tags[_STARTED_FROM] = str(version.version)
        if self._has_chosen_epochs:  # Epochs that the user chose cover all the rows.
            return WarmStart(folder, np.arange(len(self._splits.rows("train"))))
        return WarmStart(folder, self._record.rows_to_learn(record))

    def submit(
        self, run: FinishedRun, inputs: TrainingData, live: LiveRun, device: str
    ) -> Promotion:
        """Register the finished run's model, unless it is there, and promote it if it wins."""
        model = run.get(TrainedModel)
        self._tags[_SUBJECT] = value_digest([self._tags[_REQUEST], model.name])
        with versions.decision_lock(self._workspace, self._registered.name):
            if same := self._latest(_SUBJECT):
                reason = f"The data and settings are unchanged since version {same.version}."
                return self._outcome(same, Verdict(False, reason, {}))
            run_id = live.log(run, self._record)
            version = versions.register(self._registered, self._workspace, run_id, self._tags)
            verdict = self._decide(run, inputs, device)
            if cut_short := model.report.get("cut_short"):
                verdict = verdict.with_remark(cut_short)
                verdict.evidence["cut_short"] = cut_short
            versions.record_decision(self._registered, version, verdict)
            outcome = self._outcome(version, verdict)
        log_verdict(self._registered.client, run_id, number_of(version), verdict.promoted)
        if self._drift:
            log_drift(self._registered.client, run_id, self._drift)
            outcome["drift"] = self._drift
        wait_until_recorded(UUID(announce_verdict(outcome)))
        return outcome

    def _decide(self, run: FinishedRun, inputs: TrainingData, device: str) -> Verdict:
        from lgda_core.monitoring.drift import drift_of_new_rows  # torch is slow to import.
        from lgda_core.prediction.classifier import Predictor
        from lgda_core.promotion.aligned_model import AlignedModel
        from lgda_core.promotion.verdict import PromotionTest

        if not (evaluation := run.find(Evaluation)):
            return Verdict(False, "It is unmeasured, because no row has a label.", {"rows": 0})
        by_folds = evaluation.report["measured_on"] == _BY_FOLDS
        challenger = AlignedModel(Predictor(run.get(TrainedModel).model, device), self._record)
        challenger = challenger.with_answers(evaluation.predictions, out_of_fold=by_folds)
        test_rows = self._splits.rows("train" if by_folds else "test")
        objective, groups = self._settings.train.optimize, self._splits.row_keys()
        test = PromotionTest(challenger, test_rows, self._read_texts, objective, groups)
        champion = self._registered.find(CHAMPION)
        if champion is None:
            verdict = test.against_guessing()
        elif record := self._record_of(champion):
            group = record.reading.given.get("read.group", "")
            try:
                fair_rows = self._in_whole_groups(group, test_rows, inputs.folds if by_folds else 0)
            except InputError:
                return Verdict(False, _NO_GROUPS.format(group), {"rows": 0})
            classifier = Predictor(self._registered.download(champion, self._scratch), device)
            defender = AlignedModel(classifier, record).aligned_to(self._record)
            if predictions := self._out_of_fold_answers(champion):
                defender = defender.with_answers(predictions, out_of_fold=True)
                defender = defender.with_digests(self._digest_changes)
            verdict = replace(test, test_rows=fair_rows).against_champion(defender)
            if left_out := len(test_rows) - len(fair_rows):
                verdict = verdict.with_remark(_LEFT_OUT.format(left_out, group))
            self._drift = drift_of_new_rows(self._record, defender, self._read_texts)
        else:
            return Verdict(False, _NO_RECORD, {})
        verdict.evidence["against"] = against = number_of(champion) if champion else None
        if against != self._registered.champion_number():  # Someone promoted by hand meanwhile.
            return self._decide(run, inputs, device)
        return verdict

    def _in_whole_groups(
        self, group: str, test_rows: np.ndarray, folds: np.ndarray | int
    ) -> np.ndarray:
        """Keep the rows that were answered by a fit which saw no row of their `group`."""
        if group in ("", self._settings.read.group):
            return test_rows
        rows = self._record.rows
        parts = np.where(rows["seen"], -1, np.nan)
        parts[test_rows] = folds
        placed = rows.select("digest", part=pl.Series(parts)).drop_nans()
        fair = find_in_whole_groups(self._source, replace(self._settings.read, group=group), placed)
        return test_rows[np.isin(rows["digest"].gather(test_rows), fair)]

    def _record_of(self, version: ModelVersion) -> DataRecord | None:
        """Give the version's record, with the digests that our redaction gives its texts."""
        record = self._registered.record_of(version)
        return record.with_digests(self._digest_changes) if record else None

    def _latest(self, tag: str) -> ModelVersion | None:
        """The newest decided version that shares this tag with us."""
        for version in reversed(self._registered.versions()):
            is_decided = version.tags.get(versions.DECISION) != versions.PENDING
            if is_decided and version.tags.get(tag) == self._tags[tag]:
                return version
        return None

    def _out_of_fold_answers(self, version: ModelVersion) -> Path | None:
        client = self._registered.client
        run = find_run(client, version.run_id)
        if not run or run.data.tags.get(MEASURED_TAG) != _BY_FOLDS:
            return None
        name, folder = Evaluation.predictions.name, str(self._scratch)
        return Path(client.download_artifacts(run.info.run_id, name, folder))

    def _read_texts(self, rows: np.ndarray) -> list[str]:
        return read_texts(self._data.texts, rows)

    def _outcome(self, version: ModelVersion | None, verdict: Verdict) -> Promotion:
        return {
            "run_id": version.run_id if version else None,
            "name": self._registered.name,
            "version": number_of(version) if version else None,
            "champion": self._registered.champion_number(),
            "promoted": verdict.promoted,
            "reason": verdict.reason,
            "evidence": verdict.evidence,
        }
