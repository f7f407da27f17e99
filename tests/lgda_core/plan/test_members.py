import pytest

from lgda_core.plan.facts import CorpusSize, Facts
from lgda_core.plan.members import choose_members, choose_validation
from lgda_core.plan.resolve import resolve
from lgda_core.training.members.table import members_of
from lgda_core.vectors.encoders import ENGLISH_ENCODER, MULTILINGUAL_ENCODER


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


def settings_for(size, recipe="default", choices=None, *, gpu=False, english=True):
    choices = choices or {}
    before = resolve(recipe, choices, "single")
    facts = Facts({}, size, is_english=lambda: english, has_gpu=lambda: gpu)
    found = choose_members(facts, before, choices, fast=recipe == "fast")
    return resolve(recipe, merged(found) | choices, "single")


TINY, MEDIUM = CorpusSize(32, 1_000, 4), CorpusSize(9_000, 120_000, 77)
LARGE = CorpusSize(100_000, 10**7, 5)


@pytest.mark.parametrize(
    ("size", "options", "members"),
    [
        (TINY, {}, "linear sentence_encoder"),
        (TINY, {"recipe": "fast"}, "linear"),
        (TINY, {"choices": {"train.seed": 1}}, "linear sentence_encoder"),
        (TINY, {"choices": {"describe.k": 9}}, "linear network sentence_encoder"),
        (MEDIUM, {}, "linear network sentence_encoder"),
        (MEDIUM, {"recipe": "fast"}, "linear network"),
        (MEDIUM, {"recipe": "fast", "choices": {"filter.folds": 3}}, "linear"),
        (MEDIUM, {"recipe": "best"}, "linear network pretrained"),
        (LARGE, {}, "linear network"),
        (LARGE, {"gpu": True}, "linear network sentence_encoder"),
    ],
)
def test_which_members_join(size, options, members):
    assert " ".join(each.name for each in members_of(settings_for(size, **options))) == members


def test_the_language_chooses_the_encoder():
    chosen = [settings_for(TINY, english=each).auto.sentence_encoder for each in (True, False)]
    assert chosen == [ENGLISH_ENCODER, MULTILINGUAL_ENCODER]
