"""A language's inventory: its words, and the phrases that word2phrase finds."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import require
from nmtsmt.core.lines import count_lines, read_lines, split_tokens
from nmtsmt.core.progress import track
from nmtsmt.smt.counting.words import count_words
from nmtsmt.text.escape import unescape
from nmtsmt.usmt.settings import PhraseSettings

# No token holds a tab, so a pass can tell its own join from the spaces of earlier passes.
_JOIN = "\t"


def find_phrases(text: Path, settings: PhraseSettings) -> dict[str, int]:
    """The most frequent words and phrases with their counts, most frequent first.

    Every word of a phrase is listed too. Nothing with a digit is: all years have like vectors,
    and a number must be copied.
    """
    phrases = require("gensim.models.phrases", extra="usmt", purpose="Finding phrases")
    counts = count_words(text)
    lines = count_lines(text)
    joiners: list[Any] = []
    for number in range(1, settings.passes + 1):
        model = phrases.Phrases(
            track(_joined(text, joiners), f"Finding phrases, pass {number}", lines),
            min_count=settings.discount,
            threshold=settings.threshold,
            delimiter=_JOIN,
            scoring=_word2phrase_score,
        )
        joiners.append(model.freeze())
        for pair in joiners[-1].phrasegrams:
            phrase = pair.replace(_JOIN, " ")
            counts[phrase] = max(counts[phrase], model.vocab[pair])
    kept = [
        phrase
        for phrase, count in counts.items()
        if count >= settings.min_count
        and phrase.count(" ") < settings.max_length
        and not any(map(str.isdigit, unescape(phrase)))
    ]
    kept.sort(key=lambda phrase: (-counts[phrase], phrase.count(" "), phrase))
    return {phrase: counts[phrase] for phrase in kept[: settings.size]}


def _word2phrase_score(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> float:
    """word2phrase scales by the number of tokens; gensim's own scorer by the number of types."""
    return corpus_word_count * (bigram_count - min_count) / (worda_count * wordb_count)


def _joined(text: Path, joiners: Sequence[Any]) -> Iterator[list[str]]:
    for line in read_lines(text):
        units = split_tokens(line)
        for joiner in joiners:
            units = [unit.replace(_JOIN, " ") for unit, _ in joiner.analyze_sentence(units)]
        yield units
