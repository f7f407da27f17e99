import random
from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lgda_core.descriptions import keywords
from lgda_core.descriptions.mining import mine_words
from lgda_core.descriptions.terms import find_terms, spell
from lgda_core.text.treebank import TreebankTokenizer
from lgda_core.text.vocabulary import FIRST_WORD, Vocabulary

TOKENIZER = TreebankTokenizer()
NOUNS = [f"thing{a}{b}" for a in "abcdefghijklmnopqrst" for b in "abcdefghijklmnopqrst"]
CLAUSES = {
    "bad": ["it was flimsy", "it was not sturdy", "not sturdy", "just not sturdy", "I paid 98"],
    "good": ["it is lovely", "it is sturdy", "very sturdy", "it is not noisy"],
}


def mine(texts, labelling, k=20):
    tokens = TOKENIZER.tokenize(texts)
    vocabulary = Vocabulary(list(Counter(token for text in tokens for token in text)))
    labels = sorted({label for row in labelling for label in row})
    batches = [pa.array(tokens, pa.list_(pa.string()))]
    mined = mine_words(batches, labelling, labels, vocabulary, "log-odds", k)
    terms = [[term for term, _ in own] for own in mined]
    return dict(zip(labels, terms, strict=True)), vocabulary


@pytest.fixture(scope="module")
def reviews():
    generator, texts, labelling = random.Random(0), [], []
    for label in ["bad", "good", "good"] * 200:
        nouns = generator.sample(NOUNS, 3)
        clause = generator.choice(CLAUSES[label])
        texts.append("The {} of the {}. {}. It was the {}.".format(*nouns[:2], clause, nouns[2]))
        labelling.append([label])
    texts[0] += " Meh" * 50
    return texts, labelling


def test_a_description_has_no_function_word_no_number_and_no_word_of_one_text(reviews):
    described, _ = mine(*reviews)
    assert "flimsy" in described["bad"][:3]
    assert "lovely" in described["good"][:3]
    assert not {"was", "the", "it", "is", "98", "meh", "."} & {*described["bad"]}
    assert not {"is", "very"} & {*described["good"]}


def test_a_phrase_is_kept_where_it_says_more_than_its_words(reviews):
    described, _ = mine(*reviews)
    assert "not sturdy" in described["bad"]
    assert "was flimsy" not in described["bad"]


def test_a_fixed_expression_replaces_its_words():
    texts = [f"Our prime minister. {noun}." for noun in NOUNS[:9]]
    texts += [f"Our {noun}." for noun in NOUNS]
    described, _ = mine(texts, [["politics"]] * 9 + [["other"]] * len(NOUNS))
    assert described["politics"][0] == "prime minister"
    assert not {"prime", "minister"} & set(described["politics"])


def test_a_word_is_not_replaced_by_itself_with_an_article():
    described, _ = mine(["the courier", "my refund"] * 9, [["late"], ["money"]] * 9)
    assert (described["late"][0], described["money"][0]) == ("courier", "refund")


def test_a_model_reads_every_token_of_a_phrase():
    assert spell(["did", "n't", "fit"]) == "didn't fit"
    vocabulary = Vocabulary(["did", "n't", "fit", "o'clock"])
    assert vocabulary.known_ids(["didn't fit", "o'clock"]) == [2, 3, 4, 5]


def test_a_sample_of_a_large_corpus_keeps_the_rare_label(reviews, monkeypatch):
    monkeypatch.setattr(keywords, "_TEXTS", 90)
    texts, labelling = reviews
    described, _ = mine([*texts, "Refund.", "A refund."], [*labelling, ["rare"], ["rare"]])
    assert described["rare"][0] == "refund"


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", ",", "7"]), max_size=8), min_size=1))
def test_terms_are_counted_as_a_plain_loop_counts_them(texts):
    vocabulary = Vocabulary(["a", "b", "c", ",", "7"])
    ids, lengths = vocabulary.encode_column(pa.array(texts, pa.list_(pa.string())))
    terms = find_terms(ids, lengths, vocabulary, longest=3)
    found = {
        tuple(vocabulary.words[word - FIRST_WORD] for word in words if word): count
        for words, count in zip(terms.word_ids, terms.in_text.sum(axis=0), strict=True)
        if count
    }
    runs = [
        [tuple(text[at : at + size]) for size in (1, 2, 3) for at in range(len(text) - size + 1)]
        for text in texts
    ]
    uses = Counter(run for text in runs for run in text)
    assert found == {
        run: sum(run in text for text in runs)
        for run in uses
        if "".join(run).isalpha() and (len(run) == 1 or uses[run] > 1)
    }
    mine([" ".join(text) for text in texts], [[str(row % 2)] for row in range(len(texts))])
