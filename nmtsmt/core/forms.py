"""The form of a file's texts: raw, Moses' tokens, BPE units or SentencePiece's pieces.

It is settled once, from the first rows. Subwords can then be joined here, whereas undoing the
tokeniser needs the language.
"""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, split_tokens
from nmtsmt.core.unspaced import KANA_OR_HAN

RAW, MOSES, BPE, PIECES = FORM_NAMES = ("raw", "moses", "bpe", "pieces")
"""What a user may declare."""
SAMPLE_ROWS = 8192
"""How many of a file's first rows settle its form."""
MIXED_REMEDY = "Give each system's own file. Or say how to read all rows, with --form."

FACTORS = "factors"
_MOST_TEXTS = 1000
_CERTAIN_TEXTS = 50
"""So many different texts with free-standing punctuation are no writer's habit."""
_FEWEST_IN_A_MIX = 10

# These are searched for in a text with a space at either end.
_FREE_STANDING = re.compile(" [.,()¿¡。、，] ")
_ATTACHED = re.compile(r"[^\s\d.￭](?:[,?!] |[。、，]|(?<=[^\s.]{2})\. $)")
_MARK = re.compile(r" (?:&(?:quot|apos|#91|#93|#124); |&apos;[a-z]|@-@ )|[a-z]&apos; |￭")
_COMMON_ESCAPE = re.compile(" &(?:amp|lt|gt); ")
_WORD_START = re.compile("^ ▁| ▁[^ ]")
_FACTORED = re.compile(r"(?: +[^ |]+(?:\|[^ |]+)+)+ +")
_SENTENCE_END = re.compile(" [.?!] ")
_FIRST_WORD = re.compile(r" (?:(?:&#?\w+;|[^\w\s])+ )*(\w+)")
# Wide ranges are slow to compile, so these wait until they are needed.
_NO_PLAIN_WORD = r"(?:^|\s)[^\w\s]|[&'@|<▁\u2e80-\U0003ffff]"
_ROW_OF_PIECES = rf"▁\S* (?:.* )?▁\w|▁ ?(?:{KANA_OR_HAN}+ ){{2}}"

_JOINT = re.compile(r"(?<=[^ \t])@@(?:[ \t]+|$)")
# The ends of a sentence, padding, and the language tags of M2M-100, mBART and NLLB.
_SPECIAL_PIECE = re.compile(r"</?s>|<pad>|__[a-z]{2,3}__|\[?[a-z]{2,3}_[A-Z][A-Za-z]{1,3}\]?")
_BYTES = re.compile("(?:<0x[0-9A-F]{2}>)+")
_OWN_RULES = {
    "en": re.compile(" (?:&apos;|'|’ )(?:s|t|d|m|re|ve|ll) "),
    "fr": re.compile(" (?:qu|n|j)(?:&apos;|'| ’) "),
    "it": re.compile("[a-z](?:&apos;|') "),
    "de": re.compile("„"),
}


class Words(Enum):
    """Whether texts are tokenised, once their subwords are joined."""

    RAW = auto()
    TOKENS = auto()
    EITHER = auto()
    """They have no punctuation that would tell."""
    DOUBTFUL = auto()
    """They look tokenised, but are too few to be sure."""
    MIXED = auto()


