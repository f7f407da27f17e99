"""Parse a request's JSON, but first count its values: validating millions would take a minute."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute

from lgda_core.errors import noticing_lack_of_memory
from lgda_core.serving.messages import MAX_TEXTS

# Up to here a body is parsed at once, as that is quicker than handing it to a thread.
_SMALL_BYTES = 2_000
_MOST_VALUES = MAX_TEXTS + 50  # Room for the other fields, and their names.


class BoundedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_bounded(request: Request) -> Response:
            with noticing_lack_of_memory():
                return await handle(_BoundedRequest(request.scope, request.receive))

        return handle_bounded


class _BoundedRequest(Request):
    async def json(self) -> Any:
        body = await self.body()
        if len(body) <= _SMALL_BYTES:
            return json.loads(body)
        return await asyncio.to_thread(_parse_bounded, body)


def _parse_bounded(body: bytes) -> Any:
    text = body.decode(json.detect_encoding(body), "surrogatepass")
    # With the escapes gone, each quote opens or closes a string, and every other piece is outside.
    pieces = text.replace(r"\\", "").replace(r"\"", "").split('"', 2 * _MOST_VALUES)
    commas = sum(piece.count(",") for piece in pieces[::2])
    if len(pieces) > 2 * _MOST_VALUES or commas > _MOST_VALUES:
        raise too_many_texts()
    return json.loads(text)


def too_many_texts() -> HTTPException:
    return HTTPException(413, f"The limit is {MAX_TEXTS:,} texts in a request.")
