"""The filter stage: drop texts by length, and give the rest their splits. It sees no label."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lgda_core.artifacts import Dataset, Splits, Tokens
from lgda_core.dataset.splits import SPLITS, number_marks, text_digest
from lgda_core.errors import InputError
from lgda_core.parquet import ReproducibleWriter, column_batches, read_column
from lgda_core.progress import Progress, no_progress
from lgda_core.settings.schema import FilterSettings
from lgda_core.stage_reports import FilterReport
from lgda_core.text.near_copies import Matches, Signatures
from lgda_core.text.placement import PLACEMENTS, place_rows
from lgda_core.text.tokenize import TOKENS_SCHEMA

_PLACEMENTS = np.array(PLACEMENTS)
_PLACEMENT_SCHEMA = pa.schema({"fate": pa.string()})
_TEMPLATE = (
    "More than a tenth of the texts share a template or a footer. That shared part was ignored "
    "in the search for near-copies."
)


def filter_rows(
    data: Dataset,
    tokens: Tokens,
    settings: FilterSettings,
    out: Splits,
    progress: Progress = no_progress,
) -> FilterReport:
    texts = column_batches(data.texts, "text")
    digests = np.concatenate([list(map(text_digest, batch.to_pylist())) for batch in texts])
    pq.write_table(pa.table({"digest": digests}), out.text_digests, use_dictionary=False)
    marked = column_batches(data.given_splits, "split")
    marks = np.concatenate([number_marks(batch.to_pylist()) for batch in marked])
    dates = read_column(data.dates, "date").to_numpy() if data.dates.exists() else None
    groups = data.group_numbers()
    signatures = Signatures.of(tokens.tokens, digests)
    places, keys, leaks = place_rows(signatures, marks, dates, groups, settings)
    pq.write_table(pa.table({"key": keys}), out.keys, use_dictionary=False)
    _write_leaks(leaks, out)

    counts = _write_splits(places, tokens, settings, out, progress)
    drops = ["too short", "too long", *(why for why in PLACEMENTS[len(SPLITS) :] if counts[why])]
    needed = ("train",) if settings.folds else SPLITS
    _require_splits(needed, counts, settings, is_placed_by_text=dates is None and groups is None)
    given = {SPLITS[mark] for mark in np.unique(marks) if mark >= 0}
    warnings = [
        f"The data has no {split} rows, so some of its training rows were set aside as those."
        for split in ("validation", "test")
        if given and split not in given and not settings.folds
    ]
    if given and (dates is not None or groups is not None):
        warnings.append("--date and --group do not move the rows that the `split` column places.")
    if signatures.has_template:
        warnings.append(_TEMPLATE)
    report: FilterReport = {
        "rows": {split: counts[split] for split in SPLITS},
        "dropped": {reason: counts[reason] for reason in drops},
        "warnings": warnings,
    }
    if settings.folds:
        keys = keys[out.rows("train")]
        report["folds"] = _count_folds(keys, settings.folds)
        report["has_test_rows"] = bool(counts["test"])
        report["rows"] |= {"validation": len(keys), "test": counts["test"] or len(keys)}
    return report


def _write_leaks(leaks: Matches, out: Splits) -> None:
    rows = np.argsort(-leaks.similarity, kind="stable")[: np.count_nonzero(leaks.similarity)]
    pairs = {"row": rows, "other": leaks.original[rows], "similarity": leaks.similarity[rows]}
    pq.write_table(pa.table(pairs), out.leaks)


def _count_folds(keys: np.ndarray, wanted: int) -> int:
    distinct = len(np.unique(keys))
    if distinct == 1 and len(keys) > 1:
        raise InputError(
            "All the training rows are copies of one text, or are of one group, so none can be "
            "held out. Add distinct texts, or give --group a column with more distinct values."
        )
    return min(wanted, distinct)


def _write_splits(
    splits: np.ndarray, tokens: Tokens, settings: FilterSettings, out: Splits, progress: Progress
) -> Counter[str]:
    counts: Counter[str] = Counter()
    with ExitStack() as files:
        placement_writer = files.enter_context(
            ReproducibleWriter(out.placements, _PLACEMENT_SCHEMA)
        )
        writers = {
            split: files.enter_context(ReproducibleWriter(out.tokens(split), TOKENS_SCHEMA))
            for split in SPLITS
        }
        for batch in column_batches(tokens.tokens, "tokens"):
            own = splits[counts.total() : counts.total() + len(batch)]
            placements = _drop_by_length(_PLACEMENTS[own], batch, settings)
            placement_writer.write(pa.table({"fate": placements}))
            for split, writer in writers.items():
                writer.write(pa.table({"tokens": batch.filter(placements == split)}))
            counts.update(placements.tolist())
            progress(counts.total(), len(splits), "")
    return counts


def _drop_by_length(splits: np.ndarray, tokens: pa.Array, settings: FilterSettings) -> np.ndarray:
    lengths = pc.list_value_length(tokens).to_numpy()
    placements = np.where(lengths < settings.min_tokens, "too short", splits)
    if settings.max_tokens:
        placements = np.where(lengths > settings.max_tokens, "too long", placements)
    return placements


def _require_splits(
    needed: Sequence[str],
    counts: Counter[str],
    settings: FilterSettings,
    *,
    is_placed_by_text: bool,
) -> None:
    empty = [split for split in needed if not counts[split]]
    if not empty:
        return
    message = f"No rows are left for {' or '.join(empty)}, out of {counts.total():,}."
    if counts["too short"] or counts["too long"]:
        raise InputError(
            f"{message} The length filter dropped {counts['too short']:,} as too short "
            f"(filter.min_tokens is {settings.min_tokens}) and {counts['too long']:,} as too long "
            f"(filter.max_tokens is {settings.max_tokens}). Set a limit to 0 to turn it off."
        )
    if counts["near-copies"]:
        message += f" {counts['near-copies']:,} were dropped as near-copies of training rows."
    if not is_placed_by_text:
        raise InputError(
            f"{message} Rows with the same date or group must stay in one split, and there are too "
            "few dates or groups. Give --date or --group a column with more distinct values."
        )
    raise InputError(
        f"{message} Add more distinct texts, or mark rows of each kind in a `split` column "
        "(train, validation, test)."
    )
