"""MBR over files of any size: a few segments are in memory at a time."""

import json
import logging
from collections.abc import Iterable, Iterator

import numpy as np

from nmtsmt.checks.checks import Checks, eligible
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import is_pipe
from nmtsmt.core.progress import Progress
from nmtsmt.core.segments import Segment, format_output
from nmtsmt.core.shard import Shard
from nmtsmt.selection.inputs import CandidateFiles
from nmtsmt.selection.mbr.decision import Mbr
from nmtsmt.selection.screening import screen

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
    return (shard or Shard()).of(sum(len(b.segments) for b in files.batches(_SEGMENTS_PER_READ)))


def output_lines(
    mbr: Mbr,
    files: CandidateFiles,
    planned: range | None,
    checks: Checks | None = None,
    *,
    with_scores: bool = False,
) -> Iterator[str]:
    """Yield a line for each planned segment: its best candidate, or a JSON record with it."""
    segments, line = _segments(files, planned, checks), planned.start + 1 if planned else 1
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
                yield format_output(segment, best, jsonl=files.jsonl)
        line += len(batch)
        progress.advance(len(batch))


def _segments(
    files: CandidateFiles, planned: range | None, checks: Checks | None
) -> Iterator[Segment]:
    """Their ``outputs`` are the lists' rows and then the systems'; None if absent or set aside."""
    for nbest, segments in screen(files.batches(_SEGMENTS_PER_READ), checks, planned):
        kept: list[str | None] = [None] * len(nbest.texts)
        for row in eligible(nbest, nbest.row_flags).tolist():
            kept[row] = nbest.texts[row]
        for number, segment in enumerate(segments):
            texts = kept[nbest.rows(number)]
            pairs = reversed([*zip(files.systems, segment.outputs, strict=True)])
            outputs = {name: texts.pop() for name, text in pairs if text is not None}
            yield Segment(
                segment.id, segment.source, (), (*texts, *map(outputs.get, files.given_systems))
            )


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
