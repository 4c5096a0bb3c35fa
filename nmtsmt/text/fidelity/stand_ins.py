"""Stand-ins take the place of spans while a generator translates."""

import re

from nmtsmt.text.fidelity.spans import SpanFinder

_STAND_IN = re.compile(r"\{(\d+)\}")


class Masked:
    """``text`` is what a generator is given."""

    def __init__(self, text: str, spans: list[str]) -> None:
        self.text, self._spans = text, spans

    def restore(self, translation: str) -> str:
        """A generator's raw output, with every span exactly once."""
        if not self._spans:
            return translation
        left = dict(enumerate(self._spans))
        restored = _STAND_IN.sub(lambda match: left.pop(int(match[1]), ""), translation)
        return " ".join([restored, *left.values()])


def mask(sentence: str, finder: SpanFinder) -> Masked:
    """The sentence with a stand-in for each span."""
    text, spans, position = "", [], 0
    for number, (start, end, _) in enumerate(finder.find(sentence)):
        text += f"{sentence[position:start]}{{{number}}}"
        spans.append(sentence[start:end])
        position = end
    return Masked(text + sentence[position:], spans)
