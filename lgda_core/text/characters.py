"""Character classes for the tokenizer's pattern, and the normalisation of tokens."""

import html
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from html.entities import html5

# Python's `re` knows neither marks nor scripts. So in a text's outline each character beyond
# ASCII is replaced by one of these stand-ins, which a pattern can name.
LETTER = "é"
MARK = "\u0301"
SYMBOL = "§"  # Stands alone: punctuation, an emoji, a character of a script without spaces.
FLAG_HALF = "\U0001f1e6"
KEYCAP = "\u20e3"
JOINER = "\u200d"
INVISIBLE = "\u00ad"

# Each script is known by how its letters' Unicode names begin.
_SCRIPTS_WITHOUT_SPACES = (
    *("CJK ", "IDEOGRAPHIC ", "BOPOMOFO ", "HIRAGANA ", "KATAKANA", "YI "),
    *("THAI ", "LAO ", "KHMER ", "MYANMAR ", "TIBETAN ", "TAI ", "JAVANESE ", "BALINESE "),
)
_HEBREW_ABBREVIATION_SIGNS = "׳״"
_ZERO_WIDTH_SPACE = "\u200b"
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_FLAG_TAGS = range(0xE0020, 0xE0080)
_FLAG_HALVES = range(0x1F1E6, 0x1F200)

# Only with its semicolon, as &copy=1 may be part of an address. Some are escaped twice: &amp;#39;
_ENTITY = re.compile(r"&(?:amp;)*(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[0-9A-Za-z]{2,31};)")
_WITHOUT_SKIN_TONES = dict.fromkeys(_SKIN_TONES)

# Unicode's own limit for stream-safe text. Normalising a longer run takes quadratic time.
_MOST_MARKS = 30

_PLAIN_PUNCTUATION = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ´′\u1ffd", "'")
    | dict.fromkeys("“”„‟″", '"')
    | dict.fromkeys("‐‑−־", "-")
    | dict.fromkeys("‒–—―", "--")
)
# Soft hyphens, direction marks and the like change how a word is drawn, not which word it is.
_DIRECTION_MARKS = [0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)
_DRAWING_HINTS = dict.fromkeys([0x00AD, 0x2060, 0xFEFF, *_DIRECTION_MARKS, *_VARIATION_SELECTORS])


def unescape(text: str) -> str:
    """Replace HTML's entities, such as &#39; and &amp;, by their characters."""
    return _ENTITY.sub(_unescaped, text) if "&" in text else text


def escaped_spans(text: str, spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Map spans of `unescape(text)` to `text`. An entity's character covers all of it."""
    sources: list[tuple[int, int]] = []  # Of each unescaped character.
    done = 0
    for entity in _ENTITY.finditer(text):
        if (characters := _unescaped(entity)) != entity[0]:
            sources += [(at, at + 1) for at in range(done, entity.start())]
            sources += [entity.span()] * len(characters)
            done = entity.end()
    if not done:
        return list(spans)
    sources += [(at, at + 1) for at in range(done, len(text))]
    return [(sources[start][0], sources[end - 1][1]) for start, end in spans]


def _unescaped(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name}") if name.startswith("#") else html5.get(name, entity[0])


def respell(token: str, rules: int) -> str:
    """Merge the spellings of a normalised token that this version of the rules counts as one."""
    if rules > 2:
        token = token.translate(_WITHOUT_SKIN_TONES) or token
    return merge_turkish_i(token) if rules > 1 else token


def merge_turkish_i(token: str) -> str:
    """Spell each i of a normalised token alike.

    I is the capital of ı in Turkish and of i elsewhere, and a word does not tell its language.
    """
    return token.replace("ı", "i").replace("i\u0307", "i")


@lru_cache(maxsize=2**16)
def lacks_spaces(token: str) -> bool:
    """Tell whether a token starts with a letter of a script that has no spaces between words."""
    if token.isascii() or unicodedata.category(token[0])[0] not in "LM":
        return False
    return unicodedata.name(token[0], "").startswith(_SCRIPTS_WITHOUT_SPACES)


@lru_cache(maxsize=2**16)
def normalise(token: str) -> str:
    """Spell a token in lower case and NFKC, with plain quotes and dashes and no whitespace."""
    # Translate twice: NFKC would decompose ´ before we saw it, and produces further dashes.
    token = unicodedata.normalize("NFKC", token.translate(_PLAIN_PUNCTUATION))
    token = token.translate(_PLAIN_PUNCTUATION).lower()
    # A small letter may compose with a mark where its capital could not.
    token = unicodedata.normalize("NFC", token)
    # Deleting comes last, as it can join runs of marks into one that is slow to normalise.
    return "".join(token.translate(_DRAWING_HINTS).split())


def outline(text: str) -> str:
    """Give a text of the same length in lower-case ASCII and stand-ins, so offsets carry over."""
    stand_ins = text.translate(_STAND_INS)
    return stand_ins.replace(MARK * (_MOST_MARKS + 1), MARK * _MOST_MARKS + " ")


def _stand_in(character: str) -> str:
    code = ord(character)
    category = unicodedata.category(character)
    if character.isspace() or character == _ZERO_WIDTH_SPACE or category in ("Cc", "Cs"):
        return " "
    if character in (JOINER, KEYCAP):
        return character
    if code in _FLAG_HALVES:
        return FLAG_HALF
    if code in _SKIN_TONES or code in _FLAG_TAGS:
        return MARK
    if category == "Cf" or code in _DRAWING_HINTS:
        return INVISIBLE

    # A full-width or styled form acts as the character that it stands for.
    plain = normalise(character)
    if len(plain) == 1 and plain.isascii():
        return plain
    if len(plain) == 1 and category == "Lm":  # Half-width kana write their marks as letters.
        category = unicodedata.category(plain)
    if category == "Nd":
        return "0"
    if category.startswith("M"):
        return MARK
    if unicodedata.name(plain[0], "").startswith(_SCRIPTS_WITHOUT_SPACES):
        return SYMBOL
    if category.startswith("L") or character in _HEBREW_ABBREVIATION_SIGNS:
        return LETTER
    return SYMBOL


class _StandIns(dict[int, str]):
    """A table for `str.translate`, filled on demand: all of Unicode would take seconds."""

    def __missing__(self, code: int) -> str:
        self[code] = _stand_in(chr(code))
        return self[code]


_STAND_INS = _StandIns()
