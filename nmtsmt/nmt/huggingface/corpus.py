"""Raw parallel text as a pretrained model's subword ids."""

import logging
from array import array
from collections.abc import Iterator

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, batched, read_parallel
from nmtsmt.core.progress import track
from nmtsmt.nmt.corpus import Bitext
from nmtsmt.nmt.huggingface.model import HuggingFaceModel

logger = logging.getLogger(__name__)

_PAIRS_PER_CALL = 1000

Ids = list[list[int]]


class Pairs(Bitext):
    """The pairs that a model can learn from, each side as the model reads it.

    Blank, long and lopsided pairs are left out. So are translations that the tokeniser cannot
    spell: they would teach the unknown symbol, which a search never writes.
    """

    def __init__(
        self,
        model: HuggingFaceModel,
        files: tuple[StrPath, StrPath],
        name: str,
        max_length: int,
        max_ratio: float,
    ) -> None:
        ids, lengths, total = array("i"), array("i"), 0
        # What the model adds to every source: a prefix or tag, and the end symbol.
        added = len(model.tokenizer(model.direction.source_prefix.strip())["input_ids"])
        for source, target in _encoded(model, files):
            total += 1
            shorter, longer = sorted((len(source) - added, len(target)))
            if (
                shorter > 0
                and longer <= min(max_length, max_ratio * shorter)
                and len(source) <= model.max_source
                and len(target) <= model.max_target
                and model.tokenizer.unk_token_id not in target
            ):
                ids.extend([*source, *target, model.tokenizer.eos_token_id])
                lengths.extend((len(source), len(target) + 1))
        kept = len(lengths) // 2
        if not kept:
            raise InputError(
                f"no {name} pair has 1 to {max_length} subwords a side "
                "and a translation that the pretrained model can spell",
                remedy="Choose a model that knows the language, or raise fine_tune.max_length.",
            )
        level = logging.WARNING if kept < total / 2 else logging.INFO
        logger.log(level, "fine-tuning can use %d of %d %s pairs", kept, total, name)
        super().__init__(np.frombuffer(ids, np.intc), lengths)

    def batch(self, pairs: np.ndarray) -> tuple[Ids, Ids]:
        """The sources and the targets of some pairs."""

        def side(index: int) -> Ids:
            spans = zip(self._starts[pairs, index], self.lengths[pairs, index], strict=True)
            return [self.ids[start : start + length].tolist() for start, length in spans]

        return side(0), side(1)


def _encoded(
    model: HuggingFaceModel, files: tuple[StrPath, StrPath]
) -> Iterator[tuple[list[int], list[int]]]:
    pairs = track(read_parallel(*files, encoding="utf-8"), "Splitting into subwords")
    for block in batched(pairs, _PAIRS_PER_CALL):
        sources = model.tokenizer([model.direction.source_prefix + pair[0] for pair in block])
        targets = model.tokenizer(text_target=[pair[1] for pair in block], add_special_tokens=False)
        yield from zip(sources["input_ids"], targets["input_ids"], strict=True)
