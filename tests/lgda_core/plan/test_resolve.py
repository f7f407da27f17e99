from dataclasses import asdict

import pytest

from lgda_core.digests import value_digest
from lgda_core.errors import InputError
from lgda_core.plan.resolve import check_choices, resolve
from lgda_core.settings.choices import flatten, parse_assignments, read_config


def test_the_paper_recipe_is_the_papers_set_up():
    lgda = resolve("paper", {}, "single")
    assert (lgda.model.name, lgda.model.hidden, lgda.embed.dim) == ("lgda", 256, 128)
    assert (lgda.filter.min_tokens, lgda.filter.max_tokens) == (16, 800)
    assert (lgda.describe.method, lgda.describe.k, lgda.model.label_softmax) == ("ilf", 50, False)
    assert (lgda.train.batch_size, lgda.train.learning_rate) == (32, 0.001)
    assert (lgda.train.decision, lgda.train.average) == ("plain", False)
    msapa = resolve("paper", {}, "multi")
    assert (msapa.model.name, msapa.embed.vectors) == ("msapa", "glove-wiki-gigaword-300")


def test_typed_text_becomes_the_declared_type_and_overrules_the_recipe():
    typed = ["describe.k=30", "train.average=true", "read.text=2", "read.label_separator=="]
    settings = resolve("paper", parse_assignments(typed), "single")
    assert (settings.describe.k, settings.train.average) == (30, True)
    assert (settings.read.text, settings.read.label_separator) == (("2",), "=")


def test_a_settings_file_reads_the_same_from_windows(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_bytes(
        b'\xef\xbb\xbfformat = 1\r\n[describe]\r\nk = 7\r\n[read]\r\ntext = ["a", 2]\r\n'
    )
    settings = resolve("default", read_config(path), "single")
    assert (settings.describe.k, settings.read.text) == (7, ("a", "2"))


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"train.epoch": 3}, "Did you mean 'train.epochs'"),
        ({"k": 3}, "Did you mean 'describe.k'"),
        ({"describe.k": "many"}, "describe.k cannot be 'many'"),
        ({"train.epochs": "0"}, "Give 1 or more, or auto"),
        ({"describe.k": 0}, "greater than or equal to 1"),
        ({"train.learning_rate": "nan"}, "train.learning_rate cannot be"),
        ({"describe.method": "idf"}, "'ilf', 'tfidf' or 'log-odds'"),
        ({"model.name": "lgad"}, "Did you mean 'lgda'"),
        ({"filter.min_tokens": 9, "filter.max_tokens": 3}, "no text would be left"),
        ({"filter.test": 0.95}, "no rows to train on"),
    ],
)
def test_a_mistake_is_named(choices, message):
    with pytest.raises(InputError, match=message):
        check_choices("default", choices)


@pytest.mark.parametrize(
    ("contents", "message"), [("[describe\nk = 1", "line 1"), ("format = 2", "settings format 2")]
)
def test_a_faulty_or_newer_settings_file_is_refused(tmp_path, contents, message):
    (tmp_path / "settings.toml").write_text(contents)
    with pytest.raises(InputError, match=message):
        read_config(tmp_path / "settings.toml")


def test_an_ablation_stays_itself_under_settings_shared_with_its_model():
    shared = {"describe.method": "ilf"}
    methods = [
        resolve("default", shared | {"model.name": name}, "single").describe.method
        for name in ("lgda", "lgda-tfidf")
    ]
    assert methods == ["ilf", "tfidf"]


@pytest.mark.parametrize("task", ["single", "multi"])
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_settings_give_the_same_keys_when_they_are_spelled_out(recipe, task):
    """As they are for a worker on another machine. To JSON, 0 and 0.0 differ."""
    settings = asdict(resolve(recipe, {}, task))
    assert value_digest(asdict(resolve("default", flatten(settings), task))) == value_digest(
        settings
    )
