"""JUDGE: an LLM's score for a translation, from 0 to 100."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nmtsmt.core.component import RAW
from nmtsmt.features.base import PairFeature
from nmtsmt.llm.answers import read_score
from nmtsmt.llm.asker import Asker
from nmtsmt.llm.prompts import judging_prompt
from nmtsmt.llm.settings import JUDGE, Temperature


@dataclass(eq=False, kw_only=True)
class JudgeFeature(Asker, PairFeature):
    """Each hypothesis is judged alone, so its score depends on no other candidate.

    Where the answer has no score, the value is missing.
    """

    name: str = JUDGE
    temperature: Temperature = 0.0

    view, may_be_missing = RAW, True
    unreadable = "without one score from 0 to 100"

    def score(self, sources: Sequence[str], hypotheses: Sequence[Sequence[str]]) -> np.ndarray:
        lists = zip(sources, hypotheses, strict=True)
        pairs = [(source.strip(), text.strip()) for source, texts in lists for text in texts]
        # Only a blank line translates a blank line.
        scores = np.array([100.0 * (source == text) for source, text in pairs])
        asked = {row: pair for row, pair in enumerate(pairs) if all(pair)}
        prompts = (judging_prompt(self.languages, self.instructions, *p) for p in asked.values())
        requests = [self.request(prompt, temperature=self.temperature) for prompt in prompts]
        answers = self.llm_endpoints.client(self.name, judges=True).ask(requests)
        shown = [" | ".join(pair) for pair in asked.values()]
        found = self.read(answers, [source for source, _ in asked.values()], read_score, shown)
        scores[list(asked)] = [np.nan if score is None else score for score in found]
        return scores
