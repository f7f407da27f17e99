"""Run a BERT encoder on a CPU, in 8 bits, through ONNX Runtime.

The layers run in two parts, with the states rounded to 8 bits between them. So the lower part's
output can be cached while the top layers are tuned, and a cached text scores as a new one does.
"""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import FunctionProto, TensorProto, helper

from lgda_core.models.encoder.graph import OPSET, BertGraph
from lgda_core.models.encoder.states import TOP_LAYERS, pack

LOWER, TOP = slice(None, -TOP_LAYERS), slice(-TOP_LAYERS, None)
_SUBWORDS_IN_BATCH = 256  # More would not stay in the processor's cache.
_OPSETS = [helper.make_opsetid("", OPSET)]
_IR_VERSION = 8


class EightBitLayers:
    """The lower layers, which read ids, or the top ones, which read the lower ones' states."""

    def __init__(self, transformer: Any, span: slice) -> None:
        self._transformer, self._span = transformer, span

    def __call__(self, chunks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Only chunks of one length share a batch, as padding would change how sums are rounded."""
        by_length = defaultdict(list)
        for number, chunk in enumerate(chunks):
            by_length[len(chunk)].append(number)
        batches = []
        for length, numbers in by_length.items():
            size = max(1, _SUBWORDS_IN_BATCH // length)
            batches += [numbers[start : start + size] for start in range(0, len(numbers), size)]
        session = self._session

        def run(batch: list[int]) -> np.ndarray:
            stacked = np.stack([chunks[number] for number in batch])
            names = stacked.dtype.names
            inputs = {name: stacked[name].copy() for name in names} if names else {"ids": stacked}
            return pack(*session.run(None, inputs))

        states: dict[int, np.ndarray] = {}
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            for batch, own in zip(batches, threads.map(run, batches), strict=True):
                states.update(zip(batch, own, strict=True))
        return [states[number] for number in range(len(chunks))]

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        graph, dim = BertGraph(self._transformer), self._transformer.config.hidden_size
        value = helper.make_tensor_value_info

        def quantised(values: str, scales: str) -> list[Any]:
            return [
                value(values, TensorProto.UINT8, ["chunks", "subwords", dim]),
                value(scales, TensorProto.FLOAT, ["chunks", "subwords", 1]),
            ]

        if self._span == LOWER:
            inputs = [value("ids", TensorProto.INT64, ["chunks", "subwords"])]
            states = graph.embed("ids")
        else:
            inputs, states = quantised("values", "scale"), graph.dequantise("values", "scale")
        outputs = quantised(*graph.quantise(graph.layers(states, self._span)))
        whole = helper.make_graph(graph.nodes, "encoder", inputs, outputs)
        model = helper.make_model(whole, opset_imports=_OPSETS, ir_version=_IR_VERSION)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Batches side by side use the cores better.
        return onnxruntime.InferenceSession(model.SerializeToString(), options)


def as_onnx_function(transformer: Any, domain: str, name: str) -> FunctionProto:
    """Both parts, from padded ids to float states, for an export."""
    graph = BertGraph(transformer)
    states, mask = graph.embed("ids"), graph.mask("ids")
    for span in (LOWER, TOP):
        states = graph.dequantise(*graph.quantise(graph.layers(states, span, mask)))
    return helper.make_function(domain, name, ["ids"], [states], graph.nodes, _OPSETS)
