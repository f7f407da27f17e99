"""Prefect's server, closed to other web sites. uvicorn calls these, in compose.yaml too."""

import os

from prefect.server.api.server import create_app
from starlette.types import ASGIApp

from lgda_core.serving.sites import HOSTS_VARIABLE, RefuseOtherSites


def create_app_for_run() -> ASGIApp:
    """The server that one run starts for itself: no pages, and no scheduler."""
    return RefuseOtherSites(create_app(ephemeral=True), "")


def create_app_with_pages() -> ASGIApp:
    # Wrapped and not changed, since automations call the same app under a host name of their own.
    return RefuseOtherSites(create_app(), os.environ.get(HOSTS_VARIABLE, ""))
