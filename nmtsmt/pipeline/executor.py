"""Where jobs run. The local executor gives each a fresh process on this machine."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from time import monotonic, strftime
from typing import Protocol

from nmtsmt.core.cpus import brief_spinning
from nmtsmt.core.errors import ProgramError
from nmtsmt.pipeline.job import EXPLAINED_ERRORS, Event, Job
from nmtsmt.pipeline.resources import Resources

THIS_MACHINE = ""

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_EXPLAINED_ERRORS = {kind.__name__: kind for kind in EXPLAINED_ERRORS}
_LOG_LINES_SHOWN, _LOG_BYTES_SHOWN = 12, 4000
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    "from nmtsmt.pipeline.supervisor import main; main()"
)


@dataclass(frozen=True)
class Outcome:
    """A successful job: each file's digest and size, and its cost."""

    files: dict[str, tuple[str, int]]
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    resumed: bool


class Terminated(ProgramError):
    """A job was told to end, from outside the run."""


class MachineLost(ProgramError):
    """A job's machine left before the job ended, so it may be tried on another."""


class Executor(Protocol):
    """Runs jobs, in the manner of ``concurrent.futures``."""

    def machines(self) -> Mapping[str, Resources]:
        """The machines that can take jobs now. It is asked twice a second while steps are left."""

    def submit(self, job: Job, machine: str, listener: Callable[[Event], None]) -> Future[Outcome]:
        """Start a job. Any thread may give ``listener`` its progress, warnings and memory."""

    def shutdown(self) -> None:
        """Stop the jobs that are running, and return when they are gone."""


class LocalExecutor:
    """Runs each job under a supervisor process, which a thread listens to."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._threads = ThreadPoolExecutor(resources.threads)
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False

    def machines(self) -> Mapping[str, Resources]:
        return {THIS_MACHINE: self._resources}

    def submit(self, job: Job, machine: str, listener: Callable[[Event], None]) -> Future[Outcome]:
        return self._threads.submit(self._run, job, listener)

    def shutdown(self) -> None:
        with self._lock:
            self._stopped = True
            for process in self._running:
                assert process.stdin
                with suppress(BrokenPipeError):
                    process.stdin.close()
        self._threads.shutdown(cancel_futures=True)

    def _run(self, job: Job, listener: Callable[[Event], None]) -> Outcome:
        started = monotonic()
        with Path(job.log).open("ab", buffering=0) as log, self._lock:
            if self._stopped:
                raise ProgramError("the run was stopped")
            log.write(f"# {strftime('%Y-%m-%d %H:%M:%S')} {job.function} in {job.out}\n".encode())
            log_start = log.tell()
            process = _start_supervisor(job, log.fileno())
            self._running.add(process)
        assert process.stdout
        last: dict[str, Event] = {}
        with process:
            for line in process.stdout:
                event = json.loads(line)
                last[event["kind"]] = event
                listener(event)
            with self._lock:
                self._running.remove(process)
            # In case the supervisor was killed before it could do so itself.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        status = last["exit"]["status"] if "exit" in last else process.returncode
        if status != 0 or "files" not in last:
            raise _failure(last.get("error"), status, Path(job.log), log_start)
        return Outcome(
            files=last["files"]["files"],
            seconds=monotonic() - started,
            cpu_seconds=last["exit"]["cpu_seconds"],
            peak_bytes=last["exit"]["peak_bytes"],
            resumed=last["files"]["resumed"],
        )


def _start_supervisor(job: Job, log: int) -> subprocess.Popen[bytes]:
    environment = {
        **os.environ,
        **brief_spinning(),
        **dict.fromkeys(_THREAD_VARIABLES, str(job.threads)),
        "CUDA_VISIBLE_DEVICES": ",".join(job.gpus),
        "TMPDIR": job.scratch,
        "PYTHONIOENCODING": "utf-8:backslashreplace",
    }
    process = subprocess.Popen(
        [sys.executable, "-u", "-c", _START, *_import_path()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        env=environment,
        start_new_session=True,
    )
    assert process.stdin
    with suppress(BrokenPipeError):  # It failed to start, and its log says why.
        process.stdin.write(json.dumps(asdict(job)).encode() + b"\n")
        process.stdin.flush()
    return process


def _import_path() -> list[str]:
    """This process's import path, such that it leads to this very copy of nmtsmt."""
    folders = [str(Path(folder).absolute()) for folder in sys.path]
    home = str(Path(__file__).absolute().parents[2])
    return folders if home in folders else [home, *folders]


def _failure(error: Event | None, status: int, log: Path, log_start: int) -> Exception:
    if error and error["type"]:
        return _EXPLAINED_ERRORS[error["type"]](error["message"])
    if status == -signal.SIGTERM:
        return Terminated("it was terminated from outside")
    if error:
        cause = error["message"]
    elif status == -signal.SIGKILL:
        cause = "it was killed, perhaps for want of memory"
    elif status < 0:
        cause = f"it crashed ({signal.strsignal(-status)})"
    else:
        cause = f"it exited with status {status} before its end"
    with log.open("rb") as stream:
        stream.seek(max(log_start, log.stat().st_size - _LOG_BYTES_SHOWN))
        text = stream.read().decode(errors="replace").rstrip().removesuffix(cause).rstrip()
    if not text:
        return ProgramError(f"{cause}\nIts log is {log}")
    lines = "".join(f"\n  {line}" for line in text.split("\n")[-_LOG_LINES_SHOWN:])
    return ProgramError(f"{cause}\nThe last lines of {log}:{lines}")
