"""Count a request's JSON values before it is parsed: validating millions would take a minute."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute

from lgda_core.errors import noticing_lack_of_memory
from lgda_core.serving.messages import MAX_TEXTS

TOO_LARGE: dict = {413: {"description": "Too many texts, bytes or seconds of work: see /model."}}
# A body up to this size cannot hold too many values.
_SMALL_BYTES = 2_000
_MOST_VALUES = MAX_TEXTS + 50  # Room for the other fields, and their names.


class BoundedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_bounded(request: Request) -> Response:
            with noticing_lack_of_memory():
                if len(body := await request.body()) > _SMALL_BYTES:
                    await asyncio.to_thread(_refuse_many_values, body)
                return await handle(request)

        return handle_bounded


def _refuse_many_values(body: bytes) -> None:
    text = body.decode(json.detect_encoding(body), "replace")
    # With the escapes gone, each quote opens or closes a string, so every other part is outside.
    parts = text.replace(r"\\", "").replace(r"\"", "").split('"', 2 * _MOST_VALUES)
    commas = sum(part.count(",") for part in parts[::2])
    if len(parts) > 2 * _MOST_VALUES or commas > _MOST_VALUES:
        raise too_many_texts()


def too_many_texts() -> HTTPException:
    return HTTPException(413, f"Send at most {MAX_TEXTS:,} texts in one request.")
