"""Time each CPU back end of sentence-transformers. benchmarks.encoder_speed runs this file.

It takes an encoder's folder and a JSON list of texts, and prints each back end's seconds as JSON.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import sentence_transformers
from optimum.intel import OVQuantizationConfig
from sentence_transformers import SentenceTransformer

BATCH_SIZES = (4, 32)
CALIBRATION_TEXTS = 32


def back_ends(
    encoder: str, texts: list[str], folder: Path
) -> Iterator[tuple[str, SentenceTransformer]]:
    yield "torch, float32", SentenceTransformer(encoder, device="cpu")

    saved = str(folder / "onnx")
    model = SentenceTransformer(encoder, backend="onnx")
    model.save_pretrained(saved)
    yield "ONNX Runtime, float32", model
    sentence_transformers.export_dynamic_quantized_onnx_model(
        model, "avx2", saved, file_suffix="8_bits"
    )
    file = {"file_name": "onnx/model_8_bits.onnx"}
    yield "ONNX Runtime, 8 bits", SentenceTransformer(saved, backend="onnx", model_kwargs=file)

    saved = str(folder / "openvino")
    model = SentenceTransformer(encoder, backend="openvino")
    model.save_pretrained(saved)
    yield "OpenVINO, float32", model
    (calibration := folder / "calibration").mkdir()
    (calibration / "train.json").write_text(json.dumps([{"text": text} for text in texts]))
    sentence_transformers.export_static_quantized_openvino_model(
        model,
        OVQuantizationConfig(num_samples=CALIBRATION_TEXTS),
        saved,
        dataset_name=str(calibration),
        dataset_config_name="default",
        dataset_split="train",
        column_name="text",
        file_suffix="8_bits",
    )
    file = {"file_name": "openvino/openvino_model_8_bits.xml"}
    yield "OpenVINO, 8 bits", SentenceTransformer(saved, backend="openvino", model_kwargs=file)


def seconds_to_encode(model: SentenceTransformer, texts: list[str], batch_size: int) -> float:
    started = time.perf_counter()
    model.encode(texts, batch_size=batch_size)
    return time.perf_counter() - started


def main() -> None:
    encoder, texts = sys.argv[1], json.loads(Path(sys.argv[2]).read_text())
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, model in back_ends(encoder, texts, Path(folder)):
            model.encode(texts[:2])  # The first call compiles the graph.
            seconds[name] = min(seconds_to_encode(model, texts, size) for size in BATCH_SIZES)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
