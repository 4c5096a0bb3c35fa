"""Word alignment with mgiza: Model 1, HMM, Model 3 and Model 4, as Moses' training runs it."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from nmtsmt.core.errors import ProgramError
from nmtsmt.core.lines import batched, read_lines
from nmtsmt.core.output import write_lines
from nmtsmt.core.process import check_count, run_program
from nmtsmt.core.threads import ThreadPool
from nmtsmt.moses_wrappers.installation import MGIZA, MKCLS, SNT2COOC, Moses

MAX_TOKENS = 100
"""mgiza crops longer sentences."""

_SIDES = ("source", "target")
_FIRST_WORD_ID = 2  # 0 is the null word and 1 the unknown one.
_HEADING = re.compile(r"# Sentence pair \((\d+)\)")
_OPTIONS = {
    "m1": 5,
    "m2": 0,
    "mh": 5,
    "m3": 3,
    "m4": 3,
    "p0": 0.999,
    "nsmooth": 4,
    "model4smoothfactor": 0.4,
    "nodumps": 1,
    "onlyaldumps": 1,
}


def run_mgiza(
    moses: Moses, pairs: Iterable[Sequence[Sequence[str]]], folder: Path, threads: int = 1
) -> tuple[Path, Path]:
    """Align pairs of 1 to ``MAX_TOKENS`` words a side, working in the empty ``folder``.

    Returns two A3 files: that in which each source word picks a target word, then the reverse.
    They show words as numbers, so no word can be mistaken for a part of the format. With more
    than two threads, the result varies from run to run.
    """
    moses.require([MGIZA, MKCLS, SNT2COOC])
    count = _write_corpus(pairs, folder)
    with ThreadPool(min(threads, 2)) as pool:
        list(pool.map(partial(_cluster_words, moses, folder), _SIDES))
        one_way = partial(_align_one_way, moses, folder, count, max(threads // 2, 1))
        source_picks, target_picks = pool.map(one_way, _SIDES, _SIDES[::-1])
    return source_picks, target_picks


def _write_corpus(pairs: Iterable[Sequence[Sequence[str]]], folder: Path) -> int:
    ids: list[dict[str, str]] = [{}, {}]
    counts: list[Counter[str]] = [Counter(), Counter()]
    total = 0
    with ExitStack() as stack:
        texts, corpora = (
            [stack.enter_context((folder / f"{side}.{kind}").open("w")) for side in _SIDES]
            for kind in ("txt", "snt")
        )
        for pair in pairs:
            lines = []
            for words, known, seen in zip(pair, ids, counts, strict=True):
                numbers = [known.setdefault(w, str(len(known) + _FIRST_WORD_ID)) for w in words]
                seen.update(numbers)
                lines.append(" ".join(numbers) + "\n")
            for side, line in enumerate(lines):
                texts[side].write(line)
                corpora[side].write(f"1\n{lines[1 - side]}{line}")
            total += 1
    for name, seen in zip(_SIDES, counts, strict=True):
        entries = (f"{word}\t{word}\t{count}" for word, count in seen.items())
        write_lines(folder / f"{name}.vcb", ["1\tUNK\t0", *entries])
    return total


def _cluster_words(moses: Moses, folder: Path, side: str) -> None:
    classes = f"{side}.vcb.classes"
    command = [moses.program(MKCLS), "-c50", "-n2", f"-p{side}.txt", f"-V{classes}", "opt"]
    run_program(command, cwd=folder, makes=[folder / classes])


def _align_one_way(
    moses: Moses, folder: Path, count: int, threads: int, picking: str, given: str
) -> Path:
    files = {"s": f"{given}.vcb", "t": f"{picking}.vcb", "c": f"{picking}.snt"}
    neighbours = f"{picking}.cooc"
    command = [moses.program(SNT2COOC), neighbours, *files.values()]
    run_program(command, cwd=folder, makes=[folder / neighbours])
    options = {**_OPTIONS, **files, "coocurrencefile": neighbours, "o": picking, "ncpus": threads}
    flags = [part for name, value in options.items() for part in (f"-{name}", str(value))]
    run_program([moses.program(MGIZA), *flags], cwd=folder)
    # Each thread writes the pairs that it handled to a part of its own.
    entries = heapq.merge(*map(_entries, folder.glob(f"{picking}.A3.final.part*")))
    merged = folder / f"{picking}.A3.final"
    lines = write_lines(merged, (line for _, entry in entries for line in entry))
    check_count("mgiza", lines // 3, count)
    return merged


def _entries(part: Path) -> Iterator[tuple[int, list[str]]]:
    for entry in batched(read_lines(part, "utf-8"), 3):
        if len(entry) != 3 or not (heading := _HEADING.match(entry[0])):
            raise ProgramError(f"mgiza wrote a broken entry in {part.name}: {entry[0][:80]!r}")
        yield int(heading[1]), entry
