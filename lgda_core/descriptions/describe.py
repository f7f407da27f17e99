"""The describe stage: a few words for each label, whose mean vector guides the label attention."""

from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa

from lgda_core.artifacts import Dataset, Descriptions, Splits, Words
from lgda_core.descriptions.mining import ScoredWords, mine_words
from lgda_core.descriptions.names import name_words
from lgda_core.descriptions.segmenting import as_words
from lgda_core.descriptions.table import Description, read_description_words, write_descriptions
from lgda_core.errors import InputError
from lgda_core.labels import Labelling, count_labels
from lgda_core.parquet import coded_batches
from lgda_core.settings.schema import DescribeSettings
from lgda_core.stage_reports import Report
from lgda_core.text.tokenizer import Tokenizer
from lgda_core.text.vocabulary import Vocabulary

_WORDS_NAMED_IN_WARNING = 10


def describe_labels(
    data: Dataset,
    splits: Splits,
    words: Words,
    tokenizer: Tokenizer,
    own: Mapping[str, Sequence[str]],
    settings: DescribeSettings,
    out: Descriptions,
) -> Report:
    """`own` holds the user's phrases for some or all labels."""
    labelling, vocabulary = data.labelling(splits.rows("train")), Vocabulary.load(words.vocabulary)
    labels = list(count_labels(labelling, data.report.get("listed", {})))
    tokens = coded_batches(splits.tokens("train"))
    mined = mine_words(tokens, labelling, labels, vocabulary, settings.method, settings.k)

    descriptions: dict[str, Description] = {}
    unknown: list[str] = []
    for label, mined_words in zip(labels, mined, strict=True):
        if label in own:
            given = _own_words(label, own[label], tokenizer, vocabulary)
            descriptions[label] = [(word, None) for word in given]
            unknown += [word for word in given if not vocabulary.known_ids([word])]
        else:
            name = name_words(data.report.get("names", {}).get(label, label), tokenizer, vocabulary)
            descriptions[label] = _combine(name, mined_words, settings)
    write_descriptions(descriptions, out.table)

    if not unknown:
        return {}
    examples = ", ".join(unknown[:_WORDS_NAMED_IN_WARNING])
    warning = (
        f"{len(unknown)} of the words in your descriptions are not in the training texts' "
        f"vocabulary, and have no effect: {examples}."
    )
    return {"warnings": [warning]}


def mine_again(
    descriptions: Descriptions,
    tokens: Iterable[pa.Array],
    labelling: Labelling,
    vocabulary: Vocabulary,
    settings: DescribeSettings,
) -> dict[str, Description]:
    """Mine the words from other rows or labels. Those that were given, and not mined, stay."""
    given = read_description_words(descriptions.table, only_given=True)
    labels = list(count_labels(labelling, given))
    mined = mine_words(tokens, labelling, labels, vocabulary, settings.method, settings.k)
    return {
        label: _combine(given.get(label, []), words, settings)
        for label, words in zip(labels, mined, strict=True)
    }


def _combine(name: list[str], mined: ScoredWords, settings: DescribeSettings) -> Description:
    if settings.source == "mined" or not name:
        return mined
    if settings.source == "names":
        return [(word, None) for word in name]
    scores = dict(mined)
    words = list(dict.fromkeys([*name, *scores]))[: settings.k]
    return [(word, scores.get(word)) for word in words]


def _own_words(
    label: str, phrases: Sequence[str], tokenizer: Tokenizer, vocabulary: Vocabulary
) -> list[str]:
    words = []
    for phrase, tokens in zip(phrases, tokenizer.tokenize(phrases), strict=True):
        # A token such as "n't" could come apart if it were tokenised again, out of its context.
        words += [phrase] if phrase in vocabulary.ids else as_words(tokens, vocabulary)
    if not vocabulary.known_ids(words):
        raise InputError(
            f"No word of your description of {label!r} is in the training texts' vocabulary. "
            "Use words that the texts use, or leave the label out so that lgda describes it."
        )
    return words
