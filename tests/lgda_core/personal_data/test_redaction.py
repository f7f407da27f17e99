"""The card numbers are the issuers' test numbers, and the IBANs their registry's examples."""

import time

import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lgda_core.personal_data.redaction import KINDS, original_spans, redact
from lgda_core.text.treebank import TreebankTokenizer

VALUES = {
    "EMAIL_ADDRESS": [
        *("ann.o'neil+shop@mail.example.co.uk", "JOSÉ_2@example.org", "ｔａｒｏ＠example.jp"),
        "2025550143@example.com",
    ],
    "CARD_NUMBER": [
        *("4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "3782 822463 10005"),
        *(
            "6011.0009.9013.9424",
            "4242\u00a04242\u00a04242\u00a04242",
            "３５３０１１１３３３３０００００",
        ),
    ],
    "IBAN_NUMBER": [
        *("DE89 3704 0044 0532 0130 00", "GB29NWBK60161331926819", "nl91 abna 0417 1643 00"),
        *("FR14 2004 1010 0505 0001 3M02 606", "BE68-5390-0754-7034", "NO93 8601 1117 947"),
    ],
    "PHONE_NUMBER": [
        *("+44 20 7946 0958", "+44 (0)7700 900123", "+12025550143", "+49 30/901820"),
        *("(202) 555-0143", "202-555-0143", "1.202.555.0143", "202 555 0143", "020 7946 0958"),
        *("07400123456", "06 12 34 56 78", "090ー1234ー5678", "138 0013 8000", "0044 20 7946 0958"),
    ],
}
CASES = [(value, placeholder) for placeholder, values in VALUES.items() for value in values]
COUNTRIES = [
    "US",
    "CA",
    "GB",
    "DE",
    "FR",
    "NL",
    "CH",
    "TR",
    "IN",
    "AU",
    "NZ",
    "ZA",
    "JP",
    "KR",
    "CN",
    "TH",
]
CONTEXTS = ["{}", "It is {}, thanks.", "Use <{}>.", "On {} 12/25 or later", "連絡は{}まで"]


@pytest.mark.parametrize(("value", "placeholder"), CASES)
def test_a_value_is_replaced_whole_wherever_it_stands(value, placeholder):
    for context in CONTEXTS[: 3 if value.startswith("+49") else None]:
        assert redact(context.format(value), KINDS) == context.format(placeholder)


@pytest.mark.parametrize("country", COUNTRIES)
@pytest.mark.parametrize("kind", ["MOBILE", "FIXED_LINE"])
def test_each_countrys_example_numbers_are_found_in_every_form(country, kind):
    number = phonenumbers.example_number_for_type(
        country, getattr(phonenumbers.PhoneNumberType, kind)
    )
    national, *others = (
        phonenumbers.format_number(number, getattr(phonenumbers.PhoneNumberFormat, form))
        for form in ("NATIONAL", "INTERNATIONAL", "E164")
    )
    for written in (national, national.replace(" ", "-"), national.replace("-", " "), *others):
        assert redact(f"It is {written}, thanks.", KINDS) == "It is PHONE_NUMBER, thanks."


@pytest.mark.parametrize(
    ("text", "then", "now"),
    [
        ("It is 081 234 5678", "It is 081 234 5678", "It is PHONE_NUMBER"),
        ("Tel: 00 44 20 7946 0958", "Tel: PHONE_NUMBER 0958", "Tel: PHONE_NUMBER"),
        ("It is 020 7946\n0958", "It is PHONE_NUMBER", "It is 020 7946\n0958"),
        (
            "Order ann@example.com 4111111111111111",
            "Order EMAIL_ADDRESS 4111111111111111",
            "Order EMAIL_ADDRESS CARD_NUMBER",
        ),
        ("It is +44 20 7946\n0958", "It is PHONE_NUMBER", "It is PHONE_NUMBER"),
    ],
)
def test_the_first_rules_stay_as_they_were_released(text, then, now):
    assert (redact(text, KINDS, rules=1), redact(text, KINDS)) == (then, now)


@pytest.mark.parametrize("text", ["Call me on {}.", "Tel: {}", "phone # {}", "我的电话是{}"])
@pytest.mark.parametrize("value", ["2025550143", "555-0143", "612 34 56 78", "(44 20) 79460958"])
def test_any_number_that_is_called_a_phone_number_is_one(text, value):
    assert redact(text.format(value), KINDS) == text.format("PHONE_NUMBER")


@pytest.mark.parametrize(
    "text",
    [
        "Paid $1,299,000.00, then 1 299 000 and 4111.1111, up +1 250 000 or +33.1234567",
        "Call on 03.04.2025 10:30, or call 2025-04-03, in 2019-2020, at 04/03/2025 0930",
        "Order 112-5550143-7946095, order no. 202-555-0143, #0612345678, invoice 07400123456",
        "Order number 4111111111111111 and parcel 2025550143 and ORD-020-7946-0958",
        "4111 1111 1111 1112 fails its check, as does DE89 3704 0044 0532 0130 01",
        "ISBN 978-0-306-40615-7, barcode 4006381333931, host 192.168.100.200, 0.4111111111111111",
        "From 03/27/24-04/02/24, string 073-3150-406, Nature 489, 201 202 2012",
        "Years 2019 2020 2021 2022, totals 120 135 150 1650",
        "Order 081 234 5678, ref 081234 56789, part A-071 123 4567",
        "Duty\n09.1571\n0301 91 10\npages 0034 - 0046\n20070205",
        "@ann look at logo@2x.png, 3@4.50, me@home, a @ example.com",
    ],
)
def test_prices_dates_and_order_numbers_stay(text):
    assert redact(text, KINDS) == text


@pytest.mark.parametrize(
    ("before", "value", "placeholder"),
    [
        ("Charge the parcel ", "4111 1111 1111 1111", "CARD_NUMBER"),
        ("Cancel my order. ", "4111111111111111", "CARD_NUMBER"),
        ("About the order ", "(202) 555-0143", "PHONE_NUMBER"),
        ("Springfield 12345", "(202) 555-0143", "PHONE_NUMBER"),
        ("A broken item, ", "202-555-0143", "PHONE_NUMBER"),
    ],
)
def test_an_order_or_a_postcode_before_a_value_does_not_hide_it(before, value, placeholder):
    assert redact(before + value, KINDS) == before + placeholder


def test_only_the_chosen_kinds_are_replaced():
    text = "a@example.com, 4111 1111 1111 1111, 202-555-0143 202-555-0188"
    expected = "a@example.com, 4111 1111 1111 1111, PHONE_NUMBER PHONE_NUMBER"
    assert redact(text, ["phone"]) == expected


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([*dict(CASES), "so", "好", "😀", "café"]), max_size=6))
def test_spans_lead_back_to_the_text_as_given(pieces):
    text = " ; ".join(pieces)
    spans = original_spans(text, KINDS, TreebankTokenizer().spans(redact(text, KINDS)))
    assert [text[start:end] for start, end in spans][::2] == pieces


@pytest.mark.parametrize("piece", ["1", "1 ", "a@", "@a.", "a.", "AB12 ", "(0", "order "])
def test_time_does_not_grow_with_the_square_of_the_length(piece):
    started = time.process_time()
    redact(piece * (4_000 // len(piece)) + " 1234567 @", KINDS)
    assert time.process_time() - started < 2
