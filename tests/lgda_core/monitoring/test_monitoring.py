import random
from dataclasses import replace

import pytest

from lgda_core.errors import InputError
from lgda_core.label_scheme import LabelScheme
from lgda_core.monitoring.drift import _label_shares, _unfamiliar, measure_drift
from lgda_core.monitoring.report import monitor_page, monitor_traffic
from lgda_core.monitoring.traffic import read_traffic
from tests.corpus import FILLER, planted_rows
from tests.saved_models import saved_model

ORDINARY = [row["text"] for row in planted_rows(900, seed=1)]


def traffic_of(model, texts):
    return read_traffic(model, iter(texts), len(texts))


def test_each_kind_of_drift_raises_its_own_alarm():
    model = saved_model()

    def alarms(texts, labels=None):
        drift = measure_drift(model, traffic_of(model, texts), labels)
        return {name for name, each in drift.items() if isinstance(each, dict) and each["alarm"]}

    assert alarms(ORDINARY) == alarms(ORDINARY[:30]) == set()
    assert alarms(ORDINARY[::3]) == {"label_shares"}
    assert alarms(ORDINARY, (model.card.label_counts, {"1": 900})) == {"label_shares"}
    assert "length" in alarms([f"{text} " * 3 for text in ORDINARY])
    other_words = planted_rows(600, 2, {"1": ["dire"], "3": ["middling"], "5": ["stellar"]})
    assert alarms([row["text"] for row in other_words]) >= {"new_words", "confidence", "unfamiliar"}


def test_few_held_out_rows_leave_room_for_more_unfamiliar_texts():
    """With 40 rows, the cut lies at the third. It flags over 21% for one model in 200."""
    traffic = replace(traffic_of(saved_model(), ORDINARY[:10]), rows=1_000, unfamiliar=212)
    assert not _unfamiliar(traffic, held_out=40)["alarm"]
    assert _unfamiliar(traffic, held_out=2_000)["alarm"]
    assert _unfamiliar(replace(traffic, unfamiliar=400), held_out=40)["alarm"]


def test_one_label_of_many_that_rises_from_under_1_to_over_10_percent_is_an_alarm():
    before = {f"label {number}": 13 for number in range(76)} | {"rare": 6}
    now = {label: 2 * count for label, count in before.items()}
    assert not _label_shares(before, now | {"rare": 30})["alarm"]
    shift = _label_shares(before, now | {"rare": 234})
    assert (shift["alarm"], shift["label"]) == (True, "rare")
    assert (shift["before"], shift["now"]) == pytest.approx((0.006, 0.106), abs=0.001)


def test_ordinary_traffic_has_no_topic_and_no_alarm():
    model = saved_model()
    facts = monitor_traffic(model, traffic_of(model, [*ORDINARY, " "]))
    assert (facts["rows"], facts["topics"], facts["alarms"]) == (901, [], [])
    assert facts["estimated_accuracy"] == pytest.approx(1, abs=0.03)


def test_new_topics_come_largest_first_with_their_words_and_texts_as_given():
    model, generator = saved_model(), random.Random(0)
    marks = [["crypto", "wallet", "bitcoin"], ["<script>", "visa", "passport"]]
    small, large = (
        [" ".join(own + generator.choices(FILLER, k=3)).title() for _ in range(count)]
        for own, count in zip(marks, (40, 70), strict=True)
    )
    facts = monitor_traffic(model, traffic_of(model, small + ORDINARY + large))
    first, second = facts["topics"]
    assert (first["rows"], second["rows"]) == pytest.approx((70, 40), abs=8)
    assert set(second["words"][:3]) == set(marks[0])
    assert set(first["examples"]) <= set(large)
    assert "crypto" in facts["alarms"][1]
    assert "<script>" not in monitor_page(facts, "model", "week", LabelScheme()).lower()


@pytest.mark.parametrize("texts", [["superb"], ["qqq"] * 40, ["!"] * 3])
def test_tiny_or_uniform_traffic_is_summed_up_too(texts):
    model = saved_model()
    assert monitor_traffic(model, traffic_of(model, texts))["rows"] == len(texts)


def test_traffic_of_blanks_is_refused():
    with pytest.raises(InputError, match="blank"):
        traffic_of(saved_model(), ["", " "])
