"""Word alignment of tokenised parallel text: both directions, joined by grow-diag-final-and."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import MissingDependencyError, ProgramError
from nmtsmt.core.interrupts import tie_to_this_process
from nmtsmt.core.lines import StrPath, batched, count_lines, read_lines
from nmtsmt.core.output import atomic_path, write_lines
from nmtsmt.core.progress import Progress
from nmtsmt.smt.alignment._symmetrize import grow_diag_final_and
from nmtsmt.smt.alignment.pairs import alignable_pairs
from nmtsmt.smt.settings import AlignmentSettings

MAX_TOKENS = 200
"""Above this, some of sil-thot's models return no links, and do not say so."""

_ALIGNER = [sys.executable, "-P", "-m", "nmtsmt.smt.alignment.direction"]


def align(
    source: StrPath,
    target: StrPath,
    out: StrPath,
    settings: AlignmentSettings | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> None:
    """Write a line of ``i-j`` links for each sentence pair, the source position first.

    A pair with a blank side, or one of more than ``MAX_TOKENS``, gets a blank line.
    """
    settings = settings or AlignmentSettings()
    if find_spec("thot") is None:
        raise MissingDependencyError(
            "Word alignment needs the package sil-thot. Install it with pip install sil-thot, "
            "or give another aligner's output with --alignment."
        )
    with (
        atomic_path(out) as partial,
        tempfile.TemporaryDirectory(prefix=".align-", dir=partial.parent) as name,
    ):
        folder = Path(name)
        usable = _write_word_ids(source, target, folder, settings)
        progress = Progress("Aligning words", 2)
        directions = [("source", "target"), ("target", "source")]
        for together in batched(directions, threads or available_cpus()):
            _run_aligners(together, folder, settings.model, seed, progress)
        links = _symmetrized(folder, sum(usable))
        write_lines(partial, (next(links) if aligned else "" for aligned in usable))


def _write_word_ids(
    source: StrPath, target: StrPath, folder: Path, settings: AlignmentSettings
) -> bytearray:
    """Write the pairs that can be aligned, and return a flag for each pair: whether it could.

    The aligner sees numbers, so that it cannot take a word such as NULL for one of its own.
    """
    ids: dict[str, str] = {}

    @cache
    def word_id(word: str) -> str:
        form = settings.form(word)
        return ids.setdefault(form, str(len(ids)))

    usable = bytearray()
    with (folder / "source").open("w") as sources, (folder / "target").open("w") as targets:
        for sides in alignable_pairs(source, target, MAX_TOKENS):
            usable.append(sides is not None)
            if sides:
                for file, words in zip((sources, targets), sides, strict=True):
                    file.write(" ".join(map(word_id, words)) + "\n")
    return usable


def _run_aligners(
    directions: list[tuple[str, str]], folder: Path, model: str, seed: int, progress: Progress
) -> None:
    with ExitStack() as stack:
        running = []
        for given, picking in directions:
            files = [str(folder / name) for name in (given, picking, f"{picking}.picks")]
            command = [*_ALIGNER, model, str(seed), *files]
            running.append(stack.enter_context(_started(command, folder / f"{picking}.log")))
        while running:
            reports = running.pop(0)
            if (share := next(reports, None)) is not None:
                progress.advance(share)
                running.append(reports)


@contextmanager
def _started(command: list[str], log: Path) -> Iterator[Iterator[float]]:
    """Start an aligner and yield its progress reports, which end in an error if it fails."""
    # With more than one thread, sums are taken in an order that varies from run to run.
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}

    def reports(process: subprocess.Popen[bytes]) -> Iterator[float]:
        for line in process.stdout or ():
            if line.startswith(b"done "):
                yield float(line.removeprefix(b"done "))
        if status := process.wait():
            last_lines = log.read_text("utf-8", "replace").strip().split("\n")[-5:]
            heading = f"The word aligner exited with status {status}: {shlex.join(command)}"
            raise ProgramError("\n".join([heading, *last_lines]).strip())

    with (
        log.open("wb") as errors,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=environment,
            preexec_fn=tie_to_this_process(),
        ) as process,
    ):
        try:
            yield reports(process)
        finally:
            process.kill()


def _symmetrized(folder: Path, pairs: int) -> Iterator[str]:
    for side in ("source", "target"):
        if (results := count_lines(folder / f"{side}.picks", "utf-8")) != pairs:
            raise ProgramError(
                f"The word aligner, sil-thot, gave {results} results for {pairs} sentence pairs."
            )
    return map(grow_diag_final_and, _read_picks(folder, "target"), _read_picks(folder, "source"))


def _read_picks(folder: Path, side: str) -> Iterator[list[int]]:
    lines = read_lines(folder / f"{side}.picks", "utf-8")
    for words, line in zip(read_lines(folder / side, "utf-8"), lines, strict=True):
        picks, expected = list(map(int, line.split())), words.count(" ") + 1
        if len(picks) != expected:
            raise ProgramError(
                f"The word aligner, sil-thot, gave {len(picks)} results for {expected} words."
            )
        yield picks
