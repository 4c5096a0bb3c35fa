"""The lines that Moses reads. A user's markup never reaches it: tags are written anew here."""

from collections.abc import Iterable

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import split_tokens
from nmtsmt.moses_wrappers.training import check_escaped
from nmtsmt.smt.decoder import warn_if_cropped
from nmtsmt.smt.decoding._decoder import MAX_WORDS
from nmtsmt.smt.ini import XmlInput
from nmtsmt.smt.markup import ForcedPhrase, MarkedSentence


def xml_mode(sentences: Iterable[MarkedSentence]) -> XmlInput:
    """The ``-xml-input`` under which Moses reads these sentences as they are meant."""
    modes = {sentence.mode for sentence in sentences if sentence.phrases}
    if len(modes) > 1:
        raise InputError(
            f"Moses cannot mix the modes {' and '.join(sorted(modes))}",
            remedy="Decode the sentences of each mode on their own.",
        )
    return modes.pop() if modes else "ignore"


def input_line(sentence: MarkedSentence, number: int) -> str:
    """Line ``number``, cropped as the built-in decoder crops it."""
    warn_if_cropped(sentence.text, number)
    words = split_tokens(sentence.text)[:MAX_WORDS]
    check_escaped(words, None, number)
    walls, length = set(sentence.walls), len(words)
    parts = [f"<wall/> {word}" if i in walls else word for i, word in enumerate(words)]
    zones = ((start, min(end, length)) for start, end in sentence.zones if start < length)
    parts += [f'<zone span="{start}-{end - 1}"/>' for start, end in dict.fromkeys(zones)]
    parts += [_tag(phrase, number) for phrase in sentence.phrases if phrase.end <= length]
    return " ".join(parts)


def _tag(phrase: ForcedPhrase, number: int) -> str:
    check_escaped(words := split_tokens(phrase.translation), None, number)
    if '"' in phrase.translation or ">" in phrase.translation:
        raise InputError(
            f"Moses would end a tag inside the translation {phrase.translation[:40]!r}",
            line=number,
            remedy='Escape " and > as &quot; and &gt;, as the tokeniser does.',
        )
    # The space keeps a last \ or = from giving the quote another meaning.
    translation = " ".join(words) + " "
    span = f"{phrase.start}-{phrase.end - 1}"
    return f'<n span="{span}" prob="{phrase.probability:.9g}" translation="{translation}"/>'
