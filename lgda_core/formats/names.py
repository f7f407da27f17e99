"""Judges from a column's name whether it holds texts or labels."""

import re
import unicodedata
from collections.abc import Callable
from enum import IntEnum

TEXT_WORDS = frozenset({"text", "review", "reviewtext", "body", "content", "comment"})
RATING_WORDS = frozenset({"rating", "overall", "star", "score"})
TAG_WORDS = frozenset({"label", "tag", "topic", "category", "categories", "cats"})
LABEL_WORDS = RATING_WORDS | TAG_WORDS | {"sentiment"}
SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}

# These count only where no usual name is there.
_RARER_TEXT_WORDS = frozenset(
    {"message", "sentence", "tweet", "document", "description", "abstract", "utterance"}
)
_RARER_LABEL_WORDS = frozenset(
    {"class", "target", "intent", "emotion", "polarity", "genre", "choice"}
)

# Words that mark metadata, as in review_id and rating_count.
_ABOUT = re.compile(
    r"id|url|date|time|timestamp|at|created|count|num|total|average|avg|mean|length|len|"
    r"language|lang|author|title|headline|summary|reply|response|helpful|helpfulness|"
    r"confidence|predicted|p"
)
# In the dotted names of labelling tools, people's annotations and a model's guesses.
_ANNOTATIONS = re.compile(r"(.+\.)?(annotations|responses)(?=\.|$)")
_GUESSES = re.compile(r"(^|[.-])(suggestion|prediction|draft)s?(_name)?(\.|$)")
_MARKED_SPANS = (".result.value.labels", ".result.value.text")  # Parts of a text, in Label Studio.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")


class NameMatch(IntEnum):
    """Says how strongly a name suggests a role, such as the text."""

    NONE = 0
    WEAK = 1  # product_description
    FAIR = 2  # Customer Comment, tweet
    USUAL = 3  # review_body


def normalize_name(name: str) -> str:
    """Drop case and separators, so that Review Text, reviewText and review_text are equal."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def name_words(name: str) -> set[str]:
    """Return a name's words, in lower case and without a plural s or a remark in brackets."""
    name = re.sub(r"\([^()]*\)", " ", unicodedata.normalize("NFKC", name[:200]))
    return {_singular(word.lower()) for word in _WORD.findall(name)}


def _singular(word: str) -> str:
    # A column named cats holds categories, and one named cat may be about cats.
    return word if word.endswith(("ss", "ies")) or word == "cats" else word.removesuffix("s")


def is_question(cell: str) -> bool:
    return cell.endswith(("?", "？", "؟", ":"))


def is_worded_as_question(name: str) -> bool:
    return len(name.split()) > (2 if is_question(name) else 5)


def path_of_annotations(name: str) -> str:
    """Give the start of a dotted name that lists a row's annotations, or "" if it has none."""
    found = _ANNOTATIONS.match(name) if "." in name else None
    return found[0] if found else ""


def holds_answers(name: str) -> bool:
    """Tell whether a column lists what annotators picked, even where each picks one label."""
    return bool(path_of_annotations(name)) or name.rpartition(".")[2] in ("choices", "accept")


def text_match(name: str) -> NameMatch:
    words = name_words(name)
    if is_worded_as_question(name):
        return _match_in_question(words, TEXT_WORDS, _RARER_TEXT_WORDS)
    if words & LABEL_WORDS or _GUESSES.search(name):  # review_score, label_text
        return NameMatch.NONE
    return _match(words, TEXT_WORDS, _RARER_TEXT_WORDS)


def label_match(name: str) -> NameMatch:
    words = name_words(name)
    if is_worded_as_question(name):
        return _match_in_question(words, LABEL_WORDS | {"rate"}, _RARER_LABEL_WORDS)
    if annotations := path_of_annotations(name):
        if name == annotations:  # team.responses
            return max(NameMatch.FAIR, label_match(name.rpartition(".")[0]))
        words = name_words(name.removeprefix(annotations))
    if _GUESSES.search(name):
        return NameMatch.NONE
    return _match(words - {"review"}, LABEL_WORDS, _RARER_LABEL_WORDS)


def match_of_path(path: str, match: Callable[[str], NameMatch]) -> NameMatch:
    """Match a nested field by the last part of its path."""
    if _GUESSES.search(path) or path.endswith(_MARKED_SPANS):
        return NameMatch.NONE
    return match(path.rpartition(".")[2])


def is_about_text(name: str) -> bool:
    """Tell whether a name is that of a title or the like, which is never guessed as the text."""
    words = set() if is_worded_as_question(name) else name_words(name)
    return bool(words & {"title", "headline", "summary", "subject", "reply", "name"})


def _match_in_question(words: set[str], usual: frozenset[str], rarer: frozenset[str]) -> NameMatch:
    """A question may name both roles, as in "Any comments on your rating?". Its answers decide."""
    if words & usual:
        return NameMatch.FAIR
    return NameMatch.WEAK if words & rarer else NameMatch.NONE


def _match(words: set[str], usual: frozenset[str], rarer: frozenset[str]) -> NameMatch:
    if not words & (usual | rarer) or any(map(_ABOUT.fullmatch, words)):
        return NameMatch.NONE
    if words <= usual:
        return NameMatch.USUAL
    return NameMatch.FAIR if words & usual or words <= rarer else NameMatch.WEAK


def is_own_output(names: list[str]) -> bool:
    """Tell whether these are the columns of a file that audit, predict, suggest or label wrote."""
    has_probabilities = any(name.startswith(("p_", "top_probabilities")) for name in names)
    is_predicted = has_probabilities and {"prediction", "confidence"} <= set(names)
    is_labelled = "label" in names and bool({"suggestion", "picked"} & set(names))
    is_label_list = names[:2] == ["label", "description"]
    return is_predicted or is_labelled or is_label_list or "audit_row" in names
