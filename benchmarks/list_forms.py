"""Time what forms add to reading a list: recognising raw text, and converting tokens.

A short tokenised list is repeated under new ids until it has the number of rows asked for.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nmtsmt.core.nbest_io import read_nbest, read_nbest_blocks, write_nbest
from nmtsmt.text.raw import raw_rows


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The least processor time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nbest", type=Path, required=True, help="a tokenised Moses list")
    parser.add_argument("--lang", required=True, help="its language")
    parser.add_argument("--rows", type=int, default=100_000)
    arguments = parser.parse_args()

    tokens = read_nbest(arguments.nbest)
    copies = range(-(-arguments.rows // len(tokens.texts)))
    with tempfile.TemporaryDirectory() as name:
        raw, tokenized = Path(name, "raw"), Path(name, "tokens")
        for path, nbest in {raw: raw_rows(tokens, arguments.lang), tokenized: tokens}.items():
            write_nbest(path, (replace(nbest, first_id=copy * len(nbest)) for copy in copies))

        def read(path: Path, form: str | None = None) -> None:
            for block in read_nbest_blocks(path, form=form):
                raw_rows(block, arguments.lang)

        times = {
            "raw, declared": seconds(lambda: read(raw, "raw"), 5),
            "raw, recognised": seconds(lambda: read(raw), 5),
            "tokens, converted": seconds(lambda: read(tokenized), 1),
        }
    for label, spent in times.items():
        print(f"{label:18} {spent:6.2f} s  {spent / times['raw, declared']:5.2f}x")


if __name__ == "__main__":
    main()
