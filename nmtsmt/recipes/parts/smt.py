"""The SMT part: a phrase-based generator, and the features LEX, LM and SMT."""

from collections.abc import Collection
from functools import cached_property

from nmtsmt.core.component import WORDS
from nmtsmt.core.cpus import available_cpus, half_of_cpus
from nmtsmt.features.settings import LexicalSettings
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.parts import smt_steps as steps
from nmtsmt.recipes.parts.base import Offer, Part
from nmtsmt.recipes.parts.given_smt import plan_given_model
from nmtsmt.recipes.parts.smt_plans import (
    Smt,
    check_engine,
    compiling,
    decoder,
    decoding,
    extracting,
    model_feature,
    on_engine,
    plan_alignment,
    plan_lm,
)
from nmtsmt.recipes.parts.text import Corpus, Pair
from nmtsmt.system.description import GeneratorSpec

FEATURES = ("LEX", "LM", "SMT")


class PhraseModels:
    """Plans both directions' models. A step runs only if its output is used."""

    def __init__(self, settings: Smt, corpus: Corpus) -> None:
        self._settings, self._corpus, self._size = settings, corpus, corpus.size("train")

    def part(self, features: Collection[str], lexical: LexicalSettings) -> Part:
        """The tuned system. Without it, LEX and LM bring only what they read."""
        settings, corpus = self._settings, self._corpus
        text, mono = corpus.training(WORDS), corpus.mono(WORDS)
        size = self._size + corpus.size("mono", 1)
        lm = plan_lm(settings, "smt.lm", [text[1], *([mono] if mono else [])], size)
        tables, untuned = self._model("smt", text, self._alignment / "forward", lm)
        dev = corpus.pair("dev", WORDS)
        tuning = Step(
            "smt.tune",
            steps.tune_weights,
            {"model": untuned, "source": dev[0], "reference": dev[1]},
            {"settings": settings.tuning, "seed": corpus.seed},
            threads=available_cpus(),
            memory_gib=2,
            cost=decoding(corpus.size("dev"), settings.tuning.search) * settings.tuning.iterations,
        )
        tuning = on_engine(settings, tuning)
        inputs = {"model": untuned, "weights": tuning / "weights"}
        model, given_lex = Step("smt.model", steps.set_weights, inputs) / ".", None
        if settings.model:
            model, given_lex = plan_given_model(settings, settings.model, features)
        whole = settings.enabled or settings.model or "SMT" in features
        lex = (given_lex or tables) / "lex"
        offered = {
            "LEX": model_feature("LEX", "lex", lex, settings=lexical.model_dump()),
            "LM": model_feature("LM", *(("smt", model) if whole else ("lm.bin", lm / "lm.bin"))),
            "SMT": model_feature("SMT", "smt", model),
        }
        return Part(
            [decoder(settings, "smt", model)] if settings.enabled else [],
            {name: offers for name, offers in offered.items() if name in features},
            details={"smt_tuning": tuning / "tuning.json"} if whole and not settings.model else {},
        )

    def reverse(self) -> Offer[GeneratorSpec]:
        """An untuned system from target to source, for back-translation."""
        source, target = self._corpus.training(WORDS)
        lm = plan_lm(self._settings, "reverse.lm", [source], self._size)
        _, model = self._model("reverse", (target, source), self._alignment / "reverse", lm)
        return decoder(self._settings, "smt", model, nbest=1)

    @cached_property
    def _alignment(self) -> Step:
        settings, corpus = self._settings, self._corpus
        check_engine(settings)
        threads = 2 if settings.engine == "builtin" else available_cpus()
        text = corpus.training(WORDS)
        return plan_alignment(settings, "smt.align", text, self._size, corpus.seed, threads)

    def _model(self, name: str, text: Pair, alignment: Output, lm: Step) -> tuple[Step, Output]:
        settings = self._settings
        tables = Step(
            f"{name}.tables",
            steps.extract_tables,
            {"source": text[0], "target": text[1], "alignment": alignment},
            {"settings": settings.training},
            threads=half_of_cpus(),
            memory_gib=settings.training.memory_gib,
            cost=extracting(self._size),
        )
        tables = on_engine(settings, tables)
        shape = {"order": settings.lm_order, "distortion_limit": settings.distortion_limit}
        compiled = Step(
            f"{name}.compile",
            steps.compile_tables,
            {"tables": tables / ".", "lm": lm / "lm.bin"},
            {**shape, "buffer_mib": settings.training.buffer_mib},
            memory_gib=tables.memory_gib,
            cost=compiling(self._size),
        )
        if settings.engine == "builtin":
            return tables, compiled / "model"
        inputs = {"model": compiled / "model", "tables": tables / ".", "arpa": lm / "lm.arpa"}
        both = Step(f"{name}.moses", steps.add_moses_form, inputs, shape, version=tables.version)
        return tables, both / "."
