"""The part for what the user knows already: terms, a memory, symbols, and the feature MEMORY."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nmtsmt.core.lines import read_lines, read_parallel, user_encoding
from nmtsmt.core.output import write_text
from nmtsmt.pipeline.step import Output
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.parts.base import EARLY, Offer, Part
from nmtsmt.recipes.parts.text import Corpus
from nmtsmt.recipes.settings import BaseRecipe
from nmtsmt.recipes.steps import Sides, Steps
from nmtsmt.system.description import Spec
from nmtsmt.text.corpus.formats import corpus_files
from nmtsmt.text.corpus.units import Pair, Unit
from nmtsmt.text.marks import replaced_symbols

logger = logging.getLogger(__name__)

FEATURE = "MEMORY"
_PLACES = {"glossary": "glossary.json", "memory": "memory"}


@dataclass(frozen=True)
class Known:
    """The compiled ``glossary`` and ``memory``, as far as a recipe has them."""

    compiled: dict[str, Output] = field(default_factory=dict)
    near_match: float | None = None
    symbols: Output | None = None
    """A JSON object of those that the training text writes as another mark."""

    @property
    def files(self) -> dict[str, Output]:
        """By their places in the model folder."""
        return {_PLACES[key]: output for key, output in self.compiled.items()}

    @property
    def described(self) -> dict[str, Any]:
        """For the model's description."""
        return {key: _PLACES[key] for key in self.compiled} | {"near_match": self.near_match}

    @property
    def arguments(self) -> dict[str, Any]:
        """For the steps that call ``fidelity_of``."""
        near = {"near_match": self.near_match} if "memory" in self.compiled else {}
        files = self.compiled | ({"symbols": self.symbols} if self.symbols else {})
        return {"known": files, **near} if files else {}


def plan_known(recipe: BaseRecipe, corpus: Corpus) -> tuple[Known, Part]:
    """Without a memory, the feature reads the training text."""
    steps = Steps(needs={"priority": EARLY}, shared={"languages": corpus.languages})
    compiled: dict[str, Output] = {}
    if recipe.glossary:
        step = steps("glossary", compile_glossary, **_user_file(recipe.glossary))
        compiled["glossary"] = step / _PLACES["glossary"]
    if not recipe.memory and not corpus.has("train"):
        return Known(compiled, recipe.near_match), Part()
    given: dict[str, Any] = {}
    if recipe.memory:
        given = {"sets": {name: corpus.pair(name)[0] for name in corpus.sets}}
        given |= _user_file(recipe.memory)
    train = corpus.pair("train") if recipe.remember or not recipe.memory else None
    cost = per_word(corpus.size("train"), 3, disk=25) if train else None
    memory = steps("memory", compile_memory, cost, train=train, **given) / "."
    if recipe.memory or recipe.remember:
        compiled["memory"] = memory
    spec = Spec(kind=FEATURE, name=FEATURE, files={"memory": _PLACES["memory"]})
    offer = Offer(spec, {_PLACES["memory"]: memory}, lambda rows: per_word(rows, 3, disk=4))
    return Known(compiled, recipe.near_match, _symbols(corpus)), Part(features={FEATURE: [offer]})


def _symbols(corpus: Corpus) -> Output | None:
    if not corpus.has("train"):
        return None
    cost = per_word(corpus.size("train"), 0.7, disk=0)
    return Steps()("symbols", list_symbols, cost, train=corpus.pair("train")) / "symbols.json"


def list_symbols(out: Path, train: Sides) -> None:
    """Write the symbols that the training text replaces, each with its mark."""
    found = replaced_symbols(read_parallel(*train, encoding="utf-8"))
    write_text(out / "symbols.json", json.dumps(found))


def _user_file(path: Path) -> dict[str, Any]:
    """Names and the encoding decide how files are read, so they belong in the step's key."""
    names = [file.name for file in corpus_files([path])]
    return {"path": path, "names": names, "encoding": user_encoding()}


def compile_glossary(out: Path, path: Path, languages: Pair, **_: Any) -> None:
    """Write the glossary as a model folder holds it."""
    from nmtsmt.text.known.glossary import Glossary

    Glossary.read(path, (languages[0], languages[1])).save(out / _PLACES["glossary"])


def compile_memory(
    out: Path,
    train: Sides | None,
    languages: Pair,
    path: Path | None = None,
    sets: dict[str, Path] | None = None,
    **_: Any,
) -> None:
    """Write one memory, in which the user's file overrules the training text."""
    from nmtsmt.text.known.memory import Memory, preferred
    from nmtsmt.text.known.reading import usable_units

    pairs = read_parallel(*train, encoding="utf-8") if train else ()
    translations = preferred(Unit(out, 0, source, target) for source, target in pairs)
    if path:
        translations |= preferred(usable_units(corpus_files([path]), (languages[0], languages[1])))
    (memory := Memory.of(translations)).save(out)
    for name, source in (sets or {}).items():
        if count := sum(bool(memory.exact(line)) for line in read_lines(source, "utf-8")):
            warning = (
                "the memory has %d lines of %s. They tune no selector, and flatter its scores."
            )
            logger.warning(warning, count, name)
