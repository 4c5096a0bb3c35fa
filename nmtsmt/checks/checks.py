"""Check each candidate against its source and its peers."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import regex

from nmtsmt.checks.characters import Mark
from nmtsmt.checks.evidence import Evidence
from nmtsmt.checks.flags import Flag
from nmtsmt.checks.magnitudes import changed_magnitudes
from nmtsmt.checks.networks import odds_of
from nmtsmt.checks.numbers import NumberCheck
from nmtsmt.checks.overlap import Overlap
from nmtsmt.checks.peers import SEATS, Peers
from nmtsmt.checks.scripts import in_other_script
from nmtsmt.checks.spans import damaged_spans
from nmtsmt.checks.symbols import lost_symbols
from nmtsmt.checks.texts import Texts
from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language
from nmtsmt.core.nbest import NBest
from nmtsmt.core.threads import ThreadPool
from nmtsmt.text.fidelity.spans import SpanFinder, blanked

# Arrays of this many characters stay in the processor's cache.
_CHUNK_CHARACTERS = 250_000
_CHUNK_SEGMENTS = 1024
# A word that is no name: in small letters, in a script without capitals, or two Han or kana.
_COMMON_WORD = regex.compile(r"[\p{Han}\p{Hiragana}]{2}|\p{Thai}{5}|(?<!\S)[\p{Ll}\p{Lo}]{2,}")
_WORD = regex.compile(r"\p{L}+")
_PROSE_WORDS = 4
_GRAVEST_FIRST = [(name.lower(), int(flag)) for name, flag in Flag.__members__.items()][::-1]


class Checks:
    """The checks for one pair of languages. ``patterns`` match further spans to be kept.

    A candidate may have the mark that ``symbols`` gives in a symbol's place.
    """

    def __init__(
        self,
        source_language: str | None,
        target_language: str | None,
        patterns: Sequence[str] = (),
        threads: int = 1,
        *,
        symbols: Mapping[str, str] | None = None,
    ) -> None:
        self._symbols = symbols or {}
        self._finder = SpanFinder(source_language, target_language, patterns)
        self._threads, self._languages = threads, (source_language, target_language)
        source, target = (base_language(code or "") for code in (source_language, target_language))
        self._may_copy = bool(source) and source == target

    def flags(self, nbest: NBest, sources: Sequence[str] | None) -> np.ndarray:
        """A mask of ``Flag`` for each row; 0 passes. It depends on the row's segment alone."""
        if sources is not None and (isinstance(sources, str) or len(sources) != len(nbest)):
            cause = f"there are {len(sources)} sources for {len(nbest)} lists"
            raise InputError(cause, remedy="Give a list, a text for each segment.")
        parts = list(chunks(nbest, sources))
        if self._threads > 1 and len(parts) > 1:
            with ThreadPool(self._threads) as pool:
                found = list(pool.map(self._flags, *zip(*parts, strict=True)))
        else:
            found = [self._flags(*part) for part in parts]
        return np.concatenate([np.zeros(0, np.int32), *found])

    def compare(
        self, nbest: NBest, sources: Sequence[str] | None
    ) -> tuple[Texts, np.ndarray, Peers, Overlap]:
        """The texts of a chunk, their flags by the source alone, and the peers among the rest."""
        texts = Texts(nbest.lists(), sources)
        copies = (texts.hashes == texts.hashes[texts.source]) & ~texts.is_source
        echoes = self._having_words(texts, copies, _COMMON_WORD, _PROSE_WORDS)
        flags = _by_size(texts) | int(Flag.COPIED) * echoes
        sound = ~texts.blank & ~texts.is_source
        passed = sound & (flags == 0)
        sound &= passed | (np.bincount(texts.segment, passed) == 0)[texts.segment]
        peers = Peers(nbest, texts, sound)
        return texts, flags, peers, Overlap(texts, peers)

    def _flags(self, nbest: NBest, sources: Sequence[str] | None) -> np.ndarray:
        texts, flags, peers, overlap = self.compare(nbest, sources)
        evidence = Evidence(texts, peers, overlap)
        markup = texts.gaps_with(Mark.MARKUP)
        unmarked = (evidence.usual(markup)[1] == 0) & (markup[texts.source] == 0)
        cut, added = _cut_or_added(texts, evidence, flags == 0, _concise(texts, peers, overlap))
        by_peers = (peers.count > 1) & (sources is None)
        for flag, failed in [
            (Flag.UNRELATED, odds_of("unrelated", evidence.unrelated(), len(texts)) > 1),
            (Flag.CUT, cut),
            (Flag.ADDED, added),
            (Flag.SHORT, by_peers & (texts.size < 0.45 * evidence.low - 4)),
            (Flag.LONG, by_peers & (texts.size > 2.2 * evidence.high + 15)),
            (Flag.ADDED, (markup > 1) & unmarked & (evidence.high > 0)),
            (Flag.LOOP, _loops(texts, overlap, evidence)),
            (
                Flag.COPIED,
                self._having_words(texts, _copies_alone(texts, peers, evidence), _WORD, 1),
            ),
            (Flag.SPANS, self._spans(texts, peers)),
            (Flag.NUMBERS, _numbers(texts, peers, evidence) | changed_magnitudes(texts)),
            (Flag.SCRIPT, in_other_script(texts, *self._languages)),
        ]:
            flags[failed & ~texts.blank] |= flag
        # Loops are no evidence against another text.
        loops = (peers.counted & (flags[peers.of] & Flag.LOOP > 0)).sum(axis=1)
        flags[(loops > 0) & (loops == peers.count)] &= ~int(Flag.UNRELATED | Flag.CUT | Flag.ADDED)
        sound = (flags == 0) & ~texts.blank
        flags[lost_symbols(texts, peers, sound, self._symbols)] |= Flag.SYMBOLS
        return flags[texts.of_row].astype(np.int32)

    def _having_words(
        self, texts: Texts, copies: np.ndarray, word: regex.Pattern, fewest: int
    ) -> np.ndarray:
        """Those of the copies whose source has enough words to translate, outside its spans."""
        wordy = np.zeros(len(texts), bool)
        for number in () if self._may_copy else np.unique(texts.source[copies]).tolist():
            source = texts.written[number]
            wordy[number] = (
                len(word.findall(blanked(source, self._finder.find(source), " "))) >= fewest
            )
        return copies & wordy[texts.source]

    def _spans(self, texts: Texts, peers: Peers) -> np.ndarray:
        damaged, written = [], texts.written
        segments = zip(pairwise(texts.offsets.tolist()), peers.seated.tolist(), strict=True)
        for (start, stop), seated in segments:
            source = written[stop - 1] if texts.has_source else None
            others = [written[peer] for peer in seated if peer >= 0]
            damaged += [*damaged_spans(self._finder, written[start : stop - 1], source, others), 0]
        return np.array(damaged, bool)


