"""The same rows from every kind of source, with real servers on loopback."""

import sqlite3
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import quote

import fsspec
import pandas
import pyarrow as pa
import pytest
from click.testing import CliRunner
from prefect import get_client
from prefect.blocks.system import Secret

import lgda
from lgda.cli import cli
from lgda.tasks.cache import bucket, sources
from lgda.tasks.cache.sources import deleting_copies, locate_data
from lgda.tasks.runtime.servers import LOOPBACK, free_port
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.predictions import check_output
from lgda_core.dataset.read import check_dataset
from lgda_core.dataset.source import NoFilesError, data_set_name, source_digest
from lgda_core.errors import InputError, TransientError
from lgda_core.settings.schema import ReadSettings
from tests.corpus import planted_rows
from tests.machines import POSTGRES_PASSWORD, Machine, running_postgres

ROWS = pandas.DataFrame(planted_rows(60)).rename_axis("id").reset_index()
QUERY = "SELECT * FROM reviews WHERE text NOT LIKE '%:never%' ORDER BY id"
TOKEN, SPLITS = "zq7-token", ("train", "test")


@pytest.fixture(autouse=True)
def _impatient(monkeypatch, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(sources, "user_cache_path", lambda *_, **__: cache)
    monkeypatch.setattr(bucket, "SECONDS_BEFORE_RETRY", (0.0, 0.0))


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folder = tmp_path_factory.mktemp("[sources]") / "days"
    for day, part in enumerate([ROWS[:25], ROWS[25:]], 1):
        (folder / f"0{day}").mkdir(parents=True)
        part.to_csv(folder / f"0{day}/rows.csv", index=False)
    (folder / "01/.rows.csv").write_text("half a file")
    return folder


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("sqlite") / "shop.db"
    with closing(sqlite3.connect(path)) as connection:
        ROWS.to_sql("reviews", connection, index=False)
    return f"sqlite:///{path}"


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    if not any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        pytest.skip("No PostgreSQL.")
    port = free_port()
    with running_postgres(Machine(tmp_path_factory.mktemp("postgres"), {}), port, "scram-sha-256"):
        place = f"lgda:{quote(POSTGRES_PASSWORD, safe='')}@{LOOPBACK}:{port}/postgres"
        ROWS.to_sql("reviews", f"postgresql+psycopg2://{place}", index=False)
        yield f"postgresql://{place}"


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        usual = 200 if self.path == f"/rows.csv?token={TOKEN}" else 403
        status = self.server.statuses.pop(0) if self.server.statuses else usual
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(ROWS.to_csv(index=False).encode())


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer((LOOPBACK, 0), Pages) as server:
        server.statuses = []
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def web(server):
    return f"http://{LOOPBACK}:{server.server_port}/rows.csv?token={TOKEN}"


@pytest.fixture
def pattern(days):
    return f"{days}/*/*.csv"


@pytest.fixture
def remote_pattern(days):
    fsspec.filesystem("memory").pipe(
        {f"/days/{path.parent.name}.csv": path.read_bytes() for path in days.glob("*/rows.csv")}
    )
    return "memory://days/0*.csv"


def refusal(data, query="", kind=InputError):
    with pytest.raises(kind) as caught, deleting_copies():
        check_dataset(locate_data(data, query), ReadSettings())
    return str(caught.value)


@pytest.mark.parametrize("kind", ["pattern", "remote_pattern", "web", "sqlite", "postgres"])
def test_every_source_gives_the_rows_of_the_file(request, tmp_path, kind):
    ROWS.to_csv(file := tmp_path / "rows.csv", index=False)
    with deleting_copies():
        query = QUERY if kind in ("sqlite", "postgres") else ""
        source = locate_data(request.getfixturevalue(kind), query)
        assert list(Inputs(source).texts()) == ROWS["text"].tolist()
        reports = [check_dataset(each, ReadSettings()) for each in (source, file)]
    assert reports[0]["fingerprint"] == reports[1]["fingerprint"]


def test_the_rows_of_a_pattern_name_their_file(pattern, days):
    source = locate_data(pattern)
    batches = Inputs(source).batches(pa.schema([]))
    assert [(it.file, len(it.texts)) for it in batches] == [
        ("01/rows.csv", 25),
        ("02/rows.csv", 35),
    ]
    assert data_set_name(source) == "days"
    check_output(source, days / "out.csv")
    with pytest.raises(InputError, match="read as input next time"):
        check_output(source, days / "03/out.csv")
    assert "No file matches" in refusal(f"{days}/*.csv", kind=NoFilesError)
    assert "Write ** alone" in refusal(f"{days}/**.csv")


def test_a_remote_folder_may_keep_its_files_in_a_subfolder():
    contents = {"README.md": b"Hi", "dataset_infos.json": b"{}"}
    contents |= {f"data/{name}-0.parquet": ROWS[["text", "label"]].to_parquet() for name in SPLITS}
    fsspec.filesystem("memory").pipe({f"/set/{name}": each for name, each in contents.items()})
    with deleting_copies():
        report = check_dataset(locate_data("memory://set"), ReadSettings())
    assert report["splits"] == {"train": 60, "test": 60}


def test_sorted_rows_depend_on_their_contents_alone(sqlite):
    def digest(query):
        return source_digest(locate_data(sqlite, query, sort=True))

    with deleting_copies():
        assert digest(QUERY) == digest(f"{QUERY} DESC") != digest(f"{QUERY} LIMIT 59")
        texts = Inputs(locate_data(sqlite, QUERY, sort=True)).texts()
        assert sorted(texts) == sorted(ROWS["text"])


def test_a_query_may_give_no_row_or_one_with_any_types(postgres):
    one = """SELECT 'Hi' AS text, '[{"a": 1}]'::jsonb AS notes, 'x'::bytea AS raw, 1.50 AS price"""
    with deleting_copies():
        ((_, _, cells),) = Inputs(locate_data(postgres, one)).rows()
        schema, rows, _ = Inputs(locate_data(postgres, f"{QUERY} LIMIT 0")).profile()
    assert cells == {"text": "Hi", "notes": [{"a": 1}], "raw": "eA==", "price": "1.50"}
    assert (schema.names, rows) == (list(ROWS), 0)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_query_changes_nothing(request, kind):
    address = request.getfixturevalue(kind)
    for query in ("DROP TABLE reviews", "DELETE FROM reviews RETURNING *"):
        refusal(address, query)
    with deleting_copies():
        assert Inputs(locate_data(address, QUERY)).profile().rows == 60


def test_a_mistake_is_named_and_no_secret(postgres, sqlite, web, tmp_path):
    assert "no such table: revews" in refusal(sqlite, "SELECT * FROM revews")
    assert "Give a SELECT" in refusal(sqlite, "PRAGMA cache_size = 1")
    assert "give --query" in refusal(sqlite)
    assert "--query needs a database" in refusal("sample", QUERY)
    assert "does not exist" in refusal(f"sqlite:///{tmp_path}/none.db", QUERY)
    assert "pip install mysqlclient" in refusal(f"mysql://ann:zq7@{LOOPBACK}:1/shop", QUERY)
    unknown = refusal(postgres, "SELECT label FROM reviews")
    assert unknown.startswith(f"postgresql://lgda:***@{LOOPBACK}")
    for message, cause in [
        (refusal(postgres.replace("tests", "zq7"), QUERY), "password authentication failed"),
        (refusal(f"{web}x"), "403"),
    ]:
        assert cause in message
        assert "zq7" not in message


def test_a_source_that_is_down_is_tried_again(server, web):
    server.statuses = [503, 429]
    with deleting_copies():
        assert Inputs(locate_data(web)).profile().rows == 60
    server.statuses = [503] * 3 + [404]
    assert "zq7" not in refusal(web, kind=TransientError)
    assert "does not exist" in refusal(web)
    closed = f"ann:zq7@{LOOPBACK}:{free_port()}/shop"
    assert "zq7" not in refusal(f"http://{closed}", kind=TransientError)
    assert "zq7" not in refusal(f"postgresql://{closed}", QUERY, kind=TransientError)


def test_a_prefect_secret_stands_in_for_a_variable(prefect_url, web):
    Secret(value=TOKEN).save("pages-token", overwrite=True)
    with deleting_copies():
        assert Inputs(locate_data(web.replace(TOKEN, "${PAGES_TOKEN}"))).profile().rows == 60


def test_a_run_goes_by_contents_and_stores_no_secret(postgres, web, workspace):
    options = {"model": "linear", "recipe": "fast", "unlabelled": web, "workspace": workspace}
    first = lgda.run(postgres, query=QUERY, until="train", **options)
    again = lgda.run(postgres, query=f"{QUERY} DESC", until="filter", **options)
    assert (first["stages"]["read"], set(again["stages"].values())) == ("ran", {"cached"})
    scored = lgda.evaluate(first["model"], postgres, query=QUERY, workspace=workspace)
    assert scored["rows"] == 60

    with get_client(sync_client=True) as client:
        records = [*client.read_flow_runs(), *client.read_task_runs()]
    stored = b"".join(path.read_bytes() for path in workspace.rglob("*") if path.is_file())
    for kept in (stored, repr([each.model_dump() for each in records]).encode()):
        assert f"@{LOOPBACK}".encode() in kept
        for secret in (TOKEN, POSTGRES_PASSWORD, quote(POSTGRES_PASSWORD, safe="")):
            assert secret.encode() not in kept


def test_the_commands_take_a_query_and_show_no_secret(postgres, first_run, tmp_path):
    def invoke(*arguments):
        return CliRunner().invoke(cli, [*map(str, arguments), "--query", QUERY])

    assert "60 usable" in invoke("check", postgres).output
    invoke("predict", first_run[1]["model"], postgres, "--out", tmp_path / "out.csv")
    assert pandas.read_csv(tmp_path / "out.csv")["id"].tolist() == list(range(60))
    said = invoke("suggest", first_run[1]["model"], postgres, "--out", tmp_path / "next.csv").output
    refused = str(invoke("schedule", postgres, "--name", "a", "--cron", "0 3 * * *").exception)
    assert "Wrote 9 rows" in said
    assert quote(POSTGRES_PASSWORD, safe="") not in said
    assert "store the secret in postgresql://lgda:***@" in refused
