"""One text, shaded by each of several models, as in the LGDA paper's case study."""

from collections.abc import Mapping, Sequence

from lgda_core.evaluation.reports.page import render, shade
from lgda_core.models.networks.attention_maps import COMBINED
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.explaining.evidence import ScoredText, weigh_by_attention
from lgda_core.prediction.explaining.explain import as_words, explain, labels_to_explain

_MOST_CHARACTERS = 10_000


def case_study(
    models: Mapping[str, Predictor], text: str, truth: Sequence[str], label: str | None, method: str
) -> str:
    """`models` has each model under its folder or its registered name."""
    cases = [
        _case(ScoredText.of(model, text), label, method) | {"source": source}
        for source, model in models.items()
    ]
    scheme = next(iter(models.values())).card.scheme
    return render("case_study.html", cases=cases, truth=truth, scheme=scheme)


def _case(scored: ScoredText, label: str | None, method: str) -> dict[str, object]:
    explanation = explain(scored, label, method)
    maps = weigh_by_attention(scored, labels_to_explain(scored, label))
    rows = []
    for number, each in enumerate(explanation["labels"]):
        shadings = {f"Evidence ({explanation['method']})": each["words"]}
        for view, weights in maps.items():
            is_mix = view == COMBINED and len(maps) > 1
            name = (
                "Both kinds of attention, as the gate mixes them" if is_mix else view.capitalize()
            )
            shadings[name] = as_words(scored, weights[number])
        shaded = {
            name: shade(scored.given, words, _MOST_CHARACTERS) for name, words in shadings.items()
        }
        rows.append(each | {"shaded": shaded})
    return explanation | {"name": scored.model.card.model.name, "labels": rows}
