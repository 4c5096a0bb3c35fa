"""Operation sequences with the programs that Moses' OSM-Train.perl runs."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from nmtsmt.core.process import run_program
from nmtsmt.moses_wrappers.installation import GENERATE_SEQUENCES, SINGLETONS, Moses

Pair = tuple[Sequence[str], Sequence[str], Iterable[tuple[int, int]]]
"""Source words, target words, and links from the first to the second."""

# The programs would end a word at these, and so link the wrong words.
_INNER_SPACES = str.maketrans(dict.fromkeys("\v\f\r", "\N{REPLACEMENT CHARACTER}"))


def run_generate_sequences(moses: Moses, pairs: Iterable[Pair], folder: Path) -> Path:
    """Return a file with a line of operations for each pair, working in the empty ``folder``."""
    names, count = ("target", "source", "links"), 0
    with ExitStack() as stack:
        files = [stack.enter_context((folder / name).open("wb")) for name in names]
        for source, target, links in pairs:
            flipped = [f"{j} {i}" for i, j in links]
            for file, tokens in zip(files, (target, source, flipped), strict=True):
                file.write(" ".join(tokens).translate(_INNER_SPACES).encode() + b"\n")
            count += 1
    singletons, out = folder / "singletons", folder / "operations"
    command = ["perl", moses.program(SINGLETONS), "-q", *names]
    run_program(command, cwd=folder, stdout=singletons, name=Path(SINGLETONS).name)
    command = [moses.program(GENERATE_SEQUENCES), *names, singletons.name]
    run_program(command, cwd=folder, stdout=out, expect_lines=count)
    return out
