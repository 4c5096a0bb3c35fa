import json
import shutil
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "benchmarks/killed_run.py"
# The steps that start programs, keep checkpoints or publish. The others stay cached, to save time.
REDONE = {"smt.align", "smt.tune", "nmt.l2r1", "model", "evaluate.test"}


def test_a_run_killed_at_random_ends_as_an_undisturbed_one(finished, tmp_path):
    work = tmp_path / "work"
    shutil.copytree(finished / "work/cache", work / "cache")
    for record in work.glob("cache/*.json"):
        if json.loads(record.read_bytes()).get("step") in REDONE:
            shutil.rmtree(record.with_suffix(""))
    folders = ["--reference", finished / "work", "--work", work]
    result = subprocess.run(
        [sys.executable, SCRIPT, finished / "tiny.yaml", *folders, "--kills", "3"],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "Killed in" in result.stdout and "equal the undisturbed" in result.stdout
    network = "model/nmt/l2r1/model.npz"
    assert (work / network).read_bytes() == (finished / "work" / network).read_bytes()
