"""Estimate a request's work before doing it, and refuse too much.

Work is in seconds of one typical core. It is counted and not timed, so that a request which is
served once is always served, however busy the machine is.
"""

from collections.abc import Iterator, Sequence

from fastapi import HTTPException

from lgda_core.serving.batcher import Servable
from lgda_core.text.treebank import TreebankTokenizer

# For cutting a text into tokens, and for looking up each id.
_SECONDS_PER_CHARACTER, _SECONDS_PER_ID = 3e-7, 6e-7
_SECONDS_PER_LABEL = 2e-8


def check_texts(model: Servable, texts: Sequence[str], limit: float) -> None:
    """Stop counting at the first text that passes the limit, so that a refusal is quick."""
    total = 0.0
    for fitting, work in enumerate(estimate_work(model, texts)):
        total += work
        if total > limit:
            remedy = f"Send only the first {fitting:,} texts" if fitting else "Send a shorter text"
            raise HTTPException(
                413,
                f"This request would take over the limit of {limit:g} seconds on one core. "
                f"{remedy}, or start the server with a higher --max-work.",
            )


def estimate_work(model: Servable, texts: Sequence[str]) -> Iterator[float]:
    """Estimate each text's work from the ids that each member reads: words, n-grams or subwords."""
    rates = {member: member.seconds_per_id() + _SECONDS_PER_ID for member in model.members.values()}
    tokenizer = TreebankTokenizer()  # Stanza's gives about as many tokens, but far more slowly.
    for text in texts:
        tokens, work = tokenizer.tokenize([text]), len(text) * _SECONDS_PER_CHARACTER
        work += len(model.labels) * _SECONDS_PER_LABEL
        for member, rate in rates.items():
            work += rate * len(member.encode([text], tokens)[0])
        yield work
