"""Writing to the registry: new versions, the decisions on them, and the alias `champion`.

MLflow has no compare-and-swap for aliases, so decisions are serialised: within a workspace by a
lock, and among workspaces in the order of their version numbers.
"""

import json
import socket
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from lgda.tasks.registry.registered import CHAMPION, Registered, number_of, open_registered
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.tracking.log_run import ARTIFACTS_TAG
from lgda_core.digests import value_digest
from lgda_core.errors import InputError
from lgda_core.promotion.results import Verdict

DECISION, REASON, EVIDENCE = "lgda.decision", "lgda.reason", "lgda.evidence"
PENDING = "pending"
_REPLACED, _BY_HAND, _WORKSPACE = "lgda.replaced", "lgda.by_hand", "lgda.workspace"
# A version that is still undecided after this long belongs to a run that died.
_SECONDS_FOR_TURN = 900


def decision_lock(workspace: Workspace, name: str) -> AbstractContextManager[None]:
    waiting = f"Waiting for another retraining of {name} to finish."
    return workspace.holding(f"registry-{value_digest(name)[:16]}", waiting)


def register(
    registered: Registered, workspace: Workspace, run_id: str, tags: Mapping[str, str]
) -> ModelVersion:
    """Add the run's model, and wait until every earlier version has its decision."""
    client, here = registered.client, value_digest([socket.gethostname(), str(workspace.root)])
    try:
        client.create_registered_model(registered.name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    run = client.get_run(run_id)
    assert run.outputs
    entries = run.data.tags.get(ARTIFACTS_TAG, "")  # For `lgda gc`, even once the run is deleted.
    model = client.get_logged_model(run.outputs.model_outputs[0].model_id)
    version = client.create_model_version(
        registered.name,
        model.artifact_location,
        run_id,
        tags={**tags, DECISION: PENDING, _WORKSPACE: here, ARTIFACTS_TAG: entries},
        model_id=model.model_id,
    )
    while any(_goes_first(other, version) for other in registered.versions()):
        time.sleep(1)
    return version


def _goes_first(other: ModelVersion, ours: ModelVersion) -> bool:
    """Tell whether to wait for `other`. One from our workspace is dead: we hold its lock."""
    return (
        number_of(other) < number_of(ours)
        and other.tags.get(DECISION) == PENDING
        and other.tags.get(_WORKSPACE) != ours.tags[_WORKSPACE]
        and time.time() - other.creation_timestamp / 1000 < _SECONDS_FOR_TURN
    )


def record_decision(registered: Registered, version: ModelVersion, verdict: Verdict) -> None:
    """Tag the version. The decision is written last, since later versions wait for it."""
    registered.tag(version, REASON, verdict.reason)
    registered.tag(version, EVIDENCE, json.dumps(verdict.evidence))
    registered.client.update_model_version(registered.name, version.version, verdict.reason)
    if verdict.promoted:
        _set_champion(registered, version)
    registered.tag(version, DECISION, "promoted" if verdict.promoted else "rejected")


def promote_by_hand(name: str, which: str | int, workspace: str | Path | None) -> int:
    with open_registered(name, workspace) as registered:
        version = registered.require(which)
        _set_champion(registered, version)
        registered.tag(version, _BY_HAND, f"promoted at {_as_time(time.time())}")
    return number_of(version)


def roll_back(name: str, workspace: str | None) -> int:
    """Restore the previous champion. Each further call goes back one more."""
    with open_registered(name, workspace) as registered:
        champion = registered.require(CHAMPION)
        earlier = registered.find(champion.tags[_REPLACED]) if _REPLACED in champion.tags else None
        if earlier is None:
            raise InputError(
                f"There is no earlier champion of {name} to go back to from version "
                f"{champion.version}. Choose a version with `lgda promote`."
            )
        registered.client.set_registered_model_alias(name, CHAMPION, earlier.version)
        registered.tag(champion, _BY_HAND, f"rolled back at {_as_time(time.time())}")
    return number_of(earlier)


def list_versions(name: str, workspace: str | None) -> list[Mapping[str, Any]]:
    with open_registered(name, workspace, to_read=True) as registered:
        champion, versions = registered.champion_number(), registered.versions()
    if not versions:
        raise InputError(f"There is no registered model {name}. `lgda retrain` registers one.")
    return [
        {
            "version": number_of(version),
            "champion": number_of(version) == champion,
            "created": _as_time(version.creation_timestamp / 1000),
            "run_id": version.run_id,
            "decision": version.tags.get(DECISION),
            "reason": version.tags.get(REASON),
            "evidence": json.loads(version.tags.get(EVIDENCE, "{}")),
            "cut_short": json.loads(version.tags.get(EVIDENCE, "{}")).get("cut_short"),
            "by_hand": version.tags.get(_BY_HAND),
        }
        for version in versions
    ]


def _set_champion(registered: Registered, version: ModelVersion) -> None:
    if (champion := registered.champion_number()) not in (None, number_of(version)):
        registered.tag(version, _REPLACED, str(champion))
    registered.client.set_registered_model_alias(registered.name, CHAMPION, version.version)


def _as_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
