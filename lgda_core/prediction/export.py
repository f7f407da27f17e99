"""Write a model as ONNX, with all else that prediction needs beside it."""

import json
import shutil
import tempfile
import warnings
from dataclasses import asdict
from pathlib import Path

import onnx
import torch
from onnx import inliner
from torch import Tensor, nn

from lgda_core.errors import InputError
from lgda_core.formats import strings
from lgda_core.label_matrix import SHORTLIST
from lgda_core.models.encoder import record
from lgda_core.personal_data import patterns, phones, redaction
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.decision import LEAST_RELATIVE_PROBABILITY
from lgda_core.text import characters, ngrams, subwords, treebank
from lgda_core.text.vocabulary import FIRST_WORD, PADDING, UNKNOWN

EXPORT_FORMAT = 4
_MOST_BYTES = 2**31 - 2**24  # Protocol Buffers' limit, less room for the graph.


class _Blended(nn.Module):
    """All of a model's members in one graph."""

    def __init__(self, classifier: Predictor) -> None:
        super().__init__()
        members = classifier.members
        self.scorers = nn.ModuleDict({name: member.scorer for name, member in members.items()})
        self._input_of = {name: member.input_name for name, member in members.items()}
        self.input_names = list(dict.fromkeys(self._input_of.values()))
        self._weights = classifier.card.blend.weights
        # Single-label offsets go in export.json instead, where readers of format 1 expect them.
        is_multi = classifier.task == "multi"
        self._offsets = torch.tensor(classifier.card.blend.offsets) * is_multi

    def forward(self, *inputs: Tensor) -> Tensor:
        logits, by_name = self._offsets, dict(zip(self.input_names, inputs, strict=True))
        for name, scorer in self.scorers.items():
            logits = logits + self._weights[name] * scorer(by_name[self._input_of[name]])
        return logits


def export_model(classifier: Predictor, out: Path) -> None:
    """Fill the new folder `out`. It appears whole or not at all."""
    if not all(member.scorer.can_export for member in classifier.members.values()):
        raise InputError(
            f"The model {classifier.card.model.name} searches as it predicts, which cannot be "
            "exported. Use it through lgda predict or lgda.load."
        )
    tensors = (each.scorer.state_dict().values() for each in classifier.members.values())
    if (size := sum(tensor.nbytes for own in tensors for tensor in own)) > _MOST_BYTES:
        raise InputError(
            f"The model's weights take {size / 2**30:.1f} GiB, and an ONNX file holds under 2 GiB. "
            "Use it through lgda predict, serve or load, or train with a smaller encoder."
        )
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not an empty folder. Choose another with --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".lgda-") as temporary:
        draft = Path(temporary) / "export"
        draft.mkdir()
        inputs = _write_network(classifier, draft / "model.onnx")
        _write_json(draft / "vocabulary.json", classifier.vocabulary.ids)
        _write_json(draft / "export.json", _describe(classifier, inputs))
        for member in classifier.members.values():
            member.export_files(draft)
        if classifier.card.tokenize.tokenizer == "treebank":
            _copy_example(draft)
        draft.replace(out.resolve())


def _write_network(classifier: Predictor, path: Path) -> list[str]:
    """Give the names of the graph's inputs."""
    # With padding, so that tracing takes the paths that mask it.
    example = torch.tensor([[UNKNOWN, UNKNOWN, UNKNOWN], [UNKNOWN, UNKNOWN, PADDING]])
    blended = _Blended(classifier).eval()
    inputs = blended.input_names
    axes = {name: {0: "batch", 1: f"length_of_{name}"} for name in inputs}
    with warnings.catch_warnings():
        # Tracing warns of batch sizes and constants in general; a test tries other sizes.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            blended,
            tuple(example.clone() for _ in inputs),
            path,
            input_names=inputs,
            output_names=["logits"],
            dynamic_axes=axes | {"logits": {0: "batch"}},
            opset_version=18,
            # The newer exporter would fix a recurrent layer to the example's length.
            dynamo=False,
            autograd_inlining=False,
        )
    if functions := [own for each in classifier.members.values() for own in each.onnx_functions()]:
        model = onnx.load(path)
        model.functions.extend(functions)
        onnx.save(inliner.inline_local_functions(model), path)
    return inputs


def _describe(classifier: Predictor, inputs: list[str]) -> dict[str, object]:
    packages = ["numpy", "onnxruntime"]
    if any(name.endswith("pieces") for name in inputs):
        packages.append("tokenizers")
    if classifier.card.redact:
        packages += redaction.PACKAGES
    decision = asdict(classifier.card.decision)
    if classifier.task == "single":
        decision["offsets"] = classifier.card.blend.offsets
        decision["least_relative_probability"] = LEAST_RELATIVE_PROBABILITY
    return {
        "format": EXPORT_FORMAT,
        "task": classifier.task,
        "labels": classifier.labels,
        "decision": decision,
        "inputs": inputs,
        "packages": packages,
        "redact": classifier.card.redact,
        "redaction_rules": classifier.card.redaction_rules,
        "tokenizer": classifier.tokenizer.identity,
        "padding_id": PADDING,
        "unknown_id": UNKNOWN,
        "first_piece_id": FIRST_WORD,
        "max_tokens": classifier.card.model.max_tokens,
        "ngram_kind": max(member.ngram_kind for member in classifier.members.values()),
        "shortlist": SHORTLIST if classifier.card.blend.shortlists else 0,
        "names": classifier.card.scheme.names,
    }


def _copy_example(folder: Path) -> None:
    """The example, with the modules that it imports. They need no more of lgda."""
    shutil.copy(Path(__file__).with_name("export_example.py"), folder / "predict.py")
    of_tokens = strings, treebank, characters, ngrams, subwords, record
    for module in (*of_tokens, redaction, patterns, phones):
        package = folder.joinpath(*module.__name__.split(".")[:-1])
        package.mkdir(parents=True, exist_ok=True)
        shutil.copy(str(module.__file__), package)


def _write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")
