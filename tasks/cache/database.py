"""Saves the rows of an SQL query as JSON Lines, without holding them in memory."""

import hashlib
import re
from array import array
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa
import sqlalchemy
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from lgda_core.errors import InputError, TransientError
from lgda_core.formats.limits import check_rows
from lgda_core.formats.rows import column_names
from lgda_core.formats.values import as_json
from lgda_core.formats.writing import write_table

_PACKAGES = {
    "psycopg": "'psycopg[binary]'",
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
}
# Drivers raise the same class for a server that is down as for one that refuses the login.
_REFUSED = re.compile(
    "password|authentication|denied|login failed|not exist|unknown database", re.I
)


def save_query(address: str, query: str, folder: Path, *, sort: bool) -> Path:
    """Give a file in `folder`, named for the database. The transaction is never committed."""
    engine = _open_engine(address)
    file = folder / f"{Path(engine.url.database or 'query').stem}.jsonl"
    connection, count = None, 0
    try:
        with engine.connect() as connection, file.open("w", encoding="utf-8") as lines:
            if engine.name == "sqlite":  # It would commit a DROP TABLE by itself.
                connection.exec_driver_sql("PRAGMA query_only = ON")
            options = {"stream_results": True, "no_parameters": True}
            result = connection.exec_driver_sql(query, execution_options=options)
            names = column_names(result.keys())
            for count, row in enumerate(result, 1):
                check_rows("The query", count, "rows")
                lines.write(as_json(dict(zip(names, row, strict=True))) + "\n")
    except DBAPIError as error:
        cause = " ".join(str(error.orig).split())
        is_down = error.connection_invalidated if connection else not _REFUSED.search(cause)
        raise (TransientError if is_down or "is locked" in cause else InputError)(cause) from None
    except SQLAlchemyError as error:
        raise InputError(f"Give a SELECT query, and use a synchronous driver. {error}") from None
    if not count:  # JSON Lines could not name the columns.
        write_table(file := file.with_suffix(".parquet"), pa.table(dict.fromkeys(names, ())))
    elif sort:
        _sort_lines(file)
    return file


def _open_engine(address: str) -> sqlalchemy.Engine:
    try:
        url = sqlalchemy.make_url(address)
        if url.drivername in ("postgresql", "postgres"):
            driver = "psycopg" if find_spec("psycopg") else "psycopg2"
            url = url.set(drivername=f"postgresql+{driver}")
        if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
            raise InputError(f"{url.database} does not exist. For a full path, write sqlite:////.")
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except ImportError as error:
        package = _PACKAGES.get(error.name or "", error.name)
        raise InputError(f"The database's driver is missing. Run: pip install {package}") from None
    except (ArgumentError, ValueError) as error:
        raise InputError(
            f"SQLAlchemy does not know this address ({error}). Correct it, or install the "
            "database's SQLAlchemy dialect."
        ) from None


def _sort_lines(file: Path) -> None:
    """Order the lines by their digests, so that the first are still a fair sample of all."""
    digests, starts = bytearray(), array("Q", [0])
    unsorted = file.rename(file.with_suffix(".unsorted"))
    with unsorted.open("rb") as given, file.open("wb") as ordered:
        for line in given:
            digests += hashlib.sha256(line).digest()[:8]
            starts.append(starts[-1] + len(line))
        for index in np.argsort(np.frombuffer(digests, "<u8")):
            given.seek(starts[index])
            ordered.write(given.readline())
    unsorted.unlink()
