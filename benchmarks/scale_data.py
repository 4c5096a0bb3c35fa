"""Made-up text and lists for scale.py."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from nmtsmt.core.lines import count_lines, read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.text.escape import escape

_TOKEN = re.compile(r"\w+|[^\w\s]")
_FIXED_WORDS, _BAND = 20, 50


def tokenized(folder: Path, name: str, share: float) -> list[str]:
    """The first ``share`` of a file's lines, split at punctuation and cut at 80 tokens."""
    path = next(folder.glob(f"{name}*"))
    lines = islice(read_lines(path), round(share * count_lines(path)))
    return [escape(" ".join(_TOKEN.findall(line.lower())[:80])) for line in lines]


def multiplied(lines: Sequence[str], times: int) -> Iterator[str]:
    """The text, then copies in which words have changed places with others about as common.

    The vocabulary and the word links stay, and nearly all n-grams and phrase pairs are new.
    """
    yield from lines
    counts = Counter(word for line in lines for word in line.split())
    words = [word for word, _ in counts.most_common()[_FIXED_WORDS:]]
    for copy in range(1, times):
        order = np.argsort(
            np.arange(len(words)) // _BAND + np.random.default_rng(copy).random(len(words))
        )
        swaps = {word: words[index] for word, index in zip(words, order, strict=True)}
        yield from (" ".join([swaps.get(word, word) for word in line.split()]) for line in lines)


def made_up_lists(references: Sequence[str], size: int, width: int) -> Iterator[NBest]:
    """Lists of references with words left out. Each feature is a noisy count of those."""
    random = np.random.default_rng(0)
    for number, reference in enumerate(references):
        words = np.array(reference.split(), object)
        kept = random.random((size, len(words))) > random.random((size, 1)) / 2
        values = random.normal(kept.sum(1, keepdims=True) - len(words), 3, (size, width))
        texts = [" ".join(words[row]) for row in kept]
        yield NBest.from_lists([texts], features={"F": width}, values=values, first_id=number)
