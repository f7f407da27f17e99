"""Puts placeholders in the place of personal data."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache, partial
from typing import NamedTuple

from lgda_core.personal_data.patterns import Span, find_cards, find_emails, find_ibans
from lgda_core.personal_data.phones import find_phones


class Kind(NamedTuple):
    noun: str
    placeholder: str  # One token, and no word of the texts.


# Where two finds overlap, the earlier kind wins.
KINDS = {
    "email": Kind("e-mail address", "EMAIL_ADDRESS"),
    "iban": Kind("IBAN", "IBAN_NUMBER"),
    "card": Kind("card number", "CARD_NUMBER"),
    "phone": Kind("phone number", "PHONE_NUMBER"),
}
# A stored model keeps the rules that it was trained with, so that its predictions never change.
RULES = 2
PACKAGES = ("phonenumberslite", "python-stdnum")

# Few texts have this or an at sign, and those tests are far quicker than the search.
_MANY_DIGITS = re.compile(r"\d(?:[^\w,]{0,3}[\dー]){6}")
# Quicker still: in UTF-8, so many digits leave seven bytes once the rest of ASCII is deleted.
_ASCII_BUT_DIGITS = bytes(code for code in range(128) if not chr(code).isdigit())
_NOT_PLAIN = re.compile("[^ -~]")


class Found(NamedTuple):
    start: int
    end: int
    kind: str


def find_personal_data(text: str, rules: int = RULES) -> list[Found]:
    """List what a text holds of every kind, in order."""
    kinds = list(KINDS) if _has_many_digits(text) else []
    if not kinds and "@" not in text and "＠" not in text:
        return []
    plain, found = _NOT_PLAIN.sub(lambda match: _as_ascii(match[0]), text), []
    finders = {"email": find_emails, "iban": find_ibans, "card": find_cards}
    finders["phone"] = partial(find_phones, given=text, rules=rules)
    # A find is masked for the later finders. A semicolon also ends the reach of a word such as
    # "order", which in "order ann@example.com 4111..." says nothing about the number.
    mask = ";" if rules > 1 else "\0"
    for name in kinds or ["email"]:
        segments, done = [], 0
        for start, end in finders[name](plain):
            if start >= done:
                found.append(Found(start, end, name))
                segments += [plain[done:start], mask * (end - start)]
                done = end
        plain = "".join(segments) + plain[done:]
    return sorted(found)


def _has_many_digits(text: str) -> bool:
    left = text.encode(errors="replace").translate(None, _ASCII_BUT_DIGITS)
    return len(left) >= 7 and bool(_MANY_DIGITS.search(text))


def redact(
    text: str, kinds: Collection[str], counts: Counter[str] | None = None, rules: int = RULES
) -> str:
    """Replace these kinds. `counts` is raised by what was found, of any kind."""
    if not kinds and counts is None:
        return text
    segments, done = [], 0
    for start, end, kind in find_personal_data(text, rules):
        if counts is not None:
            counts[kind] += 1
        if kind in kinds:
            segments += [text[done:start], KINDS[kind].placeholder]
            done = end
    return "".join(segments) + text[done:]


def original_spans(
    text: str, kinds: Collection[str], spans: Iterable[Span], rules: int = RULES
) -> list[Span]:
    """Map spans of the redacted text to `text`. A placeholder covers its value."""
    replaced = [each for each in find_personal_data(text, rules) if each.kind in kinds]
    starts, shift = [], 0  # Of the placeholders, in the redacted text.
    for start, end, kind in replaced:
        starts.append(start + shift)
        shift += len(KINDS[kind].placeholder) - (end - start)

    def source_of(offset: int) -> Span:
        """Give the span that one character of the redacted text came from."""
        index = bisect_right(starts, offset) - 1
        if index < 0:
            return offset, offset + 1
        start, end, kind = replaced[index]
        past = offset - starts[index] - len(KINDS[kind].placeholder)
        return (start, end) if past < 0 else (end + past, end + past + 1)

    return [(source_of(start)[0], source_of(end - 1)[1]) for start, end in spans]


@cache
def _as_ascii(character: str) -> str:
    """Give the ASCII for a digit, a dash, a space or a full-width form, and others unchanged."""
    plain = unicodedata.normalize("NFKC", character)
    if character.isdecimal():
        plain = str(int(character))
    elif unicodedata.category(character) == "Pd" or character in "−ー":
        plain = "-"
    elif character.isspace() or unicodedata.category(character) == "Cf":
        plain = " "
    return plain if len(plain) == 1 and plain.isascii() else character
