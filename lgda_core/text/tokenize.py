"""The tokenize stage."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lgda_core.artifacts import Dataset, Tokens
from lgda_core.parquet import ReproducibleWriter, column_batches, count_rows
from lgda_core.progress import Progress, no_progress
from lgda_core.stage_reports import TokenizeReport
from lgda_core.text.previous_tokens import DIGEST_TYPE, PreviousTokens, digest_texts
from lgda_core.text.tokenizer import Tokenizer
from lgda_core.text.treebank import TreebankTokenizer

_WORDS_REMEMBERED = 2**17
_TOKEN_LIST = pa.list_(pa.string())
TOKENS_SCHEMA = pa.schema({"tokens": _TOKEN_LIST})


def tokenize_texts(
    data: Dataset,
    tokenizer: Tokenizer,
    out: Tokens,
    progress: Progress = no_progress,
    previous: PreviousTokens | None = None,
) -> TokenizeReport:
    """Write a row of tokens for each text. A text that `previous` has is only copied."""
    total, done, reused, token_count = count_rows(data.texts), 0, 0, 0
    with (
        ReproducibleWriter(out.tokens, TOKENS_SCHEMA) as writer,
        ReproducibleWriter(out.text_digests, pa.schema({"digest": DIGEST_TYPE})) as digest_writer,
    ):
        for batch in column_batches(data.texts, "text"):
            digests = digest_texts(batch)
            known, found = previous.look_up(digests) if previous else (np.empty(0, dtype=int), [])
            new = np.setdiff1d(np.arange(len(batch)), known)
            if len(new):
                found.append(tokenize_column(batch.take(new), tokenizer))
            tokens = pa.concat_arrays(found)
            if len(known):
                tokens = tokens.take(np.argsort(np.concatenate([known, new])))
            writer.write(pa.table({"tokens": tokens}, schema=TOKENS_SCHEMA))
            digest_writer.write(pa.table({"digest": digests}))
            done, reused = done + len(tokens), reused + len(known)
            token_count += len(tokens.flatten())
            progress(done, total, "")
    return {"tokens": token_count, "rows_tokenised": done - reused, "rows_reused": reused}


def tokenize_column(texts: pa.Array, tokenizer: Tokenizer) -> pa.ListArray:
    """Tokenize an Arrow column. It is here because exports run treebank.py without pyarrow."""
    if not isinstance(tokenizer, TreebankTokenizer):
        return pa.array(tokenizer.tokenize(texts.to_pylist()), _TOKEN_LIST)
    # Its rules never look across a space, so Python need see each distinct word only once.
    words = pc.ascii_split_whitespace(texts.cast(pa.string()))
    coded = words.flatten().dictionary_encode()
    split = _cached_splitter(tokenizer.identity["rules"])
    distinct_tokens = pa.array(map(split, coded.dictionary.to_pylist()), _TOKEN_LIST)
    by_word = distinct_tokens.take(coded.indices)
    return pa.ListArray.from_arrays(by_word.offsets.take(words.offsets), by_word.values)


@cache
def _cached_splitter(rules: str) -> Callable[[str], list[str]]:
    """Most of a batch's words were in the batches before it."""
    return lru_cache(_WORDS_REMEMBERED)(TreebankTokenizer(int(rules)).split_word)
