import shutil

import lgda
from tests.corpus import planted_rows
from tests.tiny_encoder import QUICK_ENCODER, write_encoder


def test_best_adds_an_encoder_to_the_cached_members_and_keys_it_by_content(run, tmp_path):
    def run_with(encoder, rows):
        return run(
            rows, recipe="best", until="train", settings=QUICK_ENCODER | {"encoder.name": encoder}
        )

    rows, encoder = planted_rows(240), write_encoder(tmp_path / "encoder")
    facts = run_with(encoder, rows)
    assert facts["parts"] == {"linear": "cached", "network": "ran", "pretrained": "ran"}
    assert len(facts["choice"]["candidates"]) == 7
    assert lgda.load(facts["model"]).predict(["superb and lovely"]) == ["5"]
    assert run_with(shutil.move(encoder, tmp_path / "moved"), rows)["reasons"] == {}

    # Our own tokens are in lower case, but the encoder reads the text as typed.
    rows[2]["text"] = rows[2]["text"].upper()
    facts = run_with(tmp_path / "moved", rows)
    assert facts["reasons"]["train"] == "texts as typed changed"
    assert facts["parts"] == {"linear": "cached", "network": "ran", "pretrained": "ran"}
