"""What the page asks for: the next text, texts by their words, and the progress so far."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Any

from lgda_core.errors import InputError
from lgda_core.labelling.curve import advise
from lgda_core.labelling.label_file import Answer, LabelFile
from lgda_core.labelling.learner import Learner
from lgda_core.labelling.pool import Pool, Row, is_for_random_picks

_RESULTS, _CHARACTERS_BEFORE, _CHARACTERS_AFTER = 50, 80, 200


class Session:
    def __init__(self, pool: Pool, file: LabelFile, learner: Learner) -> None:
        self.pool, self.file, self.learner = pool, file, learner
        self._handed_out: set[int] = set()  # So that two tabs get different texts.

    def next_text(self) -> dict[str, Any] | None:
        picked = Counter(answer.picked for answer in self.file.answers.values())
        in_order: Iterable[int] = chain(filter(is_for_random_picks, self.pool.rows), self.pool.rows)
        if 3 * picked["random"] > picked["model"]:
            in_order = chain(self.learner.picks, in_order)
        if (key := next(filter(self._is_free, in_order), None)) is None:
            if not self._handed_out:
                return None
            self._handed_out.clear()  # Only texts that a tab got and never answered are left.
            return self.next_text()
        self._handed_out.add(key)
        text = self.text(key, "random" if is_for_random_picks(key) else "model")
        self.learner.tries.update(text["suggested"])
        return text

    def text(self, key: int, picked: str = "search") -> dict[str, Any]:
        shown = {"id": key, "text": self._row(key).text, "picked": picked, "labels": None}
        if answer := self.file.answers.get(key):
            shown |= {"picked": answer.picked, "labels": answer.labels}
        return shown | self.learner.guess(key)

    def answer(
        self, key: int, picked: str, was: list[str] | None, labels: list[str] | None
    ) -> None:
        """Save the labels, if the text still has those that the page took it to have."""
        self.file.reload()
        earlier = self.file.answers.get(key)
        if (earlier and sorted(earlier.labels)) != (None if was is None else sorted(was)):
            raise InputError(
                "Another tab changed this text's answer. Find it under Review, or skip."
            )
        if labels is None:
            self.file.save(key, None)
        else:
            picked = earlier.picked if earlier else picked
            self.file.save(key, Answer(self._row(key), tuple(sorted(set(labels))), picked))

    def search(self, query: str, *, answered: bool) -> dict[str, Any]:
        """Find the texts with all the query's words. An answer's labels count as its words."""
        words = [re.compile(re.escape(word), re.IGNORECASE) for word in query.split()]
        answers, found = self.file.answers, []
        for key in reversed(answers) if answered else self.pool.rows.keys() - answers.keys():
            labels = answers[key].labels if answered else None
            text = self._row(key).text
            if all(word.search(text) or word.search(" ".join(labels or ())) for word in words):
                found.append((key, labels))
        results = [
            {"id": key, "labels": labels, "passage": _passage(self._row(key).text, words)}
            for key, labels in found[:_RESULTS]
        ]
        return {"count": len(found), "results": results}

    def state(self, key: int) -> dict[str, Any]:
        """`key` is the text on the page, whose suggestion may have changed."""
        answers, points = self.file.answers, self.learner.curve.points
        counts = Counter(label for answer in answers.values() for label in answer.labels)
        return {
            "answers": len(answers),
            "texts": len(self.pool.rows) + sum(key not in self.pool.rows for key in answers),
            "labels": len(self.file.labels),
            "counts": counts,
            "curve": points,
            "advice": advise(points, len(self.file.labels) - len(counts)),
            "status": self.learner.status,
            "behind": self.learner.is_behind(),
            "guess": self.learner.guess(key),
        }

    def _is_free(self, key: int) -> bool:
        return not (key in self.file.answers or key in self.file.skipped or key in self._handed_out)

    def _row(self, key: int) -> Row:
        if answer := self.file.answers.get(key):
            return answer.row
        if key not in self.pool.rows:
            raise InputError("The data does not have this text any more. Skip it.")
        return self.pool.rows[key]


def _passage(text: str, words: list[re.Pattern[str]]) -> str:
    place = next((match.start() for word in words if (match := word.search(text))), 0)
    start, end = max(0, place - _CHARACTERS_BEFORE), place + _CHARACTERS_AFTER
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
