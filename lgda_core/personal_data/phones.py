"""Finds phone numbers in a text whose digits and dashes are ASCII.

Nearly any ten digits are a valid number in some country. So one without a country code must
also be laid out as a phone number, or follow a word such as "call".

Version 1 of the rules is kept for the models that were trained with it. It missed some national
layouts, cut numbers that start with 00 short, and joined the lines of a table.
"""

import re
from collections.abc import Iterator

from lgda_core.personal_data.patterns import Span, is_reference, lead_in

# The first character comes before the look-behinds, so that the search can skip quickly to it.
_START = re.compile(
    r"[(+\d](?:(?<![\d$€£¥%+].)(?<!\d[.,:/-].)|(?<=\()(?=\d{3}\)))"
    r"(?=(?:[ ()+./-]{0,5}+\d){6})"  # For speed: most numbers in a text are too short.
)
_FIRST_GROUP = re.compile(r"\(\+? ?(?:\d{1,3} )?\d{1,5}\)|(?:\+ ?)?\d{1,15}+")
# How a number starts if it is to be known by its layout.
_TELLING_START = re.compile(r"[(+]|0\d|1[ .-]?\(|(?:1[ .-]?)?\d{3}")
_NEXT_GROUP = re.compile(r"(?: ?[./-] ?| {1,2})?(?:\(\d{1,5}\)|\d{1,12}+)")
_NO_END = re.compile(r"\d|[.,:/-]\d|%")
_FEWEST_DIGITS, _MOST_DIGITS = 7, 15
_FEWEST_NATIONAL_DIGITS, _MOST_NATIONAL_DIGITS = 9, 12

