"""Write a model as ONNX, with all else that prediction needs beside it."""

import ast
import json
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import inliner
from torch import Tensor, nn

import lgda_core
from lgda_core.errors import InputError
from lgda_core.label_matrix import SHORTLIST
from lgda_core.personal_data import redaction
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.decision import LEAST_RELATIVE_PROBABILITY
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
        # The member that judges familiarity, by a text's cosine with its nearest example.
        self._judge = next((name for name in members if _has_examples(members[name].scorer)), None)
        self.output_names = ["logits", "closeness"] if self._judge else ["logits"]

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        logits, by_name = self._offsets, dict(zip(self.input_names, inputs, strict=True))
        closeness = []
        for name, scorer in self.scorers.items():
            ids = by_name[self._input_of[name]]
            if name == self._judge:
                own, cosines = _with_closeness(scorer, ids)
                closeness.append(cosines)
            else:
                own = scorer(ids)
            logits = logits + self._weights[name] * own
        return logits, *closeness


def _has_examples(scorer: nn.Module) -> bool:
    return len(getattr(scorer, "examples", ())) > 0


def _with_closeness(encoder: Any, ids: Tensor) -> tuple[Tensor, Tensor]:
    states, label_vectors = encoder.embed(ids)
    cosines = encoder.pooling(states, ids) @ encoder.examples.T
    return encoder.classify(states, label_vectors, ids), cosines.amax(dim=1)


def export_model(
    classifier: Predictor, out: Path, add_files: Callable[[Path], None] | None = None
) -> None:
    """Fill the new folder `out`, with any further files. It appears whole or not at all."""
    if not all(member.scorer.can_export for member in classifier.members.values()):
        raise InputError(
            f"The model {classifier.card.model.name} cannot be exported, because ONNX cannot hold "
            "the search that it runs to predict. Use lgda predict or lgda serve instead."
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
            copy_script(Path(__file__).with_name("export_example.py"), draft / "predict.py")
        if add_files:
            add_files(draft)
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
            output_names=blended.output_names,
            dynamic_axes=axes | {name: {0: "batch"} for name in blended.output_names},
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


def copy_script(script: Path, target: Path) -> None:
    """Copy a script, and beside it every module of ours that it imports."""
    shutil.copyfile(script, target)
    root, unread = Path(lgda_core.__file__).parents[1], [script]
    while unread:
        for module in _imported_files(unread.pop()):
            copy = target.parent / module
            if (root / module).is_file() and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                unread.append(shutil.copyfile(root / module, copy))


def _imported_files(script: Path) -> Iterator[str]:
    """List a script's top-level imports of ours. In `from A import B`, either may be a file."""
    for node in ast.parse(script.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("lgda_core"):
            path = str(node.module).replace(".", "/")
            yield from [f"{path}.py", *(f"{path}/{each.name}.py" for each in node.names)]


def _write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")
