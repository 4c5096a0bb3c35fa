"""A step's sources, in the blocks that ``translate`` uses."""

from collections.abc import Iterator
from pathlib import Path

from nmtsmt.core.lines import count_lines, read_lines
from nmtsmt.core.progress import Progress, silenced
from nmtsmt.system.translator import in_blocks


def tracked_blocks(source: Path, description: str) -> Iterator[tuple[list[str], int]]:
    """Blocks of sources under one progress bar, in place of a bar for each block."""
    progress = Progress(description, count_lines(source))
    for block, first_id in in_blocks(read_lines(source)):
        with silenced():
            yield block, first_id
        progress.advance(len(block))
