"""MBR over files of any size: a few segments are in memory at a time."""

import json
import logging
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import is_pipe
from nmtsmt.core.progress import Progress
from nmtsmt.core.segments import Segment, format_output
from nmtsmt.core.shard import Shard
from nmtsmt.selection.inputs import CandidateFiles
from nmtsmt.selection.mbr.decision import Mbr

_log = logging.getLogger(__name__)

_MAX_SEGMENTS_PER_BATCH = 256
_SEGMENTS_PER_READ = 64


def plan_segments(files: CandidateFiles, shard: Shard | None = None) -> range | None:
    """Check the files to their ends, so that a fault stops the run before any work or output.

    Returns the segments to do, or None if a pipe keeps them from being counted.
    """
    if any(map(is_pipe, files.paths)):
        if shard:
            raise InputError("a pipe cannot be cut into shards", remedy="Save it to a file.")
        return None
    return (shard or Shard()).of(sum(1 for _ in _segments(files)))


def output_lines(
    mbr: Mbr, files: CandidateFiles, planned: range | None, *, with_scores: bool = False
) -> Iterator[str]:
    """Yield a line for each planned segment: its best candidate, or a JSON record with it."""
    segments, line, jsonl = _segments(files), 1, files.jsonl
    if planned is not None:
        segments, line = islice(segments, planned.start, planned.stop), planned.start + 1
    progress = Progress("Selecting", None if planned is None else len(planned))
    for batch in _batches(segments, mbr.batch_rows):
        lists = [[text for text in segment.outputs if text is not None] for segment in batch]
        sources = None if files.source is None else [segment.source or "" for segment in batch]
        scored = mbr.scores(lists, sources, first_line=line)
        for segment, texts, scores in zip(batch, lists, scored, strict=True):
            if not texts:
                _log.warning("no system has id %r, so its output is empty", segment.id)
            best = texts[scores.argmax()] if texts else ""
            if with_scores:
                yield _record(segment, best, scores)
            else:
                yield format_output(segment, best, jsonl=jsonl)
        line += len(batch)
        progress.advance(len(batch))


def _segments(files: CandidateFiles) -> Iterator[Segment]:
    """Their ``outputs`` are the lists' rows and then the systems', None for an absent one."""
    for nbest, segments in files.batches(_SEGMENTS_PER_READ):
        for texts, segment in zip(nbest.lists(), segments, strict=True):
            listed = len(texts) - sum(text is not None for text in segment.outputs)
            yield Segment(segment.id, segment.source, (), (*texts[:listed], *segment.outputs))


def _batches(segments: Iterable[Segment], rows: int) -> Iterator[list[Segment]]:
    batch: list[Segment] = []
    held = 0
    for segment in segments:
        batch.append(segment)
        held += len(segment.outputs)
        if held >= rows or len(batch) == _MAX_SEGMENTS_PER_BATCH:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _record(segment: Segment, best: str, scores: np.ndarray) -> str:
    values = iter(scores.round(6).tolist())
    present = [n for n, text in enumerate(segment.outputs) if text is not None]
    record = {
        "id": segment.id,
        "text": best,
        "index": present[scores.argmax()] if present else None,
        "scores": [None if text is None else next(values) for text in segment.outputs],
    }
    return json.dumps(record, ensure_ascii=False)
