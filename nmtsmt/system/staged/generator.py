"""One generator's lists, from raw text to raw text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from zlib import crc32

from nmtsmt.core.nbest import NBest
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.search import Adjust, beam_search, sample
from nmtsmt.system.staged.names import BEAM
from nmtsmt.system.staged.settings import CandidateSettings
from nmtsmt.text.pieces import PiecePair


class Generator:
    """A model, or an ensemble that averages probabilities; ``adjust`` adds kNN-MT."""

    def __init__(
        self,
        name: str,
        models: Sequence[NmtModel],
        adjust: Adjust | None,
        text: PiecePair,
        settings: CandidateSettings,
        seed: int,
        threads: int,
    ) -> None:
        self._models, self._text, self._settings = models, text, settings
        self._seed = seed << 32 | crc32(name.encode())  # With equal draws, the lists would agree.
        self._options: dict[str, Any] = {
            "normalize": settings.normalize,
            "ensemble": "average",
            "adjust": adjust,
            "threads": threads,
        }

    def candidates(self, method: str, lines: Sequence[str], first_id: int) -> NBest:
        """The beam list or the top-p list, best first. A row has its total, and no features."""
        settings, options = self._settings, {**self._options, "first_id": first_id}
        sources = [self._text.source.encode(line) for line in lines]
        if method == BEAM:
            found = beam_search(self._models, sources, settings.beam, settings.beam, **options)
        else:
            options |= {"top_p": settings.top_p, "seed": self._seed}
            found = sample(self._models, sources, settings.samples, **options)
        texts = [self._text.target.decode(pieces) for pieces in found.texts]
        return replace(found, texts=texts, features={}, values=found.matrix({}))
