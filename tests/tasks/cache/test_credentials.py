import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import make_url

from lgda.tasks.cache.credentials import conceal, fill_in, mask, require_no_secret
from lgda_core.errors import InputError


@pytest.fixture(autouse=True, scope="module")
def _own_environment():
    before = dict(os.environ)
    yield
    for name in os.environ.keys() - before.keys():
        del os.environ[name]


@pytest.mark.parametrize(
    "shown",
    [
        "postgresql://ann:***@127.0.0.1:5432/shop",
        "postgresql://ann@127.0.0.1/shop?sslmode=require&password=***",
        "https://***@127.0.0.1/a.csv",
        "https://ann:***@127.0.0.1/a.csv?format=csv&X-Amz-Signature=***&access_token=***",
    ],
)
def test_a_secret_is_hidden_and_comes_back_only_to_connect(shown):
    address = shown.replace("***", "zq%2F7")
    assert mask(address) == shown
    assert "zq" not in conceal(address)
    assert conceal(conceal(address)) == conceal(address)
    assert fill_in(conceal(address)) == address
    assert mask(conceal(address)) == shown
    require_no_secret(shown.replace("***", "${SECRET}"))
    with pytest.raises(InputError, match=r"Write \$\{NAME\}") as caught:
        require_no_secret(address)
    assert "zq" not in str(caught.value)


@pytest.mark.parametrize(
    "data", ["a?key=1.csv", "http://127.0.0.1:8000/ann@2.csv", "hf://datasets/a/b@main/*.csv"]
)
def test_what_holds_no_secret_stays(data):
    assert conceal(data) == mask(data) == data


@given(st.text("ab1@/:#?%+ é", min_size=1))
def test_a_password_from_the_environment_needs_no_escaping(password):
    os.environ["SHOP_PASSWORD"] = password
    url = make_url(fill_in("postgresql://ann:${SHOP_PASSWORD}@127.0.0.1/shop"))
    assert (url.password, url.host) == (password, "127.0.0.1")


def test_a_typed_password_may_hold_an_at_sign():
    assert make_url(fill_in(conceal("mysql://ann:p@s#s@127.0.0.1/shop"))).password == "p@s#s"


def test_two_hosts_never_get_each_others_secret():
    first, second = (conceal(f"https://ann:{n}x@127.0.0.{n}/a.csv") for n in (1, 2))
    assert fill_in(first) + fill_in(second) == (
        "https://ann:1x@127.0.0.1/a.csv" + "https://ann:2x@127.0.0.2/a.csv"
    )


def test_a_variable_that_is_not_set_is_named():
    with pytest.raises(InputError, match=r"variable NO_SUCH_TOKEN, or .* `no-such-token`"):
        fill_in("https://127.0.0.1/a.csv?token=${NO_SUCH_TOKEN}")
