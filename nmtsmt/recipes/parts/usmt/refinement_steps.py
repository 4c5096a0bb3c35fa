"""Steps that make synthetic parallel text, and tables from it."""

import logging
import random
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from nmtsmt.core.lines import batched, count_lines, read_lines
from nmtsmt.core.output import write_lines, write_text
from nmtsmt.core.progress import Progress, silenced
from nmtsmt.smt.engine import engine_named
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import EngineName, TrainingSettings
from nmtsmt.usmt.model import UsmtDecoder
from nmtsmt.usmt.refinement import select_pairs

logger = logging.getLogger(__name__)

_BLOCK_LINES = 10_000


def sample_lines(
    out: Path, text: Path, lines: int, shards: int, max_length: int, seed: str
) -> None:
    """Deal random lines into files named by number. A short text gives all of its lines."""

    def usable() -> Iterator[str]:
        return (line for line in read_lines(text) if line.count(" ") < max_length)

    total = sum(1 for _ in usable())
    chosen = set(random.Random(seed).sample(range(total), min(lines, total)))
    sample = (line for number, line in enumerate(usable()) if number in chosen)
    for shard in range(shards):
        write_lines(out / str(shard), islice(sample, -(-len(chosen) // shards)))


def translate_shard(
    out: Path, model: Path, text: Path, spellings: int, search: SearchSettings, threads: int
) -> None:
    """Translate tokens to tokens."""
    decoder = UsmtDecoder(model, spellings)
    progress = Progress("Translating", count_lines(text))

    def translations() -> Iterator[str]:
        for block in batched(read_lines(text), _BLOCK_LINES):
            with silenced():
                lists = decoder.decode(block, search, threads=threads)
            progress.advance(len(block))
            yield from lists.texts

    write_lines(out / "tokens", translations())


def join_shards(out: Path, real: list[list[Path]], translated: list[list[Path]]) -> None:
    """Write one parallel text: the first language's real lines, then the second's."""
    sides = {"source": [*real[0], *translated[1]], "target": [*translated[0], *real[1]]}
    for name, files in sides.items():
        write_lines(out / name, chain.from_iterable(map(read_lines, files)))
    write_text(out / "real-sources", str(sum(map(count_lines, real[0]))))


def refine_tables(
    out: Path,
    corpus: Path,
    alignment: Path,
    backwards: bool,
    method: str,
    min_count: int,
    backed_off: bool,
    settings: TrainingSettings,
    threads: int,
    engine: EngineName,
) -> None:
    """Write one direction's phrase and reordering tables."""
    boundary = int((corpus / "real-sources").read_text())
    sides = [corpus / "source", corpus / "target"]
    real_source, real_target = slice(0, boundary), slice(boundary, None)
    if backwards:
        sides.reverse()
        real_source, real_target = real_target, real_source
    with TemporaryDirectory() as name:

        def train(part: str, lines: slice) -> Path:
            (folder := Path(name, part)).mkdir()
            source, target, links = files = [folder / n for n in ("source", "target", "links")]
            for file, whole in zip(files, (*sides, alignment), strict=True):
                write_lines(file, islice(read_lines(whole), lines.start, lines.stop))
            engine_named(engine).write_tables(source, target, links, folder, settings, threads)
            return folder

        tables = train("main", slice(None) if method == "pooled" else real_target)
        forward = train("forward", real_source) if method == "joint" else None
        logger.info("Kept %d pairs.", select_pairs(tables, forward, out, min_count, backed_off))
