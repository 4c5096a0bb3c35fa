"""Steps that run one component, on the blocks and with the code that ``translate`` uses.

Between steps a list is kept exactly, views included: for each block a line of JSON, then arrays.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nmtsmt.core.component import RAW, SUPPLIED, WORDS
from nmtsmt.core.lines import batched, count_lines, read_lines, read_parallel
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import write_nbest
from nmtsmt.core.output import write_bytes, write_lines, write_text
from nmtsmt.core.progress import Progress, silenced
from nmtsmt.nmt.model_text import load_text
from nmtsmt.system.components import Components, gather, shown_to, with_features
from nmtsmt.system.description import BLOCK_LINES, GeneratorSpec, SelectorSpec, Spec
from nmtsmt.system.views import Block, Views

S = TypeVar("S", bound=Spec)
Sources = Mapping[str, Path]
"""A set's source in each view that is needed, the raw one included."""
Files = list[Path]

_ARRAYS = ("offsets", "values", "totals", "origins")


def write_blocks(path: Path, blocks: Iterable[NBest]) -> None:
    """Store a list."""
    with write_bytes(path) as file:
        for block in blocks:
            rest = {name: value for name, value in vars(block).items() if name not in _ARRAYS}
            file.write(json.dumps(rest, ensure_ascii=False, default=list).encode() + b"\n")
            for name in _ARRAYS:
                np.save(file, getattr(block, name))


def read_blocks(path: Path) -> Iterator[NBest]:
    """The blocks that were stored."""
    with path.open("rb") as file:
        while line := file.readline():
            rest = json.loads(line)
            rest["origin_names"] = tuple(rest["origin_names"])
            yield NBest(**rest, **{name: np.load(file) for name in _ARRAYS})


def _views(texts: Mapping[str, Path]) -> Views:
    return Views(lambda view: load_text(view, texts[view]) if view in texts else None)


def load_component(
    threads: int, spec: S, context: dict[str, Any], parts: dict[str, Any]
) -> tuple[Components, S]:
    """What ``Offer.steps`` passes, ready for use."""
    if parts["tuned"]:
        spec = spec.with_settings(json.loads(parts["tuned"].read_bytes()))
    find, views = parts["files"].__getitem__, _views(parts["texts"])
    return Components(find, views, {**context, "threads": threads}), spec


def source_blocks(components: Components, sources: Sources, description: str) -> Iterator[Block]:
    """Blocks of sources under one progress bar, in place of a bar for each block."""
    progress = Progress(description, count_lines(sources[RAW]))
    for number, rows in enumerate(batched(read_parallel(*sources.values()), BLOCK_LINES)):
        known: dict[str, Any] = dict(zip(sources, map(list, zip(*rows, strict=True)), strict=True))
        with silenced():
            yield Block(known[RAW], number * BLOCK_LINES, components.views, known=known)
        progress.advance(len(rows))


def preload(out: Path, threads: int, **component: Any) -> None:
    """Only load it, so that a fault shows before any training."""
    components, spec = load_component(threads, **component)
    components.load(spec)


def generate(out: Path, sources: Sources, only_best: bool, threads: int, **component: Any) -> None:
    """Write one generator's ``list``, and its own ``output``."""
    spec: GeneratorSpec
    components, spec = load_component(threads, **component)

    def lists() -> Iterator[NBest]:
        for block in source_blocks(components, sources, "Translating"):
            block = replace(block, supplied={spec.name: block.known.get(SUPPLIED, ())})
            yield components.generate(spec, block, only_best=only_best)

    write_blocks(out / "list", lists())
    firsts = (block.texts[row] for block in read_blocks(out / "list") for row in block.offsets[:-1])
    write_lines(out / "output", firsts)


def merge_lists(out: Path, lists: Files, texts: dict[str, Path], splices: int) -> None:
    """Write all generators' rows as one list, in each of the views that have ``texts``."""
    views = _views(texts)

    def merged() -> Iterator[NBest]:
        for blocks in zip(*map(read_blocks, lists), strict=True):
            nbest = gather(blocks, splices, views)
            for view in texts:
                nbest = views.completed(nbest, view)
            yield nbest

    write_blocks(out / "list", merged())


def score(out: Path, sources: Sources, nbest: Path, threads: int, **component: Any) -> None:
    """Write one feature's columns, as a list without its text."""
    components, spec = load_component(threads, **component)
    blocks = zip(source_blocks(components, sources, "Scoring"), read_blocks(nbest), strict=True)
    scored = (with_features(rows, block, [components.load(spec)]) for block, rows in blocks)
    write_blocks(out / "list", (replace(s, texts=[""] * len(s.texts), views={}) for s in scored))


def scored_blocks(lists: Iterable[Path]) -> Iterator[NBest]:
    """The merged list, which comes first, with the columns of the others."""
    for nbest, *others in zip(*map(read_blocks, lists), strict=True):
        for columns in others:
            for name in columns.features:
                nbest = nbest.with_feature(name, columns.feature(name))
        yield nbest


def publish_list(out: Path, lists: Files, words: bool) -> None:
    """Write the scored list in Moses' format, and perhaps each row's ``words``."""
    write_nbest(out / "nbest.gz", scored_blocks(lists))
    if words:
        rows = (str(row) for block in read_blocks(lists[0]) for row in block.views[WORDS])
        write_lines(out / "words.gz", rows)


def fit(
    out: Path, sources: Sources, lists: Files, references: Files, threads: int, **component: Any
) -> None:
    """Write the ``settings.json`` that a selector learns. It writes any files that it lacks."""
    files, spec = component["parts"]["files"], component["spec"]
    for place in set(spec.places) - set(files):
        files[place] = out / place
    components, spec = load_component(threads, **component)
    nbest = shown_to(spec, NBest.concatenate(scored_blocks(lists)))
    lines = list(read_lines(sources.get(spec.view, sources[RAW])))
    wanted = [list(read_lines(path)) for path in references]
    learnt = components.load(spec).fit(components.views.shown(nbest, spec.view), lines, wanted)
    write_text(
        out / "settings.json", json.dumps(learnt or {}, default=lambda array: array.tolist())
    )


def select(out: Path, sources: Sources, lists: Files, threads: int, **component: Any) -> None:
    """Write a selector's ``output``."""
    spec: SelectorSpec
    components, spec = load_component(threads, **component)
    blocks = zip(source_blocks(components, sources, "Choosing"), scored_blocks(lists), strict=True)
    chosen = (components.select(spec, shown_to(spec, rows), block) for block, rows in blocks)
    write_lines(out / "output", (text for texts in chosen for text in texts))
