import json

import pyarrow.parquet as pq

from lgda_core.settings.choices import build_settings, read_config

MAIL, CARD = "ann@example.com", "4111 1111 1111 1111"
DATA = f"text,summary,label\nAsk {MAIL},Not {MAIL},a\nPaid by {CARD},,b\nTell {MAIL},,\n"


def test_personal_data_is_counted_and_never_shown(files):
    read = files.read(DATA, redact=("none",))
    assert "3 e-mail addresses, 1 card number." in read.warnings
    assert "--redact" in read.warnings
    assert not any(value in json.dumps(read.report) for value in ("example.com", "1111"))
    assert read.texts == [f"Ask {MAIL}", f"Paid by {CARD}"]


def test_every_stored_text_is_redacted_by_default(files):
    read = files.read(DATA)
    stored = {
        name: pq.read_table(read.folder / f"{name}.parquet")["text"].to_pylist()
        for name in ("texts", "summaries", "unlabelled")
    }
    assert stored == {
        "texts": ["Ask EMAIL_ADDRESS", "Paid by CARD_NUMBER"],
        "summaries": ["Not EMAIL_ADDRESS", ""],
        "unlabelled": ["Tell EMAIL_ADDRESS"],
    }
    assert read.report["redacted"] == {"email": 3, "iban": 0, "card": 1, "phone": 0}
    assert "Replaced 3 e-mail addresses, 1 card number with placeholders." in read.warnings
    assert "personal data" not in read.warnings


def test_nothing_is_said_of_texts_without_personal_data(files):
    read = files.read("text,label\nAsk Ann,a\nPaid by card,b\n")
    assert "redacted" not in read.report
    assert "Replaced" not in read.warnings


def test_an_empty_list_in_a_settings_file_replaces_nothing(files):
    stored = read_config(files.save("format = 1\n[read]\nredact = []\n", "a.toml"))
    read = files.read(DATA, redact=build_settings(stored).read.redact)
    assert read.texts == [f"Ask {MAIL}", f"Paid by {CARD}"]


def test_a_kind_that_is_left_in_is_still_pointed_out(files):
    read = files.read(DATA, redact=("Email, phone",))
    assert read.texts == ["Ask EMAIL_ADDRESS", f"Paid by {CARD}"]
    assert "personal data: 1 card number." in read.warnings
    assert "Did you mean 'email'?" in files.refusal(DATA, redact=("emails",))
    assert "cannot combine 'none'" in files.refusal(DATA, redact=("none,email",))


def test_a_message_that_quotes_a_cell_shows_no_value(files):
    cell = f"please write back to me at {MAIL}"  # It would be cut inside the address.
    refusal = files.refusal(
        f"text,label,split\nOne,a,train\nTwo,b,test\nSix,b,{cell}\n" + "Ten,a,train\n" * 30
    )
    assert ("EMAIL_ADDRESS" in refusal, "ann@" in refusal) == (True, False)
    read = files.read(f"text,label\nOne,{MAIL}\nTwo,{MAIL.upper()}\nSix,b\n")
    assert ("EMAIL_ADDRESS" in read.warnings, MAIL in read.warnings.lower()) == (True, False)


def test_corrections_find_their_rows_by_the_text_as_typed(files):
    corrections = files.save(f"text,label\nAsk {MAIL},c\n")
    read = files.read(DATA, redact=("all",), corrections=str(corrections))
    assert read.rows[0] == ("Ask EMAIL_ADDRESS", "c")
