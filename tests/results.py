"""Check a result against its TypedDict."""

from typing import get_args, get_origin, get_type_hints, is_typeddict


def assert_has_type(value, kind):
    if is_typeddict(kind):
        hints = get_type_hints(kind)
        assert kind.__required_keys__ <= value.keys() <= hints.keys()
        for name, each in value.items():
            assert_has_type(each, hints[name])
    elif get_origin(kind) in (list, dict):
        for each in value.values() if get_origin(kind) is dict else value:
            assert_has_type(each, get_args(kind)[-1])
    elif kind in (str, int, bool, float):
        assert isinstance(value, (int, float) if kind is float else kind)
