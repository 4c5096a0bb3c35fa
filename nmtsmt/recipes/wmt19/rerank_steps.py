"""Steps that generate, score and rerank, with the parts and blocks that ``translate`` uses."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from nmtsmt.core.lines import batched, read_lines
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest, read_nbest_blocks, write_nbest
from nmtsmt.core.output import write_bytes, write_lines, write_text
from nmtsmt.core.weights import read_weights, write_weights
from nmtsmt.features.base import add_features
from nmtsmt.metrics.report import corpus_scores
from nmtsmt.recipes.blocks import tracked_blocks
from nmtsmt.recipes.files import link_files
from nmtsmt.selection.rerank import best_rows, tune
from nmtsmt.system.description import (
    BLOCK_LINES,
    COMBINED,
    WEIGHTS_FILE,
    Description,
    FeatureSpec,
    GeneratorSpec,
)
from nmtsmt.system.generators import Supplied, load_generator
from nmtsmt.system.pool import gather, merge_bare, read_pools
from nmtsmt.system.scorers import load_feature
from nmtsmt.system.translator import in_blocks
from nmtsmt.text.processor import TextPair


def generate(
    out: Path, source: Path, models: list[Path], spec: GeneratorSpec, threads: int
) -> None:
    """Write one generator's list."""
    generator = load_generator(spec, models, threads)
    blocks = tracked_blocks(source, "Translating")
    write_nbest(out / "nbest", (generator.candidates(*block) for block in blocks))


def list_outputs(out: Path, source: Path, outputs: Path) -> None:
    """Write an outside system's translations as its list."""
    blocks = zip(
        batched(read_lines(outputs), BLOCK_LINES), in_blocks(read_lines(source)), strict=True
    )
    write_nbest(out / "nbest", (Supplied(lines).candidates(*block) for lines, block in blocks))


def merge_lists(
    out: Path,
    lists: list[Path],
    names: list[str],
    splices: int,
    raw: Sequence[str] = (),
    text: Path | None = None,
) -> None:
    """Write all generators' rows as one list, and the ``originals`` of the ``raw`` ones' rows."""
    rows = zip(*(read_nbest_blocks(path) for path in lists), strict=True)
    blocks = (dict(zip(names, row, strict=True)) for row in rows)
    if text is None:
        write_nbest(out / "nbest", (merge_bare(block, splices) for block in blocks))
        return
    target = TextPair.load(text).target
    with write_bytes(out / "originals.gz") as originals:

        def merged() -> Iterator[NBest]:
            for block in blocks:
                pool = gather(block, splices, raw, target)
                originals.write("".join(f"{line}\n" for line in pool.originals).encode())
                yield pool.nbest

        write_nbest(out / "nbest", merged())


def score(
    out: Path,
    source: Path,
    models: list[Path],
    nbest: Path,
    spec: FeatureSpec,
    threads: int,
    text: Path | None = None,
    originals: Path | None = None,
) -> None:
    """Write one feature's values for every row: their names, and a matrix for each block.

    With ``text``, the source is raw and the feature gets each row as it would be printed.
    """
    feature = load_feature(spec, models, threads)
    target = TextPair.load(text).target if text else None
    blocks = zip(tracked_blocks(source, "Scoring"), read_pools(nbest, originals), strict=True)
    with write_bytes(out / "values.npy") as values:
        for (sources, _), pool in blocks:
            if target:
                scored = pool.scored_raw(sources, feature, target)
            else:
                scored = add_features(pool.nbest, sources, [feature])
            np.save(values, scored.values)
    write_text(out / "features.json", json.dumps(scored.features))


def join_columns(out: Path, nbest: Path, columns: list[Path]) -> None:
    """Write the merged list with every feature."""

    def matrices(folder: Path) -> Iterator[dict[str, np.ndarray]]:
        widths = json.loads((folder / "features.json").read_bytes())
        with (folder / "values.npy").open("rb") as file:
            while file.peek(1):
                *parts, _ = np.split(np.load(file), np.cumsum(list(widths.values())), axis=1)
                yield dict(zip(widths, parts, strict=True))

    def blocks() -> Iterator[NBest]:
        lists = read_nbest_blocks(nbest, BLOCK_LINES)
        for block, *features in zip(lists, *map(matrices, columns), strict=True):
            for feature in features:
                for name, values in feature.items():
                    block = block.with_feature(name, values)
            yield block

    write_nbest(out / "nbest.gz", blocks())


def tune_reranker(
    out: Path,
    nbest: Path,
    reference: Path,
    optimizer: str,
    metric: str,
    seed: int,
    threads: int,
    indicators: bool = False,
) -> None:
    """Fit the reranker's weights on dev. With ``indicators``, each generator gets one too."""
    weights = tune(
        read_nbest(nbest),
        [list(read_lines(reference))],
        optimizer=optimizer,
        metric=metric,
        tokenize="none",
        indicators=indicators,
        seed=seed,
        threads=threads,
    )
    write_weights(out / WEIGHTS_FILE, weights)


def evaluate_set(
    out: Path,
    nbest: Path,
    weights: Path,
    text: Path,
    reference: Path,
    systems: list[str],
    originals: Path | None = None,
) -> None:
    """Write each system's output as raw text, and their scores."""
    reranker, target = read_weights(weights), TextPair.load(text).target
    chosen: dict[str, list[str]] = {name: [] for name in systems}
    for pool in read_pools(nbest, originals):
        block = pool.nbest
        for name, output in chosen.items():
            if name == COMBINED:
                rows = best_rows(block, reranker)
            else:
                own = block.origins == block.origin_names.index(name)
                rows = block.best_rows(own.astype(int))
            output += pool.printed(rows.tolist(), target)
    references = [list(read_lines(reference))]
    scores = {}
    for name, output in chosen.items():
        write_lines(out / f"{name}.txt", output)
        scores[name] = corpus_scores(output, references, target.language)
    write_text(out / "scores.json", json.dumps(scores))


def assemble_model(
    out: Path,
    parts: dict[str, Path],
    weights: Path,
    dev: Path,
    description: Description,
    metric: str,
) -> None:
    """Gather all that ``translate`` needs, and name the system that was best on dev."""
    for name, path in {**parts, WEIGHTS_FILE: weights}.items():
        link_files(path, out / name)
    scores = json.loads((dev / "scores.json").read_bytes())
    # On a tie the earlier, single system wins: it is the faster one.
    best = max(description.systems, key=lambda name: scores[name][metric])
    description.model_copy(update={"best": best}).save(out)
