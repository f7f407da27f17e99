"""Finding encoders: on the real hub, and on one on loopback that knows none."""

import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants

from lgda_core.errors import InputError
from lgda_core.vectors.encoders import locate_encoder

pytestmark = pytest.mark.slow

SPOIL_AND_FETCH = """
from lgda_core.vectors.encoders import MINILM, encoder_digest, locate_encoder
folder = locate_encoder(MINILM.name)
whole = encoder_digest(folder)
(folder / "modules.json").unlink()
assert encoder_digest(locate_encoder(MINILM.name)) == whole, "a half-finished download"
with (folder / "model.safetensors").open("r+b") as weights:
    weights.seek(2**20)
    weights.write(bytes(2**20))
assert encoder_digest(folder) != whole
assert encoder_digest(locate_encoder(MINILM.name)) == whole, "damaged weights"
"""


def test_a_half_finished_or_damaged_download_is_fetched_again(tmp_path):
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", SPOIL_AND_FETCH], env=environment, check=True)


def test_a_misspelt_name_is_no_passing_fault(tmp_path, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        with pytest.raises(InputError, match="There is no encoder 'intfloat/e5-smal'"):
            locate_encoder("intfloat/e5-smal")
        hub.shutdown()
