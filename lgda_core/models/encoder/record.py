"""What a model folder records of its encoder, beside the weights and the tokenizer."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

_KEY = "lgda"  # In the transformer's own configuration.


class EncoderFiles(NamedTuple):
    config: str
    tokenizer: str


# By the member's name.
ENCODER_FILES = {
    "sentence_encoder": EncoderFiles("sentence-config.json", "sentence-tokenizer.json"),
    "pretrained": EncoderFiles("encoder-config.json", "encoder-tokenizer.json"),
}


@dataclass(frozen=True)
class EncoderRecord:
    """The defaults describe the encoders of formats 3 and 4, which recorded none of this."""

    name: str = ""
    revision: str = ""
    licence: str = ""
    digest: str = ""  # Of the published files.
    pooling: str = "mean"
    dense_layers: list[dict[str, Any]] = field(default_factory=list)
    most_chunks: int = 1
    tuning: str = "all"  # The layers that are no longer as published: `none`, `top` or `all`.
    eight_bit: bool = False  # Whether its heads were fitted to 8-bit arithmetic.

    @classmethod
    def read(cls, config_file: Path) -> Self:
        return cls(**json.loads(config_file.read_bytes()).get(_KEY, {}))

    def write(self, transformer_config: Any, config_file: Path) -> None:
        document = json.loads(transformer_config.to_json_string()) | {_KEY: asdict(self)}
        config_file.write_text(json.dumps(document, indent=1), encoding="utf-8")
