"""`lgda monitor`: how a file of unlabelled traffic differs from what the model learnt from."""

import pyarrow as pa

from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.redacting import PageRedactor
from lgda_core.evaluation.reports.page import render
from lgda_core.label_scheme import LabelScheme
from lgda_core.models.names import is_calibrated
from lgda_core.monitoring.drift import measure_drift, require_profile
from lgda_core.monitoring.results import LabelShare, MonitorResult
from lgda_core.monitoring.topics import find_topics
from lgda_core.monitoring.traffic import Traffic, read_traffic
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.routing import require_familiarity
from lgda_core.progress import Progress, no_progress

_MOST_LABELS, _WORDS_IN_ALARM = 200, 5


def read_traffic_file(
    model: Predictor, inputs: Inputs, progress: Progress = no_progress
) -> tuple[Traffic, list[str]]:
    """Give the traffic, and the warnings of reading it."""
    with inputs.unchanged():
        profile = inputs.profile()
        texts = (text for batch in inputs.batches(pa.schema([])) for text in batch.as_typed)
        traffic = read_traffic(model, texts, profile.rows, progress, inputs.settings.redact)
        return traffic, profile.warnings


def monitor_file(
    model: Predictor, inputs: Inputs, progress: Progress = no_progress
) -> MonitorResult:
    require_familiarity(model.card)
    traffic, warnings = read_traffic_file(model, inputs, progress)
    facts = monitor_traffic(model, traffic)
    facts["warnings"] = warnings + facts["warnings"]
    PageRedactor(model.card.redact, inputs.settings.redact).report(facts, inputs.texts())
    return facts


def monitor_traffic(model: Predictor, traffic: Traffic) -> MonitorResult:
    """Give what `lgda monitor --json` prints."""
    drift, topics = measure_drift(model, traffic), find_topics(model, traffic)
    alarms = [
        f"A new topic has {topic['rows']:,} texts: {', '.join(topic['words'][:_WORDS_IN_ALARM])}."
        for topic in topics
    ]
    is_measured, warnings = bool(model.card.training_rows), []
    if not is_measured:
        warnings.append("The model was made without labelled rows, so its accuracy is unknown.")
    elif not is_calibrated(model.card.model.name):
        warnings.append("The model's confidence is not calibrated, so its accuracy is a guess.")
    return {
        "rows": traffic.rows,
        "unfamiliar_share": traffic.unfamiliar / traffic.rows,
        "estimated_accuracy": traffic.mean_confidence if is_measured else None,
        "labels": _label_shares(model, traffic),
        "topics": topics,
        "drift": drift,
        "alarms": alarms + drift["alarms"],
        "warnings": warnings,
    }


def monitor_page(facts: MonitorResult, model_name: str, data_name: str, scheme: LabelScheme) -> str:
    names = {"model_name": model_name, "data_name": data_name, "scheme": scheme}
    return render("monitor.html", facts=facts, labels=facts["labels"][:_MOST_LABELS], **names)


def _label_shares(model: Predictor, traffic: Traffic) -> list[LabelShare]:
    """Give the share of texts that got each label, the largest change first."""
    profile, answered = require_profile(model), traffic.rows - traffic.blank
    shares: list[LabelShare] = [
        {"label": label, "before": count / profile.rows, "now": traffic.predicted[label] / answered}
        for label, count in zip(model.labels, profile.predictions or [], strict=True)
    ]
    return sorted(shares, key=lambda each: -abs(each["now"] - each["before"]))
