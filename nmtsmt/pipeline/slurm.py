"""Starts Dask workers as Slurm jobs, for the length of one run."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nmtsmt.core.errors import InputError, MissingDependencyError, ProgramError, require
from nmtsmt.pipeline.cluster import Connect


def on_slurm(jobs: int, work: Path) -> Connect:
    """Keeps ``jobs`` workers alive. Their size and queue come from Dask's own configuration."""

    def connect(stack: ExitStack) -> Any:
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
            shared_temp_directory=stack.enter_context(TemporaryDirectory(prefix="keys-", dir=logs)),
            log_directory=settings["log-directory"] or str(logs),
            scheduler_options={"dashboard_address": None, **settings["scheduler-options"]},
        )
        stack.enter_context(cluster)
        try:
            cluster.scale(jobs=jobs)
            cluster.sync(cluster._correct_state)
        except RuntimeError as error:
            raise ProgramError(f"Slurm refused a job: {error}") from None
        # A job that reaches its time limit is replaced.
        cluster.adapt(minimum_jobs=jobs, maximum_jobs=jobs)
        return stack.enter_context(distributed.Client(cluster, set_as_default=False))

    return connect
