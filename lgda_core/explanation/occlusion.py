"""Evidence from deleting each word in turn. It works for any model, and is the slowest."""

import numpy as np

from lgda_core.explanation.question import Question

# A longer text is deleted in runs of words, which share their weight.
_MOST_DELETIONS = 200
# No model reads further than this, and a text may have millions of characters.
_MARGIN = 50_000


def weigh_by_deleting(question: Question, labels: list[int]) -> np.ndarray:
    """Give (labels, tokens)."""
    tokens, spans = question.tokens, question.spans
    text = question.text[:_MARGIN]
    runs = np.array_split(np.arange(len(tokens)), min(len(tokens), _MOST_DELETIONS))
    texts = [f"{text[: spans[run[0]][0]]} {text[spans[run[-1]][1] :]}" for run in runs]
    without = [tokens[: run[0]] + tokens[run[-1] + 1 :] for run in runs]
    falls = question.logits - question.model.logits(texts, without)
    lengths = [len(run) for run in runs]
    return np.repeat(question.directions(labels) @ falls.T / lengths, lengths, axis=1)
