"""Reaches into nested cells by dotted paths, such as data.text."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from lgda_core.formats.limits import MAX_COLUMNS, MAX_JSON_DEPTH
from lgda_core.formats.strings import without_lone_surrogates

# In a list of chat messages, these two steps of a path give the last question and its answer.
USER, ASSISTANT = "user", "assistant"
_ROLES = {"user": USER, "human": USER, "assistant": ASSISTANT, "gpt": ASSISTANT, "model": ASSISTANT}
# The statuses of an annotation that was never submitted.
WITHDRAWN = frozenset({"discarded", "draft"})

_OBJECT_START = r"""(\[\s*+)*+\{\s*+u?("[^"]*+"|'[^']*+'|\d++)\s*+:"""
_PRINTED_OBJECT = re.compile(rf"""\s*+({_OBJECT_START}|\[\[['"\]])""")
_LONGEST_PYTHON_LITERAL = 100_000  # Parsing one takes a hundred times its size in memory.
_DEEPEST_PATH = 8


def field_of(cells: Mapping[str, Any], name: str) -> Any:
    """Return a column's cell, or the field at a dotted path. Through a list, that is a list."""
    if name in cells or "." not in name:
        return cells.get(name)
    return _follow(cells, name)


def is_printed_object(value: Any) -> bool:
    """Tell whether a cell starts as JSON or Python print an object, or nested lists."""
    return isinstance(value, str) and bool(_PRINTED_OBJECT.match(value))


def parse_printed(value: Any) -> Any:
    """Parse a cell that is a printed object. Any other, and a broken one, stays as it is."""
    if not is_printed_object(value):
        return value
    with suppress(ValueError, RecursionError):
        return storable(json.loads(value))
    if len(value) <= _LONGEST_PYTHON_LITERAL:
        faults = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
        with suppress(*faults), warnings.catch_warnings(action="ignore"):
            # numpy prints no commas between the items of an array.
            return storable(ast.literal_eval(re.sub(r"\}\s+\{", "}, {", value.strip())))
    return value


def nested_paths(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    paths: dict[str, None] = {}
    for cells in rows:
        for name, cell in cells.items():
            paths.update(dict.fromkeys(_paths_in(parse_printed(cell), name)))
        if len(paths) > MAX_COLUMNS:
            break
    return list(paths)[:MAX_COLUMNS]


def storable(value: Any, depth: int = 1) -> Any:
    """Mend the strings in parsed JSON. Raise RecursionError if it is nested past the limit."""
    if isinstance(value, dict | list) and depth > MAX_JSON_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {storable(str(key)): storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, depth + 1) for item in value]
    return without_lone_surrogates(value) if isinstance(value, str) else value


def _follow(value: Any, path: str) -> Any:
    value = parse_printed(value)
    if isinstance(value, list):
        if path in (USER, ASSISTANT) and _is_chat(value):
            return _last_turn(value)[path]
        found = (_follow(item, path) for item in value)
        return [each for item in found for each in _as_list(item)]
    if not isinstance(value, Mapping):
        return None
    if value.get("from_name") == path:  # Label Studio's answer to the question of this name.
        return value.get("value")
    if path in value:
        return value[path]
    # A key may hold dots itself.
    for dot in re.finditer(r"\.", path):
        if (key := path[: dot.start()]) in value:
            return _follow(without_withdrawn(parse_printed(value[key])), path[dot.end() :])
    return None


def without_withdrawn(value: Any) -> Any:
    """Drop from a list the annotations that were cancelled, discarded or left as drafts."""
    if not isinstance(value, list):
        return value
    return [item for item in value if not (isinstance(item, dict) and _is_withdrawn(item))]


def _is_withdrawn(annotation: Mapping[str, object]) -> bool:
    return annotation.get("was_cancelled") is True or str(annotation.get("status")) in WITHDRAWN


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _paths_in(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, list) and _is_chat(value):
        yield from (f"{path}.{USER}", f"{path}.{ASSISTANT}")
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, dict | list):
                yield from _paths_in(item, path)
    elif isinstance(value, dict) and path.count(".") < _DEEPEST_PATH:
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _paths_in(item, f"{path}.{key}")


def _is_chat(items: list[Any]) -> bool:
    return any(_role_of(item) == USER and _content_of(item) for item in items)


def _role_of(message: Any) -> str | None:
    if not isinstance(message, dict):
        return None
    return _ROLES.get(str(message.get("role") or message.get("from")).lower())


def _content_of(message: Mapping[str, object]) -> str:
    content = next((message[key] for key in ("content", "value", "parts") if key in message), None)
    parts = (part.get("text") if isinstance(part, dict) else part for part in _as_list(content))
    return "\n".join(str(part) for part in parts if part is not None)


def _last_turn(messages: list[Any]) -> dict[str, str]:
    """Earlier turns are examples for a language model, and no part of the text."""
    asked: list[str] = []
    answer = None
    for message in messages:
        if _role_of(message) == ASSISTANT:
            answer = _content_of(message)
        elif _role_of(message) == USER:
            if answer is not None:
                asked, answer = [], None
            asked.append(_content_of(message))
    return {USER: "\n".join(asked), ASSISTANT: answer or ""}
