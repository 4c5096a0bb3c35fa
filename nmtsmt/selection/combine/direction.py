"""Catches a wrong reference, and swapped files or languages, before fitting."""

import logging
from collections.abc import Iterable, Sequence

import regex

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language
from nmtsmt.core.segments import Segment, reference_lines
from nmtsmt.metrics.statistics import Chrf

logger = logging.getLogger(__name__)

_SAMPLE = 100
_FEWEST_TO_JUDGE = 20
_ABOVE_CHANCE = 1.25
# The languages that have a tokeniser of their own. For any other, the code changes nothing.
_NAMES = {"ja": "Japanese", "ko": "Korean", "zh": "Chinese"}


def check_direction(segments: Sequence[Segment], target: str, source: str | None = None) -> None:
    """Stop if the files or the languages are surely the wrong way round; warn if they may be."""
    sample = segments[:: max(1, len(segments) // _SAMPLE)]
    _check_files(sample)
    _check_languages(sample, base_language(target), source and base_language(source))


def _check_files(segments: Sequence[Segment]) -> None:
    outputs = [[text or "" for text in segment.outputs] for segment in segments]
    chrf = Chrf()

    def median_chrf(references: Sequence[Sequence[str]]) -> float:
        rows = chrf.statistics(outputs, references).reshape(len(outputs), len(outputs[0]), -1)
        return float(sorted(chrf.scores(rows.sum(axis=0)))[len(outputs[0]) // 2])

    to_source = median_chrf([[segment.source or "" for segment in segments]])
    references = reference_lines(segments)
    to_reference = median_chrf(references)
    if to_source <= to_reference:
        half = len(segments) // 2
        by_chance = median_chrf([lines[half:] + lines[:half] for lines in references])
        if len(segments) >= _FEWEST_TO_JUDGE and to_reference < _ABOVE_CHANCE * by_chance:
            logger.warning(
                "the outputs match their references (chrF %.0f) hardly better than those of other "
                "lines (chrF %.0f). Is --ref for the same text, line by line?",
                to_reference,
                by_chance,
            )
        return
    cause = (
        f"the outputs are more like the source (chrF {to_source:.0f}) than like the reference "
        f"(chrF {to_reference:.0f})"
    )
    # Between close languages, and in post-editing, outputs may rightly stay near the source.
    if to_source > 2 * to_reference:
        raise InputError(cause, remedy="Swap --source and --ref.")
    logger.warning("%s. Are --source and --ref swapped?", cause)


def _check_languages(segments: Sequence[Segment], target: str, source: str | None) -> None:
    written = _language_by_script(segment.references[0] for segment in segments)
    expected = target if target in _NAMES else None
    if written == expected:
        return
    cause = f"the target language is given as {target}, but the references " + (
        f"look {_NAMES[written]}" if written else f"do not look {_NAMES[target]}"
    )
    read = _language_by_script(segment.source or "" for segment in segments)
    if source and (written, read) == (source if source in _NAMES else None, expected):
        raise InputError(cause, remedy=f"The source comes first: --lang {target}-{source}.")
    logger.warning("%s. The language decides how words are split for BLEU.", cause)


def _language_by_script(texts: Iterable[str]) -> str | None:
    text = "".join(texts)
    letters, kana, hangul, han = (
        len(regex.findall(pattern, text))
        for pattern in (r"\p{L}", r"[\p{Hiragana}\p{Katakana}]", r"\p{Hangul}", r"\p{Han}")
    )
    # Names, code and addresses in Latin letters take many characters.
    if 5 * (kana + hangul + han) <= letters:
        return None
    return "ko" if hangul > kana + han else "ja" if 10 * kana > han else "zh"
