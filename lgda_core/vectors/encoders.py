"""Our table of pretrained encoders, and how any encoder's files are found and checked."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from lgda_core.digests import file_digest, value_digest
from lgda_core.errors import InputError, TransientError


@dataclass(frozen=True)
class KnownEncoder:
    name: str
    revision: str
    digests: tuple[str, ...]  # The start of the SHA-256 of each file in `_CHECKED`.
    licence: str
    prompt: str = ""  # What its authors put before a text to classify.


E5 = KnownEncoder(
    "intfloat/e5-small-v2",
    revision="ffb93f3bd4047442299a41ebb6fa998a38507c52",
    digests=("45bfa60070649aae2244", "5dfb0363cd0243be179c", "d241a60d5e8f04cc1b2b"),
    licence="mit",
    prompt="query: ",
)
MINILM = KnownEncoder(
    "sentence-transformers/all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    digests=("53aa51172d142c89d901", "953f9c0d463486b10a68", "be50c3628f2bf5bb5e3a"),
    licence="apache-2.0",
)
MULTILINGUAL = KnownEncoder(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    digests=("eaa086f0ffee582aeb45", "6300193cb75e01cf80c9", "2c3387be76557bd40970"),
    licence="apache-2.0",
)
KNOWN_ENCODERS = {encoder.name: encoder for encoder in (E5, MINILM, MULTILINGUAL)}
# As `auto.sentence_encoder`, this lets the training rows choose. e5 is the better on opinions, and
# MiniLM often on intents.
BY_PROBE, PROBED = "probe", (E5.name, MINILM.name)

_SECONDS_TO_ANSWER = 5
# Weights only as safetensors, since the older format is a pickle.
_FILES = (
    *("config.json", "model*.safetensors", "model.safetensors.index.json"),
    *("tokenizer*", "special_tokens_map.json", "vocab.*", "merges.txt"),
    *("sp*.model", "sentencepiece*.model"),
    # What sentence-transformers adds.
    *("modules.json", "config_sentence_transformers.json", "sentence_bert_config.json"),
    *("[0-9]_*/config.json", "[0-9]_*/model.safetensors"),
)
_CHECKED = ("model.safetensors", "config.json", "tokenizer.json")
_OF_SENTENCE_ENCODERS = ("modules.json", "sentence_bert_config.json", "1_Pooling/config.json")
MODEL_CARD = "README.md"  # It names the licence.


def locate_encoder(name: str) -> Path:
    """A name is downloaded once. After that the hub is asked only if the files are damaged."""
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 - Path's raises on an unknown user.
    if not folder.is_dir():
        folder = _fetch(name)
    if not ((folder / "config.json").is_file() and any(folder.glob("model*.safetensors"))):
        raise InputError(
            f"The encoder {name} lacks config.json or model.safetensors. Load it with "
            "transformers, write it to a folder with save_pretrained, and name that folder."
        )
    return folder


def encoder_digest(folder: Path) -> str:
    digests = _file_digests(folder)
    return value_digest({path.relative_to(folder).as_posix(): digests[path] for path in digests})


def recognise_encoder(folder: Path) -> KnownEncoder | None:
    """Give the table's row for these files, wherever they were copied to."""
    by_path = _file_digests(folder)
    digests = tuple(by_path.get(folder / name, "")[:20] for name in _CHECKED)
    return next((each for each in KNOWN_ENCODERS.values() if each.digests == digests), None)


def _file_digests(folder: Path) -> dict[Path, str]:
    paths = {path for pattern in _FILES for path in folder.glob(pattern) if path.is_file()}
    return {path: _digest_once(path, path.stat().st_ctime_ns) for path in sorted(paths)}


@lru_cache(64)
def _digest_once(path: Path, changed_at: int) -> str:
    return file_digest(path)


def _is_whole(name: str, folder: Path) -> bool:
    if name in KNOWN_ENCODERS:
        is_ours = recognise_encoder(folder) is KNOWN_ENCODERS[name]
        return is_ours and all((folder / file).is_file() for file in _OF_SENTENCE_ENCODERS)
    digests = _file_digests(folder)
    # The hub's cache names each large file by its SHA-256.
    named = [path for path in digests if re.fullmatch("[0-9a-f]{64}", path.resolve().name)]
    return all(digests[path] == path.resolve().name for path in named)


def _fetch(name: str) -> Path:
    from huggingface_hub import constants, errors, get_session, snapshot_download, utils

    from lgda_core.console import say

    revision = KNOWN_ENCODERS[name].revision if name in KNOWN_ENCODERS else None
    wanted = [*_FILES, MODEL_CARD]
    download = partial(snapshot_download, name, revision=revision)
    try:
        # This also raises where the hub's list of files shows a download to be half finished.
        with suppress(errors.LocalEntryNotFoundError):
            cached = Path(download(allow_patterns=list(_FILES), local_files_only=True))
            if _is_whole(name, cached) and any(cached.glob("model*.safetensors")):
                return cached
        if not constants.HF_HUB_OFFLINE:
            # A download would wait for minutes where packets are dropped.
            get_session().head(constants.ENDPOINT, timeout=_SECONDS_TO_ANSWER)
        with utils.disable_progress_bars():
            files: Any = download(allow_patterns=wanted, dry_run=True)
        size = sum(file.file_size for file in files)
        say(f"Downloading the encoder {name} from Hugging Face, once: {size / 1e6:,.0f} MB.")
        for is_forced in (False, True):  # Only a forced download replaces damaged files.
            folder = Path(download(allow_patterns=wanted, force_download=is_forced))
            if _is_whole(name, folder):
                return folder
    except Exception as error:  # Each layer of the connection raises errors of its own.
        # The dry run wraps the hub's answer. If one of ours is missing, a mirror lacks it.
        unknown = errors.HFValidationError | errors.RepositoryNotFoundError
        if not revision and any(isinstance(each, unknown) for each in (error, error.__cause__)):
            raise InputError(
                f"There is no encoder {name!r}: it is neither a folder nor a model that Hugging "
                f"Face lets you read. A name looks like {E5.name}, and a gated one needs HF_TOKEN."
            ) from None
        raise TransientError(
            f"The encoder {name} could not be downloaded from Hugging Face. Check the connection, "
            "or name a folder that holds it."
        ) from error
    raise TransientError(
        f"The downloaded files of the encoder {name} do not match their digests. Check "
        "HF_ENDPOINT and any proxy, or name a folder that holds it."
    )
