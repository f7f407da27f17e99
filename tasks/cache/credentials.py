"""Keeps the passwords and tokens of an address out of everything that is shown or stored.

An address travels with placeholders such as ${DB_PASSWORD}, which are filled in only to connect.
"""

import os
import re
from contextlib import suppress
from itertools import count
from typing import Any
from urllib.parse import quote, unquote

from lgda_core.digests import value_digest
from lgda_core.errors import InputError

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
_OWN_PREFIX = "LGDA_SECRET_"
_SECRET_NAMES = "pass|pwd|token|key|sig|secret|auth|credential|code|jwt|odbc_connect"
# Each alternative has two groups: what leads up to a secret, and the secret.
_SECRET = re.compile(
    rf"""
      (://[^:/@\s]*:) (?!\d+/) ([^@]+(?:@[^@/]*)*) (?=@)            # ://user:PASSWORD@, not a port
    | (https?://) ([^:/@\s]+) (?=:?@)                               # https://TOKEN@
    | ([?&][\w.-]*(?:{_SECRET_NAMES})[\w.-]*=) ([^&\#\s']+)         # ?token=TOKEN
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_address(data: str) -> bool:
    return bool(re.match(r"[\w+.-]+://", data)) or bool(_PLACEHOLDER.fullmatch(data))


def conceal(data: str) -> str:
    """Move each literal secret to this process's environment, and leave a placeholder for it."""
    # A name holds a digest of its address, so that no other host is ever sent this secret.
    prefix = f"{_OWN_PREFIX}{value_digest(mask(data))[:8].upper()}"
    numbers = count(1)

    def move(match: re.Match[str]) -> str:
        lead, secret = filter(None, match.groups())
        if _PLACEHOLDER.fullmatch(secret):
            return match[0]
        name = f"{prefix}_{next(numbers)}"
        os.environ[name] = secret if lead.endswith("=") else unquote(secret)
        return f"{lead}${{{name}}}"

    return _SECRET.sub(move, data) if is_address(data) else data


def conceal_all(value: Any) -> Any:
    """Conceal a string, or the strings in settings. SQL queries are left as they are."""
    if isinstance(value, dict):
        return {name: it if "query" in name else conceal_all(it) for name, it in value.items()}
    return conceal(value) if isinstance(value, str) else value


def mask(text: str, address: str = "") -> str:
    """Put *** for the secrets of any address in `text`, and for those of `address` anywhere."""

    def hide(match: re.Match[str]) -> str:
        lead, secret = filter(None, match.groups())
        is_users_placeholder = _PLACEHOLDER.fullmatch(secret) and _OWN_PREFIX not in secret
        return match[0] if is_users_placeholder else f"{lead}***"

    for match in _SECRET.finditer(address):
        _, secret = filter(None, match.groups())
        text = text.replace(secret, "***").replace(unquote(secret), "***")
    return _SECRET.sub(hide, text) if "://" in text else text


def require_no_secret(data: str) -> None:
    if mask(data) != data:
        raise InputError(
            f"A schedule would store the secret in {mask(data)}. Write ${{NAME}} in its place, in "
            "single quotes, and set the environment variable NAME or save a Prefect secret `name`."
        )


def fill_in(address: str) -> str:
    def fill(match: re.Match[str]) -> str:
        is_login = re.match(r"[^/]*@", address[match.end() :])
        return quote(_look_up(match[1]), safe="") if is_login else _look_up(match[1])

    return _PLACEHOLDER.sub(fill, address)


def _look_up(name: str) -> str:
    if name in os.environ:
        return os.environ[name]
    from prefect.blocks.system import Secret
    from prefect.settings import get_current_settings

    block = name.lower().replace("_", "-")
    if get_current_settings().api.url:  # Without one, Prefect would start a server of its own.
        with suppress(ValueError):
            return str(Secret.load(block, _sync=True).get())  # type: ignore[call-arg, union-attr]
    raise InputError(f"Set the environment variable {name}, or save a Prefect secret `{block}`.")
