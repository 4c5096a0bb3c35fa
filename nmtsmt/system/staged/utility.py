"""MBR's utilities in a model folder. A model that is not on the hub lies in the folder too."""

from collections.abc import Sequence
from pathlib import Path

from nmtsmt.core.folders import names_a_path, require_inside
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.mbr.decision import Mbr, parse_term, reads
from nmtsmt.system.description import MANIFEST


def load_mbr(utility: Sequence[str], tokenize: str, threads: int, device: Device = "auto") -> Mbr:
    """As in the paper, a candidate is not its own reference."""
    tokenize = tokenize if reads(utility, "tokenize") else "13a"
    device = device if reads(utility, "device") else "cpu"
    return Mbr(utility, include_self=False, tokenize=tokenize, threads=threads, device=device)


def with_model(term: str, model: str | Path | None) -> str:
    """``NAME:MODEL=WEIGHT`` with another model; without one, the term as it is."""
    name, _, weight = parse_term(term)
    return f"{name}:{model}={weight}" if model else term


def within(folder: Path, term: str) -> str:
    """A stored term, with any path in it taken as one inside ``folder``."""
    model = parse_term(term).model
    if not model or not names_a_path(model):
        return term
    path = require_inside(folder, folder / model, folder / MANIFEST).absolute()
    check_portable(term, path)
    return with_model(term, path)


def check_portable(term: str, model: Path) -> None:
    """Stop if a utility's folder depends on files outside it."""
    if parse_term(term).name == "comet":
        from nmtsmt.selection.mbr.comet_checkpoint import check_self_contained

        check_self_contained(str(model))
