"""The SMT part: a phrase-based generator, and the features LEX, LM and SMT."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from nmtsmt.core.component import WORDS
from nmtsmt.core.cpus import available_cpus, half_of_cpus
from nmtsmt.features.settings import LexicalSettings
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.costs import per_word
from nmtsmt.recipes.parts import smt_plans as plans
from nmtsmt.recipes.parts.base import Offer, Part
from nmtsmt.recipes.parts.given_smt import plan_given_model
from nmtsmt.recipes.parts.text import Corpus, Pair
from nmtsmt.recipes.steps import Steps
from nmtsmt.smt.settings import TrainingSettings
from nmtsmt.system.description import GeneratorSpec

FEATURES = ("LEX", "LM", "SMT")


@dataclass(frozen=True)
class PhraseModels:
    """Plans both directions' models. A step runs only if its output is used."""

    settings: plans.Smt
    corpus: Corpus

    def part(self, features: Collection[str], lexical: LexicalSettings) -> Part:
        """The tuned system. Without it, LEX and LM bring only what they read."""
        settings, corpus = self.settings, self.corpus
        text, mono = corpus.training(WORDS), corpus.mono(WORDS)
        size = corpus.size("train") + corpus.size("mono", 1)
        lm = plans.plan_lm(settings, "smt.lm", [text[1], *([mono] if mono else [])], size)
        tables, untuned = self._model(
            "smt", text, self._alignment / "forward", lm, settings.count_scores
        )
        untuned = self._extended(untuned, tables / "lex")
        passes = settings.tuning.iterations * settings.effort
        tuning = plans.on_engine(settings).needing(threads=available_cpus(), memory_gib=2)(
            "smt.tune",
            "tune_weights",
            plans.decoding(corpus.size("dev"), settings.tuning.search) * passes,
            model=untuned,
            dev=corpus.pair("dev", WORDS),
            settings=settings.tuning,
            seed=corpus.seed,
        )
        inputs = {"model": untuned, "weights": tuning / "weights"}
        model, given_lex = Step("smt.model", f"{plans.STEPS}:set_weights", inputs) / ".", None
        if settings.model:
            model, given_lex = plan_given_model(settings, settings.model, features)
        if not settings.model or ("LEX" in features and not given_lex):
            plans.check_engine(settings)
        whole = settings.enabled or settings.model or "SMT" in features
        lex = (given_lex or tables) / "lex"
        lm_place, lm_file = ("smt", model) if whole else ("lm.bin", lm / "lm.bin")
        lms = {"count": 2} if settings.word_classes and whole and not settings.model else {}
        offered = {
            "LEX": plans.model_feature("LEX", "lex", lex, settings=lexical.model_dump()),
            "LM": plans.model_feature("LM", lm_place, lm_file, **lms),
            "SMT": plans.model_feature("SMT", "smt", model),
        }
        return Part(
            [plans.decoder(settings, "smt", model)] if settings.enabled else [],
            {name: offers for name, offers in offered.items() if name in features},
            details={"smt_tuning": tuning / "tuning.json"} if whole and not settings.model else {},
        )

    def reverse(self) -> Offer[GeneratorSpec]:
        """An untuned system from target to source, for back-translation."""
        plans.check_engine(self.settings)
        source, target = self.corpus.training(WORDS)
        lm = plans.plan_lm(self.settings, "reverse.lm", [source], self.corpus.size("train"))
        _, model = self._model("reverse", (target, source), self._alignment / "reverse", lm)
        return plans.decoder(self.settings, "smt", model, nbest=1)

    @cached_property
    def _alignment(self) -> Step:
        settings, corpus = self.settings, self.corpus
        threads = 2 if settings.engine == "builtin" else available_cpus()
        text, size = corpus.training(WORDS), corpus.size("train")
        return plans.plan_alignment(settings, "smt.align", text, size, corpus.seed, threads)

    def _extended(self, model: Output, lex: Output) -> Output:
        """The compiled model with the class language model and the table for rare words."""
        settings, corpus, steps = self.settings, self.corpus, Steps(plans.STEPS)
        text, mono = corpus.training(WORDS), corpus.mono(WORDS)
        size, parts = corpus.size("train") + corpus.size("mono", 1), {}
        texts = [text[1], *([mono] if mono else [])]
        if class_lm := plans.plan_class_lm(settings, "smt.class-lm", texts, size):
            parts["class_lm"] = class_lm
        if settings.spelling:
            inputs = {"text": text, "mono": mono, "lex": lex, "seed": corpus.seed}
            step = steps("smt.spelling", "learn_spelling", per_word(size, 1.5), **inputs)
            parts["rare_words"] = step / "."
        return (
            steps("smt.extend", "extend_model", model=model, **parts) / "model" if parts else model
        )

    def _model(
        self, name: str, text: Pair, alignment: Output, lm: Step, count_scores: bool = False
    ) -> tuple[Step, Output]:
        settings, size = self.settings, self.corpus.size("train")
        training, aligned = settings.training, [*text, alignment]
        steps = plans.on_engine(settings).needing(threads=half_of_cpus()).given(aligned=aligned)
        # Neither step is keyed by the other's settings, so each outlives a change to those.
        own = training.model_copy(update={"osm_order": 0})
        more = {"count_scores": True} if count_scores else {}
        tables = steps(
            f"{name}.tables", "extract_tables", plans.extracting(size), settings=own, **more
        )
        assemble = Steps(plans.STEPS).given(tables=tables / ".", **settings.shape, **more)
        if training.osm_order:
            own = TrainingSettings(osm_order=training.osm_order, buffer_mib=training.buffer_mib)
            osm = steps(f"{name}.osm", "estimate_osm", plans.sequencing(size), settings=own)
            assemble = assemble.given(osm=osm / "osm.arpa")
        steps, cost = assemble.needing(memory_gib=training.memory_gib), plans.compiling(size)
        compiled = steps(
            f"{name}.compile",
            "compile_tables",
            cost,
            lm=lm / "lm.bin",
            buffer_mib=training.buffer_mib,
        )
        if settings.engine == "builtin":
            return tables, compiled / "model"
        both = assemble.needing(version=tables.version)(
            f"{name}.moses", "add_moses_form", model=compiled / "model", arpa=lm / "lm.arpa"
        )
        return tables, both / "."
