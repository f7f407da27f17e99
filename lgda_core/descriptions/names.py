"""A label's name as its description, where the name says something."""

import re

from lgda_core.descriptions.segmenting import as_words
from lgda_core.text.tokenizer import Tokenizer
from lgda_core.text.vocabulary import Vocabulary

# A digit, or a dot between letters, marks a code: 4, C151, cs.IT.
_CODE = re.compile(r"\d|\w\.\w")
_WORD_BREAK = re.compile(r"_+|(?<=[a-z])(?=[A-Z][a-z])")
_SHORTEST_LATIN_WORD = 3


def label_text(label: str, description: str) -> str:
    """A label in plain words: `card_lost` and `CardLost` both read as two."""
    name = _WORD_BREAK.sub(" ", label)
    return f"{name}: {description}" if description else name


def beyond_name(words: list[str], name: str) -> list[str]:
    """Give the words of a description that a reader has not just seen in the label's name."""
    in_name = re.findall(r"[\w'-]+", label_text(name, "").lower())
    return [word for word in words if word not in in_name]


def name_words(label: str, tokenizer: Tokenizer, vocabulary: Vocabulary) -> list[str]:
    """The known words of a name, or none if it is a code or mostly unknown to the corpus."""
    if _CODE.search(label):
        return []
    tokens = tokenizer.tokenize([label.replace("_", " ").replace("/", " ")])[0]
    words = [token for token in dict.fromkeys(as_words(tokens, vocabulary)) if token[0].isalpha()]
    known = [word for word in words if vocabulary.known_ids([word])]
    telling = any(len(word) >= _SHORTEST_LATIN_WORD or not word.isascii() for word in known)
    return known if telling and 2 * len(known) >= len(words) else []
