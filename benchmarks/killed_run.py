"""Kill a run at random moments, resume it each time, and compare it with an undisturbed one.

    python benchmarks/killed_run.py demo --reference work/demo --work work/killed --kills 10

The reference is run first, unless it is finished already. The exit status is 1 if a process
outlives a kill, or if the translations or scores differ.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

_STEP_LINE = re.compile(r"(\S+): (started|done in)")
_SECONDS_TO_DIE = 5


def unfinished_seconds(reference: Path, work: Path) -> dict[str, float]:
    """How long each step that ``work`` still lacks took in the reference run."""
    records = (path for path in work.glob("cache/*.json") if path.with_suffix("").is_dir())
    finished = {json.loads(path.read_bytes())["step"] for path in records}
    steps = json.loads((reference / "results.json").read_bytes())["steps"]
    return {name: cost["seconds"] for name, cost in steps.items() if name not in finished}


def wait_for_moment(run: subprocess.Popen[str], seconds: dict[str, float], share: float) -> str:
    """Wait until ``share`` of the steps' time has passed, and return the step that it falls in.

    Counting in steps keeps the moment inside the run, however busy the machine is.
    """
    due = threading.Event()
    chosen: list[str] = []

    def follow() -> None:
        left = share * sum(seconds.values())
        for line in run.stderr or ():
            if line.startswith("error: "):
                print(line, end="", file=sys.stderr)
            if not (match := _STEP_LINE.match(line)):
                continue
            step, starts = match[1], match[2] == "started"
            if starts and not chosen and (left := left - seconds.get(step, 0)) < 0:
                chosen.append(step)
                timer = threading.Timer(left + seconds[step], due.set)
                timer.daemon = True
                timer.start()
            elif step in chosen:
                due.set()
        due.set()

    threading.Thread(target=follow, daemon=True).start()
    due.wait(None if seconds else share)
    return chosen[0] if chosen else "no step"


def kill(run: subprocess.Popen[str]) -> list[psutil.Process]:
    """Send SIGKILL to the run alone; return the processes under it that stay alive."""
    family = []
    with suppress(psutil.NoSuchProcess):
        family = psutil.Process(run.pid).children(recursive=True)
    run.kill()
    run.wait()
    for _ in range(10 * _SECONDS_TO_DIE):
        if not (family := list(filter(is_alive, family))):
            break
        time.sleep(0.1)
    return family


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def results(work: Path) -> dict[str, object]:
    """Each system's translations of each set, and the scores."""
    outputs = {path.name: path.read_bytes() for path in work.glob("outputs/*.txt")}
    return {**outputs, "scores": json.loads((work / "results.json").read_bytes())["systems"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("recipe")
    parser.add_argument("--reference", type=Path, required=True, help="the undisturbed run")
    parser.add_argument("--work", type=Path, required=True, help="the run to kill")
    parser.add_argument("--kills", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    command = [sys.executable, "-m", "nmtsmt", "run", options.recipe, "--work"]
    generator = random.Random(options.seed)

    subprocess.run([*command, options.reference], stdout=sys.stderr, check=True)
    for remaining in range(options.kills, 0, -1):
        seconds = unfinished_seconds(options.reference, options.work)
        run = subprocess.Popen(
            [*command, options.work], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        # The earliest of the remaining moments, were they all drawn evenly.
        step = wait_for_moment(run, seconds, generator.betavariate(1, remaining))
        if survivors := kill(run):
            sys.exit(f"These processes outlived the kill in {step}: {survivors}")
        if run.returncode > 0:
            sys.exit(f"The resumed run failed; see {options.work / 'logs'}")
        print(f"Killed in {step}" if run.returncode else "Finished before the kill", flush=True)
    subprocess.run([*command, options.work], stdout=sys.stderr, check=True)

    wanted, found = results(options.reference), results(options.work)
    if differing := sorted(name for name in wanted | found if wanted.get(name) != found.get(name)):
        sys.exit(f"These differ from the undisturbed run: {', '.join(differing)}")
    print(f"All {len(wanted) - 1} output files and the scores equal the undisturbed run's.")


if __name__ == "__main__":
    main()
