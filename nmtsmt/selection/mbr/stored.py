"""MBR within a system. A utility's model is named on the hub, or is one of the system's files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from nmtsmt.checks.checks import eligible
from nmtsmt.core.errors import InputError
from nmtsmt.core.folders import names_a_path
from nmtsmt.core.nbest import NBest
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.base import Selector
from nmtsmt.selection.mbr.decision import Mbr, reads
from nmtsmt.selection.mbr.terms import parse_term, with_model

FEATURE = "MBR"

Utilities = Annotated[
    tuple[str, ...], BeforeValidator(lambda terms: [terms] if isinstance(terms, str) else terms)
]


def load_mbr(
    utility: Sequence[str],
    models: Mapping[str, Path],
    language: str | None,
    threads: int,
    device: Device,
) -> Mbr:
    """As in the paper, a candidate is not its own reference. Terms name ``models`` by key."""
    terms = [_located(term, models) for term in utility]
    tokenize = tokenizer_for(language) if language and reads(terms, "tokenize") else None
    device = device if reads(terms, "device") else "cpu"
    return Mbr(
        terms, include_self=False, tokenize=tokenize, threads=threads, device=device, checks=False
    )


def _located(term: str, models: Mapping[str, Path]) -> str:
    name, model, _ = parse_term(term)
    if model is None or model not in models:
        if model and names_a_path(model):
            cause = f"the path {model} leaves the model folder"
            raise InputError(cause, remedy="Name a model on the hub, or one among its files.")
        return term
    if name == "comet":
        from nmtsmt.selection.mbr.comet_checkpoint import check_self_contained

        check_self_contained(str(models[model]))
    return with_model(term, models[model].absolute())


def expected_utilities(candidates: NBest, sources: Sequence[str], mbr: Mbr) -> np.ndarray:
    """Each row's mean utility against those of its segment that the checks allow."""
    votes = np.zeros(len(candidates.texts))
    votes[eligible(candidates, candidates.row_flags)] = 1
    lists, first_line = candidates.lists(), candidates.first_id + 1
    return np.concatenate(mbr.scores(lists, sources, weights=votes, first_line=first_line))


class MbrSelector(Selector):
    """Chooses the row with the highest value of the feature MBR."""

    def select(self, nbest: NBest, sources: Sequence[str]) -> list[int]:
        return nbest.best_rows(self.rank(nbest, sources)).tolist()

    def rank(self, nbest: NBest, sources: Sequence[str]) -> np.ndarray:
        return nbest.feature(FEATURE)[:, 0]
