"""The small process that stands between a run and each of its jobs.

It reads a job from standard input, forks a worker, and relays events to standard output. It ends
the worker and all that the worker started when the job is over, when a later attempt takes over, or
when standard input closes, which happens however the run dies. A thread could not do this: C++
code may hold the interpreter lock.
"""

import json
import os
import select
import signal
import sys
import threading
from contextlib import suppress
from time import monotonic

import psutil

from nmtsmt.core.interrupts import exit_promptly, tie_to_this_process
from nmtsmt.pipeline.job import Event, Job
from nmtsmt.pipeline.worker import run_job

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_SECONDS_BETWEEN_SAMPLES = 0.5
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def main() -> None:
    """Run one job. This process must lead a process group of its own."""
    job = Job(**json.loads(sys.stdin.buffer.readline()))
    events_in, events_out = os.pipe()
    tie = tie_to_this_process()
    worker = os.fork()
    if worker == 0:
        tie()
        exit_promptly()
        os.close(events_in)
        sys.exit(_work(job, events_out))
    try:
        os.close(events_out)
        _relay(job, worker, events_in)
    finally:
        with suppress(psutil.Error):
            # Some may have left the group.
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    process.kill()
        os.killpg(os.getpid(), signal.SIGKILL)


def _work(job: Job, events: int) -> int:
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
    os.dup2(_STDERR, _STDOUT)
    one_at_a_time = threading.Lock()

    def send(event: Event) -> None:
        with one_at_a_time:
            _write(events, _line(event))

    return run_job(job, send)


def _relay(job: Job, worker: int, events: int) -> None:
    """Pass on the worker's whole lines, with samples of its memory, until either side ends."""
    unfinished = b""
    sampled = monotonic()
    ended = 0
    while True:
        wait = 0 if ended else _SECONDS_BETWEEN_SAMPLES
        readable = select.select([_STDIN, events], [], [], wait)[0]
        if _STDIN in readable:
            return
        if readable and (data := os.read(events, 1 << 16)):
            lines, end, unfinished = (unfinished + data).rpartition(b"\n")
            _write(_STDOUT, lines + end)
        elif ended:
            break
        else:
            # The pipe closes as the worker exits, unless a process that it forked lives on.
            ended, status, usage = os.wait4(worker, os.WNOHANG)
            if readable and not ended:
                select.select([_STDIN], [], [], 0.005)
        if monotonic() - sampled >= _SECONDS_BETWEEN_SAMPLES:
            if not job.is_current():
                return
            sampled = monotonic()
            _write(_STDOUT, _line({"kind": "memory", "bytes": _memory_in_use()}))
    exit_event = {
        "kind": "exit",
        "status": os.waitstatus_to_exitcode(status),
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_bytes": usage.ru_maxrss * _MAXRSS_UNIT,
    }
    _write(_STDOUT, _line(exit_event))


def _memory_in_use() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _line(event: Event) -> bytes:
    return json.dumps(event, default=float).encode() + b"\n"  # Amounts may be numpy's numbers.


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
