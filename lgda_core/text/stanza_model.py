"""Finding and fetching the files of Stanza's tokenizer.

Importing Stanza takes seconds, so finding them reads its resources.json without it.
"""

import hashlib
import json
import os
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from lgda_core.errors import InputError, TransientError, suggestion
from lgda_core.settings.schema import TokenizeSettings

FOLDER_VARIABLE = "STANZA_RESOURCES_DIR"


@dataclass(frozen=True)
class StanzaModel:
    folder: Path
    language: str
    digest: str


def require_stanza() -> None:
    if find_spec("stanza") is None:
        raise InputError(
            "The Stanza tokenizer needs the stanza package, which is not installed. "
            "Install it with: pip install 'lgda[stanza]'"
        )


def find_or_fetch_model(settings: TokenizeSettings) -> StanzaModel:
    """Give the model for a new run. A folder named in the settings is never downloaded to."""
    for folder in folders_to_search(settings):
        if model := read_model(folder, settings.language):
            return model
        if settings.model_folder:  # It is searched first.
            raise InputError(
                f"The folder {folder}, from tokenize.model_folder, has no Stanza tokenizer for "
                f"{settings.language!r}. To put one there, run: {fetch_command(settings, folder)}"
            )
    return _fetch_model(settings.language)


def folders_to_search(settings: TokenizeSettings) -> list[Path]:
    named = [settings.model_folder, os.environ.get(FOLDER_VARIABLE)]
    folders = [Path(name).expanduser() for name in named if name]
    return [*folders, _download_folder(settings.language)]


def fetch_command(settings: TokenizeSettings, folder: Path | str) -> str:
    call = f"stanza.download({settings.language!r}, {str(folder)!r}, processors='tokenize')"
    return f'python -c "import stanza; {call}"'


def read_model(folder: Path, language: str) -> StanzaModel | None:
    """Describe the folder's default tokenizer for a language; None unless all of it is there."""
    index = folder / "resources.json"
    if not index.is_file():
        return None
    try:
        resources = json.loads(index.read_bytes())
        language = language.strip().lower()
        language = resources.get(language, {}).get("alias", language)
        names = _file_names(resources.get(language, {}))
    except (ValueError, AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"{index} cannot be read as Stanza's list of models ({error}). Download them again."
        ) from error

    files = [folder / language / name for name in names]
    if not files or not all(file.is_file() for file in files):
        return None
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return StanzaModel(folder, language, digest.hexdigest())


def _file_names(language_resources: dict) -> list[str]:
    """List what Stanza loads to tokenize: also the splitter of multi-word tokens, if any."""
    defaults = language_resources.get("packages", {}).get("default", {})
    names = []
    for processor in ("tokenize", "mwt"):
        if processor in defaults:
            package = defaults[processor]
            needs = language_resources[processor][package].get("dependencies", [])
            names.append(f"{processor}/{package}.pt")
            names += [f"{need['model']}/{need['package']}.pt" for need in needs]
    return names


def _download_folder(language: str) -> Path:
    # Stanza's own folder changes with its version, which would strand saved models. One folder
    # for each language keeps a later download from changing an earlier one's resources.json.
    from platformdirs import user_cache_path

    return user_cache_path("lgda") / "stanza" / language.strip().lower()


def _fetch_model(language: str) -> StanzaModel:
    import stanza
    from stanza.resources.common import UnknownLanguageError, load_resources_json

    folder = _download_folder(language)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Stanza leaves a file in place when its checksum is wrong, so download to a spare folder.
        with tempfile.TemporaryDirectory(dir=folder.parent) as spare:
            fetched = Path(spare, "fetched")
            try:
                stanza.download(language, str(fetched), processors="tokenize", verbose=False)
            except UnknownLanguageError:
                known = load_resources_json(fetched).keys() - {"url"}
                hint = suggestion(language, sorted(known))
                raise InputError(f"Stanza has no language {language!r}. {hint}") from None
            if read_model(folder, language) is None:  # Another run may have been quicker.
                if folder.exists():
                    folder.rename(Path(spare, "incomplete"))
                fetched.rename(folder)
    except InputError:
        raise
    except Exception as error:  # Stanza downloads through several clients, with no common error.
        raise TransientError(
            f"Could not download Stanza's tokenizer for {language!r}: {error}. To do without, use "
            "--set tokenize.tokenizer=treebank, or --set tokenize.model_folder=FOLDER for a "
            "folder of Stanza models."
        ) from error
    if model := read_model(folder, language):
        return model
    raise InputError(f"Stanza has no tokenizer for {language!r}. Choose another tokenize.language.")