_CUE = re.compile(
    r"""(?: \b(?:(?:tele|cell)?phone|tel|tél|t[eé]l[eé](?:phone|fono?)|mobile?|cell|fax|handy
               |whatsapp|call|ring|dial|(?:text|reach|contact)\ (?:me|us)|my\ number)\b
          | 电话|電話|手机|手機|携帯|전화|โทร|เบอร์|телефон|\bтел\b)
        (?:\W|\b(?:me|us|him|her|them|back|at|on|is|was|number|no|nr|nummer)\b|[号码番是为は])*\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_DATE_OR_AMOUNT = re.compile(
    r"""\(? (?: \d\d?([./-])\d\d?\1(?:19|20)\d\d | (?:19|20)\d\d([./-])\d\d?\2\d\d?
              | \d\d?([./])\d\d?\3\d\d ) (?:[ -].*)?       # perhaps with a time, or a second date
      | \d\d-\d\d-\d\d\ .* | \d\d?/\d\d?\ ?-\ ?\d\d?/.*
      | (?:19|20)\d\d\ ?[/-]\ ?(?:19|20)\d\d
      | \+?\d+\.\d+ | \+?\d{1,3}(?:[ .]\d{3})*[ .]000
    """,
    re.VERBOSE,
)
_NORTH_AMERICAN = re.compile(r"(?:1[ .-]?)?(?:\(\d{3}\)[ .-]?\d{3}[ .-]?|\d{3}[ .-]\d{3}[.-])\d{4}")
_LOOSELY_AMERICAN = re.compile(r"(?:1 )?\d{3} \d{3} (?!19|20)\d{4}")  # Not a citation's year.
_CHINESE_MOBILE = re.compile(r"1[3-9]\d(?:[ -]?\d{4}){2}")
_CHINESE_CHARACTER = re.compile("[\u4e00-\u9fff]")
# Countries where a national number starts with 0.
_REGIONS = ("GB", "DE", "FR", "NL", "CH", "TR", "IN", "AU", "NZ", "ZA", "JP", "KR", "CN", "TH")


def find_phones(text: str, given: str, rules: int) -> Iterator[Span]:
    """`given` is the same text with its line breaks."""
    done = 0
    for start in (match.start() for match in _START.finditer(text)):
        if start < done or not (ends := list(_ends(text, start))):
            continue
        is_announced = bool(_CUE.search(lead_in(text, start)))
        if not is_announced and not _TELLING_START.match(text, start):
            continue
        # More numbers may follow, so the longest run of groups is tried first.
        for end in reversed(ends):
            is_wrapped = rules > 1 and "\n" in given[start:end]
            if is_wrapped and not is_announced and text[start] not in "(+":
                continue
            if _is_phone(text, start, end, rules, is_announced=is_announced):
                yield start, end
                done = end
                break


def _ends(text: str, start: int) -> Iterator[int]:
    group, digits = _FIRST_GROUP.match(text, start), 0
    while group and (digits := digits + sum(map(str.isdigit, group[0]))) <= _MOST_DIGITS:
        if digits >= _FEWEST_DIGITS and not _NO_END.match(text, group.end()):
            yield group.end()
        group = _NEXT_GROUP.match(text, group.end())


def _is_phone(text: str, start: int, end: int, rules: int, *, is_announced: bool) -> bool:
    written, before = text[start:end], lead_in(text, start)
    groups = re.findall(r"\d+", written)
    digits = "".join(groups)
    if _DATE_OR_AMOUNT.fullmatch(written):
        return False
    if "+" in written and _is_possible(written):
        return True
    if is_announced:
        if rules > 1 and digits.startswith("00") and _is_possible(f"+{digits[2:]}"):
            return True
        return len(digits) <= _MOST_NATIONAL_DIGITS or " " not in written or "+" in written
    is_in_code = re.search(r"[A-Za-z]-?\Z", before) and written[0].isdigit()
    is_in_table = re.search(r"\d \Z", before) and not re.search(r"[(.-]", written)
    is_an_orders = "(" not in written and is_reference(text, start)
    if is_in_code or is_in_table or is_an_orders:
        return False
    if _NORTH_AMERICAN.fullmatch(written) or (rules > 1 and _has_own_layout(groups)):
        return True
    if _LOOSELY_AMERICAN.fullmatch(written):
        return _is_valid(digits, "US")
    if _CHINESE_MOBILE.fullmatch(written):
        is_among_chinese = bool(_CHINESE_CHARACTER.search(before + text[end : end + 2]))
        return (len(groups) > 1 or is_among_chinese) and _is_valid(digits, "CN")
    if digits.startswith(("00", "011")) and len(groups) > 1:  # As dialled from abroad.
        return _is_valid(digits, "GB") or _is_valid(digits, "US")
    return _has_national_layout(groups) and any(
        _is_valid(digits, region, mobile=len(groups) == 1) for region in _REGIONS
    )


def _has_own_layout(groups: list[str]) -> bool:
    """Tell whether a number is valid in a country that writes it in just these groups."""
    import phonenumbers

    digits = "".join(groups)
    if len(groups) == 1 or len(digits) < _FEWEST_NATIONAL_DIGITS or not re.match("0[1-9]", digits):
        return False
    numbers = (phonenumbers.parse(digits, each) for each in _REGIONS if _is_valid(digits, each))
    national = phonenumbers.PhoneNumberFormat.NATIONAL
    layouts = (phonenumbers.format_number(number, national) for number in numbers)
    return any(re.findall(r"\d+", layout) == groups for layout in layouts)


def _has_national_layout(groups: list[str]) -> bool:
    """Tell whether there is an area code with its 0, and then groups that do not shrink."""
    lengths = list(map(len, groups))
    most = _MOST_NATIONAL_DIGITS if len(groups) == 2 else _MOST_NATIONAL_DIGITS - 1
    if not re.match("0[1-9]", groups[0]) or not _FEWEST_NATIONAL_DIGITS <= sum(lengths) <= most:
        return False
    if len(groups) == 1:
        return True
    return lengths[0] <= 5 and (len(groups) == 2 or lengths[-2] <= lengths[-1] <= 4)


def _is_possible(written: str) -> bool:
    """Tell whether an international number has a length that its country uses."""
    import phonenumbers

    try:
        number = phonenumbers.parse(written)
    except phonenumbers.NumberParseException:
        return False
    reason = phonenumbers.is_possible_number_with_reason(number)
    return reason == phonenumbers.ValidationResult.IS_POSSIBLE


def _is_valid(digits: str, region: str, *, mobile: bool = False) -> bool:
    import phonenumbers

    try:
        kind = phonenumbers.number_type(phonenumbers.parse(digits, region))
    except phonenumbers.NumberParseException:
        return False
    kinds = phonenumbers.PhoneNumberType
    return kind == kinds.MOBILE if mobile else kind != kinds.UNKNOWN
