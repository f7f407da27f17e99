import pytest

from lgda_core.plan.facts import CorpusSize, Facts
from lgda_core.plan.members import choose_members, choose_validation
from lgda_core.plan.resolve import resolve
from lgda_core.training.members.table import members_of
from lgda_core.vectors.encoders import BY_PROBE, E5, MULTILINGUAL


def merged(adjustments):
    return {name: value for each in adjustments for name, value in each.settings.items()}


@pytest.mark.parametrize(
    ("rows", "labels", "splits", "recipe", "choices", "folds"),
    [
        (32, 4, {}, "default", {}, 5),
        (2_999, 4, {}, "fast", {}, 3),
        (3_000, 4, {}, "default", {}, None),
        (5_000, 200, {}, "default", {}, 3),
        (3_500, 4, {"test": 1_000}, "default", {}, 3),
        (300, 4, {"validation": 30}, "default", {}, None),
        (300, 4, {}, "paper", {}, None),
        (300, 4, {}, "default", {"filter.test": 0.2}, None),
    ],
)
def test_which_files_get_folds(rows, labels, splits, recipe, choices, folds):
    data = {"rows": {"usable": rows}, "labels": dict.fromkeys(range(labels), 1), "splits": splits}
    assert merged(choose_validation(data, recipe, choices)).get("filter.folds") == folds


def settings_for(
    size, recipe="default", choices=None, *, gpu=False, english=True, limit=None, labels="abcd"
):
    choices = choices or {}
    before = resolve(recipe, choices, "single")
    data = {"task": "single", "labels": dict.fromkeys(labels, 1)}
    facts = Facts(data, size, lambda: english, lambda: gpu, time_limit=limit)
    found = choose_members(facts, before, choices, fast=recipe == "fast")
    return resolve(recipe, merged(found) | choices, "single")


TINY, MEDIUM = CorpusSize(32, 1_000, 4), CorpusSize(9_000, 120_000, 77)
LARGE = CorpusSize(100_000, 10**7, 5, 700_000, 700_000, 14_000)
HUGE = CorpusSize(10**6, 10**8, 5, 10**7, 10**7, 200_000)


@pytest.mark.parametrize(
    ("size", "options", "members"),
    [
        (TINY, {}, "linear sentence_encoder"),
        (TINY, {"recipe": "fast"}, "linear"),
        (TINY, {"choices": {"train.seed": 1}}, "linear sentence_encoder"),
        (TINY, {"choices": {"describe.k": 9}}, "linear network sentence_encoder"),
        (MEDIUM, {}, "linear sentence_encoder"),
        (MEDIUM, {"recipe": "fast"}, "linear network"),
        (MEDIUM, {"recipe": "fast", "choices": {"filter.folds": 3}}, "linear"),
        (MEDIUM, {"recipe": "best"}, "linear network pretrained"),
        (LARGE, {}, "linear network sentence_encoder"),
        (LARGE, {"limit": 120}, "linear network"),
        (CorpusSize(100_000, 10**7, 5, 10**6, 10**6, 20_000), {}, "linear network"),
        (HUGE, {}, "linear network"),
        (HUGE, {"gpu": True}, "linear network sentence_encoder"),
    ],
)
def test_which_members_join(size, options, members):
    assert " ".join(each.name for each in members_of(settings_for(size, **options))) == members


def test_the_language_and_the_rows_choose_the_encoder():
    sizes = CorpusSize(0, 1_000, 4), TINY, MEDIUM
    assert [settings_for(size).auto.sentence_encoder for size in sizes] == [
        E5.name,
        BY_PROBE,
        E5.name,
    ]
    assert settings_for(TINY, english=False).auto.sentence_encoder == MULTILINGUAL.name
    assert settings_for(TINY, labels="1234").auto.sentence_encoder == E5.name


@pytest.mark.parametrize(
    ("rows", "gpu", "tuning", "contrastive", "attention"),
    [
        (8, False, "none", False, False),
        (128, False, "top", True, False),
        (500, False, "top", True, True),
        (3_000, False, "top", False, True),
        (30_000, False, "none", False, True),
        (30_000, True, "all", False, True),
    ],
)
def test_how_deeply_the_encoder_is_tuned(rows, gpu, tuning, contrastive, attention):
    own = settings_for(CorpusSize(rows, 30 * rows, 4), gpu=gpu).encoder
    assert (own.tuning, own.contrastive, own.attention) == (tuning, contrastive, attention)


def test_the_encoder_learns_from_as_many_rows_as_its_budget_allows():
    assert settings_for(MEDIUM).encoder.rows == 0
    assert settings_for(LARGE).encoder.rows == 4_000  # 400,000 tokens, at 100 a row.
    in_an_hour, in_three = (settings_for(LARGE, limit=hours * 3_600) for hours in (1, 3))
    assert 4_000 < in_an_hour.encoder.rows < 100_000
    assert in_three.encoder.rows == 0


def test_other_languages_get_half_the_budget():
    size = CorpusSize(20_000, 1_000_000, 5)
    assert settings_for(size).encoder.rows == 0
    assert settings_for(size, english=False).encoder.rows == 16_000  # 800,000 tokens, at 50 a row.
