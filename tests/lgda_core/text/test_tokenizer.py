import json
import sys

import pytest

from lgda_core.errors import InputError
from lgda_core.settings.schema import TokenizeSettings
from lgda_core.text.tokenizer import open_tokenizer, reopen_tokenizer


def test_the_default_reopens_from_its_stored_identity() -> None:
    stored = json.dumps(open_tokenizer(TokenizeSettings()).identity)
    tokenizer = reopen_tokenizer(TokenizeSettings(), json.loads(stored))
    assert tokenizer.tokenize(["It's"]) == [["it", "'s"]]


def test_stanzas_settings_do_not_change_the_defaults_identity() -> None:
    french = open_tokenizer(TokenizeSettings(language="fr", model_folder="nowhere"))
    assert french.identity == open_tokenizer(TokenizeSettings()).identity


def test_a_model_trained_with_other_rules_is_refused() -> None:
    with pytest.raises(InputError, match=r"version 0 of the treebank .* Train it again"):
        reopen_tokenizer(TokenizeSettings(), {"name": "treebank", "rules": "0"})


def test_a_missing_stanza_package_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "stanza", None)
    settings = TokenizeSettings(tokenizer="stanza")
    with pytest.raises(InputError, match=r"pip install 'lgda\[stanza\]'"):
        open_tokenizer(settings)
    with pytest.raises(InputError, match=r"pip install 'lgda\[stanza\]'"):
        reopen_tokenizer(settings, {"name": "stanza"})


@pytest.mark.parametrize("word", ["İYİ İyi iyi i\u0307yi", "KIRMIZI Kırmızı kırmızı", "ILIK ılık"])
def test_a_turkish_word_is_one_token_in_any_case(word: str) -> None:
    (tokens,) = open_tokenizer(TokenizeSettings()).tokenize([word])
    assert tokens == [tokens[0]] * len(word.split())


def test_a_stored_model_keeps_the_rules_that_it_was_trained_with() -> None:
    first = reopen_tokenizer(TokenizeSettings(), {"name": "treebank", "rules": "1"})
    assert first.tokenize(["İyi ılık ILIK"]) == [["i\u0307yi", "ılık", "ilik"]]
    second = reopen_tokenizer(TokenizeSettings(), {"name": "treebank", "rules": "2"})
    assert second.tokenize(["a&#39;s 👍🏽"]) == [["a", "&", "#", "39", ";", "s", "👍🏽"]]
    assert second.spans("&lt;") == [(0, 1), (1, 3), (3, 4)]
