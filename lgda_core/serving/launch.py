"""The flags and the start of a server, which `lgda serve` and an export's serve.py share."""

import gc
import ipaddress
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from lgda_core.errors import InputError, RunError

_TOKEN_VARIABLE = "LGDA_TOKEN"

SERVER_OPTIONS = [
    click.Option(["--host"], default="127.0.0.1", show_default=True, help="Where to listen."),
    click.Option(["--port"], type=click.IntRange(0, 65535), default=8000, show_default=True),
    click.Option(
        ["--token"],
        help=f"Require this bearer token. ${_TOKEN_VARIABLE} is safer, as `ps` does not show it.",
    ),
    click.Option(["--no-token"], is_flag=True, help="Let anyone on the network use the model."),
    click.Option(
        ["--allowed-hosts"],
        envvar="LGDA_ALLOWED_HOSTS",
        show_envvar=True,
        metavar="NAME,...",
        help="Further names by which clients reach the server, such as a reverse proxy's.",
    ),
    click.Option(
        ["--max-work"],
        type=click.FloatRange(0, 86_400, min_open=True),
        default=20,
        show_default=True,
        metavar="SECONDS",
        help="Refuse requests that would take longer on one core. Explanations get half of this.",
    ),
]


def run_server(
    name: str,
    build_app: Callable[[str], Any],
    host: str,
    port: int,
    token: str | None,
    no_token: bool,
    allowed_hosts: str | None,
) -> None:
    """Check the flags before `build_app`, which is given the token and may be slow."""
    token = (token or os.environ.get(_TOKEN_VARIABLE, "")).strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError("The token may hold only printable ASCII characters. Choose another.")
    _, address = _resolve(host, port)
    is_loopback = ipaddress.ip_address(address[0]).is_loopback
    if not (token or no_token or is_loopback):
        raise InputError(
            f"Other machines could reach {host}. Set {_TOKEN_VARIABLE} to a secret for clients to "
            "send, or give --no-token."
        )
    if not allowed_hosts:
        # On a network we cannot know the machine's names, and no other site knows the token.
        allowed_hosts = "*" if token and not is_loopback else ""
    shown_host = f"[{host}]" if ":" in host else host
    import uvicorn  # Not at the top, so that `lgda --help` is instant.

    from lgda_core.serving.sites import RefuseOtherSites

    app = RefuseOtherSites(build_app(token), f"{shown_host},{allowed_hosts}")
    listener = listen(host, port)
    url = f"http://{shown_host}:{listener.getsockname()[1]}"
    click.echo(f"Serving {name} at {url}, with documentation at {url}/docs", err=True)
    # By default the scoring thread could keep the event loop waiting for 5 ms at each of its turns.
    sys.setswitchinterval(0.0005)
    gc.freeze()  # Or collecting garbage among the libraries' objects would stall requests 0.2 s.
    with suppress(KeyboardInterrupt):  # uvicorn raises it again once it has shut down.
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def listen(host: str, port: int) -> socket.socket:
    family, address = _resolve(host, port)
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise RunError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
        ) from None
    # asyncio sets this only on sockets that it made. Without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, tuple]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f"--host {host!r} is not a known host name or IP address.") from None
    family, _, _, _, address = min(found)  # IPv4 first, as clients expect of localhost.
    return family, address
