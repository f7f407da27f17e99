"""Published word vectors: finding the file, and taking a vocabulary's rows from it."""

import difflib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from lgda_core.errors import InputError, suggestion
from lgda_core.progress import Progress, no_progress
from lgda_core.settings.schema import TRAINED_VECTORS
from lgda_core.text.characters import merge_turkish_i, normalise
from lgda_core.vectors.download import MD5_BY_NAME, fetch_vectors
from lgda_core.vectors.files import file_on_disk, full_path, open_file
from lgda_core.vectors.formats import VectorRows

_ROWS_BETWEEN_REPORTS = 10_000
_SEED = 0


def locate_vectors(name_or_path: str, progress: Progress = no_progress) -> Path:
    """Give the path of a local file, or of vectors that gensim names, downloaded once."""
    path = Path(name_or_path).expanduser()
    if file_on_disk(path):
        return full_path(path)
    if name_or_path in MD5_BY_NAME:
        return fetch_vectors(name_or_path, progress)
    if path.is_dir():
        raise InputError(f"embed.vectors: {path} is a folder. Name the file of vectors in it.")
    raise InputError(
        f"embed.vectors: {name_or_path!r} is neither a file nor a name of published vectors. "
        + suggestion(name_or_path, [*TRAINED_VECTORS, *MD5_BY_NAME, *_similar_files(path)])
    )


def read_vectors(
    path: Path, words: Sequence[str], progress: Progress = no_progress
) -> tuple[np.ndarray, np.ndarray]:
    """Give float32 vectors (words, dim), and a mask that is True for the words in the file.

    The other words get seeded random vectors, with the mean and spread of those found.
    """
    vector_of = _read_wanted(path, set(words), progress)
    if not vector_of:
        raise InputError(
            f"{path} has a vector for none of the {len(words)} words of the texts. Is it for "
            "another language? To train vectors on the texts, use --set embed.vectors=word2vec."
        )
    found = np.array([word in vector_of for word in words])
    known = np.stack([vector_of[word] for word in words if word in vector_of])

    vectors = np.empty((len(words), known.shape[1]), dtype=np.float32)
    vectors[found] = known
    vectors[~found] = _draw_like(known, count=len(words) - len(known))
    return vectors, found


def _read_wanted(path: Path, wanted: set[str], progress: Progress) -> dict[str, np.ndarray]:
    exact: dict[str, np.ndarray] = {}
    respelled: dict[str, np.ndarray] = {}
    note = f"reading {path.name}"
    with open_file(path) as file:
        rows = VectorRows(file.stream, name=str(path))
        for count, (encoded, numbers) in enumerate(rows):
            # The original word2vec cuts long words short, even in the middle of a character.
            word = encoded.decode(errors="replace")
            matches = exact
            if word not in wanted:
                word, matches = _as_token(word), respelled
            # Files list their commonest words first, so the first spelling is the best known.
            if word in wanted and word not in matches:
                matches[word] = rows.parse(numbers).astype(np.float32)
            if count % _ROWS_BETWEEN_REPORTS == 0:
                progress(file.position(), file.size, note)
        progress(file.size, file.size, note)
    return respelled | exact


def _as_token(word: str) -> str:
    """Spell a file's word as the tokenizers would. A phrase is left as one, to match no token."""
    if word.isascii() or len(word.split()) > 1:
        return word.lower()
    return merge_turkish_i(normalise(word))


def _draw_like(known: np.ndarray, *, count: int) -> np.ndarray:
    # A single vector has no variance by column, and the missing words must not all be equal.
    spread = known.std(axis=0) if len(known) > 1 else known.std()
    noise = np.random.default_rng(_SEED).standard_normal((count, known.shape[1]), np.float32)
    return known.mean(axis=0) + spread * noise


def _similar_files(path: Path) -> list[str]:
    with suppress(OSError):
        names = [neighbour.name for neighbour in path.parent.iterdir()]
        return [str(path.with_name(name)) for name in difflib.get_close_matches(path.name, names)]
    return []