class Form(NamedTuple):
    """``units`` is what the file splits its words into, or adds to them, if anything.

    Tokens that are ``truecased`` lack their sentences' capitals. ``language`` is one whose rules
    fit their apostrophes and quotes, for when no language is given.
    """

    words: Words
    units: str | None = None
    truecased: bool = False
    language: str = "und"

    @property
    def looks_tokenized(self) -> bool:
        """Whether the texts are tokens, or probably so."""
        return self.words in (Words.TOKENS, Words.DOUBTFUL)

    def joined(self, text: str) -> str:
        """A text of the file as whole words."""
        if self.units == PIECES:
            return _join_pieces(text)
        if self.units == FACTORS:
            return " ".join(token.partition("|")[0] for token in split_tokens(text))
        return _JOINT.sub("", text) if "@@" in text and self.has_units else text

    def check_unmixed(
        self, texts: Sequence[str], path: StrPath, lines: Iterable[int] | None = None
    ) -> None:
        """Stop at whole words among pieces, or pieces among whole words. Texts are not joined."""
        if self.units == PIECES:
            odd = (n for n, text in enumerate(texts) if "▁" not in text and len(_pieces(text)) > 1)
        else:
            odd = (n for n, text in enumerate(texts) if "▁" in text and _is_in_pieces(text))
        for row in odd:
            raise InputError(
                f"it has both whole words and SentencePiece's pieces, as in {texts[row][:40]!r}",
                path=path,
                line=None if lines is None else int(list(lines)[row]),
                remedy=MIXED_REMEDY,
            )

    @property
    def has_units(self) -> bool:
        """Whether ``joined`` may change a text. Only raw text is known to hold ``@@`` as such."""
        return bool(self.units) or self.words is not Words.RAW


RAW_TEXT = Form(Words.RAW)


def check_form_name(name: str) -> str:
    """Stop unless a user may declare this."""
    if name not in FORM_NAMES:
        remedy = f"Choose one of: {', '.join(FORM_NAMES)}."
        raise InputError(f"--form cannot be {name!r}", remedy=remedy)
    return name


def recognize(
    texts: Sequence[str],
    declared: str | None = None,
    path: StrPath | None = None,
    enough: int = _CERTAIN_TEXTS,
) -> Form:
    """The form of a file that starts with these texts. A ``declared`` one must be possible.

    Pieces that are declared as moses were made of tokens. Free-standing punctuation is a certain
    sign of tokens in ``enough`` texts.
    """
    if declared and check_form_name(declared) == RAW:
        return RAW_TEXT
    sample = _sample(texts)
    shown = _units(sample)
    if units := declared if declared in (BPE, PIECES) else shown:
        whole = _sample([Form(Words.EITHER, units).joined(text.strip()) for text in sample])
    else:
        whole = sample
    words = _words(whole, enough)
    over_tokens = declared == MOSES and words is not Words.RAW
    if declared and sample and (declared == PIECES) != (shown == PIECES) and not over_tokens:
        has = "has the" if shown == PIECES else "lacks the"
        cause = f"it is declared as {declared}, but {has} ▁ that starts words in SentencePiece's"
        raise InputError(
            f"{cause} pieces", path=path, remedy="Give --form one value for each list."
        )
    if declared == MOSES or units == FACTORS:
        words = Words.TOKENS
    elif units == PIECES and (words is Words.EITHER or (declared and words is not Words.TOKENS)):
        words = Words.RAW
    elif (units == BPE and words is Words.DOUBTFUL) or (declared == BPE and words is not Words.RAW):
        words = Words.TOKENS
    form = Form(words, units)
    return token_form(whole)._replace(words=words, units=units) if form.looks_tokenized else form


def token_form(texts: Sequence[str]) -> Form:
    """The form of a file that is known to start with these whole tokens."""
    sample = _sample(texts)
    return Form(Words.TOKENS, None, _is_truecased(sample), _fitting_language(sample))


def shown_form(texts: Sequence[str]) -> Form:
    """The form of texts in memory. Nothing has joined their subwords, so those count as raw."""
    return RAW_TEXT if (form := recognize(texts)).units else form


def misleading(texts: Sequence[str]) -> list[bool]:
    """For each raw text, whether it could pass for a sign of another form."""

    def is_sign(text: str) -> bool:
        text = f" {text} "
        return bool(
            _FREE_STANDING.search(text)
            or (("&" in text or "@" in text or "￭" in text) and _MARK.search(text))
            or ("▁" in text and _starts_words(text))
            or ("|" in text and _FACTORED.fullmatch(text))
            or ("@@" in text and _JOINT.search(text))
        )

    return list(map(is_sign, texts))


def unlike_raw(texts: Sequence[str]) -> list[bool]:
    """For each text of tokens, whether detokenising could change it."""
    return list(map(bool, map(re.compile(_NO_PLAIN_WORD).search, texts)))


