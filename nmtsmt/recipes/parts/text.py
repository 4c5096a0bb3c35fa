"""The text part: from raw files to the words and pieces that models read."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field

from nmtsmt.analysis.figures import Table
from nmtsmt.core.component import PIECES, RAW, WORDS
from nmtsmt.core.cpus import half_of_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.data import RawFiles
from nmtsmt.recipes.settings import BaseRecipe, Commas, Count, Group, Name, UserPath
from nmtsmt.recipes.sizes import Size, Sizes
from nmtsmt.recipes.steps import Steps
from nmtsmt.recipes.wmt_sets import Columns, further_references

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
    truecasers: dict[str, UserPath] = Field(
        default={}, description="text.truecasers.LANG is a Moses truecasing model to use as it is."
    )
    subwords: Literal["bpe", "pieces"] = Field(
        default="bpe",
        description="What neural models read: joint BPE of words, or filtered text's own pieces.",
    )
    bpe_codes: UserPath | None = Field(
        default=None, description="Joint codes in subword-nmt's format, in place of learning them."
    )
    bpe_merges: Count = Field(default=30_000, description="Merges of the joint subword model.")
    min_subword_count: Count = Field(
        default=1, description="Rarer subwords are left out, and spelt with shorter ones."
    )
    language_filter: bool = Field(
        default=True, description="Drop pairs with a side in the wrong language."
    )
    language_model: UserPath | None = Field(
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
    With ``dev_punctuation``, a source is read with the punctuation of dev's other side.
    """

    def __init__(
        self,
        recipe: BaseRecipe,
        settings: Text,
        raw: RawFiles,
        sizes: Sizes,
        held_out: int,
        dev_punctuation: bool = False,
    ) -> None:
        self.settings, self.raw, self.seed = settings, raw, recipe.seed
        self.languages = (recipe.source, recipe.target)
        self.sets = [name for name in recipe.scored_sets if self.has(name)]
        self.view = PIECES if settings.subwords == "pieces" else WORDS
        """What the neural models read."""
        self._shared = recipe.model_dump(include={"seed", "checks", "protect"})
        self._sizes, self._held_out, self._references = sizes, held_out, recipe.data.references
        self._unsupervised = recipe.kind == "usmt"
        self._dev_punctuation = dev_punctuation
        self._limits = settings.model_dump(include={"max_length", "max_ratio"})
        self._step = Steps(f"{__package__}.text_steps")
        self._parallel_step = self._step.needing(threads=half_of_cpus())
        self._filter = Steps(f"{__package__}.filter_steps")

    def context(self, side: int = 0) -> dict[str, Any]:
        """What a model's components share, in translating from one side."""
        source, target = self.languages[side], self.languages[1 - side]
        return {"source_language": source, "target_language": target, **self._shared}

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
        name, cost = f"encode.{name}.{view}", per_word(self.size(name), 10)
        step = self._step(name, "encode_pair", cost, sides=pair, text=self.folder(view), view=view)
        return _sides(step)

    def references(self, name: str) -> list[Output]:
        """All of a set's reference translations."""
        first, more = self.pair(name)[1], self._references.get(name, ())
        if (further := further_references(first)) is not None:
            return [first, *further]
        opened = TextFiles(self.languages)
        opened.languages(columns := opened.columns_of(None, more))
        files, picks, _ = Columns.of(columns)
        early = self._step.needing(priority=3)
        picked = {"picks": picks} if any(map(opened.dataset, more)) else {}
        step = early(f"references.{name}", "copy_references", first=first, more=files, **picked)
        return [first, *(step / str(number) for number in range(len(files)))]

    def training(self, view: str) -> Pair:
        """The parallel text that models learn from."""
        if view != WORDS:
            kept = _sides(self._selection) if self._selection else self.pair("train")
            return kept if view == RAW else self._encoded("train", kept, view)
        files = {"sides": [self.tokens("train", s) for s in (0, 1)], "truecasers": self.truecasers}
        cost = per_word(self.size("train"), 4, disk=12)
        return _sides(self._step("clean", "clean_corpus", cost, **files, **self._limits))

    def held_out(self) -> Pair:
        """The raw pairs that were kept from training, or else those that were not."""
        step = self._selection if self._held_out else None
        return (step / "held.source", step / "held.target") if step else self.training(RAW)

    def mono(self, view: str) -> Output | None:
        """The monolingual target text without blank lines, if there is any."""
        if not self.has("mono", 1):
            return None
        files = {"lines": self.raw["mono", self.languages[1]], "text": self.folder(view)}
        name, cost = f"encode.mono.{view}", per_word(self.size("mono", 1), 6.5)
        return self._parallel_step(name, "encode_mono", cost, view=view, **files) / "target"

    def folder(self, view: str, side: int = 0) -> Output:
        """A view's text processing, as a model folder holds it."""
        if view == WORDS:
            return self.words_folder(side)
        models = [self._pieces(own) / "model" for own in (0, 1)]
        return self._step("text.pieces", "gather_pieces", models=models) / "."

    def words_folder(self, side: int) -> Output:
        """The text processing for words, in translating from one side."""
        name, order = ("text.reverse", -1) if side else ("text", 1)
        truecasers, languages = self.truecasers[::order], self.languages[::order]
        steps = self._step.given(truecasers=truecasers, languages=languages)
        if self._dev_punctuation:
            steps = steps.given(sample=self.pair("dev")[::order])
        return steps(name, "save_text_pair") / "."

    def reversed_words(self, name: str) -> Pair:
        """A set's target and source, prepared for translating in that direction."""
        files = {"sides": self.pair(name)[::-1], "text": self.words_folder(1)}
        name, cost = f"encode.{name}.reverse", per_word(self.size(name), 10)
        return _sides(self._step(name, "encode_pair", cost, view=WORDS, **files))

    def tokens(self, name: str, side: int) -> Output:
        """One side of the training text, or of ``mono``, tokenised but not truecased."""
        language = self.languages[side]
        text = self.training(RAW)[side] if name == "train" else self.raw[name, language]
        name, cost = f"tokenize.{name}.{language}", per_word(self.size(name, side), 5)
        step = self._parallel_step(name, "tokenize_file", cost, text=text, language=language)
        return step / "tokens"

    @cached_property
    def truecasers(self) -> list[Output | None]:
        """Each side's truecasing model. Without training text, case is left as it is."""
        return [self._truecaser(side) for side in (0, 1)]

    def _truecaser(self, side: int) -> Output | None:
        language, learnt_from = self.languages[side], "mono" if self._unsupervised else "train"
        name, lines = f"truecaser.{language}", self.settings.truecase_lines
        if given := self.settings.truecasers.get(language):
            return self._step(name, "copy_truecaser", model=given) / "model"
        if not self.has(learnt_from, side):
            return None
        mono = None if self._unsupervised else self.raw.get(("mono", language))
        sample = self.size("mono", side).first(lines if mono else 0)
        cost = per_word(sample, 6, disk=1) + per_word(self.size(learnt_from, side), 1, disk=1)
        sampling = {"mono": mono, "language": language, "lines": lines, "seed": self.seed}
        tokens = self.tokens(learnt_from, side)
        return self._step(name, "learn_casing", cost, tokens=tokens, **sampling) / "model"

    @cached_property
    def subwords(self) -> dict[str, Any]:
        """The neural models' BPE ``codes``, if any, and their one or two ``vocabularies``."""
        if self.view == PIECES:
            return {"codes": None, "vocabularies": [self._pieces(s) / "vocab.yml" for s in (0, 1)]}
        return self.subwords_of(self.training(WORDS), self.size("train"))

    def subwords_of(self, sides: Pair, size: Size) -> dict[str, Any]:
        """Those of joint BPE, learnt from these words."""
        text, cost = self.settings, per_word(size, 10, disk=0)
        bpe = {"merges": text.bpe_merges, "min_count": text.min_subword_count}
        step = self._step(
            "subwords", "learn_subwords", cost, sides=sides, codes=text.bpe_codes, **bpe
        )
        return {"codes": step / "bpe.codes", "vocabularies": [step / "vocab.yml"]}

    @property
    def details(self) -> dict[str, Output]:
        """For ``results.json``: what each filter removed."""
        return {"filters": self._selection / "filters.json"} if self._selection else {}

    @cached_property
    def _filtered(self) -> Step:
        text = self.settings
        return self._filter(
            "filter",
            "filter_pairs",
            per_word(self.size("train"), 12, disk=14),
            sides=self.pair("train"),
            identifier=text.language_model if text.language_filter else None,
            mono=[self.raw.get(("mono", language)) for language in self.languages],
            languages=self.languages,
            confidence=text.language_confidence if text.language_filter else None,
            truecase=[language in text.truecase for language in self.languages],
            seed=self.seed,
        )

    def _pieces(self, side: int) -> Step:
        text, language = self.settings, self.languages[side]
        return self._step(
            f"pieces.{language}",
            "train_pieces",
            per_word(self.size("train", side).first(2_000_000), 25, disk=0),
            text=(_sides(self._filtered) if self.view == PIECES else self.pair("train"))[side],
            size=text.pieces_of.get(language, text.pieces),
            coverage=text.coverage.get(language, 1.0),
            fold=side == 0,
            seed=self.seed,
        )

    @cached_property
    def _selection(self) -> Step | None:
        """The last of the steps that choose the raw training pairs, if any does."""
        step, cost = None, per_word(self.size("train"), 3, disk=14)
        if self.view == PIECES and self.has("train"):
            files = {"filtered": self._filtered / ".", "text": self.folder(PIECES)}
            step = self._filter("filter.lengths", "filter_lengths", cost, **files, **self._limits)
        if not self._held_out:
            return step
        sides, table = (_sides(step), step / "filters.json") if step else (self.pair("train"), None)
        draw = {"count": self._held_out, "max_length": self.settings.max_length, "seed": self.seed}
        return self._filter("hold_out", "hold_out", cost, sides=sides, table=table, **draw)


def _sides(step: Step) -> Pair:
    return step / "source", step / "target"


def filter_table(results: dict[str, Any]) -> Iterator[Table]:
    """The training pairs that each filter removed."""
    if rows := [[row["filter"], row["removed"], row["left"]] for row in results.get("filters", ())]:
        yield Table("Training pairs", ["Filter", "Removed", "Left"], rows)
