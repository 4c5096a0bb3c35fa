"""A list file beside the text that it translates, a block of segments at a time."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice

from nmtsmt.checks.checks import Checks
from nmtsmt.core.languages import language_pair
from nmtsmt.core.lines import StrPath, check_one_stdin
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest_blocks
from nmtsmt.core.progress import Progress, silenced
from nmtsmt.core.segments import side_by_side
from nmtsmt.core.shard import Lines, Shard, shard_lines
from nmtsmt.selection.conversion import BesideRaw, form_checked
from nmtsmt.selection.screening import Batch, Languages, screen
from nmtsmt.text.raw import raw_beside, raw_rows

Blocks = Generator[tuple[NBest, list[str]], None, None]


@contextmanager
def sourced_blocks(
    nbest: StrPath,
    source: StrPath,
    shard: Shard | None,
    segments: int,
    form: str | None = None,
    check_form: bool = True,
    language: str | None = None,
    say: bool = True,
) -> Iterator[Blocks]:
    """A shard's blocks with their sources, under one progress bar. The source is checked first.

    With ``check_form``, tokens in the source of a raw list become raw text of its ``language``.
    With ``say``, the list is reported as converted if it needs that.
    """
    check_one_stdin([nbest, source])

    def blocks(sources: Lines) -> Blocks:
        progress = Progress("Scoring", sources.size)
        ids = range(sources.first_id, sources.first_id + (sources.size or 0))
        whole = read_nbest_blocks(nbest, segments, expected=sources.total, source=source, form=form)
        whole = form_checked(whole, nbest, say) if check_form else whole
        raw = BesideRaw(source, language)
        # All of the list is read, so that each shard meets any fault.
        for block in filter(len, (part.within(ids) for part in whole) if shard else whole):
            lines = raw(list(islice(sources.lines, len(block))), block.form if check_form else None)
            with silenced():
                yield block, lines
            progress.advance(len(block))

    with shard_lines(source, shard) as sources, closing(blocks(sources)) as stream:
        yield stream


def raw_blocks(blocks: Blocks, languages: Languages) -> Blocks:
    """The blocks and their sources as raw text."""
    source, target = language_pair(languages)
    for block, sources in blocks:
        yield raw_rows(block, target), list(raw_beside(sources, block.form, source))


def checked_blocks(blocks: Blocks, checks: Checks | None) -> Blocks:
    """The blocks with only the rows that may be chosen."""
    batches = (Batch(block, side_by_side({}, sources)) for block, sources in blocks)
    for batch in screen(batches, checks):
        yield batch.passing().nbest, batch.sources or []
