"""Starts Dask workers as Slurm jobs, for the length of one run."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError, MissingDependencyError, require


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