def _sample(texts: Sequence[str]) -> list[str]:
    distinct = list(filter(None, dict.fromkeys(texts[:SAMPLE_ROWS])))
    return [f" {text.strip()} " for text in distinct[:: -(-len(distinct) // _MOST_TEXTS) or 1]]


def _count(pattern: re.Pattern[str], texts: Iterable[str]) -> int:
    return sum(1 for text in texts if pattern.search(text))


def _starts_words(text: str) -> bool:
    """The first ▁ may stand alone, also after a language tag."""
    return bool(_WORD_START.search(" " + " ".join(_pieces(text))))


def _is_in_pieces(text: str) -> bool:
    """A stray ▁ is not enough."""
    return bool(re.match(_ROW_OF_PIECES, " ".join(_pieces(text))))


def _has_factors(sample: Sequence[str]) -> bool:
    """Every word has as many as the others, even in a sentence. A menu's ``Yes|No`` has none."""
    return (
        all(map(_FACTORED.fullmatch, sample))
        and any(len(text.split()) > 2 for text in sample)
        and len({word.count("|") for text in sample for word in text.split()}) == 1
    )


def _units(sample: Sequence[str]) -> str | None:
    if 2 * sum(_starts_words(text) for text in sample if "▁" in text) > len(sample):
        return PIECES
    if _has_factors(sample):
        return FACTORS
    # A stray @@ in raw text is no joint. Among tokens, each is joined however rare.
    return BPE if 20 * _count(_JOINT, (t for t in sample if "@@" in t)) > len(sample) else None


def _words(sample: Sequence[str], enough: int) -> Words:
    """A text with punctuation attached to a word is raw. Only abbreviations are so in tokens."""
    others = [text for text in sample if not _ATTACHED.search(text)]
    raw, marked = len(sample) - len(others), _count(_MARK, others)
    spaced = [text for text in others if _FREE_STANDING.search(text) or _MARK.search(text)]
    if not spaced:
        return Words.RAW if raw else Words.EITHER
    if len(spaced) >= 10 * raw:
        certain = marked or len(spaced) >= enough or _count(_COMMON_ESCAPE, spaced)
        return Words.TOKENS if certain else Words.DOUBTFUL
    if 4 * len(spaced) > raw and min(raw, len(spaced)) >= _FEWEST_IN_A_MIX:
        return Words.MIXED
    return Words.DOUBTFUL if len(spaced) + marked > raw else Words.RAW


def _is_truecased(sample: Sequence[str]) -> bool:
    """Only names and nouns then start with a capital, whereas otherwise nearly all sentences do."""
    starts = (_FIRST_WORD.match(text) for text in sample if _SENTENCE_END.search(text))
    firsts = [match[1] for match in starts if match]
    small = sum(word[0].islower() for word in firsts)
    capitalised = [word.lower() for word in firsts if word[0].isupper()]
    # In a long list of a few sentences, most may happen to start with a name.
    words = set("".join(sample).split()) if len(firsts) >= _CERTAIN_TEXTS else None
    return 2 * small > len(capitalised) or bool(
        words and small > 2 * sum(word in words for word in capitalised)
    )


def _fitting_language(sample: Sequence[str]) -> str:
    if 2 * _count(re.compile(KANA_OR_HAN), sample) > len(sample):
        return "ja"
    counts = {language: _count(rule, sample) for language, rule in _OWN_RULES.items()}
    most = max(counts.values())
    return next((language for language, count in counts.items() if 10 * count > most), "und")


def _pieces(text: str) -> list[str]:
    pieces = split_tokens(text)
    for end in (0, -1):
        while pieces and _SPECIAL_PIECE.fullmatch(pieces[end]):
            del pieces[end]
    return pieces


def _join_pieces(text: str) -> str:
    def decoded(match: re.Match[str]) -> str:
        characters = bytes.fromhex(re.sub("<0x|>", "", match[0])).decode(errors="replace")
        return re.sub("[\0\n\r]", " ", characters)

    words = "".join(_pieces(text)).replace("▁", " ")
    return " ".join(split_tokens(_BYTES.sub(decoded, words) if "<0x" in words else words))
