"""Watch a model's traffic. An alarm is also an event, for an automation to act on."""

from typing import Any

from prefect import get_run_logger
from prefect.events import emit_event

from lgda.flows.parameters import lgda_flow
from lgda.tasks.registry.model_runs import ModelRun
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
) -> MonitorResult:
    """Look for new topics and drift in texts without labels, and log that to MLflow.

    Args:
        out: A further place for the page, ending in .html.
        settings: How to read the data, such as {"read.text": "body"}.
        device: auto, cpu, cuda or cuda:N.
    """
    reading = reading_settings(settings or {})
    facts = ModelRun(model, data, out, device, workspace, reading.query).monitor(reading)
    for alarm in facts["alarms"]:
        get_run_logger().warning(alarm)
    if facts["alarms"]:
        payload = {name: dict(facts)[name] for name in _PAYLOAD}
        emit_event(ALARM_EVENT, model_resource(model), payload=payload | {"data": data})
    return facts
