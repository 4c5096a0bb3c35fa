"""Stand-ins take the place of spans while a generator translates.

At first a plain placeholder stands for itself, since a model may know its phrases, any other span
becomes ``{0}``, ``{1}``..., and numbers stay, since a model may localise them. A sentence whose
translation loses one of these, or a sign or symbol, is worth a second try, with the ``strict``
stand-ins: bare digits, which a model copies even if it has never seen a brace.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import count

import regex

from nmtsmt.text.fidelity.assembly import assemble, valid_order, without_debris
from nmtsmt.text.fidelity.patterns import UNSPACED
from nmtsmt.text.fidelity.placing import Placer
from nmtsmt.text.fidelity.slots import MAY_HAVE_DEBRIS, NUMBER, find_slots, match_slots
from nmtsmt.text.fidelity.spans import Span, SpanFinder, blanked
from nmtsmt.text.fidelity.terms import Term, outside_terms, with_terms
from nmtsmt.text.fidelity.units import SPACED_LETTER, Unit, units_of

# The tokeniser keeps these whole, and ``find_slots`` knows them again.
_PLAIN = re.compile(
    r"%(?:\d+\$|\(\w+\))?[-+#]?\d*(?:\.\d+)?[A-Za-z]\w*|%\d|\$?\{\w*\}",
    re.ASCII,
)
_WITH_DIGITS = re.compile(r"(?<![A-Za-z])[A-Za-z]*+\d++[A-Za-z]*+(?:[.,:/-]?\d++[A-Za-z]*+)*+")
_THOUSANDS_SPACE = re.compile(r"(?<=\d)\s(?=\d{3}(?!\d))")
_MYRIADS = re.compile("[千万萬億亿兆천만억]")
_SYMBOL = regex.compile(
    rf"(?![~～])[\p{{Sm}}\p{{Sc}}\p{{So}}%％٪‰µ]"
    rf"|[-–](?=\d)(?<!(?:[^\W{UNSPACED}]|[)%}}-]).)"
)
_SAME_SYMBOLS = str.maketrans("−–٪", "--%")
_CAPITAL = regex.compile(r"""[¿¡"«“(]*+\p{Lu}""")


class Masked:
    """``text`` is what a generator is given, with those ``terms`` that no stand-in hides."""

    def __init__(
        self, sentence: str, units: Sequence[Unit], forms: Sequence[str], terms: Sequence[Term] = ()
    ) -> None:
        self._sentence, self._units, self._forms = sentence, units, forms
        pieces = _between(sentence, [(unit.start, unit.end) for unit in units])
        self._prose = " ".join(pieces)
        self._printf = any(unit.text.startswith("%") for unit in units)
        self._places = [unit.start / len(sentence) for unit in units]
        self.text = pieces[0]
        shown = list(_within(terms, 0, len(pieces[0]), 0))
        for unit, form, piece in zip(units, forms, pieces[1:], strict=True):
            # A stand-in must not run into a word, or make another with its neighbour.
            left = SPACED_LETTER.match(self.text[-1:]) or self.text.endswith(tuple("$%#{"))
            right = SPACED_LETTER.match(piece) or piece.startswith("}")
            self.text += " " * bool(left) + form + " " * bool(right)
            shown += _within(terms, unit.end, unit.end + len(piece), len(self.text) - unit.end)
            self.text += piece
        # After a stand-in, a truecaser would not know the first word for what it is.
        self._withheld = f"{forms[0]} " if units and _opens(sentence, units[0]) else ""
        rest = self.text.removeprefix(forms[0]).lstrip() if self._withheld else self.text
        self.text = with_terms(rest, _within(shown, 0, len(self.text), len(rest) - len(self.text)))

    def is_kept(self, translation: str, symbols: Mapping[str, str] | None = None) -> bool:
        """Whether a generator's raw output has each stand-in once, each number and each symbol.

        One of the ``symbols`` counts as kept where its mark is new in the output.
        """
        if _SYMBOL.search(self._prose):
            for symbol, lost in (_symbols(self.text) - _symbols(translation)).items():
                mark = symbols and symbols.get(symbol)
                if not mark or translation.count(mark) - self.text.count(mark) < lost:
                    return False
        if self._units:
            slots = find_slots(self._withheld + translation, self._forms, self._prose, self._printf)
            found = [slot.form for slot in slots if slot.certain or slot.form.isdigit()]
            if sorted(found) != sorted(self._forms):
                return False
        if not NUMBER.search(self._prose):
            return True
        scaled = bool(_MYRIADS.search(self._prose + translation))
        return _numbers(self._prose, scaled) <= _numbers(translation, scaled)

    def restore(self, translation: str) -> str:
        """A generator's raw output, with every span exactly once and nothing left of a stand-in."""
        if not self._units and not MAY_HAVE_DEBRIS.search(translation):
            return translation
        translation = self._withheld + translation
        slots = find_slots(translation, self._forms, self._prose, self._printf)
        if not self._units and not slots:
            return translation
        matched = match_slots(slots, len(translation), self._forms, self._places)
        placed = {number: (slot.start, slot.end) for number, slot in matched.items()}
        translation = without_debris(translation, set(slots).difference(matched.values()))
        lost = self._placer.offsets(translation, placed) if len(placed) < len(self._units) else {}
        placed |= {number: (offset, offset) for number, offset in lost.items()}
        order = sorted(placed, key=lambda number: (placed[number], number))
        pieces = _between(translation, [placed[number] for number in order])
        units = [self._units[number] for number in valid_order(order, self._units)]
        return assemble(pieces, units, [number in lost for number in order])

    @cached_property
    def _placer(self) -> Placer:
        return Placer(self._sentence, self._units)


