"""Rows and sources are raw text. A component may read them as words or as pieces."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from nmtsmt.core.component import WORDS
from nmtsmt.core.lines import batched
from nmtsmt.core.nbest import NBest
from nmtsmt.nmt.model_text import ModelText
from nmtsmt.system.description import BLOCK_LINES
from nmtsmt.text.known.tokens import as_tokens
from nmtsmt.text.processor import TextPair


class Views:
    """Converts to and from views. One without text processing is the raw text itself."""

    def __init__(self, load: Callable[[str], ModelText | None]) -> None:
        self.text = cache(load)
        """A view's text processing, which loads when first used."""

    def termed(self, sentences: Sequence[str], view: str) -> Sequence[str]:
        """A generator's sources. As words they keep their terms, and as pieces they have none."""
        if not (text := self.text(view)):
            return sentences
        encoded = text.source.encode(list(map(str, sentences)))
        if not isinstance(text, TextPair):
            return list(encoded)
        pairs = zip(sentences, encoded, strict=True)
        return [as_tokens(raw, words, text) for raw, words in pairs]

    def to_raw(self, nbest: NBest, view: str) -> NBest:
        """A generator's list as raw text.

        Its words are kept, since tokenising need not give them back. Its pieces are not: a search
        may split a word in many ways, and a feature should see the usual one.
        """
        if not (text := self.text(view)):
            return nbest
        raw = _each_once(text.target.decode, nbest.texts)
        views = {view: nbest.texts} if view == WORDS else {}
        return replace(nbest, texts=[raw[tokens] for tokens in nbest.texts], views=views)

    def completed(self, nbest: NBest, view: str) -> NBest:
        """The list with that view of every row."""
        known = nbest.view(view)
        if None not in known or not (text := self.text(view)):
            return nbest
        pairs = list(zip(nbest.texts, known, strict=True))
        made = _each_once(text.target.encode, (raw for raw, own in pairs if own is None))
        column = [made[raw] if own is None else own for raw, own in pairs]
        return replace(nbest, views={**nbest.views, view: column})

    def shown(self, nbest: NBest, view: str) -> NBest:
        """The list as a component with that view sees it."""
        column = self.completed(nbest, view).views.get(view)
        return replace(nbest, texts=list(map(str, column))) if column else nbest


def _each_once(
    convert: Callable[[list[str]], Iterable[str]], texts: Iterable[str]
) -> dict[str, str]:
    distinct = list(dict.fromkeys(texts))
    return dict(zip(distinct, convert(distinct), strict=True))


@dataclass(frozen=True)
class Block:
    """Raw sources, with ``first_id`` lines before them, and outside systems' translations.

    If they are ``sentences``, they have been split already.
    """

    lines: Sequence[str]
    first_id: int
    views: Views
    supplied: Mapping[str, Sequence[str]] = field(default_factory=dict)
    known: dict[str, Sequence[str]] = field(default_factory=dict)
    sentences: bool = False

    def sources(self, view: str) -> Sequence[str]:
        """The lines in a view, which is made once."""
        if view not in self.known:
            text = self.views.text(view)
            self.known[view] = list(text.source.encode(self.lines)) if text else self.lines
        return self.known[view]


def in_blocks(sources: Iterable[str]) -> Iterator[tuple[list[str], int]]:
    """Blocks of sources, each with the number of lines before it."""
    for index, block in enumerate(batched(sources, BLOCK_LINES)):
        yield block, index * BLOCK_LINES
