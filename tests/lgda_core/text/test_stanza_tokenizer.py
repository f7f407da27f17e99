"""Also covers stanza_model.py, so that the tiny model is trained once."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lgda_core.errors import InputError, RunError
from lgda_core.settings.schema import TokenizeSettings
from lgda_core.text.tokenizer import Tokenizer, open_tokenizer, reopen_tokenizer
from tests.file_server import Site, serve_folder
from tests.tiny_stanza import train_tiny_stanza

DOWNLOADED = TokenizeSettings(tokenizer="stanza")


def in_folder(folder: Path, language: str = "en") -> TokenizeSettings:
    return TokenizeSettings(tokenizer="stanza", language=language, model_folder=str(folder))


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return train_tiny_stanza(tmp_path_factory.mktemp("stanza"))


@pytest.fixture(scope="module")
def tokenizer(folder: Path) -> Tokenizer:
    return open_tokenizer(in_folder(folder))


@pytest.fixture
def copy(folder: Path, tmp_path: Path) -> Path:
    return shutil.copytree(folder, tmp_path / "copy")


@pytest.fixture(autouse=True)
def _empty_home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("STANZA_RESOURCES_DIR", raising=False)


@pytest.fixture
def site(copy: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Site]:
    """Publish the tiny model on loopback, and point Stanza's own downloader there."""
    import stanza

    with serve_folder(copy) as site:
        index = json.loads((copy / "resources.json").read_text())
        index["url"] = site.url + "/{lang}/{filename}"
        (copy / "resources_1.json").write_text(json.dumps(index))
        addresses = {"resources_url": site.url, "resources_version": "1", "model_url": "default"}
        monkeypatch.setattr(stanza, "download", partial(stanza.download, **addresses))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield site


def test_words_come_lower_cased_with_offsets(tokenizer: Tokenizer) -> None:
    text = "  I don't love it,\nthe fabric is soft."
    expected = "I do n't love it , the fabric is soft ."
    assert tokenizer.tokenize([text]) == [expected.lower().split()]
    assert [text[start:end] for start, end in tokenizer.spans(text)] == expected.split()


def test_words_not_spelled_in_the_text_share_their_tokens_span(tokenizer: Tokenizer) -> None:
    assert tokenizer.tokenize(["love du shoe."]) == [["love", "de", "le", "shoe", "."]]
    assert tokenizer.spans("love du shoe.") == [(0, 4), (5, 7), (5, 7), (8, 12), (12, 13)]


def test_batches_keep_every_text_in_its_place(tokenizer: Tokenizer) -> None:
    texts = ["the dress fits.", "", "I love it!\n\nvery soft.", " \n", "I don't love it."]
    alone = [tokenizer.tokenize([text])[0] for text in texts]
    assert alone[:2] == [["the", "dress", "fits", "."], []]
    assert tokenizer.tokenize(texts * 110) == alone * 110
    assert tokenizer.tokenize([]) == []


def test_a_very_long_token_keeps_its_letters(tokenizer: Tokenizer) -> None:
    address = "www." + "a" * 200 + ".org"
    assert tokenizer.tokenize([address]) == [[address]]


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.lists(st.sampled_from(["don't", *"a .\n\r\x85\ufeff\ud800"]) | st.characters()))
def test_spans_and_tokens_agree(tokenizer: Tokenizer, pieces: list[str]) -> None:
    text = "".join(pieces)
    (tokens,) = tokenizer.tokenize([text])
    spans = tokenizer.spans(text)
    assert len(spans) == len(tokens)
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert all(token.split() == [token] for token in tokens)


def test_the_identity_ignores_the_folder_and_the_languages_alias(
    tokenizer: Tokenizer, copy: Path
) -> None:
    assert open_tokenizer(in_folder(copy, "English")).identity == tokenizer.identity


def test_the_identity_is_known_without_importing_stanza(folder: Path) -> None:
    script = (
        "import sys; from lgda_core.text.tokenizer import TokenizeSettings, open_tokenizer;"
        f"open_tokenizer({in_folder(folder)!r}).identity;"
        "assert not {'stanza', 'torch'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_folder_without_the_language_is_refused(folder: Path) -> None:
    with pytest.raises(InputError, match=r"no Stanza tokenizer for 'fr'.*stanza\.download\('fr'"):
        open_tokenizer(in_folder(folder, "fr"))


def test_damaged_files_are_named(copy: Path) -> None:
    (copy / "en/tokenize/tiny.pt").write_bytes(b"not a model")
    with pytest.raises(InputError, match=r"could not load its tokenizer from .*copy"):
        open_tokenizer(in_folder(copy), device="cpu").tokenize(["a"])
    (copy / "resources.json").write_text("<html>")
    with pytest.raises(InputError, match=r"resources\.json cannot be read as Stanza's list"):
        open_tokenizer(in_folder(copy))


def test_a_saved_model_finds_moved_files_once_told_where(
    tokenizer: Tokenizer, copy: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    saved = in_folder(tmp_path / "gone")
    with pytest.raises(InputError, match=r"gone holds none.*STANZA_RESOURCES_DIR"):
        reopen_tokenizer(saved, tokenizer.identity)
    monkeypatch.setenv("STANZA_RESOURCES_DIR", str(copy))
    reopened = reopen_tokenizer(saved, tokenizer.identity, device="cpu")
    assert reopened.tokenize(["I love it."]) == [["i", "love", "it", "."]]


@pytest.mark.parametrize("name", ["en/tokenize/tiny.pt", "en/mwt/tiny.pt"])
def test_a_saved_model_refuses_other_files(tokenizer: Tokenizer, copy: Path, name: str) -> None:
    (copy / name).write_bytes(b"another model")
    with pytest.raises(InputError, match="copy holds other model files"):
        reopen_tokenizer(in_folder(copy), tokenizer.identity)


def test_the_model_is_fetched_once(tokenizer: Tokenizer, site: Site, capfd) -> None:
    assert open_tokenizer(DOWNLOADED).identity == tokenizer.identity
    assert site.requests == ["/resources_1.json", "/en/tokenize/tiny.pt", "/en/mwt/tiny.pt"]
    site.requests.clear()
    assert open_tokenizer(DOWNLOADED).tokenize(["I love it."]) == [["i", "love", "it", "."]]
    assert reopen_tokenizer(DOWNLOADED, tokenizer.identity).identity == tokenizer.identity
    assert site.requests == []
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("name", ["resources_1.json", "en/mwt/tiny.pt"])
def test_a_failed_download_says_what_does_without_and_leaves_nothing(
    tokenizer: Tokenizer, site: Site, name: str
) -> None:
    hidden = (site.folder / name).rename(site.folder / "hidden")
    with pytest.raises(RunError, match=r"tokenize\.tokenizer=treebank.*tokenize\.model_folder"):
        open_tokenizer(DOWNLOADED)
    hidden.rename(site.folder / name)
    assert open_tokenizer(DOWNLOADED).identity == tokenizer.identity


def test_a_mistyped_language_gets_a_suggestion(site: Site) -> None:
    with pytest.raises(InputError, match="Did you mean 'english'"):
        open_tokenizer(TokenizeSettings(tokenizer="stanza", language="englsh"))
