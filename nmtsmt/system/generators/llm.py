"""An LLM behind an OpenAI-compatible endpoint, as a generator."""

from collections.abc import Sequence
from dataclasses import dataclass

from nmtsmt.core.nbest import NBest
from nmtsmt.llm.answers import read_translation
from nmtsmt.llm.asker import Asker
from nmtsmt.llm.cache import digest
from nmtsmt.llm.client import Request
from nmtsmt.llm.prompts import translation_prompt
from nmtsmt.llm.settings import SAMPLING_TEMPERATURE, Samples, Temperature, TopP
from nmtsmt.system.generator import Generator
from nmtsmt.text.fidelity.terms import terms_of


@dataclass(eq=False, kw_only=True)
class LlmGenerator(Asker, Generator):
    """Its own choice is greedy, and the other ``samples`` are drawn at the ``temperature``.

    Each is a request of its own: many servers ignore ``n``, and it is cached by itself.
    """

    samples: Samples = 1
    temperature: Temperature = SAMPLING_TEMPERATURE
    top_p: TopP = None
    send_seed: bool = True
    seed: int = 1

    unreadable = "empty"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._awaited: set[str] = set()
        """The sources whose best translation a dry run has counted, and so cannot check."""

    def generate(self, sources: Sequence[str]) -> list[list[str]]:
        return self._lists(sources, self.samples)

    def best(self, sources: Sequence[str], first_id: int) -> NBest:
        """Samples are paid for only where the greedy answer is unusable."""
        firsts = dict(zip(sources, self._lists(sources, 1), strict=True))
        if self.llm_endpoints.dry_run:
            self._awaited |= {source for source, texts in firsts.items() if texts == [source]}
        if self.samples > 1 and (failed := [source for source in firsts if not firsts[source]]):
            firsts.update(zip(failed, self.generate(failed), strict=True))
        return NBest.from_lists([firsts[s][:1] or [""] for s in sources], first_id=first_id)

    def _lists(self, sources: Sequence[str], count: int) -> list[list[str]]:
        """In a dry run, the source stands in for a first answer that is not cached."""
        lists: dict[str, list[str]] = {s: [s] if s in self._awaited else [] for s in sources}
        asked = [(s, n) for s in lists if s.strip() and not lists[s] for n in range(count)]
        answers = self.llm_endpoints.client(self.name).ask([self._request(*a) for a in asked])
        texts = self.read(answers, [source for source, _ in asked], read_translation)
        for (source, _), answer, text in zip(asked, answers, texts, strict=True):
            if answer is None and lists[source]:
                self.llm_endpoints.unseen += 1
            elif answer is None or text:
                lists[source].append(text or source)
        return [lists[source] for source in sources]

    def _request(self, source: str, sample: int) -> Request:
        terms = {term.source: term.spellings for term in terms_of(source)}
        prompt = translation_prompt(self.languages, self.instructions, source, terms)
        if not sample:
            return self.request(prompt, temperature=None if self.temperature is None else 0.0)
        # From the text and not from its place, and within the range that every server takes.
        seed = int(digest([self.seed, sample, source]), 16) % 2**31
        sampling = {"temperature": self.temperature, "top_p": self.top_p}
        return self.request(prompt, seed, seed=seed if self.send_seed else None, **sampling)
