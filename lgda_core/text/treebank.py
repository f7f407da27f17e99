"""The default tokenizer: one regular expression in the manner of the Penn Treebank."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain

from lgda_core.text.characters import (
    FLAG_HALF,
    INVISIBLE,
    JOINER,
    KEYCAP,
    LETTER,
    MARK,
    SYMBOL,
    escaped_spans,
    normalise,
    outline,
    respell,
    unescape,
)

# Raise it when a text would give other tokens, here or in characters.py, and keep the earlier
# rules for the models that have them. Version 2 merges the Turkish i's. Version 3 reads HTML's
# entities as their characters, and drops an emoji's skin tone.
RULES_VERSION = 3

_IN_WORD = f"a-z0-9_{LETTER}{MARK}"
_END = f"(?![{_IN_WORD}])"
_CLITIC = f"(?:s|re|ve|ll|d|m){_END}"
_DECORATION = f"[{MARK}{INVISIBLE}]*"

# The look-arounds hand back the last character where it starts n't or a keycap emoji.
_WORD_PART = f"[{_IN_WORD}]+ (?<! n(?='t{_END}) ) (?! (?<=[0-9]){INVISIBLE}?{KEYCAP} )"
_WORD_LINK = rf"""(?:
      [-&]                                      # well-made, at&t
    | '(?!{_CLITIC})                            # o'clock
    | (?<=[0-9]) [.,:/] (?=[0-9])               # 3.5, 1,000, 10:30, 1/2
    | \. (?=(?:com|org|net|edu|gov){_END})      # example.com
    | [{INVISIBLE}{JOINER}]+
)"""

# The first rule that matches wins. To keep the time linear, a rule that can fail after reading
# far ahead is either bounded, or followed by one that takes what it read.
_TOKEN = re.compile(
    rf"""
      can(?=not{_END})
    | [a-z]++ $                                 # most words; only here for speed
    | (?:https?://|www\.) [{_IN_WORD}!#-/:;=?@~]* [{_IN_WORD}/]
    | [{_IN_WORD}] [{_IN_WORD}.+-]{{0,63}}+ @ [{_IN_WORD}-]{{1,63}}+ (?:\.[{_IN_WORD}-]+)+
    | [a-z] (?:\.[a-z]{_END})+ \.?              # u.s., e.g.
    | (?:mrs?|ms|dr|prof|jr|sr|vs|etc|inc|ltd|corp) \. (?!\.)
    | n't{_END}
    | '{_CLITIC}
    | [0-9#*] {INVISIBLE}? {KEYCAP}
    | {_WORD_PART} (?:{_WORD_LINK} {_WORD_PART})*
    | \.{{2,}} | -{{2,}}
    | [:;] -? [()dp] {_END}                     # :-)
    | {FLAG_HALF}{{2}}
    | {SYMBOL} {_DECORATION} (?:{JOINER} {SYMBOL} {_DECORATION})*
    | [^\x00-\x20\x7f{INVISIBLE}{JOINER}] {MARK}*
    """,
    re.VERBOSE,
)


class TreebankTokenizer:
    """Splits words, clitics and punctuation; a script without spaces gives single characters."""

    def __init__(self, rules: int = RULES_VERSION) -> None:
        self._rules = rules

    @property
    def identity(self) -> dict[str, str]:
        return {"name": "treebank", "rules": str(self._rules)}

    def tokenize(self, texts: Sequence[str]) -> list[list[str]]:
        # No rule looks across whitespace, so each distinct word between spaces is split once.
        # Equal tokens then share one string, too.
        split_once = cache(self.split_word)
        return [list(chain.from_iterable(map(split_once, text.split()))) for text in texts]

    def spans(self, text: str) -> list[tuple[int, int]]:
        return escaped_spans(text, _spans(unescape(text))) if self._rules > 2 else _spans(text)

    def split_word(self, text: str) -> list[str]:
        text = unescape(text) if self._rules > 2 else text
        if text.isascii():
            return _TOKEN.findall(text.lower())
        return [respell(normalise(text[start:end]), self._rules) for start, end in _spans(text)]


def _spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _TOKEN.finditer(outline(text))]
