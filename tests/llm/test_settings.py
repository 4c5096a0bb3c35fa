"""An endpoint as users give it. Nothing here makes a connection."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt import InputError
from nmtsmt.llm.settings import parse_endpoint


@pytest.mark.parametrize("end", ["", "/", "/chat/completions"])
def test_an_address_has_one_spelling(end):
    endpoint = parse_endpoint("a", f"HTTP://LocalHost:8080/v1{end}, parallel=2,key_env=KEY")
    assert endpoint.completions == "http://localhost:8080/v1/chat/completions"
    assert (endpoint.parallel, endpoint.key_env) == (2, "KEY")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("https://me:secret@llm.invalid/v1", "cannot hold a user, a password or a query"),
        ("https://me:se,secret@llm.invalid/v1", "no address"),
        ("https://llm.invalid/v1?key=secret", "cannot hold a user"),
        ("secret", "no address"),
        ("http://localhost:99999/secret", "no address"),
        ("https://llm.invalid,key=secret", "only from the environment"),
        ("https://llm.invalid,secret", "unknown setting"),
        ("https://llm.invalid,key_env=gsk_secret", "not the key itself"),
        ("https://llm.invalid,parallel=secret", "parallel: Input should be a valid integer"),
        ("https://llm.invalid,parallel=0", "parallel: Input should be greater"),
        ("https://llm.invalid,retries=1,retries=2", "twice"),
        ("https://llm.invalid,insecure=true", "no effect"),
        ("http://llm.invalid,key_env=KEY", "unencrypted"),
        ("http://127.0.0.1.invalid,key_env=KEY", "unencrypted"),
        ("http://localhost.invalid,key_env=KEY", "unencrypted"),
    ],
)
def test_a_bad_endpoint_is_refused_without_being_repeated(text, cause):
    with pytest.raises(InputError, match=cause) as error:
        parse_endpoint("a", text)
    assert "secret" not in str(error.value) and error.value.__context__ is None


def test_http_may_carry_a_key_on_loopback_or_by_consent():
    assert parse_endpoint("a", "http://[::1]:1,key_env=KEY").is_local
    assert not parse_endpoint("a", "http://llm.invalid,key_env=KEY,insecure=true").is_local
    assert not parse_endpoint("a", {"url": "http://llm.invalid"}).is_encrypted


@given(st.lists(st.sampled_from([*"@:/\\#?.[]%", "127.0.0.1", "localhost", "a.invalid", "80"])))
def test_the_host_that_is_checked_is_the_one_that_the_library_would_call(parts):
    httpx = pytest.importorskip("httpx2", reason="needs the extra llm")
    try:
        endpoint = parse_endpoint("a", f"http://localhost{''.join(parts)},key_env=KEY")
    except InputError:
        return
    url = httpx.URL(endpoint.completions)
    assert (url.host, url.userinfo, url.query) == ("localhost", b"", b"")
