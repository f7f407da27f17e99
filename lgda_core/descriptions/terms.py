"""Find the terms of a set of texts: their words, and their phrases of two or three words."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lgda_core.text.characters import lacks_spaces
from lgda_core.text.vocabulary import FIRST_WORD, PADDING, Vocabulary

_CLITIC = re.compile(r"n't|'\w+")  # The tokenizer splits these from the word before them.


@dataclass(frozen=True)
class Terms:
    """The first terms are the single words, so that a word's term number is its id."""

    in_text: sparse.csr_array  # (texts, terms): 1 where the text has the term
    word_ids: np.ndarray  # (terms, longest phrase), padded at the end
    occurrences: np.ndarray  # (ids,): how often each word occurs
    endings: np.ndarray  # (ids,): how often it comes last, or before punctuation


def find_terms(ids: np.ndarray, lengths: np.ndarray, vocabulary: Vocabulary, longest: int) -> Terms:
    """`ids` holds the texts one after another. No phrase spans punctuation or a number."""
    size = len(vocabulary)
    is_word = np.array([False] * FIRST_WORD + [_is_word(word) for word in vocabulary.words])
    is_clitic = np.array([False] * FIRST_WORD + [_is_clitic(word) for word in vocabulary.words])
    text_at = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    continues = np.append(is_word[ids[1:]] & (text_at[1:] == text_at[:-1]), False)

    starts = np.flatnonzero(is_word[ids] & ~is_clitic[ids])
    term_at = ids[starts].astype(np.int64)
    texts, terms = [text_at[starts]], [term_at]
    word_ids = np.full((size, longest), PADDING)
    word_ids[:, 0] = np.arange(size)
    for last in range(1, longest):
        # Each phrase is a shorter term and one more word. One that occurs only once is dropped.
        grows = continues[starts + last - 1]
        starts, keys = starts[grows], term_at[grows] * size + ids[starts[grows] + last]
        keys, key_at, counts = np.unique(keys, return_inverse=True, return_counts=True)
        repeats = counts > 1
        numbers = len(word_ids) + repeats.cumsum() - 1
        starts, term_at = starts[repeats[key_at]], numbers[key_at[repeats[key_at]]]
        phrases = word_ids[keys[repeats] // size]
        phrases[:, last] = keys[repeats] % size
        word_ids = np.concatenate([word_ids, phrases])
        texts.append(text_at[starts])
        terms.append(term_at)

    places = np.concatenate(texts), np.concatenate(terms)
    entries = np.ones(len(places[0]), np.float32)
    in_text = sparse.csr_array((entries, places), (len(lengths), len(word_ids))).sign()
    is_mark = np.array([False] * FIRST_WORD + [_is_mark(word) for word in vocabulary.words])
    is_ending = np.append(is_mark[ids[1:]] | (text_at[1:] != text_at[:-1]), True)
    occurrences = np.bincount(ids, minlength=size) * is_word
    endings = np.bincount(ids, is_ending[: len(ids)], minlength=size) * is_word
    return Terms(in_text, word_ids, occurrences, endings)


def spell(words: list[str]) -> str:
    """Write a phrase as people do: "didn't fit", and Chinese without spaces."""
    phrase = words[0]
    for word in words[1:]:
        is_attached = _is_clitic(word) or (lacks_spaces(phrase[-1]) and lacks_spaces(word))
        phrase += word if is_attached else f" {word}"
    return phrase


def is_one_letter(word: str) -> bool:
    """One letter of an alphabet or a syllabary says nothing, whereas 好 is a word."""
    return len(word) == 1 and word.isalpha() and not unicodedata.name(word, "").startswith("CJK")


def _is_clitic(token: str) -> bool:
    return bool(_CLITIC.fullmatch(token))


def _is_word(token: str) -> bool:
    """Tell whether a token starts with a letter or is an emoji, unlike "98", "3rd" or "$"."""
    if len(token) == 1 and token.isascii():
        return token.isalpha()
    return token[0].isalpha() or _is_clitic(token) or unicodedata.category(token[0]) == "So"


def _is_mark(token: str) -> bool:
    """Tell whether a token is punctuation that does not open a bracket or a quotation."""
    return unicodedata.category(token[0]) == "Po" and token[0] not in "\"'#@&"
