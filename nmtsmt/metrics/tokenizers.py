"""sacreBLEU's tokenisers by name and by language, and the warning for unspaced text."""

import logging
import re
from collections.abc import Callable, Iterable
from itertools import islice

from nmtsmt.core.errors import InputError, MissingDependencyError
from nmtsmt.core.languages import base_language

logger = logging.getLogger(__name__)

_BY_LANGUAGE = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
_INSTALL = {
    "ja-mecab": 'pip install "sacrebleu[ja]"',
    "ko-mecab": 'pip install "sacrebleu[ko]"',
}
_SPLIT_AT_SPACES = ("none", "13a", "intl")
# Thai, Lao, Myanmar, Khmer, kana and Han, in runs longer than most of their words.
_UNSPACED_RUN = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{5,}"
_LINES_SAMPLED = 200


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


def warn_if_unspaced(texts: Iterable[str], tokenize: str, what: str = "references") -> bool:
    """Warn if this tokeniser would take whole clauses for words, and return whether it would."""
    text = " ".join(islice(texts, _LINES_SAMPLED))
    if tokenize not in _SPLIT_AT_SPACES or max(text, default="") < "\u0e00":
        return False
    in_runs = sum(map(len, re.findall(_UNSPACED_RUN, text)))
    if 2 * in_runs <= len(text) - text.count(" "):
        return False
    logger.warning(
        "the %s have no spaces between words, so BLEU's tokeniser %s takes a whole clause for one "
        "word and BLEU means little. Use chrF, or a tokeniser for the language (--tokenize): "
        "ja-mecab for Japanese, zh for Chinese, char for any other.",
        what,
        tokenize,
    )
    return True
