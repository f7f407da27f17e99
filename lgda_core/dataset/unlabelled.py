"""Gathers the texts without labels: the data's own, and those of --unlabelled."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.scan import Scan, short_digest
from lgda_core.dataset.source import unchanged
from lgda_core.errors import InputError
from lgda_core.parquet import selected_batches
from lgda_core.settings.schema import ReadSettings

# More would cost time in every fold, and teach little more.
MOST_TEXTS, _MOST_CHARACTERS_IN_ALL = 20_000, 2_000_000
_MOST_CHARACTERS = 1_000  # A sentence encoder reads no further.


def gather_unlabelled(
    scan: Scan, texts: Path, is_labelled: np.ndarray, further: Path | None, warnings: list[str]
) -> list[str]:
    """`texts` holds every row of the scan. A text that also appears with a label is ignored.

    The result is in the order of the texts' digests, so that any first part is a fair sample.
    """
    if further is None and is_labelled.all():
        return []
    labelled = set(np.frombuffer(scan.digests, dtype="<u8")[is_labelled].tolist())
    kept: dict[int, str] = {}
    is_cut = False
    for text in _candidates(scan, texts, is_labelled, further):
        if (digest := int.from_bytes(short_digest(text), "little")) not in labelled:
            kept[digest] = text[:_MOST_CHARACTERS]
        if len(kept) == 2 * MOST_TEXTS:
            kept, is_cut = dict(sorted(kept.items())[:MOST_TEXTS]), True
    sample = [kept[digest] for digest in sorted(kept)[:MOST_TEXTS]]
    sample = sample[: np.searchsorted(np.cumsum(list(map(len, sample))), _MOST_CHARACTERS_IN_ALL)]
    if is_cut or len(sample) < len(kept):
        warnings.append(f"Only a random sample of {len(sample):,} unlabelled texts is used.")
    return sample


def _candidates(
    scan: Scan, texts: Path, is_labelled: np.ndarray, further: Path | None
) -> Iterator[str]:
    for batch in selected_batches(texts, "text", np.flatnonzero(~is_labelled)):
        yield from batch.to_pylist()
    if further:
        assert scan.columns
        inputs = Inputs(further, ReadSettings(encoding=scan.settings.encoding), scan.columns.text)
        with unchanged(further):
            if not any(inputs.texts()):
                raise InputError(f"{further} holds no text. Export it again.")
            yield from map(scan.redact, filter(None, inputs.texts()))
