"""Moses as a decoder. It sees only files that are written here, from the parsed moses.ini."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nmtsmt.core.lines import batched, byte_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.moses_wrappers.decoder import run_decoder
from nmtsmt.moses_wrappers.installation import Moses
from nmtsmt.smt.compile import check_files
from nmtsmt.smt.ini import NGRAM_MODELS, Feature, MosesIni, write_ini
from nmtsmt.smt.markup import MarkedSentence
from nmtsmt.smt.model_files import check_text_model, stored_file
from nmtsmt.smt.moses_input import input_line, xml_mode
from nmtsmt.smt.search_settings import SearchSettings

_BLOCK_LINES = 1000
_DERIVATIONS_PER_ENTRY = 20
_DERIVATIONS_PER_ENTRY_TO_FILL = 200
"""Moses cannot search for distinct strings, so ``fill_nbest`` makes it look further."""


class MosesDecoder:
    """Decodes as the built-in ``Decoder`` does. Each call reads the tables and starts Moses."""

    def __init__(self, moses: Moses, ini: MosesIni) -> None:
        check_files(ini)
        check_text_model(ini)
        self._moses = moses
        self._ini = ini

    def decode(
        self,
        sentences: Sequence[str | MarkedSentence],
        search: SearchSettings | None = None,
        nbest: int = 1,
        *,
        distinct: bool = True,
        threads: int = 1,
        first_id: int = 0,
    ) -> NBest:
        """Up to ``nbest`` translations of each tokenised, escaped sentence, best first."""
        features = self._ini.tuneable
        if not sentences:
            return NBest.from_lists([], features=features, origin="smt", first_id=first_id)
        search = search or SearchSettings.from_ini(self._ini)
        marked = [MarkedSentence(item) if isinstance(item, str) else item for item in sentences]
        lines = [input_line(item, number) for number, item in enumerate(marked, first_id + 1)]
        has_tags = any(item.phrases or item.walls or item.zones for item in marked)
        xml_input = xml_mode(marked) if has_tags else None
        factor = _DERIVATIONS_PER_ENTRY_TO_FILL if search.fill_nbest else _DERIVATIONS_PER_ENTRY
        with TemporaryDirectory(prefix="moses-") as name:
            folder = Path(name)
            texts = (item.text for item in marked)
            ini = filter_model(self._ini, texts, search.max_phrase_length, folder)
            write_ini(folder / "moses.ini", replace(ini, search=search_sections(search)))
            lists = run_decoder(
                self._moses,
                folder / "moses.ini",
                lines,
                folder,
                nbest=nbest,
                nbest_factor=factor,
                distinct=distinct,
                xml_input=xml_input,
                threads=threads,
            )
        # Moses lists the features in an order of its own, and pads the texts with spaces.
        return replace(
            lists,
            first_id=first_id,
            texts=[text.strip(" ") for text in lists.texts],
            features=features,
            values=np.nan_to_num(lists.matrix(features)),
        )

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
        for batch in batched(sentences, block_size or _BLOCK_LINES):
            yield self.decode(
                batch, search, nbest, distinct=distinct, threads=threads, first_id=first_id
            )
            first_id += len(batch)


def search_sections(search: SearchSettings) -> dict[str, float]:
    """The sections of a moses.ini that ask for this search."""
    sections = {
        "stack": search.cube_pruning or search.stack_size,
        "beam-threshold": search.beam_threshold,
        "max-phrase-length": search.max_phrase_length,
    }
    if search.cube_pruning:
        sections |= {"search-algorithm": 1, "cube-pruning-pop-limit": search.cube_pruning}
    return sections


def filter_model(
    ini: MosesIni, sentences: Iterable[str], max_phrase_length: int, folder: Path
) -> MosesIni:
    """Write the table entries that ``sentences`` can use into ``folder``, and link the rest.

    Moses holds text tables in memory, where whole ones take minutes to load and may not fit.
    """
    phrases = {
        b" ".join(words[start:stop])
        for words in (sentence.encode().split() for sentence in sentences)
        for start in range(len(words))
        for stop in range(start + 1, min(start + max_phrase_length, len(words)) + 1)
    }

    def filtered(feature: Feature, number: int) -> Path:
        original = stored_file(feature)
        if feature.kind in NGRAM_MODELS:
            (copy := folder / f"lm{number}").symlink_to(original.resolve())
        elif feature.compact:
            (copy := folder / f"table{number}{original.suffix}").symlink_to(original.resolve())
        else:
            _filter_table(original, phrases, copy := folder / f"table{number}")
        return copy

    return ini.with_files(filtered)


def _filter_table(table: Path, phrases: set[bytes], out: Path) -> None:
    with out.open("wb") as kept:
        start, wanted = b"\n\n", False
        for line in byte_lines(table):
            if not line.startswith(start):
                source, separator, _ = line.partition(b"|||")
                start = source + separator
                wanted = b" ".join(source.split()) in phrases
            if wanted:
                kept.write(line)
