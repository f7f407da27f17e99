import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lgda_core.text.characters import normalise, respell
from lgda_core.text.tokenize import tokenize_column
from lgda_core.text.treebank import TreebankTokenizer

FAMILY = "👨\u200d👩\u200d👧"
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"

# Random characters alone would seldom reach the rules for clitics, addresses and emoji.
PIECES = [
    *["n't", "'s", "can", "not", "www.", "http://", ".com", "u.s", "Mr", "ΟΔΟΣ", FAMILY],
    *"aZ19 \n.,:-@'’()éİ我ก\u0e33한ﬁ½…¨🇫🏽\u0301\u200d\u00ad\ufe0f\u20e3\x00\ud800",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=25).map("".join)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def tokens_of(text: str) -> list[str]:
    return TreebankTokenizer().tokenize([text])[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I don't, can't and WON'T", "i do n't , ca n't and wo n't"),
        ("It's Ann's; we're, I'd, you'll", "it 's ann 's ; we 're , i 'd , you 'll"),
        ("shouldn't've cannot cannoli", "should n't 've can not cannoli"),
        ("o'clock, the girls' 'sale'", "o'clock , the girls ' ' sale '"),
        ("do n't say it 's so", "do n't say it 's so"),
        ("$3.50 for 1,000 at 10:30, 1/2 off.", "$ 3.50 for 1,000 at 10:30 , 1/2 off ."),
        ("The U.S. (e.g. Dr. Li)", "the u.s. ( e.g. dr. li )"),
        ("well-made--or not...fine.Then", "well-made -- or not ... fine . then"),
        ("AT&T and/or 50%!!", "at&t and / or 50 % ! !"),
        ("(see https://a.org/x?y=1&z=2).", "( see https://a.org/x?y=1&z=2 ) ."),
        ("Ann.Li+x@mail.co.uk, shop.com.", "ann.li+x@mail.co.uk , shop.com ."),
        ("fits :-) note:done", "fits :-) note : done"),
        ("“Don’t” — it´s…", "\" do n't \" -- it 's ..."),
        ("ＤＯＮ＇Ｔ　３．５ ﬁne", "do n't 3.5 fine"),
        ("\ufeffco\u00adoperate a\x00b\u200bc", "cooperate a b c"),
    ],
)
def test_english_is_split_in_the_treebank_manner(text: str, expected: str) -> None:
    assert tokens_of(text) == expected.split()


@pytest.mark.parametrize(
    "word",
    [
        "Déjà",
        "Straße",
        "Việt",
        "Всё",
        "ΟΔΟΣ",
        "مَرْحَبًا",
        "می\u200cروم",
        "שָׁלוֹם",
        "צה״ל",
        "हिन्दी",
        "한국어",
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_words_of_scripts_with_spaces_stay_whole(word: str, form) -> None:
    expected = unicodedata.normalize("NFC", word.lower())
    assert tokens_of(unicodedata.normalize(form, f"({word})")) == ["(", expected, ")"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("送餐很快，好吃！", "送 餐 很 快 , 好 吃 !"),
        ("用iPhone15付了3.5元👍ok", "用 iphone15 付 了 3.5 元 👍 ok"),
        ("见www.a.cn吧𠮷", "见 www.a.cn 吧 𠮷"),
        ("人々がコーヒーﾊﾞｽ", "人 々 が コ ー ヒ ー バ ス"),
        ("ที่นี่ok", "ที่ นี่ ok"),
        ("ດີຫລາຍ", "ດີ ຫ ລ າ ຍ"),
        ("ខ្មែរ", "ខ្ មែ រ"),
        ("မြန်မာ", "မြ န် မာ"),
    ],
)
def test_scripts_without_spaces_give_a_token_a_character(text: str, expected: str) -> None:
    assert tokens_of(text) == expected.split()


def test_an_emoji_sequence_is_one_token() -> None:
    emoji = ["👍", FAMILY, "🇫🇷", "🇩🇪", SCOTLAND, "😀", "😀"]
    assert tokens_of("a" + "".join(emoji) + "b") == ["a", *emoji, "b"]
    assert tokens_of("❤\ufe0f❤top1\ufe0f\u20e3") == ["❤", "❤", "top", "1\u20e3"]


def test_a_skin_tone_is_no_part_of_an_emoji() -> None:
    assert tokens_of("👍🏽👍🏿 🤦🏻\u200d♀\ufe0f 🏽") == ["👍", "👍", "🤦\u200d♀", "🏽"]


@pytest.mark.parametrize(
    ("text", "tokens", "pieces"),
    [
        ("I don&#39;t", "i do n't", "I do n&#39;t"),
        ("won&amp;#x27;t it&rsquo;s", "wo n't it 's", "wo n&amp;#x27;t it &rsquo;s"),
        ("Caf&eacute;&nbsp;B&amp;B&#1;", "café b&b", "Caf&eacute; B&amp;B"),
        ("&lt;&notes; &copy=1", "< & notes ; & copy = 1", "&lt; & notes ; & copy = 1"),
    ],
)
def test_an_html_entity_is_read_as_its_character(text: str, tokens: str, pieces: str) -> None:
    assert tokens_of(text) == tokens.split()
    assert tokenize_column(pa.array([text]), TreebankTokenizer()).to_pylist() == [tokens.split()]
    assert [text[start:end] for start, end in TreebankTokenizer().spans(text)] == pieces.split()


def test_spans_point_into_the_text_as_given() -> None:
    text = " İ ﬁne\tcafe\u0301 DON’T 好😀"
    pieces = [text[start:end] for start, end in TreebankTokenizer().spans(text)]
    assert pieces == ["İ", "ﬁne", "cafe\u0301", "DO", "N’T", "好", "😀"]


def test_every_text_gets_a_list_of_its_own() -> None:
    tokens = TreebankTokenizer().tokenize(["a", "", " \n", "a"])
    assert tokens == [["a"], [], [], ["a"]]
    assert tokens[0] is not tokens[3]


def test_an_endless_run_of_marks_is_cut_into_short_tokens() -> None:
    assert max(map(len, tokens_of("a" + "\u0301\u0316" * 5000))) <= 31


@seeded
@given(TEXTS)
def test_spans_and_tokens_agree(text: str) -> None:
    spans = TreebankTokenizer().spans(text)
    tokens = tokens_of(text)
    assert tokens == [respell(normalise(text[start:end]), 3) for start, end in spans]
    assert all(token.split() == [token] for token in tokens)
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)


@seeded
@given(st.lists(TEXTS | st.sampled_from(["can\x1cnot a\xa0b\u2003c\x85d", " "]), min_size=1))
def test_a_column_gives_the_same_tokens_as_its_texts(texts: list[str]) -> None:
    storable = [text.encode(errors="replace").decode() for text in texts]
    column = pa.array(["left out", *storable]).slice(1)
    tokens = tokenize_column(column, TreebankTokenizer())
    assert tokens.to_pylist() == [tokens_of(text) for text in storable]


@seeded
@given(TEXTS)
def test_no_letter_or_digit_is_lost(text: str) -> None:
    covered = {at for start, end in TreebankTokenizer().spans(text) for at in range(start, end)}
    assert {at for at, character in enumerate(text) if character.isalnum()} <= covered


@seeded
@given(TEXTS)
def test_composed_and_decomposed_texts_give_the_same_tokens(text: str) -> None:
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert tokens_of(composed) == tokens_of(decomposed)
