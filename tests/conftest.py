import contextvars
import io
import logging
import os
import subprocess
import sys
from concurrent.futures import Future
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from .mock_llm import llm_cache, server  # noqa: F401
from .toy import encoder, toy_pairs  # noqa: F401

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")

# Test processes share the cores, so an idle thread must not spin.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests stay in one process, which makes their costly fixtures once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and Moses outputs beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "golden").is_dir():
        pytest.skip("needs the corpora and Moses outputs in ../shared")
    return folder


@pytest.fixture(scope="session", autouse=True)
def compiled_cache(tmp_path_factory):
    """Keeps compiled models out of the user's own cache."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        yield folder / "nmtsmt" / "compiled"


@pytest.fixture(autouse=True)
def plain_logging():
    """Commands and steps that ran in this process have set the level."""
    logging.getLogger("nmtsmt").setLevel(logging.NOTSET)


class InlineExecutor:
    """Runs each step in the test's own process, which spares its imports."""

    def __init__(self, resources):
        self._resources = resources

    def machines(self):
        return {"here": self._resources}

    def submit(self, job, machine, listener):
        from nmtsmt.core.lines import set_user_encoding, user_encoding
        from nmtsmt.pipeline import worker
        from nmtsmt.pipeline.executor import Outcome

        encoding, resumed, future = user_encoding(), worker._prepare_folders(job), Future()
        try:
            worker._call(job)
        finally:
            set_user_encoding(encoding)
        future.set_result(Outcome(worker._seal(Path(job.out)), 0, 0, 0, resumed))
        return future

    def shutdown(self):
        pass


@pytest.fixture(scope="session")
def run_inline():
    """As nmtsmt.run, with every step in this process and on one thread."""
    import nmtsmt

    def run(*arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("nmtsmt.pipeline.runner.LocalExecutor", InlineExecutor)
            return nmtsmt.run(*arguments, threads=1)

    return run


@pytest.fixture
def cli(tmp_path):
    """Run the real command in tmp_path; the result has returncode, stdout and stderr."""

    def run(*arguments, stdin=""):
        result = subprocess.run(
            [sys.executable, "-m", "nmtsmt", *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=tmp_path,
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def call(tmp_path, monkeypatch):
    """As ``cli``, but inside this process, which is far quicker."""
    from nmtsmt.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=""):
        streams = [io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin)]
        streams += io.BytesIO(), io.BytesIO()
        logger = logging.getLogger("nmtsmt")
        with pytest.MonkeyPatch.context() as patch:
            for name, stream in zip(("stdin", "stdout", "stderr"), streams, strict=True):
                patch.setattr(sys, name, io.TextIOWrapper(stream, "utf-8", write_through=True))
            patch.setattr(sys, "argv", ["nmtsmt", *map(str, arguments)])
            patch.setattr(logger, "handlers", [])
            patch.setattr(logger, "propagate", True)
            with pytest.raises(SystemExit) as stop:
                contextvars.copy_context().run(main)
            output = [stream.getvalue().decode() for stream in streams[1:]]
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *output)

    return run
