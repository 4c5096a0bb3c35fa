"""Time and peak memory of `combine fit` and `combine apply`, each on a whole set.

    python benchmarks/combine_speed.py DATA/2023.ja-en [--quality]

The folder is laid out as for combine_quality.py. Start-up is included.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(*arguments):
    """Run one command, print its cost, and return its output."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "nmtsmt", "combine", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"combine {arguments[0]} failed")
    mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"{arguments[0]:<6}{time.perf_counter() - start:6.1f} s wall"
        f"{usage.ru_utime + usage.ru_stime:6.1f} s CPU{mebibytes:6.0f} MiB at peak"
    )
    return output


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quality", action="store_true", help="the default objective, not --fuse")
    arguments = parser.parse_args()
    folder = arguments.folder
    systems = sorted((folder / "systems").iterdir())
    inputs = ["--systems", *systems, "--source", folder / "source.txt.xz"]
    fitting = ["--ref", folder / "ref.A.txt.xz", "--lang", folder.name.split(".")[-1]]
    fitting += [] if arguments.quality else ["--fuse"]
    with tempfile.TemporaryDirectory() as temporary:
        model = Path(temporary, "model")
        report = measure("fit", *inputs, *fitting, "--out", model)
        segments = measure("apply", *inputs, "--model", model).count("\n")
    print(f"{len(systems)} systems, {segments} segments. {report.splitlines()[-1]}")


if __name__ == "__main__":
    main()
