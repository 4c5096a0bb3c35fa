"""Marian's vocabularies, and the way between tokenised text and subword ids."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Protocol, Self

import yaml

from nmtsmt.core.component import WORDS
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_lines, read_whole, split_tokens
from nmtsmt.core.output import write_lines
from nmtsmt.core.yaml_text import MAX_YAML_BYTES, read_yaml
from nmtsmt.text.subwords import Bpe, join_subwords

END, UNKNOWN = "</s>", "<unk>"
_CONTINUED = "@@"
_MAP_SUFFIXES = (".yml", ".yaml", ".json")
_NEEDS_ESCAPE = re.compile('["\\\\\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]')


class Vocabulary:
    """Subwords in the order of their ids."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens = list(tokens)
        self.ids = {token: index for index, token in enumerate(tokens)}
        self.end = self.ids[END]
        self.unknown = self.ids[UNKNOWN]

    def __len__(self) -> int:
        return len(self.tokens)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a YAML map from token to id. As in Marian, a file of another suffix is a list."""
        if Path(path).suffix not in _MAP_SUFFIXES:
            listed = dict.fromkeys(read_whole(path, MAX_YAML_BYTES, "utf-8"))
            if END in listed and UNKNOWN in listed and "" not in listed:
                return cls(list(listed))
        remedy = (
            "Give a Marian vocabulary: a YAML map from each token to its id, or a token a line."
        )
        try:
            entries = read_yaml(path, typed=False)
            tokens = {int(index): token for token, index in entries.items()}
        except (yaml.YAMLError, AttributeError, TypeError, ValueError):
            raise InputError("is not a vocabulary", path=path, remedy=remedy) from None
        if sorted(tokens) != list(range(len(entries))):
            raise InputError("its ids do not count up from 0", path=path, remedy=remedy)
        for special in (END, UNKNOWN):
            if special not in entries:
                raise InputError(f"it lacks {special}", path=path, remedy=remedy)
        return cls([tokens[index] for index in range(len(tokens))])

    def limited(self, size: int, path: Path, weights: Path) -> "Vocabulary":
        """The first ``size`` entries, which are all that Marian's ``dim-vocabs`` keeps."""
        remedy = "Give the vocabulary that the model was trained with."
        if len(self) < size:
            cause = f"it has {len(self)} entries, and {weights} needs {size}"
            raise InputError(cause, path=path, remedy=remedy)
        if max(self.end, self.unknown) >= size:
            cause = f"its first {size} entries, which {weights} has, lack {END} or {UNKNOWN}"
            raise InputError(cause, path=path, remedy=remedy)
        return self if size == len(self) else Vocabulary(self.tokens[:size])

    def save(self, path: StrPath) -> None:
        """Write the YAML map."""
        escaped = (_NEEDS_ESCAPE.sub(lambda c: f"\\u{ord(c[0]):04x}", t) for t in self.tokens)
        write_lines(path, (f'"{token}": {index}' for index, token in enumerate(escaped)))


class Segmenting(Protocol):
    """One side of a model: the way between its text and its ids."""

    @property
    def view(self) -> str:
        """Whether that text is raw or tokenised."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    def encode(self, line: str) -> list[int]: ...

    def decode(self, ids: Iterable[int]) -> str: ...

    def join(self, subwords: Sequence[str]) -> str: ...


class Segmenter:
    """Turns tokenised lines into ids and back. Without BPE codes, each token is one unit."""

    view = WORDS

    def __init__(self, vocabulary: Vocabulary, codes: StrPath | None) -> None:
        self.vocabulary = vocabulary
        self._bpe = None if codes is None else Bpe(codes)
        self._longest = max(map(len, vocabulary.tokens))
        self._word = lru_cache(maxsize=1 << 19)(self._encode_word)

    def encode(self, line: str) -> list[int]:
        """The ids of a line's subwords, without the end symbol."""
        return list(chain.from_iterable(map(self._word, split_tokens(line))))

    def decode(self, ids: Iterable[int]) -> str:
        """The tokenised line that these ids spell."""
        return self.join([self.vocabulary.tokens[index] for index in ids])

    def join(self, subwords: Sequence[str]) -> str:
        """The tokenised line that these subwords spell."""
        return join_subwords(subwords)

    def _encode_word(self, word: str) -> tuple[int, ...]:
        known, unknown = self.vocabulary.ids, self.vocabulary.unknown
        if word == END:
            return (unknown,)
        if self._bpe is None:
            return (known.get(word, unknown),)
        return tuple(chain.from_iterable(map(self._spell, self._bpe.encode(word))))

    def _spell(self, subword: str) -> list[int]:
        """A subword's id or, if the vocabulary lacks it, those of its longest known parts."""
        known = self.vocabulary.ids
        text = subword.removesuffix(_CONTINUED)
        ids, start = [], 0
        while start < len(text):
            for stop in range(min(len(text), start + self._longest), start, -1):
                part = subword[start:] if stop == len(text) else text[start:stop] + _CONTINUED
                if part in known and part != END:
                    ids.append(known[part])
                    break
            else:
                ids.append(self.vocabulary.unknown)
            start = stop
        return ids or [self.vocabulary.unknown]


def check_codes(vocabulary: Vocabulary, codes: Path) -> None:
    """Stop if a model has lost its BPE codes, or if ours do not make the vocabulary's subwords.

    Marian's own models come without codes, and read text that was segmented beforehand.
    """
    ours, has_text = codes.with_name("training.json").exists(), codes.with_name("text").is_dir()
    remedy = "Copy the model folder again."
    if not codes.exists():
        continued = sum(token.endswith(_CONTINUED) for token in vocabulary.tokens)
        of_pieces = continued > len(vocabulary) / 20
        if ours + has_text + of_pieces >= 2:
            raise InputError("is missing, and the vocabulary needs it", path=codes, remedy=remedy)
    elif ours:
        pieces = {token.removesuffix(_CONTINUED) for token in vocabulary.tokens} - {END, UNKNOWN}
        unmade = sum(len(piece) > 1 for piece in pieces - Bpe(codes).merged)
        if unmade > len(pieces) / 100:
            raise InputError(
                "is damaged: it does not fit the vocabulary", path=codes, remedy=remedy
            )


def build_vocabulary(
    paths: Sequence[StrPath], codes: StrPath, out: StrPath, min_count: int = 1
) -> None:
    """Write the joint vocabulary of tokenised files, most frequent subword first.

    A subword seen less than ``min_count`` times is left out and spelt with shorter ones, so that
    the output layer spends no time on it.
    """
    words: Counter[str] = Counter()
    for path in paths:
        for line in read_lines(path, "utf-8"):
            words.update(split_tokens(line))
    if not words:
        raise InputError(
            f"there are no words in {', '.join(map(str, paths))}", remedy="Give text to train on."
        )
    bpe = Bpe(codes)
    counts: Counter[str] = Counter()
    for word, count in words.items():
        for subword in bpe.encode(word):
            counts[subword] += count
    for subword, count in list(counts.items()):
        text = subword.removesuffix(_CONTINUED)
        if count < min_count and len(text) > 1:
            for character in text[:-1]:
                counts[character + _CONTINUED] += count
            counts[subword[len(text) - 1 :]] += count
    kept = [token for token in counts if counts[token] >= min_count and token not in (END, UNKNOWN)]
    Vocabulary([END, UNKNOWN, *sorted(kept, key=lambda token: (-counts[token], token))]).save(out)
