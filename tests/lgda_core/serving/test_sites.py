import pytest
from starlette.responses import Response
from starlette.testclient import TestClient

from lgda_core.errors import InputError
from lgda_core.serving.sites import RefuseOtherSites


@pytest.mark.parametrize(
    ("allowed", "host", "origin", "status"),
    [
        ("", "localhost:8000", None, 200),
        ("", "[::1]:8000", "http://[::1]:8000", 200),
        ("", "10.1.2.3:8000", "http://10.1.2.3:8000", 200),
        ("", "127.0.0.1:8000", "http://localhost:3000", 200),
        ("", "other.example", None, 403),
        ("", "other.example", "http://other.example", 403),
        ("", "localhost.other.example", None, 403),
        ("", "127.0.0.1.other.example", None, 403),
        ("", "[", None, 403),
        ("", "localhost", "http://other.example", 403),
        ("", "localhost", "http://10.1.2.3", 403),
        ("", "localhost", "null", 403),
        ("a.example, ML.example:443", "ml.example", "https://ml.example", 200),
        ("https://ml.example/", "127.0.0.1:8000", "https://ml.example", 200),
        ("ml.example", "ml.example", "https://other.example", 403),
        ("*.ml.example", "eu.ml.example:8443", None, 200),
        ("*.ml.example", "html.example", None, 403),
        ("*", "other.example", None, 200),
    ],
)
def test_only_this_machine_and_the_allowed_names_get_through(allowed, host, origin, status):
    client = TestClient(RefuseOtherSites(Response(), allowed))
    headers = {"Host": host} | ({"Origin": origin} if origin else {})
    assert client.post("/", headers=headers).status_code == status


def test_an_allowed_host_with_no_name_is_refused():
    with pytest.raises(InputError, match="':8000' must be a name"):
        RefuseOtherSites(Response(), ":8000")
