"""Steps that run one component, on the blocks and with the code that ``translate`` uses.

Lists are of sentences. Those are joined into lines for outputs, for fitting and for publishing.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice, starmap
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nmtsmt.checks.checks import eligible, flag_names
from nmtsmt.core.component import CONTEXT, RAW
from nmtsmt.core.lines import count_lines, read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.core.output import write_lines, write_parallel, write_text
from nmtsmt.core.progress import Progress, silenced
from nmtsmt.llm.endpoints import Endpoints
from nmtsmt.llm.settings import Endpoint
from nmtsmt.nmt.model_text import load_text
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.parts.stored_lists import left_out, read_blocks, scored_blocks, write_blocks
from nmtsmt.system.components import Components, allowed, gather, with_features
from nmtsmt.system.description import GeneratorSpec, SelectorSpec, Spec
from nmtsmt.system.fidelity import Fidelity
from nmtsmt.system.views import Block, Views, in_blocks
from nmtsmt.text.faithful import Split
from nmtsmt.text.known.glossary import Glossary
from nmtsmt.text.known.memory import Memory

S = TypeVar("S", bound=Spec)
Files = list[Path]
Json = dict[str, Any]


def _views(texts: Mapping[str, Path]) -> Views:
    return Views(lambda view: load_text(view, texts[view]) if view in texts else None)


def load_component(
    threads: int,
    spec: S,
    context: Json,
    parts: Json,
    endpoint: Endpoint | None = None,
    dry_run: bool = False,
    **splitting: Any,
) -> tuple[Components, S]:
    """What ``Offer.steps`` passes, ready for use."""
    if parts["tuned"]:
        spec = spec.with_settings(json.loads(parts["tuned"].read_bytes()))
    find, views = parts["files"].__getitem__, _views(parts["texts"])
    given = {key: value for key, value in context.items() if key in CONTEXT} | {"threads": threads}
    if endpoint:
        given["llm_endpoints"] = endpoints = Endpoints({spec.name: endpoint}, dry_run)
        endpoints.require([spec.name])
    return Components(find, views, given, fidelity=fidelity_of(context, **splitting)), spec


def fidelity_of(
    context: Json,
    whole_lines: bool = False,
    known: Mapping[str, Path] | None = None,
    near_match: float | None = None,
) -> Fidelity:
    """That of the model which a run makes. ``known`` may have its glossary, memory and symbols."""
    kept = {key: value for key, value in context.items() if key != "seed"}
    if known and "glossary" in known:
        kept["glossary"] = Glossary.load(known["glossary"])
    if known and "memory" in known:
        kept["memories"] = [Memory.load(known["memory"])]
    if known and "symbols" in known:
        kept["symbols"] = json.loads(known["symbols"].read_bytes())
    return Fidelity(**kept, whole_lines=whole_lines, near_match=near_match)


def line_blocks(components: Components, source: Path) -> Iterator[Block]:
    """Blocks of raw lines under one progress bar, in place of a bar for each block."""
    progress = Progress("Translating", count_lines(source))
    for lines, first_id in in_blocks(read_lines(source)):
        with silenced():
            yield Block(lines, first_id, components.views)
        progress.advance(len(lines))


def splits(fidelity: Fidelity, source: Path) -> Iterator[Split]:
    """A set's blocks of lines, as the segments that selectors choose for."""
    return starmap(fidelity.split, in_blocks(read_lines(source)))


def line_lists(fidelity: Fidelity, source: Path, chunks: Iterable[NBest]) -> Iterator[NBest]:
    """The lists of a set's lines, from those of its chunks."""
    stream = iter(chunks)
    return (split.join(stream) for split in splits(fidelity, source))


def with_sources(
    components: Components, merged: Path, lists: Iterable[NBest], description: str
) -> Iterator[tuple[NBest, Block]]:
    """Each chunk's list with its sources, which lie in every view beside the ``merged`` list."""
    progress = Progress(description, count_lines(merged / f"source.{RAW}", "utf-8"))
    files = {path.suffix[1:]: path for path in merged.glob("source.*")}
    streams = {view: map(json.loads, read_lines(path, "utf-8")) for view, path in files.items()}
    for nbest in lists:
        known: Json = {view: list(islice(lines, len(nbest))) for view, lines in streams.items()}
        with silenced():
            yield nbest, Block(known[RAW], nbest.first_id, components.views, known=known)
        progress.advance(len(nbest))


def write_output(out: Path, fidelity: Fidelity, source: Path, chunks: Iterable[NBest]) -> None:
    """Write a system's ``output``, and the ``flags`` of each of its lines."""
    stream = iter(chunks)
    lines = (split.output(stream) for split in splits(fidelity, source))
    rows = (row for block in lines for row in zip(block.texts, block.row_flags, strict=True))
    named = ((text, " ".join(flag_names(int(flags)))) for text, flags in rows)
    write_parallel([out / "output", out / "flags"], named)


