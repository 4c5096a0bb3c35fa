"""Phrase-based generators, supervised and unsupervised."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveInt

from nmtsmt.core.component import WORDS
from nmtsmt.core.nbest import NBest
from nmtsmt.smt.engine import PhraseDecoder
from nmtsmt.smt.markup import ForcedPhrase, MarkedSentence
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.spelling.decoder import load_model
from nmtsmt.system.generator import Generator
from nmtsmt.text.fidelity.terms import terms_of


class SmtGenerator(Generator):
    """Decodes with the compiled ``model``, or with Moses if that was made for it."""

    view = WORDS

    def __init__(
        self, model: Path, search: SearchSettings, nbest: PositiveInt, threads: int = 1
    ) -> None:
        self._decode = partial(self._load(model).decode, search=search, threads=threads)
        self._nbest = nbest

    def _load(self, model: Path) -> PhraseDecoder:
        return load_model(model)

    def candidates(self, sources: Sequence[str], first_id: int) -> NBest:
        return self._decode(list(map(_marked, sources)), nbest=self._nbest, first_id=first_id)

    def best(self, sources: Sequence[str], first_id: int) -> NBest:
        return self._decode(list(map(_marked, sources)), nbest=1, first_id=first_id)


def _marked(source: str) -> str | MarkedSentence:
    """Only a table's phrase that has a term's translation may compete with the term itself."""
    terms = terms_of(source)
    phrases = [ForcedPhrase(t.start, t.end, target) for t in terms for target in t.targets]
    return MarkedSentence(str(source), phrases, mode="constraint") if phrases else source


class UsmtGenerator(SmtGenerator):
    """Also tries up to ``spellings`` for each unknown word."""

    def __init__(
        self,
        model: Path,
        search: SearchSettings,
        nbest: PositiveInt,
        spellings: Annotated[int, Field(ge=0, le=100)],
        threads: int = 1,
    ) -> None:
        self._spellings = spellings
        super().__init__(model, search, nbest, threads)

    def _load(self, model: Path) -> PhraseDecoder:
        from nmtsmt.usmt.model import UsmtDecoder

        return UsmtDecoder(model, self._spellings)
