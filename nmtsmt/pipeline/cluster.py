"""Runs jobs on the workers of a Dask scheduler, which share the work folder with this process."""

import json
import logging
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from nmtsmt.core.errors import InputError, MissingDependencyError, ProgramError, require
from nmtsmt.pipeline import remote
from nmtsmt.pipeline.executor import MachineLost, Outcome, Terminated
from nmtsmt.pipeline.job import Event, Job
from nmtsmt.pipeline.resources import GIB, Resources

_log = logging.getLogger(__name__)

_SECONDS_TO_STOP = 3
_SECONDS_UNTIL_NOTICE = 10


@contextmanager
def at_address(address: str) -> Iterator[Any]:
    """A client of a scheduler that is running already."""
    distributed = require("distributed", extra="cluster", purpose="--scheduler")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error})",
            remedy="Give the address that `dask scheduler` printed, like tcp://HOST:8786.",
        ) from None
    with client:
        yield client


@dataclass
class _Running:
    job: Job
    machine: str
    listener: Callable[[Event], None]
    outcome: Future[Outcome] = field(default_factory=Future)
    task: Any = None


class ClusterExecutor:
    """Each worker is a machine. ``connection`` gives a client, once a step has to run."""

    def __init__(
        self, connection: AbstractContextManager, work: Path, threads: int | None = None
    ) -> None:
        self._connection = connection
        self._work = work.absolute()
        self._threads = threads
        self._stack = ExitStack()
        self._client: Any = None
        self._topic = f"nmtsmt-{os.urandom(8).hex()}"
        self._probes: dict[str, Any] = {}
        self._machines: dict[str, Resources] = {}
        self._running: dict[str, _Running] = {}
        self._notice_at = float("inf")

    def machines(self) -> Mapping[str, Resources]:
        if self._client is None:
            self._client = self._stack.enter_context(self._connection)
            self._client.subscribe_topic(self._topic, self._hear)
            self._notice_at = monotonic() + _SECONDS_UNTIL_NOTICE
        with self._scheduler_needed():
            workers = self._client.sync(self._client.scheduler.identity, n_workers=-1)["workers"]
            self._collect(workers)
            self._probes = {name: self._probes.get(name) or self._probe(name) for name in workers}
            self._machines = {
                name: self._machines.get(name) or self._resources(name, workers[name])
                for name, probe in self._probes.items()
                if probe.status in ("finished", "error")
            }
        if workers:
            self._notice_at = monotonic() + _SECONDS_UNTIL_NOTICE
        elif monotonic() > self._notice_at:
            self._notice_at = float("inf")
            _log.info("Waiting for a worker to join %s", self._client.scheduler.address)
        return self._machines

    def submit(self, job: Job, machine: str, listener: Callable[[Event], None]) -> Future[Outcome]:
        running = self._running[job.attempt] = _Running(job, machine, listener)
        with self._scheduler_needed():
            running.task = self._call(machine, remote.run, json.dumps(asdict(job)), self._topic)
        return running.outcome

    def shutdown(self) -> None:
        with self._stack:
            for running in self._running.values():
                running.job.revoke()
            tasks = [running.task for running in self._running.values() if running.task]
            deadline = monotonic() + _SECONDS_TO_STOP
            while not all(task.done() for task in tasks) and monotonic() < deadline:
                sleep(0.05)

    def _call(self, machine: str, function: Callable[..., object], *arguments: object) -> Any:
        return self._client.submit(function, *arguments, workers=[machine], pure=False)

    def _probe(self, machine: str) -> Any:
        return self._call(machine, remote.describe, str(self._work))

    def _resources(self, machine: str, worker: Mapping[str, Any]) -> Resources:
        facts = self._probes[machine].result()
        if facts["version"] != remote.version():
            raise MissingDependencyError(
                f"the worker {machine} has nmtsmt {facts['version']}, and this process has "
                f"{remote.version()}. Start the workers from the same environment."
            )
        if not facts["sees_work"]:
            raise InputError(
                f"the worker {machine} cannot see this folder",
                path=self._work,
                remedy="Work on storage that every worker has under the same path.",
            )
        memory = min(facts["memory_gib"], (worker["memory_limit"] or float("inf")) / GIB)
        threads = min(worker["nthreads"], self._threads or worker["nthreads"])
        return Resources(threads, memory, tuple(facts["gpus"]), tuple(facts["other_gpus"]))

    def _collect(self, workers: Mapping[str, Any]) -> None:
        """Give each job that has ended, or has lost its worker, its outcome."""
        from distributed import KilledWorker

        for running in list(self._running.values()):
            lost = MachineLost(f"its worker {running.machine} was lost")
            if running.machine not in workers or running.task.status in ("lost", "cancelled"):
                running.task.cancel()
                running.outcome.set_exception(lost)
            elif running.task.done():
                try:
                    running.outcome.set_result(Outcome(**running.task.result(_SECONDS_TO_STOP)))
                except (KilledWorker, Terminated):  # A batch system ends processes in any order.
                    running.outcome.set_exception(lost)
                except TimeoutError:  # The worker may have died since; the next look will tell.
                    continue
                except Exception as error:
                    running.outcome.set_exception(error)
            else:
                continue
            del self._running[running.job.attempt]

    def _hear(self, stamped: tuple[float, dict[str, Any]]) -> None:
        _, message = stamped
        with suppress(KeyError):  # News of an attempt that was given up.
            self._running[message["attempt"]].listener(message["event"])

    @contextmanager
    def _scheduler_needed(self) -> Iterator[None]:
        # The client drops the attribute that holds its connection, from a thread of its own.
        with suppress(OSError, AttributeError):
            yield
            if self._client.status == "running":
                return
        # Closing the client would log the traceback of its attempt to reconnect.
        logging.getLogger("distributed.client").disabled = True
        raise ProgramError("the Dask scheduler was lost. Start it, then run again to resume.")


