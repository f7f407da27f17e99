import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from lgda_core.errors import InputError
from lgda_core.evaluation.reports.case_study import case_study
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.explaining.evidence import (
    ScoredText,
    weigh_by_attention,
    weigh_by_gradients,
)
from lgda_core.prediction.explaining.shading import as_listed
from tests.training_data import train_in


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    models = {}

    def model(name):
        if name not in models:
            folder = tmp_path_factory.mktemp(name)
            train_in(folder, name, torch.device("cpu"))
            models[name] = Predictor(folder / "model", "cpu")
        return models[name]

    return model


def best(words):
    return max(words, key=lambda word: word["weight"])["word"]


@pytest.mark.parametrize("method", ["integrated", "gradient", "occlusion"])
@pytest.mark.parametrize("name", ["auto", "lgda", "linear"])
def test_the_deciding_word_speaks_for_its_label_and_against_another(trained, name, method):
    text = "The parcel was 😀 SUPERB after a day"
    explanation = trained(name).explain(text, method=method)
    assert (explanation["prediction"], best(explanation["words"])) == ("5", "SUPERB")
    other = trained(name).explain(text, label=1.0, method=method)
    assert min(other["words"], key=lambda word: word["weight"])["word"] == "SUPERB"
    assert json.loads(json.dumps(other))["labels"][0]["label"] == "1"


@pytest.mark.slow
def test_each_tag_has_its_own_evidence(trained):
    explanation = trained("msapa").explain("the box was cheap costly and it was tight loose")
    found = {each["label"]: best(each["words"]) for each in explanation["labels"]}
    assert found.keys() == {"fit", "price"} == set(explanation["prediction"])
    assert found["fit"] in ("tight", "loose")
    assert found["price"] in ("cheap", "costly")


def test_the_linear_models_weights_add_up_to_its_logits(trained):
    model = trained("linear")
    scored = ScoredText.of(model, "the box the box was awful awful and unheard-of")
    linear, blend = model.members["linear"].scorer, model.card.blend
    constant = blend.weights["linear"] * linear.bias.numpy() + blend.offsets
    expected = scored.directions([0, 2]) @ (scored.logits - constant)
    assert weigh_by_gradients(scored, [0, 2], 1).sum(axis=1) == pytest.approx(expected, abs=1e-3)


def test_integrated_gradients_add_up_to_the_lead_over_blank_vectors(trained):
    model = trained("lgda")
    scored, network = ScoredText.of(model, "the box was awful"), model.members["network"].scorer
    ids = scored.model.members["network"].ids_of(scored)
    with torch.no_grad():
        embedded, labels = network.embed(ids)
        lead = (network(ids) - network.classify(0 * embedded, labels, ids))[0].numpy()
    expected = scored.directions([0]) @ lead
    assert weigh_by_gradients(scored, [0], 400).sum(axis=1) == pytest.approx(expected, rel=0.02)


def test_a_labels_direction_is_the_slope_of_its_log_odds(trained):
    scored = ScoredText("", [], [], trained("linear"), np.log([0.5, 0.3, 0.2]), "")
    assert scored.directions([0])[0] == pytest.approx([1, -0.6, -0.4])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.text(st.sampled_from("ab É́ß\r\n\t.'好😀👩\u200d<&ﬁİ"), max_size=30))
def test_offsets_are_into_the_text_as_typed(trained, text):
    words = trained("auto").explain(text)["words"]
    assert all(text[word["start"] : word["end"]] == word["word"] for word in words)
    assert len(words) == len(trained("auto").tokenizer.tokenize([text])[0])
    assert np.isfinite([word["weight"] for word in words]).all()


def test_a_long_text_is_explained_to_its_end_and_shown_by_its_passages(trained):
    text = "day " * 5_000 + "awful broken" + " day" * 100
    explanation = trained("linear").explain(text)
    assert (len(explanation["words"]), best(explanation["words"][:5_001])) == (5_102, "awful")
    for method in ("auto", "occlusion"):
        first, *_ = trained("linear").explain(text, label="1", method=method)["passages"]
        assert abs(first["start"] - text.index("awful")) < 200
    shown = explanation._repr_html_()
    assert ">awful</span>" in shown
    assert len(shown) < 10_000


def test_the_gated_attention_is_the_mix_that_the_network_uses(trained):
    scored = ScoredText.of(trained("lgda"), "the box was awful")
    views = weigh_by_attention(scored, [0])
    assert list(views) == ["self-attention", "label attention", "attention"]
    network, ids = (
        trained("lgda").members["network"].scorer,
        scored.model.members["network"].ids_of(scored),
    )
    with torch.no_grad():
        embedded, labels = network.embed(ids)
        states = network.encoders[0](embedded, ids > 0)
        summary = network.attentions[0](states, ids > 0, labels).mean(dim=1)
    assert views["attention"] @ states[0].numpy() == pytest.approx(summary.numpy(), abs=1e-4)


def test_pages_show_a_text_as_text(trained):
    text = "<script>awful</script> & $x$"
    page = case_study(
        {name: trained(name) for name in ("lgda", "linear")}, text, ["<b>1"], None, "auto"
    )
    for html in (page, trained("lgda").explain(text)._repr_html_()):
        assert "<script" not in html
        assert ">awful</span>" in html
    assert "&lt;b&gt;1" in page
    assert "Label attention" in page


def test_what_a_model_cannot_do_is_refused_by_name(trained):
    with pytest.raises(InputError, match="no label '2'"):
        trained("linear").explain("a", label="2")
    with pytest.raises(InputError, match="no attention"):
        trained("linear").explain("a", method="attention")


def test_punctuation_is_quoted_in_a_list_of_words():
    listed = [as_listed({"word": word}) for word in (",", "...", "。", "n't", "😡", "好")]
    assert listed == ["“,”", "“...”", "“。”", "n't", "😡", "好"]
