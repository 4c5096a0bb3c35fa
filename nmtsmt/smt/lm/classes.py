"""A language model of word classes, which sees further than one of words, and knows rare words."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.progress import track
from nmtsmt.smt.lm._exchange import Exchange
from nmtsmt.smt.lm.estimate import estimate_lm
from nmtsmt.smt.lm.model import compile_lm
from nmtsmt.smt.settings import MAX_LM_ORDER

_LEAST_COUNT = 2
_MOST_WORDS = 30_000_000
_PASSES = 6


def cluster_words(lines: Iterable[str], classes: int, passes: int = _PASSES) -> dict[str, int]:
    """A class from 1 to ``classes`` for each word that the start of the text has more than once."""
    exchange, words = Exchange(), 0
    for line in lines:
        if (words := words + exchange.add_sentence(line)) >= _MOST_WORDS:
            break
    exchange.start(classes, _LEAST_COUNT)
    for _ in track(range(passes), "Clustering words", passes):
        if not exchange.improve():
            break
    return exchange.classes()


def train_class_lm(
    texts: Sequence[Path], out: Path, count: int, threads: int, buffer_mib: int
) -> None:
    """Write a compiled model, which holds the classes and so scores ordinary tokenised text."""
    classes = cluster_words(chain.from_iterable(map(read_lines, texts)), count)
    names = {word: str(number) for word, number in classes.items()}

    def in_classes(line: str) -> str:
        return " ".join([names.get(word, "0") for word in split_tokens(line)])

    with TemporaryDirectory(dir=out.parent) as scratch:
        arpa, named = Path(scratch, "lm.arpa"), [(t, map(in_classes, read_lines(t))) for t in texts]
        estimate_lm(named, arpa, MAX_LM_ORDER, threads, buffer_mib, prune=True, few_words=True)
        compile_lm(arpa, out, classes)
