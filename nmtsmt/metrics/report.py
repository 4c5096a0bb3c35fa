"""The scores that are reported: sacreBLEU's own, on detokenised text."""

from collections.abc import Sequence
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.metrics.statistics import References, check_references
from nmtsmt.metrics.tokenizers import load_tokenizer, tokenizer_for, warn_if_unspaced


def check_language(target_language: str) -> None:
    """Stop now if scoring this language would need a package that is missing."""
    if (name := tokenizer_for(target_language)) != "13a":
        load_tokenizer(name)


def corpus_scores(
    hypotheses: Sequence[str], references: References, target_language: str
) -> dict[str, float]:
    """``bleu`` and ``chrf`` of one system's output."""
    check_references(references, len(hypotheses))
    if not hypotheses:
        raise InputError("there is nothing to score", remedy="Give at least one segment.")
    warn_if_unspaced(references[0], tokenizer_for(target_language))
    metrics = _sacrebleu_metrics(tokenizer_for(target_language))
    return {
        name: metric.corpus_score(hypotheses, references).score for name, metric in metrics.items()
    }


def signatures(
    target_language: str, reference_count: int = 1, tokenize: str | None = None
) -> dict[str, str]:
    """sacreBLEU's record of the settings and version behind ``corpus_scores``. 0 varies."""
    # sacreBLEU counts the references when it is given them.
    varying: Any = [["", ""], ["", None]]
    references = [[""]] * reference_count if reference_count else varying
    metrics = _sacrebleu_metrics(tokenize or tokenizer_for(target_language), references)
    return {name: str(metric.get_signature()) for name, metric in metrics.items()}


def _sacrebleu_metrics(tokenize: str, references: References | None = None) -> dict[str, Any]:
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    load_tokenizer(tokenize)  # For its message, if something is missing.
    return {
        "bleu": BLEU(tokenize=tokenize, references=references),
        "chrf": CHRF(references=references),
    }
