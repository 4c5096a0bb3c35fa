"""The part of the graph that builds, tunes and refines both directions' systems."""

from collections.abc import Sequence

from nmtsmt.core.component import WORDS
from nmtsmt.core.cpus import available_cpus, half_of_cpus
from nmtsmt.pipeline.step import Output
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.parts import smt_plans as plans
from nmtsmt.recipes.parts.text import Corpus
from nmtsmt.recipes.parts.usmt.induction import Induced, Language
from nmtsmt.recipes.parts.usmt.schema import UsmtRecipe
from nmtsmt.recipes.sizes import Size
from nmtsmt.recipes.steps import Steps

_MODEL_STEPS = f"{__package__}.model_steps"
_REFINEMENT_STEPS = f"{__package__}.refinement_steps"
_SIDES = (0, 1)

Shards = tuple[list[Output], list[Output]]
"""Shards of one language's lines, and their translations."""


class Rounds:
    """Plans the rounds. A side is a language, and also the direction that starts from it."""

    def __init__(self, recipe: UsmtRecipe, corpus: Corpus) -> None:
        self.recipe, self.corpus = recipe, corpus
        self.languages = [Language(recipe, corpus, side) for side in _SIDES]
        self.induced = Induced(recipe, self.languages)
        self._sample = self.languages[0].size.first(recipe.refinement.lines)
        self.translated: tuple[list[Shards], ...] = ([], [])
        """For each side, what each planned round translated from it."""

    def direction(self, side: int) -> str:
        """A direction's name, such as ``es-pt``."""
        return f"{self.languages[side].code}-{self.languages[1 - side].code}"

    def plan(self) -> list[list[Output]]:
        """For each side, the tuned model of every round. Round 0 has only the induced table."""
        tuned = [self._tune("round0", [self._model("round0", side, None, None) for side in _SIDES])]
        for number in range(1, self.recipe.refinement.rounds + 1):
            name, earlier = f"round{number}", tuned[-1]
            tables = self._refine(name, earlier)
            models = [self._model(name, side, tables[side], earlier[side]) for side in _SIDES]
            tuned.append(self._tune(name, models))
        return [[models[side] for models in tuned] for side in _SIDES]

    def _model(
        self, name: str, side: int, refined: Output | None, earlier: Output | None
    ) -> Output:
        smt = self.recipe.smt
        pairs = Size(words=self.languages[side].entries * self.recipe.induction.targets)
        keep_induced = refined is None or self.recipe.refinement.keep_induced
        steps, target = plans.on_engine(smt, _MODEL_STEPS), self.languages[1 - side]
        # The induced model only has to make the first synthetic text, which classes would slow.
        if target.class_lm and (refined or not self.recipe.refinement.rounds):
            steps = steps.given(class_lm=target.class_lm)
        step = steps(
            f"{name}.model.{self.direction(side)}",
            "build_model",
            plans.compiling(self._sample) if refined else per_word(pairs, 5, 40),
            induced=self.induced.tables / f"{side}.gz" if keep_induced else None,
            refined=refined,
            spelling=self.induced.spellings[side],
            lms=[lm / "." for lm in target.lms],
            earlier=earlier if keep_induced else None,
            buffer_mib=smt.training.buffer_mib,
            **smt.shape,
        )
        return step / "model"

    def _tune(self, name: str, models: Sequence[Output]) -> list[Output]:
        recipe, spellings = self.recipe, self.recipe.spelling.candidates
        tuning = recipe.smt.tuning
        if recipe.tune_on == "round-trip":
            size = self.languages[0].size.first(recipe.round_trip.lines)
            both = Steps(_MODEL_STEPS).needing(threads=available_cpus(), memory_gib=2)(
                f"{name}.tune",
                "tune_round_trip",
                plans.decoding(size, tuning.search) * (4 * recipe.round_trip.iterations),
                models=models,
                sentences=[language.held_out for language in self.languages],
                spellings=spellings,
                max_length=recipe.text.max_length,
                settings=recipe.round_trip,
                search=recipe.refinement.search,
            )
            return [both / str(side) for side in _SIDES]
        steps = plans.on_engine(recipe.smt, _MODEL_STEPS).needing(
            threads=half_of_cpus(), memory_gib=2
        )
        steps = steps.given(spellings=spellings, settings=tuning, seed=recipe.seed)
        cost = plans.decoding(self.corpus.size("dev"), tuning.search) * tuning.iterations
        dev, tuned = [self.corpus.pair("dev", WORDS), self.corpus.reversed_words("dev")], []
        for side, sides in enumerate(dev):
            label = f"{name}.tune.{self.direction(side)}"
            tuned.append(steps(label, "tune_on_dev", cost, model=models[side], dev=sides) / "model")
        return tuned

    def _refine(self, name: str, models: Sequence[Output]) -> list[Output]:
        smt, settings = self.recipe.smt, self.recipe.refinement
        for side, language in enumerate(self.languages):
            sample = (language.favoured, settings.lines, settings.shard_lines)
            self.translated[side].append(self.translate(name, side, models[side], *sample))
        real, translated = zip(*(own[-1] for own in self.translated), strict=True)
        text = Steps(_REFINEMENT_STEPS)(
            f"{name}.corpus", "join_shards", real=real, translated=translated
        )
        sides, size = (text / "source", text / "target"), self._sample + self._sample
        links = plans.plan_alignment(
            smt, f"{name}.align", sides, size, self.recipe.seed, available_cpus()
        )
        steps = plans.on_engine(smt, _REFINEMENT_STEPS).needing(threads=half_of_cpus())
        return [
            steps(
                f"{name}.tables.{self.direction(side)}",
                "refine_tables",
                plans.extracting(size),
                corpus=text / ".",
                alignment=links / ("forward", "reverse")[side],
                backwards=bool(side),
                method=settings.tables,
                min_count=settings.min_count,
                backed_off=settings.keep_induced,
                settings=smt.training,
            )
            / "."
            for side in _SIDES
        ]

    def translate(
        self, name: str, side: int, model: Output, text: Output, lines: int, shard_lines: int
    ) -> Shards:
        """Translate so many random ``lines`` of one side's ``text``."""
        recipe, settings, language = self.recipe, self.recipe.refinement, self.languages[side]
        count, steps = -(-lines // shard_lines), Steps(_REFINEMENT_STEPS)
        sample = steps.needing(priority=-1)(
            f"{name}.sample.{language.code}",
            "sample_lines",
            text=text,
            lines=lines,
            shards=count,
            max_length=recipe.text.max_length,
            seed=f"{recipe.seed} {name}",
        )
        shards = [sample / str(number) for number in range(count)]
        steps = steps.needing(threads=max(available_cpus() // (2 * count), 1))
        steps = steps.given(
            model=model, spellings=recipe.spelling.candidates, search=settings.search
        )
        name = f"{name}.translate.{self.direction(side)}"
        cost = plans.decoding(language.size.first(lines), settings.search) * (1 / count)
        return shards, [
            steps(f"{name}.{number}", "translate_shard", cost, text=shard) / "tokens"
            for number, shard in enumerate(shards, 1)
        ]
