"""Measuring a model on the development set while it trains."""

import hashlib

from sacrebleu.metrics.bleu import BLEU

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_parallel, split_tokens
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.search import beam_search


class DevSet:
    """The tokenised development pairs that have text on both sides."""

    def __init__(self, source: StrPath, target: StrPath) -> None:
        pairs = read_parallel(source, target, encoding="utf-8")
        self._pairs = [pair for pair in pairs if all(map(split_tokens, pair))]
        if not self._pairs:
            raise InputError(
                f"{source} and {target} hold no sentence pair", remedy="Give a development set."
            )

    def digest(self) -> str:
        """A fingerprint of the text."""
        return hashlib.sha256(repr(self._pairs).encode()).hexdigest()

    def measure(self, model: NmtModel, beam: int) -> dict[str, float]:
        """Cross-entropy in nats per subword and per word and, given a beam, tokenised BLEU."""
        sources, references = map(list, zip(*self._pairs, strict=True))
        scores, counts = model.score(sources, [[reference] for reference in references])
        words = sum(len(split_tokens(reference)) + 1 for reference in references)
        result = {
            "cross_entropy": float(-scores.sum() / counts.sum()),
            "word_cross_entropy": float(-scores.sum() / words),
        }
        if beam:
            outputs = beam_search([model], sources, beam).texts
            bleu = BLEU(tokenize="none", force=True)
            result["bleu"] = bleu.corpus_score(outputs, [references]).score
        return result
