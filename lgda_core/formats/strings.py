"""Makes a text the same string in every format and on every system. Exports carry this file."""

import re
import unicodedata

_LINE_END = re.compile(r"\r\n?")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def clean_string(text: str) -> str:
    if "\r" in text:
        text = _LINE_END.sub("\n", text)
    if "\0" in text:
        text = text.replace("\0", "")
    if not text.isascii():
        text = unicodedata.normalize("NFC", without_lone_surrogates(text).replace("\ufeff", ""))
    return text.strip()


def without_lone_surrogates(text: str) -> str:
    """A text cut in the middle of an emoji leaves half a pair, which no file can hold."""
    try:
        text.encode()  # Far quicker than searching.
    except UnicodeEncodeError:
        return _LONE_SURROGATE.sub("\ufffd", text)
    return text
