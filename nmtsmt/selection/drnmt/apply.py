"""Reranking a list file with a trained model."""

from functools import partial

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import format_nbest
from nmtsmt.core.shard import Shard
from nmtsmt.core.spool import write_whole
from nmtsmt.nmt.settings import Device
from nmtsmt.selection.drnmt.model import Drnmt, read_description
from nmtsmt.selection.drnmt.weights import FEATURE, ListWeights
from nmtsmt.selection.sourced import sourced_blocks

_BLOCK_LINES = 128


def apply_to(
    out: StrPath,
    folder: StrPath,
    nbest: StrPath,
    source: StrPath,
    shard: Shard | None = None,
    *,
    feature: bool = False,
    threads: int = 1,
    device: Device = "auto",
) -> None:
    """Write each segment's best text or, as a ``feature``, the list with DrNMT's score added."""
    _, weights = read_description(folder)
    with sourced_blocks(nbest, source, shard, _BLOCK_LINES) as blocks:
        model = Drnmt.load(folder, threads, device)
        scored = (
            block.with_feature(FEATURE, block.by_distinct_text(partial(model.score, sources)))
            for block, sources in blocks
        )
        chosen = (_best_lines(block, weights, nbest) for block in scored)
        write_whole(out, format_nbest(scored) if feature else chosen)


def _best_lines(block: NBest, weights: ListWeights, path: StrPath) -> bytes:
    if len(block.origin_names) > 1:
        raise InputError(
            "it is merged from several lists, whose own scores cannot be compared",
            path=path,
            remedy="Rerank each list alone, or add --feature and use tune and rerank.",
        )
    return "".join(f"{block.texts[row]}\n" for row in weights.best_rows(block).tolist()).encode()
