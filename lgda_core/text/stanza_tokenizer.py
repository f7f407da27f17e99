"""Stanza's neural tokenizer, behind the same interface as the default."""

import pickle
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from lgda_core.errors import InputError
from lgda_core.text.characters import escaped_spans, normalise, respell, unescape
from lgda_core.text.stanza_model import StanzaModel
from lgda_core.text.treebank import RULES_VERSION

# Stanza sorts these by length into its own batches. Its documents are too heavy to keep them all.
_TEXTS_AT_ONCE = 512

# Control characters and lone surrogates. Each becomes one space, so that offsets hold.
_UNREADABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_Word = tuple[str, tuple[int, int]]  # A token, and its start and end in the text.


class StanzaTokenizer:
    """Gives Stanza's words: a multi-word token such as French `du` becomes `de` and `le`."""

    def __init__(self, model: StanzaModel, *, device: str, rules: int = RULES_VERSION) -> None:
        self._model = model
        self._device = device
        self._rules = rules

    @property
    def identity(self) -> dict[str, str]:
        return {
            "name": "stanza",
            "rules": str(self._rules),
            "language": self._model.language,
            "model": self._model.digest,
        }

    def tokenize(self, texts: Sequence[str]) -> list[list[str]]:
        return [[respell(token, self._rules) for token, _ in words] for words in self._split(texts)]

    def spans(self, text: str) -> list[tuple[int, int]]:
        (words,) = self._split([text])
        spans = [span for _, span in words]
        return escaped_spans(text, spans) if self._rules > 2 else spans

    def _split(self, texts: Sequence[str]) -> Iterator[list[_Word]]:
        texts = list(map(unescape, texts)) if self._rules > 2 else texts
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            batch = [_UNREADABLE.sub(" ", text) for text in texts[first : first + _TEXTS_AT_ONCE]]
            for document in self._pipeline.bulk_process(batch):
                yield [(token, span) for token, span in _words_of(document) if token]

    @cached_property
    def _pipeline(self) -> Any:
        import stanza

        try:
            return stanza.Pipeline(
                self._model.language,
                dir=str(self._model.folder),
                processors="tokenize",
                download_method=None,
                device=None if self._device == "auto" else self._device,
                logging_level="CRITICAL",
            )
        except (OSError, EOFError, KeyError, RuntimeError, pickle.UnpicklingError) as error:
            raise InputError(
                f"Stanza could not load its tokenizer from {self._model.folder} "
                f"({type(error).__name__}). If the files are damaged, delete and fetch them again."
            ) from error


def _words_of(document: Any) -> Iterator[_Word]:
    for token in document.iter_tokens():
        whole = (token.start_char, token.end_char)
        if len(token.words) == 1:
            # Not token.text, which is "<UNK>" for a long token.
            yield _spell(document.text[token.start_char : token.end_char]), whole
            continue
        for word in token.words:
            # A word that is not spelled out in the text has no offsets, and shares its token's.
            span = whole if word.start_char is None else (word.start_char, word.end_char)
            yield _spell(word.text), span


def _spell(word: str) -> str:
    """Normalise a word. Some hold spaces, as in Vietnamese; an underscore stands for those."""
    return "_".join(filter(None, map(normalise, word.split())))
