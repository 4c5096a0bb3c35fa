"""How much text a recipe has, judged from the start of each file."""

import gzip
import lzma
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.pipeline.step import Step, map_inputs
from nmtsmt.recipes.wmt_sets import columns_of, is_unwrapping

_SAMPLE_BYTES = 4 << 20
_BYTES_PER_WORD = 6
_WORDS_PER_PAIRED_LINE = 15
# The share of a file of pairs that is one language's text.
_SHARE_OF_ONE_SIDE = 0.35


@dataclass(frozen=True)
class Size:
    """An amount of text in one language. A word is six bytes, whatever the script."""

    lines: float = 0
    words: float = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(self.lines + other.lines, self.words + other.words)

    def of_lines(self, lines: float) -> Self:
        """So many lines of the same length."""
        return type(self)(max(lines, 0), max(lines, 0) * self.words / max(self.lines, 1))

    def first(self, lines: float) -> Self:
        """At most so many of these lines."""
        return self.of_lines(min(lines, self.lines))


Sizes = defaultdict[str, Size]
"""By ``NAME.LANG``. What is absent has no size."""

_DEMO = {"train": 3300, "dev": 300, "test": 300, "mono": 1000}


def sizes_of(data: Step, languages: tuple[str, str]) -> Sizes:
    """The sizes of what the step ``data`` will write."""
    sizes: Sizes = defaultdict(Size)
    if is_unwrapping(data):
        texts = zip(data.settings["names"], TextFiles().columns(columns_of(data)), strict=True)
        for name, lines in texts:
            lengths = [len(line.encode()) + 1 for line in lines]
            sizes[name] = Size(len(lengths), sum(lengths) / _BYTES_PER_WORD)
        return sizes
    both = {} if data.user_paths else {name: Size(n, 8 * n) for name, n in _DEMO.items()}
    files = map_inputs(data.inputs, lambda path: _measure(Path(str(path))))
    sizes.update(zip(data.settings.get("names", ()), files.get("files", ()), strict=True))
    for name, parts in files.get("paired", {}).items():
        words = sum(part.words for part in parts) * _SHARE_OF_ONE_SIDE
        both[name] = Size(words / _WORDS_PER_PAIRED_LINE, words)
    for name, lines in data.settings.get("sizes", {}).items():
        both[name] = both["train"].first(lines or min(both["train"].lines / 10, 2000))
    sizes.update({f"{name}.{code}": size for name, size in both.items() for code in languages})
    return sizes


def _measure(path: Path) -> Size:
    # A damaged file is reported by the step that reads it.
    with path.open("rb") as raw, suppress(OSError, EOFError, lzma.LZMAError, zlib.error):
        unpack = {".gz": gzip.open, ".xz": lzma.open}.get(path.suffix)
        sample = (unpack(raw, "rb") if unpack else raw).read(_SAMPLE_BYTES)  # type: ignore[operator]
        scale = path.stat().st_size / max(raw.tell(), 1)
        return Size(sample.count(b"\n") * scale, len(sample) * scale / _BYTES_PER_WORD)
    return Size()
