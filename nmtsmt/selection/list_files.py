"""Merging, tuning and reranking from files to files."""

from collections import deque
from collections.abc import Iterator

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, is_pipe
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import check_name, format_nbest
from nmtsmt.core.progress import Progress
from nmtsmt.core.segments import Segment, format_output
from nmtsmt.core.shard import Shard, blocks_within
from nmtsmt.core.spool import write_whole
from nmtsmt.core.weights import claim_weights, read_weights, write_weights
from nmtsmt.metrics import metric_named
from nmtsmt.metrics.statistics import References
from nmtsmt.selection.inputs import Batch, CandidateFiles
from nmtsmt.selection.rerank import check_complete, rerank_blocks, tune
from nmtsmt.tuning import OPTIMIZERS


def merge_to(out: StrPath, files: CandidateFiles, shard: Shard | None = None) -> None:
    """Write the merged list."""
    write_whole(out, format_nbest(batch.nbest for batch in _batches(files, shard, "Merging")))


def rerank_to(
    out: StrPath, files: CandidateFiles, weights: StrPath, shard: Shard | None = None
) -> None:
    """Write each segment's best candidate; as JSON Lines if any input is."""
    waiting: deque[Segment] = deque()

    def blocks() -> Iterator[NBest]:
        for nbest, segments in _batches(files, shard, "Reranking"):
            waiting.extend(segments)
            yield nbest

    texts, jsonl = rerank_blocks(blocks(), read_weights(weights)), files.jsonl
    lines = (format_output(waiting.popleft(), text, jsonl=jsonl) for text in texts)
    write_whole(out, (f"{line}\n".encode() for line in lines))


def tune_to(
    out: StrPath,
    files: CandidateFiles,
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
    claim_weights(out, [*files.paths, start], force=force)
    nbest, lines = read_with_references(files)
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


def read_with_references(files: CandidateFiles) -> tuple[NBest, References]:
    """The merged list, and the lines of each reference translation."""
    nbest, segments = files.whole()
    check_complete(nbest)
    for name in (*nbest.origin_names, *nbest.features):
        check_name(name)
    return nbest, list(zip(*(segment.references for segment in segments), strict=True))


def _batches(files: CandidateFiles, shard: Shard | None, description: str) -> Iterator[Batch]:
    ids = None
    if shard:
        for pipe in filter(is_pipe, files.paths):
            raise InputError("a pipe cannot be cut into shards", path=pipe, remedy="Save it first.")
        ids = shard.of(sum(len(batch.segments) for batch in files.batches()))
    progress = Progress(description)
    for whole, segments in files.batches():
        check_complete(whole)
        for block in [whole] if ids is None else blocks_within([whole], ids):
            yield Batch(block, segments[block.first_id - whole.first_id :][: len(block)])
            progress.advance(len(block))
