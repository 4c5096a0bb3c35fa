"""Time and memory at the size of a corpus and at ten times that.

    python benchmarks/scale.py es-pt --work DIR [--only buffer lm phrases decode tune mbr mira]

The folder has train, mono.pt and dev. Memory is a process's peak without mapped files, sampled
twenty times a second. Inputs and measurements are kept in DIR, so a second call goes on.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil
from scale_data import made_up_lists, multiplied, tokenized

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.lines import open_bytes, read_lines
from nmtsmt.core.nbest_io import write_nbest
from nmtsmt.core.output import write_lines, write_text
from nmtsmt.pipeline.files import remove
from nmtsmt.smt.align import align
from nmtsmt.smt.compile import compile_model

TASKS = ("buffer", "lm", "phrases", "decode", "tune", "mbr", "mira")
_NO_LIMIT_MIB, _SMALL_MIB = 16_384, 64
_NMTSMT = [sys.executable, "-m", "nmtsmt"]
_TABLES = """import sys, nmtsmt
from nmtsmt.smt.settings import TrainingSettings
nmtsmt.train_smt(*sys.argv[2:], settings=TrainingSettings(buffer_mib=sys.argv[1]))"""


class Bench:
    """The measurements, each made when it is first needed."""

    def __init__(self, data: Path, work: Path, share: float, buffer_mib: int) -> None:
        self.data, self.work, self.share, self.buffer_mib = data, work, share, buffer_mib

    def file(self, name: str, lines: Callable[[], Iterable[str]]) -> Path:
        if not (path := self.work / name).exists():
            write_lines(path, lines())
        return path

    def text(self, name: str, times: int) -> Path:
        return self.file(
            f"{name}.x{times}", lambda: multiplied(tokenized(self.data, name, self.share), times)
        )

    def measure(self, name: str, command: list[object], stdin: Path = Path(os.devnull)) -> Path:
        """Run a command whose result is the returned path, or else that with ``.out``."""
        out = self.work / name
        if (record := self.work / f"{name}.json").exists():
            return out
        start, before, peak = time.perf_counter(), os.times(), 0
        with stdin.open("rb") as source, (self.work / f"{name}.out").open("wb") as sink:
            process = psutil.Popen(list(map(str, command)), stdin=source, stdout=sink)
            while process.poll() is None:
                with suppress(psutil.Error):
                    memory = process.memory_info()
                    peak = max(peak, memory.rss - memory.shared)
                time.sleep(0.05)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        processor = sum(os.times()[2:4]) - sum(before[2:4])
        write_text(record, json.dumps([time.perf_counter() - start, processor, peak / 2**20]))
        return out

    def cost(self, out: Path) -> list[float]:
        return json.loads((self.work / f"{out.name}.json").read_bytes())

    def lm(self, times: int, mib: int | None = None) -> Path:
        name = f"lm-x{times}-{(mib := mib or self.buffer_mib)}"
        texts = [f"--text={self.text(text, times)}" for text in ("train.pt", "mono.pt")]
        options = ["--buffer-mib", mib, "--out", self.work / name]
        return self.measure(name, [*_NMTSMT, "lm", "train", *texts, *options])

    def phrases(self, times: int, mib: int | None = None) -> Path:
        name = f"phrases-x{times}-{(mib := mib or self.buffer_mib)}"
        if not (once := self.work / "links").exists():
            sides = (self.text(f"train.{language}", 1) for language in ("es", "pt"))
            align(*sides, once)
        links = self.file(f"links.x{times}", lambda: list(read_lines(once)) * times)
        files = [self.text("train.es", times), self.text("train.pt", times), self.lm(1)]
        command = [sys.executable, "-c", _TABLES, mib, *files, self.work / name, links]
        return self.measure(name, command)

    def dev(self, language: str, times: int) -> Path:
        """Repeats cost the decoder as much as new sentences, and keep the model's coverage."""
        lines = self.text(f"dev.{language}", 1)
        return self.file(f"repeated.{language}.x{times}", lambda: list(read_lines(lines)) * times)

    def decode(self, times: int) -> Path:
        if not (ini := self.work / "compiled/moses.ini").exists():
            compile_model(self.phrases(1) / "moses.ini", ini.parent, threads=available_cpus())
        options = ["--ini", ini, "--nbest", 100, "--distinct", "--cube-pruning", 200]
        command = [*_NMTSMT, "smt", "decode", *options]
        return self.measure(f"decode-x{times}", command, self.dev("es", times))

    def tune(self, times: int) -> Path:
        return self.tuned(f"tune-x{times}", f"{self.decode(times)}.out", self.dev("pt", times))

    def tuned(self, name: str, nbest: object, references: Path) -> Path:
        options = ["--ref", references, "--tokenize", "none", "--out", self.work / name]
        return self.measure(name, [*_NMTSMT, "tune", "--nbest", nbest, *options])

    def mbr(self, times: int) -> Path:
        command = [*_NMTSMT, "mbr", "--nbest", f"{self.decode(times)}.out"]
        return self.measure(f"mbr-x{times}", command)

    def mira(self) -> Path:
        lines = cycle(read_lines(self.dev("pt", 1)))
        references = self.file("mira.ref", lambda: islice(lines, round(3000 * self.share)))
        if not (nbest := self.work / "mira.nbest").exists():
            write_nbest(nbest, made_up_lists(list(read_lines(references)), 772, 12))
        return self.tuned("mira", nbest, references)


def same_content(first: Path, second: Path) -> bool:
    """Whether two files, or the files of two folders, are equal once unpacked."""
    if first.is_dir():
        names = {path.name for folder in (first, second) for path in folder.iterdir()}
        return all(same_content(first / name, second / name) for name in names)
    with open_bytes(first) as one, open_bytes(second) as other:
        while (block := one.read(1 << 20)) == other.read(1 << 20):
            if not block:
                return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--share", type=float, default=1, help="use only this part of each file")
    parser.add_argument("--buffer-mib", type=int, default=_SMALL_MIB)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.data, options.work, options.share, options.buffer_mib)
    shown = "{:8.1f} s {:8.1f} processor s {:6.0f} MiB".format

    for task in options.only:
        if task == "buffer":
            for train in (bench.lm, bench.phrases):
                small, free = train(1, _SMALL_MIB), train(1, _NO_LIMIT_MIB)
                for out in (small, free):
                    print(f"{out.name:18}", shown(*bench.cost(out)), flush=True)
                if not same_content(small, free):
                    sys.exit(f"{small} and {free} differ")
                print("The files are the same.")
        elif task == "mira":
            print(f"{task:18}", shown(*bench.cost(bench.mira())), flush=True)
        else:
            small, large = (getattr(bench, task)(times) for times in (1, options.times))
            remove(large)  # The large models are only timed.
            for out in (small, large):
                print(f"{out.name:18}", shown(*bench.cost(out)), flush=True)
            wall, processor, _ = (
                b / a for a, b in zip(*map(bench.cost, (small, large)), strict=True)
            )
            print(f"{task}: {wall:.1f} times as long, {processor:.1f} in processor time")


if __name__ == "__main__":
    main()
