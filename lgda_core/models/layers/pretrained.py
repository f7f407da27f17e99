"""A pretrained transformer as a network's encoder, with the tokenizer that it came with.

transformers is slow to import, so it is imported only where it is used.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lgda_core.models.layers.dropout import Dropout
from lgda_core.models.layers.embedding import pad_descriptions
from lgda_core.models.published_encoder import load_encoder
from lgda_core.text.vocabulary import FIRST_WORD, PADDING

MOST_SUBWORDS = 512
# Far more than any 512 subwords take. A tokenizer reads all of a text before it cuts it.
MOST_CHARACTERS = 50_000


class EncoderFiles(NamedTuple):
    """The names of an encoder's files in a model folder. Its weights go with the other members'."""

    config: str
    tokenizer: str


FILES = EncoderFiles("encoder-config.json", "encoder-tokenizer.json")


class Subwords:
    """The encoder's subword tokenizer. Ids are shifted past our padding and unknown ids."""

    def __init__(self, file: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(file))

    def encode(self, texts: Sequence[str], *, framed: bool = True) -> list[list[int]]:
        """`framed` adds the special tokens, such as [CLS] and [SEP]."""
        encodings = self._tokenizer.encode_batch(list(map(_cut, texts)), add_special_tokens=framed)
        return [[subword + FIRST_WORD for subword in encoding.ids] for encoding in encodings]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Return each subword's character offsets. Special tokens have empty spans."""
        return self._tokenizer.encode(_cut(text)).offsets

    def save(self, file: Path) -> None:
        self._tokenizer.save(str(file))

    def describe(self, descriptions: Sequence[Sequence[str]]) -> list[list[int]]:
        return self.encode([" ".join(words) for words in descriptions], framed=False)


def _cut(text: str) -> str:
    # Half of a surrogate pair is no text, and the tokenizer refuses it.
    return text[:MOST_CHARACTERS].encode(errors="replace").decode()


class PretrainedEmbedding(nn.Module):
    """Replaces `Embedding`, and returns the transformer's last hidden states."""

    description_ids: Tensor
    description_weights: Tensor

    def __init__(self, *, transformer: Any, descriptions: Sequence[Sequence[int]]) -> None:
        super().__init__()
        self.transformer = transformer
        self.output_dim = transformer.config.hidden_size
        self.label_dim = transformer.get_input_embeddings().embedding_dim
        self.transformer_layers = transformer.config.num_hidden_layers
        self._padding = transformer.config.pad_token_id or 0
        ids, weights = pad_descriptions(descriptions)
        self.register_buffer("description_ids", ids, persistent=False)
        self.register_buffer("description_weights", weights, persistent=False)

    def forward(self, ids: Tensor, scales: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Give the texts' states (batch, tokens, dim) and the labels' vectors (labels, dim).

        `scales` is for integrated gradients, whose baseline is the closing special token. A zero
        baseline would show nothing, since some encoders begin by normalising each vector.
        """
        look_up, subwords = self.transformer.get_input_embeddings(), self._unshift(ids)
        text = {"input_ids": subwords}
        if scales is not None:
            text = {
                "inputs_embeds": torch.lerp(look_up(subwords[:, -1:]), look_up(subwords), scales)
            }
        output = self.transformer(**text, attention_mask=(ids != PADDING).long())
        words = look_up(self._unshift(self.description_ids))
        return output.last_hidden_state, (words * self.description_weights).sum(dim=1)

    def _unshift(self, ids: Tensor) -> Tensor:
        return torch.where(ids < FIRST_WORD, self._padding, ids.long() - FIRST_WORD)


def open_published(
    folder: Path,
    out: Path,
    device: torch.device,
    files: EncoderFiles = FILES,
    most_subwords: int = MOST_SUBWORDS,
) -> Any:
    """Load a transformer, and write all but its weights into `out`."""
    transformer, tokenizer = load_encoder(folder, device)
    for name, module in list(transformer.named_modules()):
        if type(module) is nn.Dropout:
            transformer.set_submodule(name, Dropout(module.p))
    positions = getattr(transformer.config, "max_position_embeddings", most_subwords)
    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    backend.enable_truncation(min(most_subwords, positions, tokenizer.model_max_length))
    backend.save(str(out / files.tokenizer))
    (out / files.config).write_text(transformer.config.to_json_string(), encoding="utf-8")
    return transformer


def rebuild(config_file: Path) -> Any:
    """A transformer of the shape that the file gives, for saved weights to fill."""
    from transformers import AutoConfig, AutoModel

    config = AutoConfig.for_model(**json.loads(config_file.read_bytes()))
    return AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
