"""One peer's run for mbr_speed.py, in the peer's environment: NAME LISTS.json THREADS."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

Selector = Callable[[list[list[str]]], list[int]]


def fastchrf_selector() -> Selector:
    from fastchrf import pairwise_chrf

    def select(lists: list[list[str]]) -> list[int]:
        sums = ([sum(row) for row in matrix] for matrix in pairwise_chrf(lists, lists))
        return [rows.index(max(rows)) for rows in sums]

    return select


def mbrs_selector(name: str, threads: int) -> Selector:
    from mbrs.decoders import DecoderMBR
    from mbrs.metrics import MetricBLEU, MetricChrF

    if name == "mbrs-bleu":
        metric = MetricBLEU(MetricBLEU.Config(num_workers=threads))
    else:
        fast = name == "mbrs-fastchrf"
        metric = MetricChrF(MetricChrF.Config(num_workers=threads, fastchrf=fast))
    decoder = DecoderMBR(DecoderMBR.Config(), metric)
    return lambda lists: [int(decoder.decode(texts, texts).idx[0]) for texts in lists]


if __name__ == "__main__":
    name, path, threads = sys.argv[1:]
    select = fastchrf_selector() if name == "fastchrf" else mbrs_selector(name, int(threads))
    lists = json.loads(Path(path).read_text())
    start = perf_counter()
    best = select(lists)
    print(json.dumps({"seconds": perf_counter() - start, "best": best}))
