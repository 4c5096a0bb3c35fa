"""Requests, retries and the cache, against a mock server."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from nmtsmt import InputError
from nmtsmt.core.errors import ProgramError
from nmtsmt.llm.answers import REFUSED, TOO_LONG, Answer
from nmtsmt.llm.client import Client, Request
from nmtsmt.llm.connection import asked_wait
from nmtsmt.llm.settings import parse_endpoint

from ..mock_llm import MockLlm

KEY = "sk-test-0123456789"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TEST_KEY", f"{KEY}\r\n")


def client(server, options="", dry_run=False):
    return Client("a", parse_endpoint("a", f"{server.url},key_env=TEST_KEY{options}"), dry_run)


def ask(client, *texts, **fields):
    requests = [Request({"messages": [{"content": text}], **fields}) for text in texts]
    return [answer and (answer.fault or answer.text) for answer in client.ask(requests)]


def test_requests_run_side_by_side_up_to_the_limit(server):
    together = threading.Barrier(3, timeout=20)
    server.reply = lambda body: together.wait() * "" + body["messages"][0]["content"]
    assert ask(client(server, ",parallel=3"), *"abcdefghi", "a") == [*"abcdefghi", "a"]
    assert (server.peak, len(server.bodies)) == (3, 9)
    path, headers = server.heads[0]
    assert (path, headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")


def test_concurrent_runs_share_the_limit_and_pay_once(server):
    server.reply = lambda body: time.sleep(0.02) or body["messages"][0]["content"]
    texts = ["abcdef", "abcdef", "fedxyz"]
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda own: ask(client(server, ",parallel=2"), *own), texts))
    assert found == list(map(list, texts))
    assert server.peak <= 2 and len(server.bodies) == 9


def test_the_cache_is_private_and_its_key_has_all_but_the_key(server, llm_cache, monkeypatch):
    assert ask(dry := client(server, dry_run=True), "a", "a") == [None, None]
    assert len(dry.unsent) == 1 and not server.bodies and not llm_cache.exists()
    llm_cache.mkdir(0o755, parents=True)
    ask(client(server), "a")
    monkeypatch.setenv("TEST_KEY", "another")
    assert ask(client(server, ",parallel=1,timeout=9"), "a") == ["re: a"]
    assert ask(client(server, dry_run=True), "a", "b") == ["re: a", None]
    assert len(server.bodies) == 1
    ask(client(server), "a", model="other")
    client(server).ask([Request(server.bodies[0], draw=1)])
    with MockLlm() as other:
        ask(client(other), "a")
    assert (len(server.bodies), len(other.bodies)) == (3, 1)
    for path in (llm_cache, *llm_cache.rglob("*")):
        assert not path.stat().st_mode & 0o077
        assert path.is_dir() or KEY not in path.read_text()


def test_a_damaged_answer_is_asked_for_again(server, llm_cache):
    ask(client(server), "a")
    (file,) = llm_cache.glob("*/*.json")
    file.write_bytes(file.read_bytes()[:-1] + b"x" * 50)
    assert ask(client(server), "a") == ask(client(server), "a") == ["re: a"]
    assert len(server.bodies) == 2


def test_nothing_is_paid_for_that_cannot_be_cached(server, llm_cache):
    llm_cache.parent.mkdir(parents=True)
    llm_cache.write_text("a file")
    with pytest.raises(InputError, match=r"cannot be written.*XDG_CACHE_HOME"):
        ask(client(server), "a")
    assert not server.bodies


def test_a_failure_stops_new_requests_and_keeps_those_under_way(server):
    failed = threading.Event()

    def reply(body):
        if body["messages"][0]["content"] == "bad":
            while len(server.bodies) < 2:
                time.sleep(0.01)
            failed.set()
            return 400, {}, {}
        failed.wait(20)
        time.sleep(0.3)
        return "slow"

    server.reply = reply
    with pytest.raises(InputError, match="400"):
        ask(client(server, ",parallel=2"), "a", "bad", *"cdefgh")
    assert ask(client(server, dry_run=True), "a", "bad", "h") == ["slow", None, None]


def test_ctrl_c_ends_at_once_and_keeps_the_answers_so_far(server, tmp_path):
    hanging, release = threading.Event(), threading.Event()
    server.script, server.reply = ["10"], lambda _: hanging.set() or (release.wait(60) and "20")
    (tmp_path / "list").write_text("0 ||| a ||| F= 0 ||| 0\n0 ||| b ||| F= 0 ||| 0\n")
    (tmp_path / "source").write_text("x\n")
    arguments = "score --nbest list --source source --lang es-en --feature JUDGE,model=m --endpoint"
    command = [sys.executable, "-m", "nmtsmt", *arguments.split(), f"JUDGE={server.url},parallel=1"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        try:
            assert hanging.wait(120)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130 and b"Traceback" not in process.stderr.read()
        finally:
            release.set()
    again = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "JUDGE= 10" in again.stdout and "JUDGE= 20" in again.stdout
    assert len(server.bodies) == 3


@pytest.mark.parametrize(
    "failure",
    [
        *((status, {}, b"<html>") for status in (408, 429, 500, 502, 503, 529)),
        (200, {}, {"error": {"message": "upstream"}}),
        (200, {"Content-Length": 99}, b"{"),
        "hang up",
    ],
)
def test_a_passing_failure_is_tried_again_and_never_cached(server, failure):
    server.script = [failure] * 4
    with pytest.raises(ProgramError, match=r"on each of 2 tries.*are cached"):
        ask(client(server, ",retries=1"), "a")
    assert ask(client(server), "a") == ["re: a"] and len(server.bodies) == 5


def test_retry_after_is_waited_for(server):
    server.script, start = [(429, {"Retry-After": "0.3"}, {})], time.monotonic()
    assert ask(client(server), "a") == ["re: a"] and time.monotonic() - start >= 0.3
    server.script = [(503, {"Retry-After": "86400"}, {})]
    with pytest.raises(ProgramError, match="asks to wait 1440 min"):
        ask(client(server), "b")


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": " 7 "}, 7),
        ({"retry-after": "7", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "Thu, 01 Jan 1970 00:02:00 GMT"}, 20),
        ({"retry-after": "Thursday, 01-Jan-70 00:00:10 GMT"}, 0),
        ({"retry-after": "Thu Jan  1 00:02:00 1970", "date": "Thu, 01 Jan 1970 00:01:55 GMT"}, 5),
        *(({"retry-after": value}, None) for value in ("", "-1", "nan", "inf", "soon")),
    ],
)
def test_retry_after_is_seconds_or_a_date(headers, seconds):
    assert asked_wait(headers, now=100) == seconds


def test_a_silent_server_times_out(server):
    release = threading.Event()
    server.reply = lambda _: release.wait(20) and "late"
    with pytest.raises(ProgramError, match=r"timeout of 0.05 s, on each of 2 tries"):
        ask(client(server, ",timeout=0.05,retries=1"), "a")
    release.set()


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, {"error": {"message": f"Bad key {KEY[:12]}..."}}, r"Unauthorized\. Check the key in"),
        (404, {"detail": "Not Found"}, "Check the model's name, and the address"),
        (400, {"error": {"message": f"No seed\n\x1b[2J for {KEY}."}}, r"No seed \[2J for \*\*\*\)"),
        (400, [{"error": {"message": "x" * 295 + KEY}}], r"x\*\*\*\).*max_tokens=null"),
        (429, {"error": {"code": "insufficient_quota"}}, "Add credit"),
        (200, b"<html>", "but no chat completion"),
    ],
)
def test_a_lasting_failure_is_one_message_without_the_key(server, caplog, status, body, message):
    caplog.set_level(logging.DEBUG)
    server.reply = lambda _: (status, {}, body)
    with pytest.raises(InputError, match=message) as error:
        ask(client(server, ",parallel=1"), *"abc")
    assert len(server.bodies) == 1 and str(error.value).isprintable()
    assert KEY[:5] not in str(error.value) + caplog.text


def test_a_text_that_the_server_declines_does_not_stop_the_others(server):
    errors = ({"code": "content_filter"}, {"code": 400, "type": "exceed_context_size_error"})
    server.script = [(400, {}, {"error": error}) for error in errors]
    assert ask(client(server, ",parallel=1"), *"abc") == [REFUSED, TOO_LONG, "re: c"]
    assert client(server).ask([Request(server.bodies[1])]) == [Answer("re: b")]


def test_a_server_that_is_down_is_reported_at_once(server):
    server.shutdown()
    server.socket.close()
    with pytest.raises(InputError, match=r"cannot be reached.*that the server runs"):
        ask(client(server), "a")


def test_no_redirect_proxy_or_other_variable_moves_a_key(server, monkeypatch):
    with MockLlm() as elsewhere:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        for name in ("http_proxy", "all_proxy", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, elsewhere.url.removesuffix("/v1"))
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        assert ask(Client("a", parse_endpoint("a", server.url)), "a") == ["re: a"]
        assert "Authorization" not in server.heads[0][1]
        server.script = [(307, {"Location": f"{elsewhere.url}/chat/completions"}, {})]
        with pytest.raises(InputError, match="redirect is not followed"):
            ask(client(server), "b")
    assert not elsewhere.bodies


@pytest.mark.parametrize(("value", "fault"), [("", "is not set"), ("se\ncret", "has a space")])
def test_a_key_is_checked_before_any_request(server, monkeypatch, value, fault):
    monkeypatch.setenv("TEST_KEY", value)
    with pytest.raises(InputError, match=f"TEST_KEY, for the key of a, {fault}") as error:
        client(server)
    assert "cret" not in str(error.value)
