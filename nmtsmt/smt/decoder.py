"""The built-in phrase-based decoder."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np

from nmtsmt.core import listing
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import MAX_CANDIDATES, StrPath, batched, several, split_tokens
from nmtsmt.core.nbest import NBest
from nmtsmt.core.progress import Progress
from nmtsmt.core.weights import Weights
from nmtsmt.smt import ini as kinds
from nmtsmt.smt.compile import check_files, compiled_file
from nmtsmt.smt.decoding import _decoder
from nmtsmt.smt.ini import Feature, MosesIni, read_ini
from nmtsmt.smt.markup import MarkedSentence
from nmtsmt.smt.model_files import refuse_compact_tables
from nmtsmt.smt.search_settings import SearchSettings

logger = logging.getLogger(__name__)

_SENTENCES_PER_THREAD = 128
_SIMPLE_FEATURES = (
    kinds.DISTORTION,
    kinds.WORD_PENALTY,
    kinds.PHRASE_PENALTY,
    kinds.UNKNOWN_PENALTY,
)
# A table's score for the orientations monotone, swap, discontinuous left and right.
_ORIENTATION_SCORES = {
    "mslr": (0, 1, 2, 3),
    "msd": (0, 1, 2, 2),
    "monotonicity": (0, 1, 1, 1),
    "leftright": (0, 1, 1, 0),
}
_FORCED_STACK_SIZE = 16
# The cost of each word in forced decoding, in units of the tuneable weights' L1 norm.
_FORCED_PENALTIES = {"Inserted": 2.0, "Dropped": 2.0, "Copied": 1.0}


class Decoder:
    """A phrase-based model with fixed weights. It reads and writes tokenised text.

    ``features`` names the columns of its lists: as in Moses, those whose weights can be tuned.
    """

    def __init__(self, ini: MosesIni) -> None:
        refuse_compact_tables(ini)
        check_files(ini)
        self.ini = ini
        self.weights = Weights(ini.weights)
        self.features = ini.tuneable
        # The last column, with no weight, takes the values of features that the model lacks.
        weights = [*(weight for f in ini.features for weight in ini.weights[f.name]), 0.0]
        starts = accumulate((f.width for f in ini.features), initial=0)
        columns = dict(zip(ini.features, starts, strict=False))
        self._width = len(weights)
        self._listed = [columns[f] + i for f in ini.features if f.tuneable for i in range(f.width)]
        by_kind = {feature.kind: column for feature, column in columns.items()}
        simple = [by_kind.get(kind, len(weights) - 1) for kind in _SIMPLE_FEATURES]
        self._native = _decoder.Decoder(weights, simple, ini.distortion_limit, ini.decoding_paths)
        for feature, column in columns.items():
            if feature.path is not None:
                self._add_file(feature, column)

    def _add_file(self, feature: Feature, column: int) -> None:
        aligned = self.ini.needs_alignments(feature)
        file = compiled_file(feature, aligned=aligned)
        if feature.kind == kinds.LANGUAGE_MODEL:
            self._native.add_language_model(file, column)
        elif feature.kind == kinds.OPERATION_SEQUENCE:
            self._native.add_operation_model(file, column, feature.width)
        elif feature.kind == kinds.PHRASE_TABLE:
            self._native.add_phrase_table(file, column, feature.width, feature.table_limit, aligned)
        else:
            orientations, direction = kinds.reordering_model(feature.type)
            first = [column + score for score in _ORIENTATION_SCORES[orientations]]
            second, absent = [i + feature.width // 2 for i in first], [-1] * len(first)
            directions = {
                "backward": (first, absent),
                "forward": (absent, first),
                "bidirectional": (first, second),
            }
            self._native.add_reordering_table(
                file, column, feature.width, *directions[direction], feature.hierarchical
            )

    @classmethod
    def load(
        cls, ini_path: StrPath, weights: Mapping[str, Iterable[float]] | None = None
    ) -> "Decoder":
        """Open a model, compiling its text files on first use. ``weights`` replace the file's."""
        listing.check_files(Path(ini_path).parent)
        return cls(read_ini(ini_path).with_weights(weights or {}))

    def decode(
        self,
        sentences: Sequence[str | MarkedSentence],
        search: SearchSettings | None = None,
        nbest: int = 1,
        distinct: bool = True,
        threads: int = 1,
        *,
        first_id: int = 0,
    ) -> NBest:
        """Up to ``nbest`` translations of each sentence, best first.

        A string is plain text, whatever ``[xml-input]`` says; ``read_xml_input`` reads markup.
        ``search`` defaults to what the moses.ini asks for. The result is the same for any number
        of threads. ``first_id`` is the number of lines before these.
        """
        progress = Progress("Phrase-based decoding", len(several(sentences)))
        blocks = []
        for block in self.decode_blocks(
            sentences, search, nbest, distinct, threads, first_id=first_id
        ):
            blocks.append(block)
            progress.advance(len(block))
        return NBest.concatenate(blocks or [self._as_nbest([], first_id)])

    def decode_blocks(
        self,
        sentences: Iterable[str | MarkedSentence],
        search: SearchSettings | None = None,
        nbest: int = 1,
        distinct: bool = True,
        threads: int = 1,
        *,
        block_size: int | None = None,
        first_id: int = 0,
    ) -> Iterator[NBest]:
        """As ``decode``, for a stream of any length."""
        if not 1 <= nbest <= MAX_CANDIDATES:
            raise InputError(f"an n-best list has 1 to {MAX_CANDIDATES:,} entries, not {nbest}")
        threads = max(threads, 1)
        search = search or SearchSettings.from_ini(self.ini)
        beam = -math.log(search.beam_threshold) if search.beam_threshold else math.inf
        settings = _decoder.SearchSettings(
            search.stack_size, beam, search.cube_pruning or 0, search.max_phrase_length, nbest
        )
        mode = _decoder.Distinct.SEARCH if search.fill_nbest else _decoder.Distinct.FILTER
        mode = mode if distinct else _decoder.Distinct.NO
        done = first_id
        for batch in batched(sentences, block_size or _SENTENCES_PER_THREAD * threads):
            texts = [item if isinstance(item, str) else item.text for item in batch]
            for number, text in enumerate(texts, done + 1):
                warn_if_cropped(text, number)
            lists = self._native.decode(texts, [*map(_markup, batch)], settings, mode, threads)
            yield self._as_nbest(lists, done)
            done += len(batch)

    def _as_nbest(self, lists: list[tuple[list[str], bytes, bytes]], first_id: int) -> NBest:
        values = np.frombuffer(b"".join(values for _, values, _ in lists))
        return NBest.from_lists(
            [texts for texts, _, _ in lists],
            features=self.features,
            values=values.reshape(-1, self._width)[:, self._listed],
            totals=np.frombuffer(b"".join(totals for _, _, totals in lists)).copy(),
            origin="smt",
            first_id=first_id,
        )

    @property
    def forced_weights(self) -> Weights:
        """The weights of ``features`` and of three penalties, under which ``force`` searches."""
        norm = float(np.abs(self.weights.vector(self.features)).sum()) or 1.0
        penalties = {name: -norm * cost for name, cost in _FORCED_PENALTIES.items()}
        return Weights({name: self.weights[name] for name in self.features} | penalties)

    def force(
        self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]], threads: int = 1
    ) -> np.ndarray:
        """The features that ``forced_weights`` names, for each hypothesis in each source's list.

        They are those of its best derivation, which may use every table entry and jump any
        distance. At fixed penalties it may also insert target words, drop source words and copy
        unknown ones, so there always is one.
        """
        if len(sources) != len(hypotheses):
            raise InputError(f"there are {len(sources)} sources and {len(hypotheses)} lists")
        threads = max(threads, 1)
        costs = [-float(self.forced_weights[name][0]) for name in _FORCED_PENALTIES]
        settings = _decoder.ForcedSettings(_FORCED_STACK_SIZE, *costs)
        offsets = [0, *accumulate(map(len, hypotheses))]
        rows = np.zeros((offsets[-1], self._width + len(costs)))
        progress = Progress("Forced decoding", len(sources))
        for start in range(0, len(sources), step := _SENTENCES_PER_THREAD * threads):
            stop = min(start + step, len(sources))
            lists = [list(texts) for texts in hypotheses[start:stop]]
            out = rows[offsets[start] : offsets[stop]]
            self._native.force(list(sources[start:stop]), lists, settings, out, threads)
            progress.advance(stop - start)
        return rows[:, [*self._listed, *range(self._width, rows.shape[1])]]


def _markup(sentence: str | MarkedSentence) -> _decoder.Markup:
    """What is said of the part of a sentence that is not cropped."""
    if isinstance(sentence, str):
        return _decoder.Markup(_decoder.MarkMode.EXCLUSIVE, [], [], [])
    limit = _decoder.MAX_WORDS
    phrases = [
        (phrase.start, phrase.end, " ".join(split_tokens(phrase.translation)), phrase.probability)
        for phrase in sentence.phrases
        if phrase.end <= limit
    ]
    walls = [wall for wall in set(sentence.walls) if wall < limit]
    zones = dict.fromkeys(
        (start, min(end, limit)) for start, end in sentence.zones if start < limit
    )
    return _decoder.Markup(_decoder.MarkMode[sentence.mode.upper()], phrases, walls, list(zones))


def warn_if_cropped(sentence: str, number: int) -> None:
    """Both decoders read only the start of a long line."""
    limit = _decoder.MAX_WORDS
    if len(sentence) > 2 * limit and (count := len(split_tokens(sentence))) > limit:
        logger.warning(
            "Line %d has %d tokens; it is cropped to its first %d. Split it into sentences.",
            *(number, count, limit),
        )
