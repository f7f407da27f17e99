import pytest

from lgda_core.errors import InputError
from lgda_core.plan.facts import CorpusSize, Facts
from lgda_core.plan.plan import make_plan
from lgda_core.plan.resolve import resolve
from lgda_core.settings.choices import read_config, write_config

TINY = CorpusSize(rows=300, tokens=6_000, labels=3)
LARGE = CorpusSize(rows=100_000, tokens=15_000_000, labels=5)
NO_ENCODER = {"auto_sentence_encoder": "none"}


def fitted(size, recipe="default", **choices):
    data = {"task": "single", "rows": {"usable": size.rows}, "labels": {"a": 1}, "splits": {}}
    choices = {name.replace("_", ".", 1): value for name, value in choices.items()}
    return make_plan(recipe, choices, Facts(data, size))


def test_a_small_corpus_gets_more_passes_and_more_regularisation():
    tiny, large = fitted(TINY, "default", **NO_ENCODER).settings, fitted(LARGE).settings
    assert (tiny.embed.vectors, tiny.embed.epochs) == ("word2vec", 30)
    assert large.embed.vectors == "cooccurrence"
    assert tiny.train.adversarial > large.train.adversarial
    assert tiny.train.batch_size < large.train.batch_size


@pytest.mark.parametrize(
    ("rows", "tokens", "optimizer", "epsilon", "epochs"),
    [
        (10_000, 500_000, "adam", 1e-8, "auto"),
        (1_000, 1_000_000, "adam", 1e-8, "auto"),
        (10_000, 1_000_000, "adamw", 0.000_5, 6),
        (100_000, 15_000_000, "adamw", 0.000_125, 4),
    ],
)
def test_rare_words_are_slowed_on_a_large_corpus(rows, tokens, optimizer, epsilon, epochs):
    train = fitted(CorpusSize(rows, tokens, labels=5)).settings.train
    assert (train.optimizer, train.vector_epsilon, train.epochs) == (optimizer, epsilon, epochs)


@pytest.mark.parametrize("choice", [{"embed_vectors": "word2vec"}, {"embed_workers": 2}])
def test_a_setting_of_word2vec_keeps_it_on_a_large_corpus(choice):
    embed = fitted(LARGE, **choice).settings.embed
    assert (embed.vectors, embed.epochs) == ("word2vec", 1)


@pytest.mark.parametrize(
    ("optimizer", "decay"), [("adamw", 0.1), ("adam", 0), ("rmsprop", 0), ("sgd", 0)]
)
def test_only_adamw_gets_adamws_weight_decay(optimizer, decay):
    assert fitted(LARGE, train_optimizer=optimizer).settings.train.weight_decay == decay


def test_the_users_choice_stands():
    plan = fitted(TINY, model_hidden=100)
    assert plan.settings.model.hidden == 100
    assert "model.hidden" not in plan.sized


def test_named_models_and_the_papers_recipe_are_not_adjusted_to_the_data():
    assert list(fitted(TINY, model_name="lgda").sized) == ["filter.folds"]
    assert fitted(TINY, "paper").sized == {}
    assert fitted(TINY, "paper").settings.model.name == "lgda"


def test_only_the_recipe_best_fine_tunes_an_encoder_in_full():
    recipes = ("default", "paper", "best")
    assert [bool(resolve(name, {}, "multi").encoder.name) for name in recipes] == [0, 0, 1]


def test_an_objective_of_the_other_task_is_refused():
    with pytest.raises(InputError, match="p_at_1 is no metric for one label"):
        fitted(TINY, train_optimize="p_at_1")


def test_written_settings_read_back_with_their_types(tmp_path):
    choices = {"describe.k": "7", "read.text": 'a "b"\\ 好', "train.average": "false"}
    write_config(tmp_path / "settings.toml", choices)
    expected = {"describe.k": 7, "read.text": ['a "b"\\ 好'], "train.average": False}
    assert read_config(tmp_path / "settings.toml") == expected
