"""sacreBLEU's tokenisers by name, by language and by script, and the warning for unspaced text."""

import logging
from collections.abc import Callable, Sequence

from nmtsmt.core.errors import InputError, MissingDependencyError
from nmtsmt.core.languages import base_language
from nmtsmt.core.unspaced import unspaced_language

logger = logging.getLogger(__name__)

_BY_LANGUAGE = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
_INSTALL = {
    "ja-mecab": 'pip install "sacrebleu[ja]"',
    "ko-mecab": 'pip install "sacrebleu[ko]"',
}
_SPLIT_AT_SPACES = ("none", "13a", "intl")


def tokenizer_for(language: str) -> str:
    """The tokeniser that sacreBLEU uses for a target language such as ``ja`` or ``pt-BR``."""
    return _BY_LANGUAGE.get(base_language(language), "13a")


def load_tokenizer(name: str) -> Callable[[str], str]:
    """sacreBLEU's tokeniser of that name, or an error that says what it lacks."""
    from sacrebleu.metrics.bleu import BLEU

    if name not in BLEU.TOKENIZERS:
        raise InputError(
            f"there is no tokeniser called {name!r}",
            remedy=f"Choose one of: {', '.join(BLEU.TOKENIZERS)}.",
        )
    try:
        return BLEU(tokenize=name).tokenizer
    except (ImportError, RuntimeError) as error:
        needs = "MeCab" if name in _INSTALL else "sentencepiece"
        raise MissingDependencyError(
            f"BLEU's tokeniser {name} needs {needs}, which cannot be loaded. "
            f"Install it: {_INSTALL.get(name, 'pip install sentencepiece')}"
        ) from error


def fitting_tokenizer(language: str | None, texts: Sequence[str]) -> str:
    """The tokeniser for the language, or else one that finds words in these texts."""
    if (name := tokenizer_for(language or "")) != "13a":
        return name
    if (found := unspaced_language(texts)) is None:
        return name
    try:
        load_tokenizer(name := _BY_LANGUAGE.get(found, "char"))
    except MissingDependencyError as error:
        logger.warning("%s. Going on with characters for words.", error)
        return "char"
    logger.info("The text has no spaces between words, so BLEU's tokeniser is %s.", name)
    return name


def warn_if_unspaced(texts: Sequence[str], tokenize: str, what: str = "references") -> bool:
    """Warn if this tokeniser would take whole clauses for words, and return whether it would."""
    if tokenize not in _SPLIT_AT_SPACES or unspaced_language(texts) is None:
        return False
    logger.warning(
        "the %s have no spaces between words, so BLEU's tokeniser %s takes a whole clause for one "
        "word and BLEU means little. Use chrF, or a tokeniser for the language (--tokenize): "
        "ja-mecab for Japanese, zh for Chinese, char for any other.",
        what,
        tokenize,
    )
    return True
