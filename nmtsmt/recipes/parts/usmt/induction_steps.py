"""Steps from two languages' vectors to a shared space, spelling models and phrase tables."""

import json
import logging
from pathlib import Path

import numpy as np
import torch

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_bytes, write_lines, write_text
from nmtsmt.nmt.runtime import choose_device, computing
from nmtsmt.nmt.settings import Device
from nmtsmt.recipes.steps import Sides
from nmtsmt.smt.counting.words import read_counts
from nmtsmt.smt.spelling.speller import is_spellable
from nmtsmt.usmt.induction import compare, fit_beta, table_lines
from nmtsmt.usmt.mapping import map_vectors
from nmtsmt.usmt.settings import InductionSettings, MappingSettings
from nmtsmt.usmt.space import best_translations, cognates, only_words, phrase_vectors, with_contexts
from nmtsmt.usmt.vector_files import Vectors, read_vectors

logger = logging.getLogger(__name__)


def map_words(
    out: Path, vectors: Sides, settings: MappingSettings, seed: int, threads: int
) -> None:
    """Map both languages' words, and stop the run if that has failed."""
    source, target = map(read_vectors, vectors)
    mapping = map_vectors(source, target, settings, seed, threads)
    if mapping.agreement < settings.min_agreement:
        other = "unsupervised" if settings.init == "identical" else "identical"
        raise InputError(
            mapping.failure(settings.min_agreement),
            remedy=f"Try mapping.init={other}, another seed, more vectors.epochs, or more text on "
            "the same subjects in both languages. mapping.min_agreement=0 goes on regardless.",
        )
    logger.info("agreement %.2f", mapping.agreement, extra={"news": True})
    mapping.save(out)


def embed_phrases(
    out: Path,
    mapped: Sides,
    phrases: Sides,
    contexts: list[Path | None],
    entries: int,
    device: Device,
    threads: int,
) -> None:
    """Write a unit vector for each entry of both inventories, as ``0.npy`` and ``1.npy``."""
    place = choose_device(device)
    with computing(threads):
        sides = [
            phrase_vectors(list(read_counts(counts)), read_vectors(words)).to(place)
            for counts, words in zip(phrases, mapped, strict=True)
        ]
        if beside := [torch.from_numpy(np.load(path)).to(place) for path in contexts if path]:
            sides = with_contexts(sides, beside, entries)
    for number, side in enumerate(sides):
        with write_bytes(out / f"{number}.npy") as file:
            np.save(file, side.cpu().numpy())


def _inventories(space: Sides, phrases: Sides) -> list[Vectors]:
    files = zip(phrases, space, strict=True)
    return [Vectors(list(read_counts(counts)), np.load(matrix)) for counts, matrix in files]


def match_words(out: Path, space: Sides, phrases: Sides, device: Device, threads: int) -> None:
    """Write each source word's best translation."""
    source, target = map(only_words, _inventories(space, phrases))
    with computing(threads):
        translations = best_translations(source, target, choose_device(device))
    write_lines(out / "dictionary.tsv", map("\t".join, translations.items()))


def find_cognates(
    out: Path, space: Sides, phrases: Sides, favoured: Sides, device: Device, threads: int
) -> None:
    """Write pairs of like words, from among those that the favoured text has."""
    sides = []
    for inventory, counts in zip(_inventories(space, phrases), favoured, strict=True):
        wanted = read_counts(counts)
        rows = [
            r for r, word in enumerate(inventory.words) if word in wanted and is_spellable(word)
        ]
        sides.append(Vectors([inventory.words[row] for row in rows], inventory.matrix[rows]))
    with computing(threads):
        found = all(side.words for side in sides)
        pairs = cognates(sides[0], sides[1], choose_device(device)) if found else []
    write_lines(out / "pairs.tsv", map("\t".join, pairs))


def induce_tables(
    out: Path,
    space: Sides,
    phrases: Sides,
    respelt: list[Path | None],
    settings: InductionSettings,
    device: Device,
    threads: int,
) -> None:
    """Write both directions' phrase tables, as ``0.gz`` and ``1.gz``."""
    source, target = _inventories(space, phrases)
    place = choose_device(device)
    with computing(threads):
        beta = settings.beta
        if beta == "fit":
            beta = fit_beta(*(torch.from_numpy(v.matrix).to(place) for v in (source, target)))
        sides = compare(source, target, settings.targets, beta, place)
    for number, path in enumerate(respelt):
        spellings = dict(line.split("\t") for line in read_lines(path)) if path else {}
        lines = table_lines(sides[number], sides[1 - number], settings, spellings)
        write_lines(out / f"{number}.gz", lines)
    facts = {"beta": beta, "phrases": [len(source.words), len(target.words)]}
    write_text(out / "induction.json", json.dumps(facts))
