"""Small models, and real servers for them on free ports of loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from importlib.util import find_spec

import pytest

from nmtsmt.system.description import Description, GeneratorSpec

from ..cli.clean_files import write_files

if not all(map(find_spec, ("fastapi", "uvicorn", "httptools", "python_multipart", "py3langid"))):
    collect_ignore_glob = ["test_*.py"]

SHOUT = """
import os, sys, time
lines = sys.stdin.read().splitlines()
if any("wait" in line for line in lines):
    open("waiting", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.01)
with open("seen", "a") as seen:
    print(*lines, sep="\\n", file=seen)
if any("poison" in line for line in lines):
    sys.exit("cannot translate " + " ".join(lines))
for line in lines:
    print(os.environ.get("NMTSMT_API_KEY", line.upper()))
"""
"""An outside system that can be held up, and made to fail."""


def write_description(folder, source, target, kind="outside", name="shout", **fields):
    fields = fields or {"view": "supplied"}
    spec = GeneratorSpec.of_system(kind, name, **fields)
    languages = {"source_language": source, "target_language": target}
    Description(**languages, generators=[spec], best=name).save(folder)
    return folder


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Spanish to Portuguese: SMT and a network, reranked."""
    write_files(folder := tmp_path_factory.mktemp("served"))
    return folder / "model"


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Server:
    def __init__(self, folder, process):
        self.folder, self.process = folder, process
        until(lambda: "Ready at" in self.log or process.poll() is not None)
        assert process.poll() is None, self.log
        self.url = self.log.split()[-1]
        self.port = int(self.url.rpartition(":")[2])

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def send(self, path, body=None, method=None, **headers):
        """Start a request. A dict is sent as JSON."""
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        return connection

    @staticmethod
    def answer(connection):
        """The status and the JSON."""
        response = connection.getresponse()
        found = response.status, json.loads(response.read())
        connection.close()
        return found

    def ask(self, *arguments, **headers):
        return self.answer(self.send(*arguments, **headers))

    @contextmanager
    def held(self, fields):
        """The outside system is busy with a request, whose connection this gives."""
        for name in ("waiting", "go", "seen"):
            (self.folder / name).unlink(missing_ok=True)
        connection = self.send("/translate", {"q": "please wait"} | fields)
        until((self.folder / "waiting").exists)
        try:
            yield connection
        finally:
            (self.folder / "go").touch()


@contextmanager
def serving(folder, *options, **variables):
    """With English to German by the outside system, beside the models in ``options``."""
    write_description(folder / "shouting", "en", "de")
    (folder / "shout.py").write_text(SHOUT)
    command = [sys.executable, "-m", "nmtsmt", "serve", "--port", "0", "--threads", "1"]
    command += ["--command", f"shout='{sys.executable}' -IS shout.py", *map(str, options)]
    command += ["--model", "shouting"]
    environment = {k: v for k, v in os.environ.items() if k != "NMTSMT_API_KEY"} | variables
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        yield Server(folder, process)
    finally:
        (folder / "go").touch()
        process.kill()
        process.wait()