def flag_names(mask: int) -> list[str]:
    """The names of the checks that a mask fails, the gravest first."""
    return [name for name, bit in _GRAVEST_FIRST if mask & bit]


def eligible(nbest: NBest, flags: np.ndarray) -> np.ndarray:
    """Each segment's rows that pass, in order; or, if none does, its least bad ones.

    Of rows that are all too short, those are the longest.
    """
    badness = flags.astype(np.float64)
    for row in np.flatnonzero(flags & ~(Flag.SHORT - 1) == Flag.SHORT).tolist():
        text = nbest.texts[row]
        badness[row] = Flag.SHORT + 1 / (1 + len(text.split()) + len(text) / (1 + len(text)))
    least = np.full(len(nbest), np.inf)
    np.minimum.at(least, nbest.row_segments, badness)
    return np.flatnonzero(badness == least[nbest.row_segments])


def chunks(
    nbest: NBest, sources: Sequence[str] | None
) -> Iterator[tuple[NBest, Sequence[str] | None]]:
    """The list and its sources, in parts that are checked at once."""
    ends = np.cumsum([0, *map(len, nbest.texts)])[nbest.offsets]
    start = 0
    while start < len(nbest):
        stop = int(np.searchsorted(ends, ends[start] + _CHUNK_CHARACTERS))
        stop = min(stop, start + _CHUNK_SEGMENTS)
        yield nbest.block(start, stop), None if sources is None else sources[start:stop]
        start = stop


