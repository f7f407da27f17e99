"""Downloads the file, folder or pattern at an address: from S3 with boto3, else with fsspec."""

from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lgda.tasks.cache.bucket import Bucket
from lgda_core.dataset.source import NoFilesError, may_match
from lgda_core.errors import InputError, TransientError

_SILENT_SECONDS = 60  # After which a web server counts as down.
_PACKAGES = {"gs": "gcsfs", "gcs": "gcsfs", "az": "adlfs", "abfs": "adlfs", "sftp": "paramiko"}


def download(address: str, folder: Path) -> Path:
    """Return the path of the copy in `folder`. For a pattern, that is a local pattern."""
    parts = address.rstrip("/").split("/")
    fixed = next((index for index, part in enumerate(parts) if "*" in part), len(parts))
    base, pattern = "/".join(parts[:fixed]), "/".join(parts[fixed:])
    scheme, copy = urlsplit(address).scheme, folder / _file_name(base)
    if scheme == "s3":  # s3fs would hold boto3, which the store and MLflow need, to an old version.
        bucket = Bucket(base)
        return _copy_files(bucket.etags(), bucket.download, pattern, copy)
    import fsspec  # Slow to import.

    if scheme not in fsspec.available_protocols():
        raise InputError("This is not an address of files. If it is a database, give --query.")
    try:
        if scheme in ("http", "https"):
            return _download_page(address, folder / _file_name(address))
        files, root = fsspec.url_to_fs(base, skip_instance_cache=True)
        found = [root] if files.isfile(root) else files.find(root)
        paths = {path.removeprefix(root).lstrip("/"): path for path in found}
        return _copy_files(
            paths, lambda name, to: files.get_file(paths[name], str(to)), pattern, copy
        )
    except InputError:
        raise
    except ImportError as error:
        remedy = f"Install it: pip install {_PACKAGES[scheme]}" if scheme in _PACKAGES else error
        raise InputError(f"The package that reads it is missing. {remedy}") from None
    except Exception as error:  # The file systems have no common error.
        raise _classify(error) from None


def _file_name(address: str) -> str:
    return Path(unquote(urlsplit(address).path)).name.lstrip(".") or "data"


def _download_page(address: str, copy: Path) -> Path:
    from aiohttp import ClientTimeout
    from fsspec.implementations.http import HTTPFileSystem

    timeout = ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
    client = {"timeout": timeout, "trust_env": True}
    # Encoding an address a second time would break its signature.
    HTTPFileSystem(client_kwargs=client, encoded="%" in address).get_file(address, str(copy))
    return copy


def _copy_files(
    names: Iterable[str], fetch: Callable[[str, Path], object], pattern: str, copy: Path
) -> Path:
    """`names` are relative to the address. A file at the address itself is named ''."""
    wanted = [name for name in names if not pattern or may_match(name, pattern)]
    if not wanted:
        raise NoFilesError("No file matches it.") if pattern else InputError("It does not exist.")
    for name in wanted:
        if not (copy / name).resolve().is_relative_to(copy.resolve()):
            raise InputError(f"It holds a file with the unsafe name {name!r}. Rename that file.")
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        fetch(name, copy / name)
    return copy / pattern


def _classify(error: Exception) -> Exception:
    """Tell a wrong address or login from a source that is down."""
    if isinstance(error, FileNotFoundError):
        return InputError("It does not exist.")
    response = getattr(error, "response", None)
    status = getattr(error, "status", None) or getattr(response, "status_code", 0)
    is_refused = 400 <= status < 500 and status not in (408, 429)
    is_wrong = is_refused or isinstance(error, PermissionError | ValueError)
    return (InputError if is_wrong else TransientError)(str(error) or type(error).__name__)
