"""Keep other web sites out of a server: ours, or Prefect's.

Any page that the user opens can send requests to loopback, and names itself in `Origin`. If it
points its own name at 127.0.0.1 (DNS rebinding), it can read the answers too, but that name is then
in `Host`. MLflow's server refuses both. Starlette's middleware checks only `Host`.
"""

import ipaddress
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from lgda_core.errors import InputError

HOSTS_VARIABLE = "LGDA_ALLOWED_HOSTS"
_LOOPBACK = ["localhost", "127.0.0.1", "::1"]


class RefuseOtherSites:
    def __init__(self, app: ASGIApp, allowed_hosts: str) -> None:
        """`allowed_hosts` has further names, between commas. They may hold the wildcard *."""
        self._app = app
        self._names = list(_LOOPBACK)
        for given in allowed_hosts.replace(",", " ").split():
            if not (name := _host_name(given)):
                raise InputError(f"The allowed host {given!r} must be a name, such as example.org.")
            self._names.append(name)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or not (header := self._foreign(Headers(scope=scope))):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # Before it is accepted, this answers 403.
        else:
            reason = f"The {header} header names another site. To allow it, set {HOSTS_VARIABLE}."
            await PlainTextResponse(reason, 403)(scope, receive, send)

    def _foreign(self, headers: Headers) -> str | None:
        """Name the header that shows a request to come from another site, if one does."""
        host, origin = headers.get("host", ""), headers.get("origin")
        # DNS rebinding needs a name, so an IP address is safe. Health checks use one.
        if not (_is_address(_host_name(host)) or self._is_allowed(host)):
            return "Host"
        if origin and not (origin.partition("://")[2] == host or self._is_allowed(origin)):
            return "Origin"
        return None

    def _is_allowed(self, place: str) -> bool:
        return any(fnmatchcase(_host_name(place), name) for name in self._names)


def _host_name(place: str) -> str:
    """Strip any scheme and port. Return an empty string if `place` is malformed."""
    try:
        return urlsplit(place if "://" in place else f"//{place}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
