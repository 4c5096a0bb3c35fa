"""All generators' rows as one list of tokens, with the text that each row came with."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np

from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest_blocks
from nmtsmt.features.base import Feature, add_features
from nmtsmt.selection.merge import merge
from nmtsmt.selection.splice import splices
from nmtsmt.system.description import BLOCK_LINES, SPLICE
from nmtsmt.text.processor import TextProcessor


@dataclass(frozen=True)
class Pool:
    """A tokenised list. ``originals`` has each row's raw text, or "" if it came as tokens."""

    nbest: NBest
    originals: Sequence[str]

    def printed(self, rows: Sequence[int], target: TextProcessor) -> list[str]:
        """The raw text of some rows: their own if they have one, or else detokenised."""
        texts = self.nbest.texts
        tokens = list(dict.fromkeys(texts[row] for row in rows if not self.originals[row]))
        decoded = dict(zip(tokens, target.decode(tokens), strict=True))
        return [self.originals[row] or decoded[texts[row]] for row in rows]

    def scored_raw(self, sources: Sequence[str], feature: Feature, target: TextProcessor) -> NBest:
        """The list with a feature that reads raw text, as ``sources`` is."""
        raw = replace(self.nbest, texts=self.printed(range(len(self.originals)), target))
        return replace(add_features(raw, sources, [feature]), texts=self.nbest.texts)


def gather(
    lists: Mapping[str, NBest], splice_limit: int, raw: Collection[str], target: TextProcessor
) -> Pool:
    """Merge the generators' lists, of which those named in ``raw`` are not tokenised yet."""
    tokenized = {
        name: replace(nbest, texts=list(target.encode(nbest.texts))) if name in raw else nbest
        for name, nbest in lists.items()
    }
    merged = merge_bare(tokenized, splice_limit)
    originals = np.full(len(merged.texts), "", object)
    for name in raw:
        originals[merged.origins == merged.origin_names.index(name)] = list(lists[name].texts)
    return Pool(merged, originals.tolist())


def merge_bare(lists: Mapping[str, NBest], splice_limit: int) -> NBest:
    """Merge tokenised lists without their own scores: features cover every row instead.

    Splices put spans of the other generators' hypotheses into the first one's translation.
    """
    bare = {
        name: replace(nbest, features={}, values=nbest.matrix({}), origin_names=(name,))
        for name, nbest in lists.items()
    }
    if splice_limit:
        segments = zip(*(nbest.lists() for nbest in lists.values()), strict=True)
        variants = [splices(own[0], chain(*others), splice_limit) for own, *others in segments]
        bare[SPLICE] = NBest.from_lists(variants, first_id=next(iter(lists.values())).first_id)
    return merge(bare)


def read_pools(nbest: Path, originals: Path | None) -> Iterator[Pool]:
    """A run's list in blocks. ``originals`` has a line for each row, if any row came raw."""
    lines = read_lines(originals, "utf-8") if originals else repeat("")
    for block in read_nbest_blocks(nbest, BLOCK_LINES, encoding="utf-8"):
        yield Pool(block, list(islice(lines, len(block.texts))))
