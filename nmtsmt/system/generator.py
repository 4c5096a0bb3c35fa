"""What a generator is, and the kinds of generator by name."""

from collections.abc import Sequence

from nmtsmt.core.component import RAW, SUPPLIED
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import several
from nmtsmt.core.nbest import NBest
from nmtsmt.core.registry import Registry


class Generator:
    """Proposes translations, which it reads and writes in its ``view``.

    A subclass needs only ``generate``. ``first_id`` is the number of lines before these.
    """

    view: str = RAW

    def generate(self, sources: Sequence[str]) -> Sequence[Sequence[str]]:
        """The translations of each source, its own choice first."""
        raise NotImplementedError

    def candidates(self, sources: Sequence[str], first_id: int) -> NBest:
        """The same as a list, which may have scores. A blank source stays blank."""
        lists = list(self.generate(sources))
        if len(lists) != len(sources):
            cause = f"{type(self).__name__} gave {len(lists)} lists for {len(sources)} sources"
            raise InputError(cause, remedy="Return a list of translations for each.")
        filled = [
            [text.replace("\n", " ") for text in several(texts, "translations") if source.strip()]
            for source, texts in zip(sources, lists, strict=True)
        ]
        return NBest.from_lists([texts or [""] for texts in filled], first_id=first_id)

    def best(self, sources: Sequence[str], first_id: int) -> NBest:
        """A list that need hold no more than its own choices, and so may be quicker to make."""
        return self.candidates(sources, first_id)


class OutsideGenerator(Generator):
    """A system that runs elsewhere. No command is stored, so none can be planted."""

    view = SUPPLIED

    def generate(self, sources: Sequence[str]) -> list[list[str]]:
        return [[translation] for translation in sources]


_BUILTIN = {
    "smt": "generators.phrase_based:SmtGenerator",
    "usmt": "generators.phrase_based:UsmtGenerator",
    "beam": "generators.neural:BeamGenerator",
    "sampling": "generators.neural:SamplingGenerator",
    "pretrained": "generators.neural:PretrainedGenerator",
    "llm": "generators.llm:LlmGenerator",
    "model": "generators.model_folder:ModelGenerator",
    "outside": "generator:OutsideGenerator",
}

GENERATORS: Registry[type[Generator]] = Registry(
    "generator",
    "nmtsmt.generators",
    {name: f"nmtsmt.system.{place}" for name, place in _BUILTIN.items()},
    Generator,
)
