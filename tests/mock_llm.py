"""A stand-in for an OpenAI-compatible server, on loopback, that records what it is sent."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return 200, {}, {"choices": [choice]}


def shown(body):
    """The source that is to be translated, or the pair that is to be judged."""
    system, user = (message["content"] for message in body["messages"])
    return json.loads(user.split("\n")[0]) if system.startswith("You judge") else user


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.bodies.append(body)
            server.heads.append((self.path, dict(self.headers)))
            server.active += 1
            server.peak = max(server.peak, server.active)
            scripted = server.script.pop(0) if server.script else None
        reply = scripted or server.reply(body)
        with server.lock:
            server.active -= 1
        if reply == "hang up":
            return
        status, headers, content = completion(reply) if isinstance(reply, str) else reply
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(OSError):
            self.send_response_only(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)


class MockLlm(ThreadingHTTPServer):
    """It gives the replies in ``script``, and then ``reply(body)``: a text, or a whole response."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.bodies, self.heads, self.script = [], [], []
        self.lock, self.active, self.peak = threading.Lock(), 0, 0
        self.reply = lambda body: f"re: {body['messages'][-1]['content']}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.fixture
def llm_cache(tmp_path, monkeypatch):
    """The folder of an empty cache of answers."""
    pytest.importorskip("httpx2", reason="needs the extra llm")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user cache"))
    return tmp_path / "user cache/nmtsmt/llm"


@pytest.fixture
def server(llm_cache, monkeypatch):
    monkeypatch.setattr("nmtsmt.llm.connection._FIRST_WAIT", 0.001)
    with MockLlm() as mock:
        yield mock