def mask(
    sentence: str,
    finder: SpanFinder,
    *,
    strict: bool = False,
    terms: Sequence[Term] = (),
    held: Sequence[Term] = (),
) -> Masked:
    """The sentence with its stand-ins. If ``strict``, digits, for numbers and symbols too.

    Those of its ``terms`` that are ``held`` get stand-ins too, and come back translated.
    """
    spans = finder.find(sentence)
    if terms:
        sentence, spans, terms = _translated(sentence, spans, terms, held)
    if strict:
        prose = blanked(sentence, sorted([*spans, *map(_as_span, terms)]), " ")
        found = [*_WITH_DIGITS.finditer(prose), *_SYMBOL.finditer(prose)]
        spans = sorted([*spans, *(Span(n.start(), n.end(), "number") for n in found)])
        units = units_of(sentence, spans, apart=False)
        # A model writes 1 as a word.
        return Masked(sentence, units, [str(number + 2) for number in range(len(units))], terms)
    units = units_of(sentence, spans, apart=True)
    own = [unit.text if _PLAIN.fullmatch(unit.text) else None for unit in units]
    taken = {*own, *(f"{{{number}}}" for number in NUMBER.findall(sentence) if units)}
    others = (form for number in count() if (form := f"{{{number}}}") not in taken)
    return Masked(sentence, units, [form or next(others) for form in own], terms)


def _as_span(term: Term) -> Span:
    return Span(term.start, term.end, "term")


def _within(terms: Sequence[Term], start: int, end: int, shift: int) -> list[Term]:
    inside = (term for term in terms if start <= term.start and term.end <= end)
    return [term.moved(term.start + shift, term.end + shift) for term in inside]


def _translated(
    sentence: str, spans: Sequence[Span], terms: Sequence[Term], held: Sequence[Term]
) -> tuple[str, list[Span], list[Term]]:
    """The sentence with the ``held`` terms' targets as spans, its spans, and its other terms."""
    by_start = {term.start: term for term in terms}
    text, position, kept, shown = "", 0, [], []
    for start, end, kind in sorted([*outside_terms(spans, terms), *map(_as_span, terms)]):
        term, piece = by_start.get(start), sentence[start:end]
        text += sentence[position:start]
        if term and term in held:
            piece = term.spellings[0]
            text += " " * bool(SPACED_LETTER.match(text[-1:]) and SPACED_LETTER.match(piece))
        if term and term not in held:
            shown.append(term.moved(len(text), len(text) + len(piece)))
        else:
            kept.append(Span(len(text), len(text) + len(piece), kind))
        text, position = text + piece, end
        if term in held and SPACED_LETTER.match(piece[-1]) and SPACED_LETTER.match(sentence, end):
            text += " "
    return text + sentence[position:], kept, shown


def _opens(sentence: str, unit: Unit) -> bool:
    """Whether the unit is an opening tag before the sentence's capital letter."""
    tag, partner = unit.tags[-1] if unit.tags else (0, None)
    return not unit.start and (partner or 0) > tag and bool(_CAPITAL.match(sentence, unit.end))


def _symbols(text: str) -> Counter[str]:
    """The same for each way to write a minus, and for a full-width form."""
    found = unicodedata.normalize("NFKC", "".join(_SYMBOL.findall(text.replace("μ", "µ"))))
    return Counter(found.translate(_SAME_SYMBOLS))


def _between(text: str, stretches: Sequence[tuple[int, int]]) -> list[str]:
    bounds = [0, *(offset for stretch in stretches for offset in stretch), None]
    return [text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]


def _numbers(text: str, scaled: bool) -> Counter[str]:
    """The same for ``1,500`` and ``1 500``; if ``scaled``, for ``5 million`` and ``500万`` too."""
    numbers = NUMBER.findall(_THOUSANDS_SPACE.sub("", text))
    digits = ("".join(str(int(c)) for c in number if c.isdigit()).lstrip("0") for number in numbers)
    return Counter(number.rstrip("0") if scaled else number for number in digits if number)
