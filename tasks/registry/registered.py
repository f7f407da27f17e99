"""Reading MLflow's registry. The code logged beside a model is never run."""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from lgda.tasks.runtime.mlflow_store import (
    find_run,
    mlflow_client,
    present_location,
    users_tracking_uri,
)
from lgda.tasks.runtime.workspace import Workspace, workspace_path
from lgda_core.dataset.labels.label_list import Entry
from lgda_core.errors import InputError
from lgda_core.promotion.record import RECORD, DataRecord, Reading
from lgda_core.settings.choices import DEFAULTS

CHAMPION = "champion"
_NOT_FOUND = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


class Registered:
    """One registered model, which need not exist yet."""

    def __init__(self, client: MlflowClient, name: str, workspace: Workspace) -> None:
        self.client = client
        self._workspace = workspace
        self.name = name

    def versions(self) -> list[ModelVersion]:
        """List the versions, oldest first."""
        quote = '"' if "'" in self.name else "'"
        found = self.client.search_model_versions(f"name = {quote}{self.name}{quote}")
        return sorted(found, key=number_of)

    def find(self, which: str | int) -> ModelVersion | None:
        """Find a version by its number or by an alias."""
        try:
            if re.fullmatch(r"v?\d{1,9}", str(which)):
                return self.client.get_model_version(self.name, str(which).removeprefix("v"))
            return self.client.get_model_version_by_alias(self.name, str(which))
        except MlflowException as error:
            if error.error_code not in _NOT_FOUND:
                raise
            return None

    def require(self, which: str | int) -> ModelVersion:
        if version := self.find(which):
            return version
        hint = "`lgda retrain` registers one."
        if self.versions():
            hint = "`lgda versions` lists the versions that exist."
        raise InputError(f"There is no registered model {self.name}@{which}. {hint}")

    def champion_number(self) -> int | None:
        champion = self.find(CHAMPION)
        return number_of(champion) if champion else None

    def tag(self, version: ModelVersion, name: str, value: str) -> None:
        self.client.set_model_version_tag(self.name, version.version, name, value)

    def download(self, version: ModelVersion, scratch: Path) -> Path:
        return self._fetch(f"{self._location(version)}/data/model", scratch / str(version.version))

    def record_of(self, version: ModelVersion) -> DataRecord | None:
        """Fetch the record of the rows behind a version. Older ones have it only in their run."""
        with tempfile.TemporaryDirectory() as scratch:
            if not (file := self._find_file(version, RECORD, Path(scratch))):
                return None
            record = DataRecord.load(file)
            if record.reading.copies:
                return record
            report = self._find_file(version, "data.json", Path(scratch))
            data = json.loads(report.read_bytes()) if report else {}
        copies: dict[str, Any] = {"read.label_map": record.label_map}
        if listed := data.get("listed"):
            copies["read.label_list"] = {label: list(Entry(listed[label])) for label in listed}
        given = self._logged_choices(
            version, data.get("text_columns", []) + data.get("label_columns", [])
        )
        return replace(record, reading=Reading(given, copies, data.get("corrected", 0)))

    def _logged_choices(self, version: ModelVersion, columns: list[str]) -> dict[str, object]:
        """Releases logged every setting as text, and joined several columns with a plus sign."""
        parameters = {}
        if run := find_run(self.client, version.run_id):
            parameters = run.data.params
        elif model_id := re.search(r"m-[0-9a-f]{32}", self._location(version)):
            parameters = self.client.get_logged_model(model_id[0]).params
        given: dict[str, object] = {}
        for name, value in sorted(parameters.items()):
            if name.startswith("read.") and value not in ("", DEFAULTS[name]):
                several = [value] if value in columns else value.split("+")
                given[name] = several if isinstance(DEFAULTS[name], tuple) else value
        return given

    def _find_file(self, version: ModelVersion, name: str, destination: Path) -> Path | None:
        places = [self._location(version)]
        if run := find_run(self.client, version.run_id):
            places.append(present_location(self.client, self._workspace, run.info.artifact_uri))
        for place in places:
            files = list_artifacts(place, tracking_uri=self.client.tracking_uri)
            if name in [Path(file.path).name for file in files]:
                return self._fetch(f"{place}/{name}", destination)
        return None

    def _location(self, version: ModelVersion) -> str:
        location = self.client.get_model_version_download_uri(self.name, version.version)
        return present_location(self.client, self._workspace, location)

    def _fetch(self, uri: str, destination: Path) -> Path:
        tracking = self.client.tracking_uri
        return Path(download_artifacts(uri, dst_path=str(destination), tracking_uri=tracking))


def number_of(version: ModelVersion) -> int:
    return int(version.version)


def has_registry(workspace: str | Path | None) -> bool:
    return bool(users_tracking_uri()) or (workspace_path(workspace) / "mlflow.db").exists()


@contextmanager
def open_registered(
    name: str, workspace: str | Path | None, *, to_read: bool = False
) -> Iterator[Registered]:
    """Open an existing registry. Unlike a run, this creates no workspace or database."""
    if not has_registry(workspace):
        raise InputError(
            f"There is no registered model {name}: nothing is registered in the workspace "
            f"{workspace_path(workspace)}. If the model is in another one, give --workspace."
        )
    opened = Workspace(workspace, to_read=to_read)
    with mlflow_client(opened) as client:
        yield Registered(client, name, opened)
