"""Raw text in, detokenised n-best lists out, a block at a time."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nmtsmt.core.lines import StrPath, batched
from nmtsmt.core.nbest import NBest
from nmtsmt.text.processor import TextPair

logger = logging.getLogger(__name__)

_LINES_PER_BLOCK = 500


def find_text_pair(model: StrPath) -> TextPair | None:
    """The text processing in a model's folder, if it has any."""
    folder = (Path(model) if Path(model).is_dir() else Path(model).parent) / "text"
    if folder.is_dir():
        return TextPair.load(folder)
    logger.info("There is no %s, so input and output are tokenised text", folder)
    return None


def generate_blocks(
    lines: Iterable[str], text: TextPair | None, search: Callable[[Sequence[str], int], NBest]
) -> Iterator[NBest]:
    """Apply ``search`` to each block's tokenised lines and the id of its first."""
    for number, block in enumerate(batched(lines, _LINES_PER_BLOCK)):
        nbest = search(
            list(text.source.encode(block)) if text else block, number * _LINES_PER_BLOCK
        )
        if text:
            distinct = list(dict.fromkeys(nbest.texts))
            raw = dict(zip(distinct, text.target.decode(distinct), strict=True))
            nbest = replace(nbest, texts=[raw[tokens] for tokens in nbest.texts])
        yield nbest
