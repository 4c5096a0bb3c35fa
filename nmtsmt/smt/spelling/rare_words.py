"""Translations for the words that parallel text has seldom or never.

Such a word may be copied, respelt, or translated as it is in another case.
"""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.smt.counting.words import count_words, read_counts, write_counts
from nmtsmt.smt.spelling.speller import (
    FEWEST_PAIRS,
    LOWEST_LOG_PROBABILITY,
    SOURCE_WORDS,
    SPELLER,
    TARGET_WORDS,
    Spellings,
    is_spellable,
    table_line,
    train_speller,
)

logger = logging.getLogger(__name__)

RARE_WORDS = "rare-words"
"""A model's folder for what ``learn_rare_words`` writes."""

WEIGHTS = {
    "the log of its probabilities' sum: as a spelling, a translation and a name": 1.0,
    "the parallel text has this word": 0.4,
    "some target text has this word": 0.3,
    "the word is copied": 0.5,
    "a capitalised word is copied": 1.0,
    "something that cannot be respelt is copied": 0.5,
    "the word is so translated in another case": 1.0,
    "the source word's log count": -0.8,
    "a constant": -2.0,
}
"""The meaning and first weight of each score."""

_MONOLINGUAL_WORDS, _LINKS = "monolingual-words", "links"
_MOST_COUNT = 10
_SPELLINGS = 10
_LEAST_PROBABILITY = 0.1
_LEAST_LIKENESS = 0.5
_NAME_PROBABILITY = 0.3
_TRUST_BESIDE_TRANSLATIONS = 0.3
_MOST_PAIRS = 20_000


def learn_rare_words(
    source: Path, target: Path, mono: Path | None, lex: Path, out: Path, seed: int
) -> None:
    """Write the folder of a ``RareWordTable``, from tokenised text and its word tables."""
    counts, targets = count_words(source), _in_lower_case(count_words(target))
    others = _in_lower_case(count_words(mono)) if mono else {}
    links = _likely_links(lex, counts)
    write_counts(out / SOURCE_WORDS, counts)
    write_counts(out / TARGET_WORDS, targets)
    write_counts(
        out / _MONOLINGUAL_WORDS, {w: n for w, n in others.items() if n > 1 and w not in targets}
    )
    write_counts(out / _LINKS, links)
    pairs = _cognates(links)[:_MOST_PAIRS]
    if len(pairs) < FEWEST_PAIRS:
        logger.warning(
            "only %d words are spelt like their translations: none is respelt", len(pairs)
        )
        return
    accuracy = train_speller(pairs, filter(is_spellable, targets), out / SPELLER, seed)
    logger.info(
        "Learnt from %d pairs; %.0f%% of held-out ones are right.", len(pairs), 100 * accuracy
    )


def _in_lower_case(counts: Mapping[str, int]) -> Counter[str]:
    folded: Counter[str] = Counter()
    for word, count in counts.items():
        folded[word.lower()] += count
    return folded


def _likely_links(lex: Path, counts: Mapping[str, int]) -> dict[str, int]:
    """About how often ``source target`` were linked, in any case; the commonest pairs first."""
    links: Counter[str] = Counter()
    for target, source, probability in map(split_tokens, read_lines(lex / "lex.f2e", "utf-8")):
        if "NULL" not in (source, target) and float(probability) >= _LEAST_PROBABILITY:
            links[f"{source} {target}".lower()] += math.ceil(float(probability) * counts[source])
    return dict(links.most_common())


def _cognates(links: Iterable[str]) -> list[tuple[str, str]]:
    """Each word with the first translation that is spelt like it."""
    likeness = Levenshtein.normalized_similarity
    found: dict[str, str] = {}
    for source, target in map(split_tokens, links):
        if (
            likeness(source, target) >= _LEAST_LIKENESS
            and is_spellable(source)
            and is_spellable(target)
        ):
            found.setdefault(source, target)
    return list(found.items())


class RareWordTable:
    """Offers each rare word itself, its respellings, and its translations in other cases."""

    def __init__(self, folder: Path) -> None:
        self._sources = Counter(read_counts(folder / SOURCE_WORDS))
        self._targets = Counter(read_counts(folder / TARGET_WORDS))
        self._monolingual = read_counts(folder / _MONOLINGUAL_WORDS)
        self._links: dict[str, dict[str, int]] = defaultdict(dict)
        for pair, count in read_counts(folder / _LINKS).items():
            source, _, target = pair.partition(" ")
            self._links[source][target] = count
        speller = folder / SPELLER
        self._spellings = Spellings(speller, _SPELLINGS) if speller.is_dir() else None

    def lines(self, words: Iterable[str], threads: int = 1) -> Iterator[str]:
        """The table's lines for these distinct words."""
        rare = [word for word in words if self._sources[word] <= _MOST_COUNT]
        forms = {word: word.lower() for word in rare if _has_usual_case(word)}
        found = self._spellings.of(forms.values(), threads) if self._spellings else {}
        for word in rare:
            if form := forms.get(word):
                yield from self._word_lines(word, found.get(form, {}), self._in_other_cases(word))
            else:
                yield from self._word_lines(word, {}, {})

    def _in_other_cases(self, word: str) -> dict[str, float]:
        """Translations with both probabilities' geometric mean, if those cases are commoner."""
        form = word.lower()
        total = sum(self._sources[w] for w in {word, form, form.capitalize(), form.upper()})
        if total <= 2 * self._sources[word]:
            return {}
        return {
            target: count / math.sqrt(total * max(self._targets[target], 1))
            for target, count in self._links.get(form, {}).items()
            if count >= _LEAST_PROBABILITY * total
        }

    def _word_lines(
        self, word: str, spellings: Mapping[str, float], translations: Mapping[str, float]
    ) -> Iterator[str]:
        form, trust = word.lower(), _TRUST_BESIDE_TRANSLATIONS if translations else 1
        for target in dict.fromkeys([form, *spellings, *translations]):
            copied, known = target == form, target in self._targets or target in self._monolingual
            if word != form and not (copied or known):
                continue  # It may be a name, which is not to be spelt in a way of its own.
            spelt = spellings.get(target, 0 if copied and not spellings else LOWEST_LOG_PROBABILITY)
            named = _NAME_PROBABILITY * (copied and word != form)
            values = (
                math.log(trust * math.exp(spelt) + translations.get(target, 0) + named),
                target in self._targets,
                known,
                copied and bool(spellings),
                copied and word != form,
                copied and not spellings,
                target in translations,
                math.log1p(self._sources[word]),
                1,
            )
            yield table_line(word, word if copied else _in_case_of(word, target), values)


def _has_usual_case(word: str) -> bool:
    return word == _in_case_of(word, word.lower())


def _in_case_of(word: str, other: str) -> str:
    if word == word.lower():
        return other
    return other.upper() if len(word) > 1 and word.isupper() else other.capitalize()
