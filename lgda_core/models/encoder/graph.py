"""A BERT encoder as an ONNX graph whose matrix products are in 8 bits.

Each token gets a scale of its own, so that a text's states do not depend on the rest of its batch.
Only standard operators are used. ONNX Runtime fuses them when it loads the graph.
"""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from lgda_core.models.encoder.states import ZERO_POINT
from lgda_core.text.vocabulary import FIRST_WORD, PADDING

OPSET = 18
# Without VNNI, x86 adds pairs of products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 64


class BertGraph:
    """Each method adds nodes, and takes and gives the names of values."""

    def __init__(self, transformer: Any) -> None:
        self.nodes: list[NodeProto] = []
        self._transformer, self._config = transformer, transformer.config

    def embed(self, ids: str) -> str:
        """Map our shifted ids (chunks, subwords) to states (chunks, subwords, dim)."""
        tables = self._transformer.embeddings
        own_ids = self.node("Max", self.node("Sub", ids, np.int64(FIRST_WORD)), np.int64(0))
        words = self.node("Gather", _array(tables.word_embeddings.weight).astype(np.half), own_ids)
        first_segment = tables.token_type_embeddings.weight[0]
        positions = _array(tables.position_embeddings.weight + first_segment)
        if self._config.model_type != "bert":  # RoBERTa's positions start after the padding's id.
            positions = positions[self._config.pad_token_id + 1 :]
        length = self.node("Shape", ids, start=1)
        own_positions = self.node("Slice", positions, np.array([0]), length)
        return self._add_and_norm(self._as_float(words), own_positions, tables.LayerNorm)

    def mask(self, ids: str) -> str:
        """Give what attention adds to its scores, so that padding gets no weight."""
        is_padding = self.node("Equal", ids, np.int64(PADDING))
        penalties = self.node("Where", is_padding, np.float32(-1e9), np.float32(0))
        return self.node("Unsqueeze", penalties, np.array([1, 2]))

    def layers(self, states: str, span: slice, mask: str | None = None) -> str:
        for layer in self._transformer.encoder.layer[span]:
            attended = self._attend(states, layer.attention.self, mask)
            states = self._project_and_norm(attended, states, layer.attention.output)
            inner = self._gelu(self._linear(self.quantise(states), layer.intermediate.dense))
            states = self._project_and_norm(inner, states, layer.output)
        return states

    def quantise(self, states: str) -> tuple[str, str]:
        """Give the states as bytes, and each token's scale."""
        largest = self.node("ReduceMax", self.node("Abs", states), np.array([-1]))
        scales = self.node("Div", self.node("Max", largest, np.float32(1e-12)), np.float32(127))
        scaled = self.node("Div", states, scales)
        return self.node("QuantizeLinear", scaled, np.float32(1), np.uint8(ZERO_POINT)), scales

    def dequantise(self, values: str, scales: str) -> str:
        unscaled = self.node("DequantizeLinear", values, np.float32(1), np.uint8(ZERO_POINT))
        return self.node("Mul", unscaled, scales)

    def node(self, operator: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        """An input is a value's name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: np.ndarray | np.generic) -> str:
        return self.node("Constant", value=numpy_helper.from_array(np.asarray(value)))

    def _as_float(self, value: str) -> str:
        return self.node("Cast", value, to=TensorProto.FLOAT)

    def _attend(self, states: str, attention: Any, mask: str | None) -> str:
        heads, quantised = self._config.num_attention_heads, self.quantise(states)
        head_dim = self._config.hidden_size // heads

        def by_head(linear: Any, order: list[int], factor: float = 1.0) -> str:
            projected = self._linear(quantised, linear, factor)
            split = self.node("Reshape", projected, np.array([0, 0, heads, head_dim]))
            return self.node("Transpose", split, perm=order)

        queries = by_head(attention.query, [0, 2, 1, 3], factor=head_dim**-0.5)
        scores = self.node("MatMul", queries, by_head(attention.key, [0, 2, 3, 1]))
        weights = self.node("Softmax", self.node("Add", scores, mask) if mask else scores)
        summaries = self.node("MatMul", weights, by_head(attention.value, [0, 2, 1, 3]))
        by_token = self.node("Transpose", summaries, perm=[0, 2, 1, 3])
        return self.node("Reshape", by_token, np.array([0, 0, -1]))

    def _linear(self, quantised: tuple[str, str], linear: Any, factor: float = 1.0) -> str:
        values, token_scales = quantised
        weight = _array(linear.weight).T
        scales = abs(weight).max(axis=0).clip(min=1e-12) / _LARGEST_WEIGHT
        rounded = np.round(weight / scales).astype(np.int8)
        product = self.node("MatMulInteger", values, rounded, np.uint8(ZERO_POINT))
        rescaled = self.node("Mul", self._as_float(product), factor * scales)
        rescaled = self.node("Mul", rescaled, token_scales)
        return self.node("Add", rescaled, factor * _array(linear.bias))

    def _gelu(self, value: str) -> str:
        erf = self.node("Erf", self.node("Div", value, np.float32(2**0.5)))
        doubled = self.node("Mul", value, self.node("Add", erf, np.float32(1)))
        return self.node("Mul", doubled, np.float32(0.5))

    def _project_and_norm(self, value: str, residual: str, output: Any) -> str:
        projected = self._linear(self.quantise(value), output.dense)
        return self._add_and_norm(projected, residual, output.LayerNorm)

    def _add_and_norm(self, first: str, second: str, norm: Any) -> str:
        total, affine = self.node("Add", first, second), (_array(norm.weight), _array(norm.bias))
        return self.node("LayerNormalization", total, *affine, epsilon=norm.eps)


def _array(weights: Any) -> np.ndarray:
    return weights.detach().cpu().numpy()
