"""Save what an address holds."""

import hashlib
from pathlib import Path

import httpx

from lgda_core.progress import Progress

_TIMEOUT = httpx.Timeout(30, connect=5)


def save_url(url: str, path: Path, progress: Progress) -> str:
    """Write what the address holds to a file, and give its MD5."""
    md5 = hashlib.md5(usedforsecurity=False)
    request = httpx.stream("GET", url, follow_redirects=True, timeout=_TIMEOUT)
    with request as response, path.open("wb") as file:
        response.raise_for_status()
        size = int(response.headers.get("content-length", 0))
        for chunk in response.iter_bytes(2**20):
            file.write(chunk)
            md5.update(chunk)
            done = response.num_bytes_downloaded
            progress(done, max(size, done), f"downloading {path.stem}")
    return md5.hexdigest()
