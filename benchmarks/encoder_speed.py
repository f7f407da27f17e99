"""Our 8-bit e5 beside each CPU back end of sentence-transformers, on the same texts.

Those back ends need an older transformers than ours, so PYTHON is that of another environment,
which has `datasets` and `sentence-transformers[onnx,openvino]`.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import polars as pl
import torch

from benchmarks.measuring import corpora_parser, print_header, print_row, seconds_of
from lgda_core.settings.schema import EncoderSettings
from lgda_core.training.encoder.opened import OpenedEncoder
from lgda_core.vectors.encoders import E5, locate_encoder


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("name", help="The corpus.")
    parser.add_argument("python")
    parser.add_argument("--texts", type=int, default=500)
    options = parser.parse_args()
    corpus = pl.read_parquet(options.corpora / f"{options.name}.parquet")
    texts, folder = corpus["text"].sample(options.texts, seed=0).to_list(), locate_encoder(E5.name)

    with tempfile.TemporaryDirectory() as scratch:
        encoder = OpenedEncoder(folder, EncoderSettings(), torch.device("cpu"), Path(scratch))
        encoder.frozen_vectors(["The first call builds the graph."])
        seconds = {"lgda, 8 bits": seconds_of(encoder.frozen_vectors, texts)}
        # Ours adds the prompt by itself.
        (file := Path(scratch, "texts.json")).write_text(json.dumps([E5.prompt + t for t in texts]))
        command = [options.python, Path(__file__).with_name("encoder_peers.py"), folder, file]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    seconds |= json.loads(printed.splitlines()[-1])

    print_header("Back end", "Texts a second", "Time, as a multiple of ours")
    for name, own in seconds.items():
        print_row(name, f"{len(texts) / own:.0f}", f"{own / seconds['lgda, 8 bits']:.2f}")


if __name__ == "__main__":
    main()
