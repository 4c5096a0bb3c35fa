"""How many threads to use, and how they wait."""

import os


def available_cpus() -> int:
    """The number of processors that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def half_of_cpus() -> int:
    """The share of a step that usually runs beside one other."""
    return max(available_cpus() // 2, 1)


def brief_spinning() -> dict[str, str]:
    """Variables that make OpenMP's idle threads sleep soon, unless the user has chosen.

    By default they spin 300,000 times, on the core that the thread they wait for needs when
    another program is busy. OpenMP reads the variables once, as it loads.
    """
    chosen = "OMP_WAIT_POLICY" in os.environ or "GOMP_SPINCOUNT" in os.environ
    return {} if chosen else {"GOMP_SPINCOUNT": "1000"}