def _by_size(texts: Texts) -> np.ndarray:
    """The flags of texts that are blank, or of a size that no translation of the source has."""
    if not texts.has_source:
        written = np.bincount(texts.segment, ~texts.blank) > 0
        return int(Flag.BLANK) * (texts.blank & written[texts.segment])
    size, due = texts.size, texts.size[texts.source]
    short = (size < 0.55 * due - 7) | ((texts.counts == 0) & (due > 0))
    for number in np.flatnonzero(~short & (size < 0.75 * due)).tolist():
        words, source = (texts.plain[n].split() for n in (number, texts.source[number]))
        spaced = size[number] == texts.counts[number] and size[number] < 12 * len(words)
        short[number] = spaced and 2 * len(words) < len(source)
    long = (size > 2.2 * due + 20) | texts.blank[texts.source]
    blank = int(Flag.BLANK) * ~texts.blank[texts.source]
    return np.where(texts.blank, blank, int(Flag.SHORT) * short | int(Flag.LONG) * long)


def _concise(texts: Texts, peers: Peers, overlap: Overlap) -> np.ndarray:
    """The texts that another system agrees with, and that are no part of the one longer peer."""
    shared = overlap.shared[:, :SEATS] / np.maximum(texts.counts, 1)[:, None]
    longer = peers.counted & (texts.size[peers.of] > 1.25 * texts.size[:, None])
    agreed = (peers.counted & ~longer & (shared > 0.4)).any(axis=1) & peers.independent
    ends = texts.gaps_with(Mark.STOP, texts.gap_is_last)
    reworded = (longer.sum(axis=1) == 1) & ~(longer & (shared > 0.4)).any(axis=1)
    return agreed & reworded & (ends >= ends[texts.source])


def _cut_or_added(
    texts: Texts, evidence: Evidence, sound: np.ndarray, concise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A text with an addition makes its peers look cut, and the other way round.

    So where that leaves no ``sound`` text, the one with the lowest odds passes.
    """
    cut = odds_of("cut", evidence.cut(), len(texts)) * ~concise
    added = odds_of("added", evidence.added(), len(texts))
    odds, starts = np.maximum(cut, added), texts.offsets[:-1]
    lowest = np.minimum.reduceat(np.where(sound & ~texts.is_source, odds, np.inf), starts)
    mutual = (np.maximum.reduceat(cut, starts) > 1) & (np.maximum.reduceat(added, starts) > 1)
    cleared = mutual[texts.segment] & (odds == lowest[texts.segment])
    return (cut > 1) & ~cleared, (added > 1) & ~cleared


def _loops(texts: Texts, overlap: Overlap, evidence: Evidence) -> np.ndarray:
    """A phrase twice or a word thrice, or a flood of punctuation, beyond what the others have."""
    repeated = overlap.repeated
    usual = np.maximum(evidence.usual(repeated)[0], repeated[texts.source])
    letters = repeated > 2 * usual + np.where(overlap.copies > 2.9, 9, 18)
    marks = np.maximum(evidence.usual(texts.marks)[0], texts.marks[texts.source])
    return letters | ((texts.marks > 3 * marks + 12) & (evidence.high > 0))


def _copies_alone(texts: Texts, peers: Peers, evidence: Evidence) -> np.ndarray:
    """What is all but the source, where most witnesses translate."""
    copied = evidence.from_source
    near = ~texts.is_source & (copied > 0.85) & (texts.size > 0.7 * texts.size[texts.source])
    translating = peers.counted & (copied[peers.of] < copied[:, None] - 0.35)
    return near & (2 * translating.sum(axis=1) > np.maximum(peers.taken, peers.count + 1))


def _numbers(texts: Texts, peers: Peers, evidence: Evidence) -> np.ndarray:
    """Segments in which every text has the same digits need no closer look."""
    wrong, unsupported = np.zeros(len(texts), bool), evidence.unsupported.tolist()
    other = texts.digits != texts.digits[texts.offsets[texts.segment]]
    for segment in np.unique(texts.segment[other & (texts.has_source | ~texts.is_source)]).tolist():
        start, stop = texts.offsets[segment : segment + 2].tolist()
        seated = [texts.plain[peer] for peer in peers.seated[segment].tolist() if peer >= 0]
        check = NumberCheck(texts.plain[stop - 1] if texts.has_source else None, seated)
        own = slice(start, stop - 1)
        wrong[own] = list(map(check.fails, texts.plain[own], unsupported[own]))
    return wrong
