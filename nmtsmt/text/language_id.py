"""Telling a text's language, and that a line is not in the language that it should be in."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, Self

from nmtsmt.core.errors import InputError, require
from nmtsmt.core.languages import base_language, subtags
from nmtsmt.core.lines import StrPath
from nmtsmt.core.output import write_lines

_LABEL = "__label__"
_OTHER_CODES = {"nb": "no", "fil": "tl"}
_SAMPLE_CHARACTERS = 2000


def language_chances(text: str, languages: Iterable[str]) -> dict[str, float]:
    """The probability of each of these languages that py3langid knows, among all that it knows.

    Its model comes with the package. Varieties of one language get the same probability.
    """
    sample = text.strip()[:_SAMPLE_CHARACTERS]
    if not any(map(str.isalpha, sample)):
        return dict.fromkeys(languages, 0.0)
    scores = dict(require("py3langid", extra="serve", purpose="Detection").rank(sample))
    # Naive Bayes is ever surer of longer texts. This temperature is py3langid's own.
    best, temperature = max(scores.values()), math.sqrt(len(sample.encode()) or 1)
    odds = {code: math.exp((score - best) / temperature) for code, score in scores.items()}
    total = sum(odds.values())
    bases = {language: base_language(language) for language in languages}
    codes = {language: _OTHER_CODES.get(base, base) for language, base in bases.items()}
    return {own: odds[code] / total for own, code in codes.items() if code in odds}


def _library() -> ModuleType:
    return require("fasttext", extra="wmt23", purpose="The language filter")


def _plain(line: str) -> str:
    return " ".join(line.replace(_LABEL, " ").split())


class LanguageFilter:
    """A classifier, and the labels that it gives to the source and the target language."""

    def __init__(self, model: Any, labels: Sequence[str]) -> None:
        self._model = model
        self._labels = labels

    @classmethod
    def load(cls, path: StrPath, languages: Sequence[str]) -> Self:
        """Read a model whose labels are language codes, such as fastText's lid.176."""
        remedy = "Give a fastText language identifier, such as lid.176.bin."
        try:
            model = _library().load_model(str(path))
        except (ValueError, RuntimeError, MemoryError):
            raise InputError("is not a fastText model", path=path, remedy=remedy) from None
        labels = [_label(language, model.get_labels()) for language in languages]
        if missing := set(labels).difference(model.get_labels()):
            raise InputError(f"it has no label {min(missing)}", path=path, remedy=remedy)
        return cls(model, labels)

    @classmethod
    def learn(cls, pairs: Iterable[Sequence[str]], seed: int) -> Self:
        """Learn to tell a corpus's two sides apart. That finds copied and swapped lines."""
        labels = [f"{_LABEL}source", f"{_LABEL}target"]
        rows = (zip(labels, pair, strict=True) for pair in pairs)
        with TemporaryDirectory() as scratch:
            path = Path(scratch, "lines")
            write_lines(path, (f"{label} {_plain(line)}" for row in rows for label, line in row))
            # With no entries for words, the few wrong lines cannot be learnt by heart.
            options = {"minn": 1, "maxn": 3, "minCount": 2**30, "bucket": 100_000, "dim": 8}
            model = _library().train_supervised(
                str(path), **options, epoch=3, lr=0.5, thread=1, seed=seed, verbose=0
            )
        return cls(model, labels)

    def accepts(self, pairs: Sequence[Sequence[str]], confidence: float) -> list[bool]:
        """False where a side's likeliest language is another, with at least this probability."""
        accepted = [True] * len(pairs)
        for side, wanted in enumerate(self._labels):
            found, chances = self._model.predict([_plain(pair[side]) for pair in pairs])
            for number, (labels, chance) in enumerate(zip(found, chances, strict=True)):
                if labels and labels[0] != wanted and chance[0] >= confidence:
                    accepted[number] = False
        return accepted


def _label(language: str, known: Sequence[str]) -> str:
    """The code as written if the model has that, or else its usual one."""
    base = base_language(language)
    codes = (language, subtags(language)[0], base, _OTHER_CODES.get(base, base))
    return _LABEL + next((code for code in codes if _LABEL + code in known), base)
