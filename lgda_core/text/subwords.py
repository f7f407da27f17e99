"""An encoder's subword tokenizer, which cuts a long text into chunks. Exports copy this file."""

import math
from collections.abc import Sequence
from pathlib import Path


class Subwords:
    """Each chunk has the special tokens around it, and all but a text's last have `width` ids."""

    def __init__(self, file: Path, *, most_chunks: int, first_id: int) -> None:
        """Ids are shifted to start at `first_id`, past those for padding and unknown words."""
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(file))
        assert self._tokenizer.truncation
        self.width: int = self._tokenizer.truncation["max_length"]
        self._tokenizer.no_truncation()
        self._most_chunks, self._first_id = most_chunks, first_id
        is_special = self._tokenizer.encode("a").special_tokens_mask
        self._opening, self._closing = is_special.index(0), is_special[::-1].index(0)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Give each text's chunks, one after another."""
        encodings = self._tokenizer.encode_batch_fast(list(map(_as_valid_text, texts)))
        all_ids = (encoding.ids for encoding in encodings)
        return [[ids[at] + self._first_id for at in self._places(len(ids))] for ids in all_ids]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Give each subword's character offsets. Special tokens have empty spans."""
        offsets = self._tokenizer.encode(_as_valid_text(text)).offsets
        return [offsets[at] for at in self._places(len(offsets))]

    def describe(self, descriptions: Sequence[Sequence[str]]) -> list[list[int]]:
        """Give each description's ids, without special tokens."""
        texts = [_as_valid_text(" ".join(words)) for words in descriptions]
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [[each + self._first_id for each in own.ids[: self.width]] for own in encodings]

    def _places(self, length: int) -> list[int]:
        """Chunks that cannot hold the whole text are spread from its start to its end."""
        room, end = self.width - self._opening - self._closing, length - self._closing
        chunks = max(1, math.ceil((end - self._opening) / room))
        stride = room
        if chunks > self._most_chunks:
            chunks = self._most_chunks
            stride = (end - self._opening - room) // max(1, chunks - 1)
        places: list[int] = []
        for chunk in range(chunks):
            start = self._opening + chunk * stride
            places += range(self._opening)
            places += range(start, min(start + room, end))
            places += range(end, length)
        return places


def _as_valid_text(text: str) -> str:
    # Half of a surrogate pair is no text, and the tokenizer refuses it.
    return text.encode(errors="replace").decode()
