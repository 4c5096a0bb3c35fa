"""The text part: from raw files to the words and pieces that models read."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from nmtsmt.analysis.figures import Table
from nmtsmt.core.component import PIECES, RAW, WORDS
from nmtsmt.core.cpus import half_of_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.pipeline.step import Inputs, Output, Step
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.data import RawFiles
from nmtsmt.recipes.settings import BaseRecipe, Commas, Count, Group, Name
from nmtsmt.recipes.sizes import Size, Sizes

# Steps are named, not imported: a run that is already cached then never loads numpy or torch.
_STEPS, _FILTERS = f"{__package__}.text_steps", f"{__package__}.filter_steps"
_SIDES = ("source", "target")

Pair = tuple[Output, Output]
Coverage = Annotated[float, Field(ge=0.98, le=1)]


class Text(Group):
    """What is kept of the training text, and how it is split."""

    max_length: Count = Field(default=80, description="Drop pairs with more tokens on a side.")
    max_ratio: float = Field(default=9, ge=1, description="Drop pairs whose lengths differ more.")
    truecase_lines: int = Field(
        default=1_000_000,
        ge=0,
        description="Random monolingual lines that the truecaser sees besides the parallel text.",
    )
    truecasers: dict[str, Path] = Field(
        default={}, description="text.truecasers.LANG is a Moses truecasing model to use as it is."
    )
    subwords: Literal["bpe", "pieces"] = Field(
        default="bpe",
        description="What neural models read: joint BPE of words, or filtered text's own pieces.",
    )
    bpe_codes: Path | None = Field(
        default=None, description="Joint codes in subword-nmt's format, in place of learning them."
    )
    bpe_merges: Count = Field(default=30_000, description="Merges of the joint subword model.")
    min_subword_count: Count = Field(
        default=1, description="Rarer subwords are left out, and spelt with shorter ones."
    )
    language_filter: bool = Field(
        default=True, description="Drop pairs with a side in the wrong language."
    )
    language_model: Path | None = Field(
        default=None,
        description="A fastText identifier such as lid.176.bin; none: learn one for the two sides.",
    )
    language_confidence: float = Field(
        default=0, ge=0, le=1, description="The least probability of a wrong language that counts."
    )
    truecase: Annotated[tuple[Name, ...], Commas] = Field(
        default=(), description="Languages whose all-lower-case training lines get capitals."
    )
    pieces: Count = Field(default=16_000, description="Size of each SentencePiece model, at most.")
    pieces_of: dict[str, Count] = Field(
        default={}, description="text.pieces_of.LANG is another size for one language."
    )
    coverage: dict[str, Coverage] = Field(
        default={"ja": 0.9998},
        description="text.coverage.LANG is the share of its characters that get pieces; else 1.",
    )
    focus: float = Field(
        default=0,
        ge=0,
        lt=1,
        description="Favour this share of mono, the most like dev. Unused in round-trip tuning.",
    )


class Corpus:
    """A recipe's text in each view. A step is planned when it is first asked for.

    A side is 0 for the source and 1 for the target. ``held_out`` pairs are kept from training.
    """

    def __init__(
        self, recipe: BaseRecipe, settings: Text, raw: RawFiles, sizes: Sizes, held_out: int
    ) -> None:
        self.settings, self.raw, self.seed = settings, raw, recipe.seed
        self.languages = (recipe.source, recipe.target)
        self.sets = [name for name in recipe.scored_sets if self.has(name)]
        self.view = PIECES if settings.subwords == "pieces" else WORDS
        """What the neural models read."""
        self.context: dict[str, Any] = {
            "source_language": recipe.source,
            "target_language": recipe.target,
            "seed": recipe.seed,
        }
        self._sizes, self._held_out, self._references = sizes, held_out, recipe.data.references
        self._unsupervised = recipe.kind == "usmt"
        self._steps: dict[str, Step] = {}

    def _step(self, name: str, function: str, *arguments: Any, **options: Any) -> Step:
        return self._steps.setdefault(name, Step(name, function, *arguments, **options))

    def has(self, name: str, side: int = 0) -> bool:
        """Whether the recipe has this file."""
        return (name, self.languages[side]) in self.raw

    def size(self, name: str, side: int = 0) -> Size:
        """How large a file is. Only a dry run measures that."""
        return self._sizes[f"{name}.{self.languages[side]}"]

    def pair(self, name: str, view: str = RAW) -> Pair:
        """Both sides of a set, prepared exactly as ``translate`` prepares its input."""
        for language in self.languages:
            if (name, language) not in self.raw:
                remedy = "Give both sides, or none." if name != "train" else "Turn on smt or nmt."
                raise InputError(f"the recipe reads no {name}.{language}", remedy=remedy)
        source, target = (self.raw[name, language] for language in self.languages)
        return (source, target) if view == RAW else self._encoded(name, (source, target), view)

    def _encoded(self, name: str, pair: Pair, view: str) -> Pair:
        inputs, cost = {"sides": pair, "text": self.folder(view)}, per_word(self.size(name), 10)
        step = self._step(
            f"encode.{name}.{view}", f"{_STEPS}:encode_pair", inputs, {"view": view}, cost=cost
        )
        return _sides(step)

    def references(self, name: str) -> list[Output]:
        """All of a set's reference translations."""
        first, more = self.pair(name)[1], [p.expanduser() for p in self._references.get(name, ())]
        inputs = {"first": first, "more": more}
        step = self._step(f"references.{name}", f"{_STEPS}:copy_references", inputs, priority=3)
        return [first, *(step / str(number) for number in range(len(more)))]

    def training(self, view: str) -> Pair:
        """The parallel text that models learn from."""
        if view != WORDS:
            kept = _sides(self._selection) if self._selection else self.pair("train")
            return kept if view == RAW else self._encoded("train", kept, view)
        step = self._step(
            "clean",
            f"{_STEPS}:clean_corpus",
            {"sides": [self.tokens("train", s) for s in (0, 1)], "truecasers": self.truecasers},
            self.settings.model_dump(include={"max_length", "max_ratio"}),
            cost=per_word(self.size("train"), 4, disk=12),
        )
        return _sides(step)

    def held_out(self) -> Pair:
        """The raw pairs that were kept from training, or else those that were not."""
        step = self._selection if self._held_out else None
        return (step / "held.source", step / "held.target") if step else self.training(RAW)

    def mono(self, view: str) -> Output | None:
        """The monolingual target text without blank lines, if there is any."""
        if not self.has("mono", 1):
            return None
        inputs = {"lines": self.raw["mono", self.languages[1]], "text": self.folder(view)}
        cost, threads = per_word(self.size("mono", 1), 6.5), half_of_cpus()
        function, settings = f"{_STEPS}:encode_mono", {"view": view}
        name = f"encode.mono.{view}"
        return self._step(name, function, inputs, settings, threads=threads, cost=cost) / "target"

    def folder(self, view: str) -> Output:
        """A view's text processing, as a model folder holds it."""
        if view == WORDS:
            return self.words_folder(0)
        models = [step / "model" for step in self._pieces]
        return self._step("text.pieces", f"{_STEPS}:gather_pieces", {"models": models}) / "."

    def words_folder(self, side: int) -> Output:
        """The text processing for words, in translating from one side."""
        order = -1 if side else 1
        inputs = {"truecasers": self.truecasers[::order]}
        settings = {"languages": self.languages[::order]}
        name = "text.reverse" if side else "text"
        return self._step(name, f"{_STEPS}:save_text_pair", inputs, settings) / "."

    def tokens(self, name: str, side: int) -> Output:
        """One side of the training text, or of ``mono``, tokenised but not truecased."""
        language = self.languages[side]
        step = self._step(
            f"tokenize.{name}.{language}",
            f"{_STEPS}:tokenize_file",
            {"text": self.training(RAW)[side] if name == "train" else self.raw[name, language]},
            {"language": language},
            threads=half_of_cpus(),
            cost=per_word(self.size(name, side), 5),
        )
        return step / "tokens"

    @cached_property
    def truecasers(self) -> list[Output | None]:
        """Each side's truecasing model. Without training text, case is left as it is."""
        return [self._truecaser(side) for side in (0, 1)]

    def _truecaser(self, side: int) -> Output | None:
        language, learnt_from = self.languages[side], "mono" if self._unsupervised else "train"
        name, lines = f"truecaser.{language}", self.settings.truecase_lines
        if given := self.settings.truecasers.get(language):
            return Step(name, f"{_STEPS}:copy_truecaser", {"model": given.expanduser()}) / "model"
        if not self.has(learnt_from, side):
            return None
        mono = None if self._unsupervised else self.raw.get(("mono", language))
        sample = self.size("mono", side).first(lines if mono else 0)
        step = Step(
            name,
            f"{_STEPS}:learn_casing",
            {"tokens": self.tokens(learnt_from, side), "mono": mono},
            {"language": language, "lines": lines, "seed": self.seed},
            cost=per_word(sample, 6, disk=1) + per_word(self.size(learnt_from, side), 1, disk=1),
        )
        return step / "model"

    @cached_property
    def subwords(self) -> dict[str, Any]:
        """The neural models' BPE ``codes``, if any, and their one or two ``vocabularies``."""
        if self.view == PIECES:
            return {"codes": None, "vocabularies": [step / "vocab.yml" for step in self._pieces]}
        text = self.settings
        step = Step(
            "subwords",
            f"{_STEPS}:learn_subwords",
            {
                "sides": self.training(WORDS),
                "codes": text.bpe_codes and text.bpe_codes.expanduser(),
            },
            {"merges": text.bpe_merges, "min_count": text.min_subword_count},
            cost=per_word(self.size("train"), 10, disk=0),
        )
        return {"codes": step / "bpe.codes", "vocabularies": [step / "vocab.yml"]}

    @property
    def details(self) -> dict[str, Output]:
        """For ``results.json``: what each filter removed."""
        return {"filters": self._selection / "filters.json"} if self._selection else {}

    @cached_property
    def _filtered(self) -> Step:
        text = self.settings
        identifier = text.language_model if text.language_filter else None
        inputs: dict[str, Inputs] = {
            "sides": self.pair("train"),
            "identifier": identifier and identifier.expanduser(),
            "mono": [self.raw.get(("mono", language)) for language in self.languages],
        }
        settings = {
            "languages": self.languages,
            "confidence": text.language_confidence if text.language_filter else None,
            "truecase": [language in text.truecase for language in self.languages],
            "seed": self.seed,
        }
        cost = per_word(self.size("train"), 12, disk=14)
        return Step("filter", f"{_FILTERS}:filter_pairs", inputs, settings, cost=cost)

    @cached_property
    def _pieces(self) -> list[Step]:
        text = self.settings
        sides = _sides(self._filtered) if self.view == PIECES else self.pair("train")
        return [
            Step(
                f"pieces.{language}",
                f"{_STEPS}:train_pieces",
                {"text": sides[side]},
                {
                    "size": text.pieces_of.get(language, text.pieces),
                    "coverage": text.coverage.get(language, 1.0),
                    "fold": side == 0,
                    "seed": self.seed,
                },
                cost=per_word(self.size("train", side).first(2_000_000), 25, disk=0),
            )
            for side, language in enumerate(self.languages)
        ]

    @cached_property
    def _selection(self) -> Step | None:
        """The last of the steps that choose the raw training pairs, if any does."""
        step, cost = None, per_word(self.size("train"), 3, disk=14)
        if self.view == PIECES and self.has("train"):
            inputs = {"filtered": self._filtered / ".", "text": self.folder(PIECES)}
            limits = self.settings.model_dump(include={"max_length", "max_ratio"})
            step = Step("filter.lengths", f"{_FILTERS}:filter_lengths", inputs, limits, cost=cost)
        if not self._held_out:
            return step
        sides = _sides(step) if step else self.pair("train")
        return Step(
            "hold_out",
            f"{_FILTERS}:hold_out",
            {"sides": sides, "table": step / "filters.json" if step else None},
            {"count": self._held_out, "max_length": self.settings.max_length, "seed": self.seed},
            cost=cost,
        )


def _sides(step: Step) -> Pair:
    return step / _SIDES[0], step / _SIDES[1]


def filter_table(results: dict[str, Any]) -> Iterator[Table]:
    """The training pairs that each filter removed."""
    if rows := [[row["filter"], row["removed"], row["left"]] for row in results.get("filters", ())]:
        yield Table("Training pairs", ["Filter", "Removed", "Left"], rows)
