"""Finds e-mail addresses, card numbers and IBANs in a text whose digits and dashes are ASCII."""

import re
from collections.abc import Iterator
from functools import cache

Span = tuple[int, int]

# The letters of scripts with spaces. Japanese or Thai may touch an address on either side.
_LETTER = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f\u1e00-\u1eff"
_MAILBOX_BACKWARDS = re.compile(rf"(?:[{_LETTER}0-9_%+-]|[.'](?=[{_LETTER}0-9]))+")
_DOMAIN = re.compile(rf"@(?:[{_LETTER}0-9-]{{1,63}}+\.){{1,8}}[{_LETTER}]{{2,24}}+")
_LONGEST_MAILBOX = 64
_IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")  # As in logo@2x.png

_GAP = r"[ .-]{1,3}"
_CARD_LAYOUTS = (
    rf"\d{{4}}(?:{_GAP}\d{{4}}){{3}}{_GAP}\d{{3}}",
    rf"\d{{4}}(?:{_GAP}\d{{4}}){{3}}",
    rf"\d{{4}}(?:{_GAP}\d{{4}}){{2}}{_GAP}\d{{2,3}}",
    rf"\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}",
    r"\d{14,19}",
)
_CARDS = [re.compile(rf"{layout}(?!\d)") for layout in _CARD_LAYOUTS]
_CARD_START = re.compile(r"[2-6](?<!\d.)(?<!\d[.].)\d{3}")
# One number in ten passes the Luhn check by chance, so the issuer and the length must fit too.
_ISSUED = re.compile(
    r"""
      4 \d{15} (\d{3})?                 # Visa
    | (5\d | 2[2-7]) \d{14}             # Mastercard, Maestro, Mir
    | 3[47] \d{13}                      # American Express
    | 3[0689] \d{12} (\d{2})?           # Diners Club
    | 35 \d{14}                         # JCB
    | 6 \d{15,18}                       # Discover, UnionPay, RuPay, Maestro
    """,
    re.VERBOSE,
)

_IBAN_START = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]{2} ?\d\d")
_IBAN_GROUP = re.compile(r"[ -]{0,2}[A-Za-z0-9]{1,30}+")

_REFERENCE = re.compile(
    r"""(?: (?:\b(?:order|invoice|tracking|ref|reference|ticket|case|booking|confirmation|serial
                 |sku|isbn|imei|item|part|model|transaction|parcel|shipment|id)\b
             |订单|单号|注文|伝票|คำสั่งซื้อ)
            (?:[^\w.,;!?。、]|\b(?:number|no|nr|id|code|is|was)\b|(?<=no|nr|ef)\.|[号番是为は])*
          | \#\ ?)\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_LEAD_IN = 32  # Characters.


def lead_in(text: str, start: int) -> str:
    return text[max(0, start - _LEAD_IN) : start]


def is_reference(text: str, start: int) -> bool:
    """Tell whether the words before a number say that it is an order's, or the like."""
    before = lead_in(text, start)
    return bool(_REFERENCE.search(before)) and "card" not in before.lower()


def find_emails(text: str) -> Iterator[Span]:
    for domain in _DOMAIN.finditer(text):
        at = domain.start()
        mailbox = _MAILBOX_BACKWARDS.match(text[max(0, at - _LONGEST_MAILBOX) : at][::-1])
        if mailbox and not domain[0].lower().endswith(_IMAGE_ENDINGS):
            yield at - mailbox.end(), domain.end()


def find_cards(text: str) -> Iterator[Span]:
    from stdnum import luhn

    for start in (match.start() for match in _CARD_START.finditer(text)):
        for number in filter(None, (layout.match(text, start) for layout in _CARDS)):
            digits = re.sub(r"\D", "", number[0])
            is_card = _ISSUED.fullmatch(digits) and luhn.is_valid(digits)
            # In a card's own groups it is one, whatever word comes before.
            if is_card and (number[0] != digits or not is_reference(text, start)):
                yield number.span()
                break


def find_ibans(text: str) -> Iterator[Span]:
    from stdnum import iban

    for start in _IBAN_START.finditer(text):
        end, compact = start.end(), start[0].replace(" ", "")
        length = _iban_length(compact[:2].upper())
        while len(compact) < length and (group := _IBAN_GROUP.match(text, end)):
            end, compact = group.end(), compact + group[0].lstrip(" -")
        if len(compact) == length and iban.is_valid(compact, check_country=False):
            yield start.start(), end


@cache
def _iban_length(country: str) -> int:
    """Give 0 if the country has no IBANs. The registry writes a layout as in 4!a6!n8!n."""
    from stdnum import numdb

    layout = numdb.get("iban").info(country)[0][1].get("bban")
    return 4 + sum(map(int, re.findall(r"\d+", layout))) if layout else 0
