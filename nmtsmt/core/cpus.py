"""How many threads to use."""

import os


def available_cpus() -> int:
    """The number of processors that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def half_of_cpus() -> int:
    """The share of a step that usually runs beside one other."""
    return max(available_cpus() // 2, 1)
