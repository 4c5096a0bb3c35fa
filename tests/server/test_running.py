"""Starting and stopping, and a server without a key."""

import asyncio
import signal
import socket
import sys
from pathlib import Path

import pytest

from nmtsmt.server.access import Access, read_key
from nmtsmt.server.api import Api
from nmtsmt.server.limits import Limits
from nmtsmt.server.models import Models

from .conftest import serving, until, write_description

SHOUTED = {"source": "en", "target": "de"}


def test_web_pages_are_refused_and_sigterm_finishes_what_is_under_way(tmp_path, model):
    with serving(tmp_path, "--model", model, "--system", "es-pt:smt") as server:
        fields = SHOUTED | {"q": "a", "api_key": "whatever Weblate has"}
        for host in ("localhost", f"LOCALHOST:{server.port}", "127.0.0.1", "[::1]:1"):
            assert server.ask("/translate", fields, Host=host) == (200, {"translatedText": "A"})
        for headers in (
            {"Origin": "https://page.example"},
            {"Origin": "null"},
            {"Host": f"page.example:{server.port}"},
            {"Host": "127.0.0.1.page.example"},
        ):
            assert server.ask("/translate", fields, **headers)[0] == 403
            assert server.ask("/languages", **headers)[0] == 403

        def closed():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", server.port)) != 0

        with server.held(SHOUTED) as running:
            waiting = server.send("/translate", SHOUTED | {"q": ["b"] * 300})
            sending = server.send("/translate", b"q=c&", **{"Content-Length": "23"})
            assert server.ask("/health")[0] == 200
            server.process.send_signal(signal.SIGTERM)
            until(closed)
            sending.send(b"source=en&target=de")
        answers = [server.answer(c)[1]["translatedText"] for c in (running, waiting, sending)]
        assert answers == ["PLEASE WAIT", ["B"] * 300, "C"]
        assert server.process.wait(60) == 0
        assert server.log.endswith(f"Ready at {server.url}\n")


def test_a_body_that_never_ends_cannot_hold_up_the_stop(monkeypatch):
    monkeypatch.setattr("nmtsmt.server.api.BODY_SECONDS", 0.01)
    monkeypatch.setattr("nmtsmt.server.api._DISCARD_SECONDS", 0.01)
    app, sent = Api(Models([]), Access("localhost"), Limits()).app(), asyncio.Queue()
    scope = {"type": "http", "method": "POST", "path": "/detect", "headers": []}
    asyncio.run(app(scope | {"query_string": b""}, asyncio.Queue().get, sent.put))
    assert sent.get_nowait()["status"] == 408


@pytest.fixture
def refusal(call, monkeypatch):
    """The message with which ``serve`` stops. It cannot come to listen."""
    monkeypatch.delenv("NMTSMT_API_KEY", raising=False)
    monkeypatch.setattr("nmtsmt.server.running._listen", lambda _: pytest.fail("it listens"))
    write_description(Path("a"), "en", "de")

    def run(*options):
        result = call("serve", "--model", "a", *options, *["--port", 0] * ("--port" not in options))
        assert result.returncode in (1, 2)
        return result.stderr

    return run


def test_a_port_in_use(refusal):
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert "in use" in refusal("--command", "shout=cat", "--port", other.getsockname()[1])


def test_other_machines_need_a_key(refusal, monkeypatch):
    monkeypatch.setattr("socket.socket", lambda *_: pytest.fail("it makes a socket"))
    assert "NMTSMT_API_KEY" in refusal("--command", "shout=cat", "--host", "0.0.0.0")


def test_an_empty_key_is_not_taken_for_none(refusal, monkeypatch):
    Path("key").write_text("\n")
    assert "key: the API key is empty" in refusal("--api-key-file", "key")
    monkeypatch.setenv("NMTSMT_API_KEY", "")
    assert "NMTSMT_API_KEY: the API key is empty" in refusal()


def test_a_key_file_as_editors_save_it(tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfabc-1 \r\n\r\n")
    assert read_key(tmp_path / "key") == "abc-1"


def test_a_model_that_cannot_translate_stops_the_start(refusal):
    assert "exit code 1" in refusal("--command", "shout=false")
    assert "--command shout=" in refusal()
    assert "absent" in refusal("absent")


def test_without_the_extra(refusal, monkeypatch):
    monkeypatch.setattr("nmtsmt.core.errors.find_spec", lambda _: None)
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert ".[serve]" in refusal()
