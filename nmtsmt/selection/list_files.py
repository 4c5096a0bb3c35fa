"""Merging, tuning and reranking from files to files. Lists are ``FILE`` or ``NAME=FILE``."""

from collections.abc import Iterator, Sequence
from itertools import islice

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import MAX_OVERRUN, StrPath, count_on, is_pipe, read_parallel
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import format_nbest
from nmtsmt.core.nbest_rows import Rows
from nmtsmt.core.progress import Progress
from nmtsmt.core.shard import Shard, blocks_within
from nmtsmt.core.spool import write_whole
from nmtsmt.core.weights import claim_weights, read_weights, write_weights
from nmtsmt.metrics import metric_named
from nmtsmt.metrics.statistics import References
from nmtsmt.selection.merge import merge_blocks, merge_files, name_lists
from nmtsmt.selection.rerank import rerank_blocks, tune
from nmtsmt.tuning import OPTIMIZERS


def merge_to(out: StrPath, lists: Sequence[StrPath], shard: Shard | None = None) -> None:
    """Write the merged list."""
    write_whole(out, format_nbest(_blocks(lists, shard, "Merging")))


def rerank_to(
    out: StrPath, lists: Sequence[StrPath], weights: StrPath, shard: Shard | None = None
) -> None:
    """Write each segment's best candidate."""
    texts = rerank_blocks(_blocks(lists, shard, "Reranking"), read_weights(weights))
    write_whole(out, (f"{text}\n".encode() for text in texts))


def tune_to(
    out: StrPath,
    lists: Sequence[StrPath],
    references: Sequence[StrPath],
    *,
    optimizer: str = "kbmira",
    metric: str = "bleu",
    tokenize: str = "13a",
    start: StrPath | None = None,
    seed: int = 0,
    threads: int | None = None,
    force: bool = False,
) -> None:
    """Write the weights that ``tune`` finds."""
    # A wrong name or a missing tokeniser should stop this before the long read.
    OPTIMIZERS.get(optimizer)
    scorer = metric_named(metric, tokenize)
    claim_weights(out, [*name_lists(lists).values(), *references, start], force=force)
    nbest, lines = read_with_references(lists, references)
    weights = tune(
        nbest,
        lines,
        optimizer=optimizer,
        metric=scorer,
        start=None if start is None else read_weights(start, nbest.features),
        seed=seed,
        threads=threads or available_cpus(),
    )
    write_weights(out, weights, force=force)


def read_with_references(
    lists: Sequence[StrPath], references: Sequence[StrPath]
) -> tuple[NBest, References]:
    """The merged list, and the lines of references that are as long.

    The references are read as far as the lists go, so that neither runs on far past the other.
    """
    rest = read_parallel(*references)
    rows = list(islice(rest, MAX_OVERRUN))
    if not rows:
        raise InputError("it is empty", path=references[0], remedy="Tuning needs references.")
    remedy = "Give the references that the lists were made for."
    overrun = 0

    def keep_up(batch: Rows, path: StrPath) -> None:
        nonlocal overrun
        rows.extend(islice(rest, max(int(batch.ids.max()) + 1 - len(rows), 0)))
        beyond = (batch.ids >= len(rows)).nonzero()[0]
        if (overrun := overrun + len(beyond)) > MAX_OVERRUN:
            row = beyond[0]
            raise InputError(
                f"id {batch.ids[row]} has no reference: {references[0]} has {len(rows)} lines",
                path=path,
                line=int(batch.lines[row]),
                remedy=remedy,
            )

    nbest = merge_files(name_lists(lists), check=keep_up)
    if (count := count_on(len(rows), rest)) != len(nbest):
        fault = "candidates" if len(nbest) <= len(rows) else "reference"
        raise InputError(
            f"id {min(len(nbest), len(rows))} has no {fault}: there are {len(nbest)} segments "
            f"in {', '.join(map(str, lists))} and {count} lines in {references[0]}",
            remedy=remedy,
        )
    return nbest, list(zip(*rows, strict=True))


def _blocks(lists: Sequence[StrPath], shard: Shard | None, description: str) -> Iterator[NBest]:
    files = name_lists(lists)
    blocks = merge_blocks(files)
    if shard:
        for pipe in filter(is_pipe, files.values()):
            raise InputError("a pipe cannot be cut into shards", path=pipe, remedy="Save it first.")
        blocks = blocks_within(merge_blocks(files), shard.of(sum(map(len, blocks))))
    progress = Progress(description)
    for block in blocks:
        yield block
        progress.advance(len(block))
