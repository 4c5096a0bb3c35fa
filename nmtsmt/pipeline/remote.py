"""What a Dask worker does for a run. A job gets a process of its own, as it does locally."""

import json
from concurrent.futures import wait
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from nmtsmt.pipeline.executor import LocalExecutor
from nmtsmt.pipeline.job import Event, Job
from nmtsmt.pipeline.lock import is_work_folder
from nmtsmt.pipeline.resources import Resources

_SECONDS_BETWEEN_LOOKS = 0.5


def version() -> str:
    """The version of nmtsmt in this process."""
    try:
        return metadata.version("nmtsmt")
    except metadata.PackageNotFoundError:
        return "from a source folder"


def describe(work: str) -> dict[str, Any]:
    """This worker's machine, and whether it can take part in a run."""
    facts = asdict(Resources.of_this_machine())
    return {**facts, "version": version(), "sees_work": is_work_folder(Path(work))}


def run(description: str, topic: str) -> dict[str, Any]:
    """Run a job to its end, or until nobody waits for it."""
    from distributed import get_worker

    worker, job = get_worker(), Job(**json.loads(description))
    task = worker.state.tasks[worker.get_current_task()]

    def send(event: Event) -> None:
        if event["kind"] in ("progress", "warning", "news", "memory"):
            worker.log_event(topic, {"attempt": job.attempt, "event": event})

    executor = LocalExecutor(Resources(job.threads, 0))
    try:
        outcome = executor.submit(job, worker.address, send)
        # Dask cannot stop a thread: when the run dies, it only marks its tasks.
        while not outcome.done() and task.state != "cancelled":
            wait([outcome], _SECONDS_BETWEEN_LOOKS)
    finally:
        executor.shutdown()
    return asdict(outcome.result())
