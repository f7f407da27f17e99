"""What every tokenizer offers, and how one is opened for a run or for a saved model."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from lgda_core.errors import InputError
from lgda_core.settings.schema import TokenizeSettings
from lgda_core.text import stanza_model
from lgda_core.text.stanza_tokenizer import StanzaTokenizer
from lgda_core.text.treebank import RULES_VERSION, TreebankTokenizer


class Tokenizer(Protocol):
    @property
    def identity(self) -> dict[str, str]:
        """All that decides the tokens, and no path: for cache keys and saved models."""

    def tokenize(self, texts: Sequence[str]) -> list[list[str]]:
        """Give each text's tokens, lower-cased and normalised. None is empty or holds a space."""

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Give the start and end of each token, as offsets into the text as given."""


def open_tokenizer(settings: TokenizeSettings, *, device: str = "auto") -> Tokenizer:
    """Open the tokenizer that the settings name. Stanza's model is fetched if it is not here."""
    if settings.tokenizer == "treebank":
        return TreebankTokenizer()
    stanza_model.require_stanza()
    return StanzaTokenizer(stanza_model.find_or_fetch_model(settings), device=device)


def reopen_tokenizer(
    settings: TokenizeSettings, identity: Mapping[str, str], *, device: str = "auto"
) -> Tokenizer:
    """Open the very tokenizer that a saved model was trained with, or say why that cannot be.

    Nothing is downloaded.
    """
    rules = identity.get("rules", str(RULES_VERSION))
    if rules not in map(str, range(1, RULES_VERSION + 1)):
        raise InputError(
            f"This model was trained with version {rules} of the {identity.get('name')} "
            f"tokenizer's rules, and this lgda has versions 1 to {RULES_VERSION}. "
            "Train it again, or install the lgda that trained it."
        )
    if settings.tokenizer == "treebank":
        return TreebankTokenizer(int(rules))
    stanza_model.require_stanza()
    return StanzaTokenizer(_find_saved_model(settings, identity), device=device, rules=int(rules))


def _find_saved_model(
    settings: TokenizeSettings, identity: Mapping[str, str]
) -> stanza_model.StanzaModel:
    findings = []
    for folder in stanza_model.folders_to_search(settings):
        model = stanza_model.read_model(folder, settings.language)
        if model and model.digest == identity.get("model"):
            return model
        findings.append(f"{folder} holds {'other model files' if model else 'none'}")
    raise InputError(
        f"This model needs the Stanza tokenizer for {settings.language!r} that it was trained "
        f"with: {'; '.join(findings)}. Set {stanza_model.FOLDER_VARIABLE} to the folder that "
        f"holds it. To fetch a published one, run: {stanza_model.fetch_command(settings, 'FOLDER')}"
    )