def preload(out: Path, threads: int, **component: Any) -> None:
    """Only load it, so that a fault shows before any training."""
    components, spec = load_component(threads, **component)
    components.load(spec)


def generate(
    out: Path, source: Path, supplied: Path | None, only_best: bool, threads: int, **component: Any
) -> None:
    """Write one generator's ``list``, and its own output."""
    spec: GeneratorSpec
    components, spec = load_component(threads, **component)
    fidelity, given = components.fidelity, iter(read_lines(supplied) if supplied else ())

    def lists() -> Iterator[NBest]:
        for lines in line_blocks(components, source):
            own = {spec.name: list(islice(given, len(lines.lines)))}
            for block in components.blocks(fidelity.split(lines.lines, lines.first_id), own):
                yield components.generate(spec, block, only_best=only_best)

    write_blocks(out / "list", lists())
    write_output(out, fidelity, source, map(NBest.firsts, read_blocks(out / "list")))


def merge_lists(
    out: Path,
    source: Path,
    lists: Files,
    texts: dict[str, Path],
    splices: int,
    trimming: Path | None = None,
    **fidelity: Any,
) -> None:
    """Write the checked rows as one ``list``, and their sources, in the views with ``texts``."""
    views, checker, gone = _views(texts), fidelity_of(**fidelity), left_out(trimming, "generator")

    def chunks() -> Iterator[Block]:
        return (Block(*c, views) for split in splits(checker, source) for c in split.chunks)

    def merged() -> Iterator[NBest]:
        for block, *parts in zip(chunks(), *map(read_blocks, lists), strict=True):
            kept = [part for part in parts if part.origin_names[0] not in gone]
            nbest = checker.passing(gather(kept, splices, views, checker.keeper), block.lines)
            for view in texts:
                nbest = views.completed(nbest, view)
            yield nbest

    write_blocks(out / "list", merged())
    for view in (RAW, *texts):
        sources = (text for block in chunks() for text in block.sources(view))
        write_lines(out / f"source.{view}", map(json.dumps, sources))


def score(
    out: Path, merged: Path, threads: int, trimming: Path | None = None, **component: Any
) -> None:
    """Write one feature's columns, as a list without its text. One that is left out has none."""
    components, spec = load_component(threads, **component)
    features = [] if spec.name in left_out(trimming, "feature") else [components.load(spec)]
    chunks = with_sources(components, merged, read_blocks(merged / "list"), "Scoring")
    scored = (with_features(rows, block, features) for rows, block in chunks)
    write_blocks(out / "list", (replace(s, texts=[""] * len(s.texts), views={}) for s in scored))


def fit(
    out: Path, source: Path, lists: Files, references: Files, threads: int, **component: Any
) -> None:
    """Write the ``settings.json`` that a selector learns. It writes any files that it lacks."""
    files, spec = component["parts"]["files"], component["spec"]
    for place in set(spec.places) - set(files):
        files[place] = out / place
    components, spec = load_component(threads, **component)
    chunks = (allowed(nbest) for nbest in scored_blocks(lists))
    nbest = NBest.concatenate(line_lists(components.fidelity, source, chunks))
    lines = Block(list(read_lines(source)), 0, components.views).sources(spec.view)
    wanted = [list(read_lines(path)) for path in references]
    learnt = components.load(spec).fit(components.views.shown(nbest, spec.view), lines, wanted)
    write_text(
        out / "settings.json", json.dumps(learnt or {}, default=lambda array: array.tolist())
    )


def shortlist(out: Path, source: Path, lists: Files, threads: int, **component: Any) -> None:
    """Write a scored list again, without the rows that a selector's first pass rules out."""
    components, spec = load_component(threads, **component)

    def kept(nbest: NBest) -> NBest:
        rows = eligible(nbest, nbest.row_flags)
        chosen = rows[components.load(spec).shortlist(nbest.take(rows))]
        return nbest.take(np.union1d(chosen, np.setdiff1d(np.arange(len(nbest.texts)), rows)))

    write_blocks(out / "list", map(kept, scored_blocks(lists)))
    for file in lists[0].glob("source.*"):
        link_files(file, out / file.name)


def select(out: Path, source: Path, lists: Files, threads: int, **component: Any) -> None:
    """Write a selector's output."""
    spec: SelectorSpec
    components, spec = load_component(threads, **component)
    chunks = with_sources(components, lists[0], scored_blocks(lists), "Choosing")
    chosen = (components.select(spec, allowed(rows), block) for rows, block in chunks)
    write_output(out, components.fidelity, source, chosen)
