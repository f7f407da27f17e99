"""Tell Prefect of a decision on a model: an artifact for people, and events for automations."""

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.events import emit_event
from prefect.runtime import task_run

from lgda.results import Promotion
from lgda.tasks.tracking.tables import Rows, publish_table

PROMOTED, REFUSED, DRIFTED = "lgda.model.promoted", "lgda.model.refused", "lgda.model.drifted"


def model_resource(name: str) -> dict[str, str]:
    return {"prefect.resource.id": f"lgda.model.{name}", "prefect.resource.name": name}


@task(name="verdict", task_run_name="verdict", cache_policy=NO_CACHE, persist_result=False)
def announce_verdict(outcome: Promotion) -> str:
    """Give the id of this task's run."""
    resource = model_resource(outcome["name"])
    about = {name: dict(outcome)[name] for name in ("version", "champion", "run_id")}
    payload = about | {"reason": outcome["reason"], "evidence": outcome["evidence"]}
    emit_event(PROMOTED if outcome["promoted"] else REFUSED, resource, payload=payload)
    if alarms := outcome["drift"]["alarms"] if "drift" in outcome else []:
        emit_event(DRIFTED, resource, payload=about | {"alarms": alarms})

    facts = [("model", outcome["name"]), *about.items(), ("reason", outcome["reason"])]
    facts += [*outcome["evidence"].items(), *(("drift", alarm) for alarm in alarms)]
    rows: Rows = [{"fact": name, "value": str(value)} for name, value in facts]
    publish_table("lgda-verdict", "Promoted." if outcome["promoted"] else "Refused.", rows)
    return task_run.id
