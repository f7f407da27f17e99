"""The table of descriptions: label, rank, word, score.

`word` may hold a phrase, and only a mined one has a score. Models read just what the table shows.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

Description = Sequence[tuple[str, float | None]]

_SCHEMA = pa.schema(
    {"label": pa.string(), "rank": pa.int32(), "word": pa.string(), "score": pa.float64()},
    metadata={"lgda.format": "1"},
)


def write_descriptions(descriptions: Mapping[str, Description], path: Path) -> None:
    rows = [
        {"label": label, "rank": rank, "word": word, "score": score}
        for label, description in descriptions.items()
        for rank, (word, score) in enumerate(description, start=1)
    ]
    pq.write_table(pa.Table.from_pylist(rows, _SCHEMA), path)


def read_description_words(path: Path, *, only_given: bool = False) -> dict[str, list[str]]:
    """Give each label's words and phrases. Given ones come from its name or from the user."""
    words: dict[str, list[str]] = {}
    with pq.ParquetFile(path) as file:
        for row in file.read().to_pylist():
            if not only_given or row["score"] is None:
                words.setdefault(row["label"], []).append(row["word"])
    return words
