"""Reranking a list file with a trained model."""

from collections.abc import Iterator
from itertools import islice

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import format_nbest, read_nbest_blocks
from nmtsmt.core.progress import Progress
from nmtsmt.core.shard import Lines, Shard, blocks_within, shard_lines
from nmtsmt.core.spool import write_whole
from nmtsmt.features.base import add_features
from nmtsmt.selection.drnmt.model import Drnmt, read_description
from nmtsmt.selection.drnmt.weights import ListWeights


def apply_to(
    out: StrPath,
    folder: StrPath,
    nbest: StrPath,
    source: StrPath,
    shard: Shard | None = None,
    *,
    feature: bool = False,
    threads: int = 1,
) -> None:
    """Write each segment's best text or, as a ``feature``, the list with DrNMT's score added."""
    if str(nbest) == str(source) == "-":
        raise InputError("only one file can be standard input", remedy="Save the other.")
    _, weights = read_description(folder)
    with shard_lines(source, shard) as sources:
        blocks = _scored(Drnmt.load(folder, threads), nbest, source, sources, shard)
        chosen = (_best_lines(block, weights, nbest) for block in blocks)
        write_whole(out, format_nbest(blocks) if feature else chosen)


def _scored(
    model: Drnmt, nbest: StrPath, source: StrPath, sources: Lines, shard: Shard | None
) -> Iterator[NBest]:
    progress = Progress("Scoring", sources.size)
    whole = read_nbest_blocks(nbest, expected=sources.total, source=source)
    for block in blocks_within(whole, shard.of(sources.total or 0)) if shard else whole:
        yield add_features(block, list(islice(sources.lines, len(block))), [model])
        progress.advance(len(block))


def _best_lines(block: NBest, weights: ListWeights, path: StrPath) -> bytes:
    if len(block.origin_names) > 1:
        raise InputError(
            "it is merged from several lists, whose own scores cannot be compared",
            path=path,
            remedy="Rerank each list alone, or add --feature and use tune and rerank.",
        )
    return "".join(f"{block.texts[row]}\n" for row in weights.best_rows(block).tolist()).encode()
