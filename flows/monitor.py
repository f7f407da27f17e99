"""Watch a model's traffic. An alarm is also an event, for an automation to act on."""

from typing import Any

from prefect import get_run_logger
from prefect.events import emit_event

from lgda.flows.parameters import lgda_flow
from lgda.tasks.registry.model_runs import ModelRun
from lgda.tasks.runtime.prefect_server import record_summary
from lgda.tasks.runtime.retries import with_retries
from lgda.tasks.tracking.naming import Naming
from lgda.tasks.tracking.verdicts import model_resource
from lgda_core.monitoring.results import MonitorResult
from lgda_core.settings.choices import reading_settings

ALARM_EVENT = "lgda.monitor.alarm"
_PAYLOAD = ("alarms", "unfamiliar_share", "run_id", "report")


@lgda_flow("lgda-monitor", "monitor {data}")
def monitor_flow(
    model: str,
    data: str,
    out: str | None = None,
    settings: dict[str, Any] | None = None,
    device: str = "auto",
    workspace: str | None = None,
    new_only: bool = False,
    retries: int = 0,
    run_name: str | None = None,
    tags: dict[str, str] | None = None,
) -> MonitorResult:
    """Look for new topics and drift in texts without labels, and log that to MLflow.

    Args:
        out: A further place for the page, ending in .html. It may hold {date} and {time}.
        settings: How to read the data, such as {"read.text": "body"}.
        device: auto, cpu, cuda or cuda:N.
    """
    reading = reading_settings(settings or {})
    run = ModelRun(model, data, reading, out, device, workspace, Naming(run_name, tags))
    facts = with_retries(lambda: run.monitor(new_only=new_only), retries)
    found = " ".join(f"Alarm: {alarm}" for alarm in facts["alarms"]) or "No alarm."
    summary = f"Watched {facts['rows']:,} rows with {run.model.name}. {found}"
    record_summary(summary if facts["rows"] else "No new rows.", facts["warnings"])
    for alarm in facts["alarms"]:
        get_run_logger().warning(alarm)
    if facts["alarms"]:
        payload = {name: dict(facts)[name] for name in _PAYLOAD}
        emit_event(ALARM_EVENT, model_resource(model), payload=payload | {"data": data})
    return facts
