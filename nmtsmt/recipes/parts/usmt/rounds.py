"""The part of the graph that builds, tunes and refines both directions' systems."""

from collections.abc import Sequence
from dataclasses import dataclass

from nmtsmt.core.cpus import available_cpus, half_of_cpus
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.parts.smt_plans import (
    compiling,
    decoding,
    extracting,
    on_engine,
    plan_alignment,
)
from nmtsmt.recipes.parts.usmt.induction import Induced
from nmtsmt.recipes.parts.usmt.languages import Language
from nmtsmt.recipes.parts.usmt.schema import UsmtRecipe
from nmtsmt.recipes.sizes import Size

_MODEL_STEPS = f"{__package__}.model_steps"
_REFINEMENT_STEPS = f"{__package__}.refinement_steps"
_SIDES = (0, 1)


@dataclass(frozen=True)
class Rounds:
    """Plans the rounds. A side is a language, and also the direction that starts from it."""

    recipe: UsmtRecipe
    languages: Sequence[Language]
    induced: Induced
    dev: Sequence[Output] | None
    """Each language's tokens, if they are to be tuned on."""
    dev_size: Size

    @property
    def _sample(self) -> Size:
        return self.languages[0].size.first(self.recipe.refinement.lines)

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
        step = Step(
            f"{name}.model.{self.direction(side)}",
            f"{_MODEL_STEPS}:build_model",
            {
                "induced": self.induced.tables / f"{side}.gz" if keep_induced else None,
                "refined": refined,
                "spelling": self.induced.spellings[side],
                "lms": [lm / "." for lm in self.languages[1 - side].lms],
                "earlier": earlier if keep_induced else None,
            },
            {
                "order": smt.lm_order,
                "distortion_limit": smt.distortion_limit,
                "buffer_mib": smt.training.buffer_mib,
            },
            memory_gib=smt.training.memory_gib,
            cost=compiling(self._sample) if refined else per_word(pairs, 5, 40),
        )
        return on_engine(smt, step) / "model"

    def _tune(self, name: str, models: Sequence[Output]) -> list[Output]:
        recipe, spellings = self.recipe, self.recipe.spelling.candidates
        tuning = recipe.smt.tuning
        if self.dev is None:
            size = self.languages[0].size.first(recipe.round_trip.lines)
            both = Step(
                f"{name}.tune",
                f"{_MODEL_STEPS}:tune_round_trip",
                {"models": models, "sentences": [language.held_out for language in self.languages]},
                {
                    "spellings": spellings,
                    "max_length": recipe.text.max_length,
                    "settings": recipe.round_trip,
                    "search": recipe.refinement.search,
                },
                threads=available_cpus(),
                memory_gib=2,
                cost=decoding(size, tuning.search) * (4 * recipe.round_trip.iterations),
            )
            return [both / str(side) for side in _SIDES]
        steps = (
            Step(
                f"{name}.tune.{self.direction(side)}",
                f"{_MODEL_STEPS}:tune_on_dev",
                {"model": models[side], "source": self.dev[side], "reference": self.dev[1 - side]},
                {"spellings": spellings, "settings": tuning, "seed": recipe.seed},
                cost=decoding(self.dev_size, tuning.search) * tuning.iterations,
                threads=half_of_cpus(),
                memory_gib=2,
            )
            for side in _SIDES
        )
        return [on_engine(recipe.smt, step) / "model" for step in steps]

    def _refine(self, name: str, models: Sequence[Output]) -> list[Output]:
        recipe, settings = self.recipe, self.recipe.refinement
        real, translated = zip(*(self._translate(name, s, models[s]) for s in _SIDES), strict=True)
        corpus = Step(
            f"{name}.corpus",
            f"{_REFINEMENT_STEPS}:join_shards",
            {"real": real, "translated": translated},
        )
        sides = (corpus / "source", corpus / "target")
        size = self._sample + self._sample
        alignment = plan_alignment(
            recipe.smt, f"{name}.align", sides, size, recipe.seed, available_cpus()
        )
        steps = (
            Step(
                f"{name}.tables.{self.direction(side)}",
                f"{_REFINEMENT_STEPS}:refine_tables",
                {"corpus": corpus / ".", "alignment": alignment / ("forward", "reverse")[side]},
                {
                    "backwards": bool(side),
                    "method": settings.tables,
                    "min_count": settings.min_count,
                    "backed_off": settings.keep_induced,
                    "settings": recipe.smt.training,
                },
                threads=half_of_cpus(),
                memory_gib=recipe.smt.training.memory_gib,
                cost=extracting(size),
            )
            for side in _SIDES
        )
        return [on_engine(recipe.smt, step) / "." for step in steps]

    def _translate(self, name: str, side: int, model: Output) -> tuple[list[Output], list[Output]]:
        """Shards of one language's lines, and their translations."""
        recipe, settings, language = self.recipe, self.recipe.refinement, self.languages[side]
        count = -(-settings.lines // settings.shard_lines)
        sample = Step(
            f"{name}.sample.{language.code}",
            f"{_REFINEMENT_STEPS}:sample_lines",
            {"text": language.favoured},
            {
                "lines": settings.lines,
                "shards": count,
                "max_length": recipe.text.max_length,
                "seed": f"{recipe.seed} {name}",
            },
            priority=-1,
        )
        shards = [sample / str(number) for number in range(count)]
        return shards, [
            Step(
                f"{name}.translate.{self.direction(side)}.{number}",
                f"{_REFINEMENT_STEPS}:translate_shard",
                {"model": model, "text": shard},
                {"spellings": recipe.spelling.candidates, "search": settings.search},
                threads=max(available_cpus() // (2 * count), 1),
                cost=decoding(self._sample, settings.search) * (1 / count),
            )
            / "tokens"
            for number, shard in enumerate(shards, 1)
        ]
