"""Induce a phrase table from random vectors, and report the time and the peak memory."""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.output import write_lines
from nmtsmt.nmt.runtime import choose_device, computing
from nmtsmt.usmt.induction import compare, table_lines
from nmtsmt.usmt.settings import InductionSettings
from nmtsmt.usmt.space import phrase_vectors
from nmtsmt.usmt.vector_files import Vectors


def inventory(size: int, dimensions: int, seed: int) -> Vectors:
    """Two thirds are words, and the rest phrases of two to six."""
    generator = np.random.default_rng(seed)
    words = [f"w{number}" for number in range(2 * size // 3)]
    lengths = generator.integers(2, 7, size - len(words))
    phrases = [" ".join(words[i] for i in generator.integers(len(words), size=n)) for n in lengths]
    vectors = Vectors(words, generator.standard_normal((len(words), dimensions), np.float32))
    return Vectors(words + phrases, phrase_vectors(words + phrases, vectors).numpy())


def report(what: str, start: float) -> None:
    """Print the processor time since ``start``, and the most memory held so far."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{what}: {time.process_time() - start:.0f} s, peak {peak:.2f} GiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=30_000, help="phrases of each language")
    parser.add_argument("--dimensions", type=int, default=512)
    parser.add_argument("--targets", type=int, default=300)
    arguments = parser.parse_args()

    source, target = (inventory(arguments.size, arguments.dimensions, seed) for seed in (1, 2))
    settings = InductionSettings(targets=arguments.targets)
    start = time.process_time()
    with computing(available_cpus()):
        sides = compare(source, target, settings.targets, 30, choose_device("cpu"))
    report("compared, for both directions", start)
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        pairs = write_lines(Path(folder, "table"), table_lines(*sides, settings, {}))
    report(f"wrote the {pairs:,} pairs of one", start)


if __name__ == "__main__":
    main()
