"""Lines to the sentences that are translated, and their translations back to lines."""

from collections.abc import Sequence
from itertools import pairwise

from nmtsmt.text.fidelity.sentences import SPAN, sentence_starts, short_part_starts
from nmtsmt.text.fidelity.spans import SpanFinder, blanked


class Layout:
    """A line's sentences, and what stands around them."""

    def __init__(self, sentences: list[str], gaps: list[str]) -> None:
        self.sentences, self._gaps = sentences, gaps

    def join(self, translations: Sequence[str]) -> str:
        """The line with a translation for each sentence."""
        pairs = zip(translations, self._gaps[1:], strict=True)
        return self._gaps[0] + "".join(text + gap for text, gap in pairs)


class Splitter:
    """Splits the lines of one pair of languages."""

    def __init__(
        self, finder: SpanFinder, source_language: str | None, target_language: str | None
    ) -> None:
        self._finder, self._source = finder, source_language or "en"

    def split(self, line: str) -> Layout:
        """A line's layout."""
        shadow = blanked(line, self._finder.find(line), SPAN)
        if not any(map(str.isalpha, shadow)):
            return Layout([""], [line, ""])
        sentences, gaps = [], [""]
        for start, end in pairwise([0, *sentence_starts(shadow, self._source), len(line)]):
            text = line[start:end]
            for a, b in pairwise([0, *short_part_starts(text, shadow[start:end]), len(text)]):
                before, sentence, after = text[a:b].partition(text[a:b].strip() or " ")
                gaps[-1] += before
                sentences.append(sentence)
                gaps.append(after)
        return Layout(sentences, gaps)
