"""Explain one text."""

import numpy as np

from lgda_core.errors import InputError, suggestion
from lgda_core.labels import canonical_label
from lgda_core.models.networks.attention_maps import COMBINED
from lgda_core.prediction.explaining.evidence import (
    ScoredText,
    count_deletions,
    weigh_by_attention,
    weigh_by_gradients,
    weigh_by_occlusion,
)
from lgda_core.prediction.explaining.shading import Explanation, Word, strongest_passages
from lgda_core.settings.schema import EXPLAIN_METHODS

_INTEGRATION_STEPS = 6
_MOST_LABELS = 20


def explain(scored: ScoredText, label: str | None = None, method: str = "auto") -> Explanation:
    """Explain `label`, or the prediction. With no tag predicted, explain the likeliest."""
    model, probabilities = scored.model, scored.probabilities
    method, numbers = _choose_method(scored, method), labels_to_explain(scored, label)
    weights = _weigh(scored, numbers, method)
    (prediction,) = scored.answer.predictions(model.labels, model.task)
    sign = -1 if label is None and prediction == [] and method != "attention" else 1
    by_label = [
        {
            "label": model.labels[number],
            "probability": float(probabilities[number]),
            "words": as_words(scored, row),
        }
        for number, row in zip(numbers, weights, strict=True)
    ]
    words = as_words(scored, sign * weights.sum(axis=0))
    facts: dict[str, object] = {
        "prediction": prediction,
        "confidence": float(scored.answer.confidence[0]),
        "method": method,
        "words": words,
        "passages": strongest_passages(words),
        "labels": by_label,
    }
    if (scheme := model.card.scheme).names:
        facts["prediction_name"] = scheme.names_of(prediction)
        for each, number in zip(by_label, numbers, strict=True):
            each["name"] = scheme.name(model.labels[number])
    return Explanation(facts, scored.given)


def count_passes(scored: ScoredText, label: str | None, method: str) -> int:
    """How many times an explanation scores the text. A gradient costs as much as three scores."""
    method = _choose_method(scored, method)
    if method == "occlusion":
        return count_deletions(len(scored.tokens))
    steps = _INTEGRATION_STEPS if method == "integrated" else 1
    return 1 if method == "attention" else 3 * steps * len(labels_to_explain(scored, label))


def labels_to_explain(scored: ScoredText, label: str | None) -> list[int]:
    """The numbers of the labels to explain, the likeliest first."""
    model, probabilities = scored.model, scored.probabilities
    if label is not None:
        return [find_label(label, model.labels)]
    (is_chosen,) = scored.answer.given(len(model.labels)).dense()
    order = np.argsort(-probabilities, kind="stable")
    return order[is_chosen[order]][:_MOST_LABELS].tolist() or [int(order[0])]


def find_label(label: str, labels: list[str]) -> int:
    if label in labels:
        return labels.index(label)
    meanings = list(map(canonical_label, labels))
    if canonical_label(label.strip()) not in meanings:
        raise InputError(f"The model has no label {label!r:.100}. {suggestion(label, labels)}")
    return meanings.index(canonical_label(label.strip()))


def as_words(scored: ScoredText, weights: np.ndarray) -> list[Word]:
    """Tokens that share a place, as Stanza's `de` and `le` do in `du`, are one word."""
    by_span = dict.fromkeys(scored.given_spans, 0.0)
    for span, weight in zip(scored.given_spans, weights.tolist(), strict=True):
        by_span[span] += weight
    return [
        {"start": start, "end": end, "word": scored.given[start:end], "weight": weight}
        for (start, end), weight in by_span.items()
    ]


def _choose_method(scored: ScoredText, method: str) -> str:
    members = scored.model.members.values()
    has_gradients = all(member.has_gradients for member in members)
    if method not in EXPLAIN_METHODS:
        raise InputError(f"There is no method {method!r}. {suggestion(method, EXPLAIN_METHODS)}")
    if method == "auto":
        is_short = any(0 < len(scored.tokens) <= member.occlusion_suits for member in members)
        return "integrated" if has_gradients and not is_short else "occlusion"
    if method in ("integrated", "gradient") and not has_gradients:
        name = scored.model.card.model.name
        raise InputError(f"The model {name} has no gradients. Use the method occlusion.")
    return method


def _weigh(scored: ScoredText, labels: list[int], method: str) -> np.ndarray:
    if not scored.tokens:
        return np.zeros((len(labels), 0))
    if method == "occlusion":
        return weigh_by_occlusion(scored, labels)
    if method != "attention":
        steps = _INTEGRATION_STEPS if method == "integrated" else 1
        return weigh_by_gradients(scored, labels, steps)
    if maps := weigh_by_attention(scored, labels):
        return maps[COMBINED]
    raise InputError("This model has no attention over words. Use the method auto.")
