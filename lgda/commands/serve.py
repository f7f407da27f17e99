"""`lgda serve` answers requests for predictions over HTTP."""

import gc
import ipaddress
import os
import socket
import sys

import click

from lgda.commands.options import device_option, port_option, workspace_option
from lgda_core.errors import InputError, RunError

_TOKEN_VARIABLE = "LGDA_TOKEN"


@click.command()
@click.argument("model")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@port_option("--port", 8000)
@click.option(
    "--token",
    help=f"Ask clients for this bearer token. Prefer ${_TOKEN_VARIABLE}, which `ps` does not show.",
)
@click.option("--no-token", is_flag=True, help="Let anyone who can reach --host use the model.")
@click.option(
    "--allowed-hosts",
    envvar="LGDA_ALLOWED_HOSTS",
    show_envvar=True,
    metavar="NAME,...",
    help="Further names by which clients reach the server, such as a reverse proxy's.",
)
@click.option(
    "--max-work",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=20,
    show_default=True,
    metavar="SECONDS",
    help="Refuse a request that is more work for one core. An explanation may take half of it.",
)
@device_option
@workspace_option
def serve(
    model: str,
    host: str,
    port: int,
    token: str | None,
    no_token: bool,
    allowed_hosts: str | None,
    max_work: float,
    device: str,
    workspace: str | None,
) -> None:
    """Answer predictions over HTTP, until Ctrl-C. The routes are described at /docs.

    MODEL is a model folder, or a registered name such as reviews@champion. An alias is followed:
    after a promotion, the new version takes over with no request lost.
    """
    token = (token or os.environ.get(_TOKEN_VARIABLE, "")).strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError("A token goes into an HTTP header, and can hold only printable ASCII.")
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
    import uvicorn

    from lgda.tasks.registry.loading import model_folder
    from lgda_core.models.hardware import limit_kernel_caches
    from lgda_core.prediction.classifier import Predictor
    from lgda_core.serving.app import create_app
    from lgda_core.serving.batcher import Batcher, ServedModel
    from lgda_core.serving.sites import RefuseOtherSites

    limit_kernel_caches()
    if folder := model_folder(model, workspace):
        batcher = Batcher(ServedModel(Predictor(folder, device), folder.resolve().name))
    else:
        from lgda.tasks.registry.follower import Follower

        batcher = Follower(model, device, workspace).served
    routes = create_app(batcher, token, follows_registry=not folder, max_work=max_work)
    app = RefuseOtherSites(routes, f"{shown_host},{allowed_hosts}")
    listener = listen(host, port)
    url = f"http://{shown_host}:{listener.getsockname()[1]}"
    click.echo(f"Serving {model} at {url}, with its routes at {url}/docs", err=True)
    # By default the scoring thread could keep the event loop waiting for 5 ms at each of its turns.
    sys.setswitchinterval(0.0005)
    gc.freeze()  # A search of the libraries' objects for garbage would stop all for 0.2 s.
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def listen(host: str, port: int) -> socket.socket:
    family, address = _resolve(host, port)
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise RunError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    # asyncio sets this only on sockets that it made. Without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, tuple]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f"--host {host!r} is no address, or name of one.") from None
    family, _, _, _, address = min(found)  # IPv4 first, as clients expect of localhost.
    return family, address