@contextmanager
def on_slurm(jobs: int, work: Path) -> Iterator[Any]:
    """Keeps ``jobs`` workers alive. Their size and queue come from Dask's own configuration."""
    jobqueue = require("dask_jobqueue", extra="cluster", purpose="--slurm")
    import dask
    import distributed

    settings = dask.config.get("jobqueue.slurm")
    if not (settings["cores"] and settings["memory"]):
        raise InputError(
            "Dask's configuration does not say how large a Slurm job is",
            remedy="Set jobqueue.slurm.cores and .memory in ~/.config/dask/jobqueue.yaml.",
        )
    if not shutil.which("sbatch"):
        raise MissingDependencyError("--slurm needs sbatch. Run it on a cluster's login node.")
    logs = work.absolute() / "logs" / "slurm"
    logs.mkdir(parents=True, exist_ok=True)
    cluster = jobqueue.SLURMCluster(
        processes=1,
        # Without keys of its own, any user of the cluster could have the workers run code.
        security=True,
        shared_temp_directory=str(logs),
        log_directory=settings["log-directory"] or str(logs),
        scheduler_options={"dashboard_address": None, **settings["scheduler-options"]},
    )
    with cluster:
        _check_accepted(cluster.job_script())
        cluster.scale(jobs=jobs)
        # A job that reaches its time limit is replaced.
        cluster.adapt(minimum_jobs=jobs, maximum_jobs=jobs)
        with distributed.Client(cluster, set_as_default=False) as client:
            yield client


def _check_accepted(script: str) -> None:
    """dask-jobqueue only logs a refusal, and the run would wait for ever."""
    trial = subprocess.run(["sbatch", "--test-only"], input=script, capture_output=True, text=True)
    if trial.returncode:
        raise InputError(
            f"Slurm refuses the job: {' '.join(trial.stderr.split())}",
            remedy="Correct jobqueue.slurm in ~/.config/dask/jobqueue.yaml.",
        )
