"""Steps that learn subwords, back-translate and train the neural models."""

from collections.abc import Callable
from functools import partial
from itertools import chain, islice
from math import ceil
from pathlib import Path

from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.lines import read_lines, split_tokens
from nmtsmt.core.output import write_lines, write_parallel
from nmtsmt.core.progress import track
from nmtsmt.nmt.engine import EngineName, engine_named
from nmtsmt.nmt.settings import ModelSettings, TrainingSettings
from nmtsmt.pipeline.step import Inputs, Output, Step
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.wmt19.schema import Recipe
from nmtsmt.recipes.wmt19.text import Corpus, Pair
from nmtsmt.system.description import TEXT_FOLDER, GeneratorSpec, MarianSpec, NmtSpec, SmtSpec

_PRIORITY = 1
"""Training takes longest, so it starts as soon as it can."""


def plan_nmt(recipe: Recipe, corpus: Corpus, reverse_smt: Output) -> dict[str, Output]:
    """The model folders ``l2r1``, ``l2r2``... and ``r2l1``..., by name."""
    settings = {"merges": recipe.text.bpe_merges, "min_count": recipe.text.min_subword_count}
    given = {"codes": recipe.text.bpe_codes.expanduser()} if recipe.text.bpe_codes else {}
    subwords = Step("subwords", learn_subwords, {"sides": corpus.train, **given}, settings) / "."
    pairs = [corpus.train, *_plan_back_translation(recipe, corpus, subwords, reverse_smt)]
    names = [f"l2r{i + 1}" for i in range(recipe.nmt.left_to_right)]
    names += [f"r2l{i + 1}" for i in range(recipe.nmt.right_to_left)]
    threads = recipe.nmt.threads or max(available_cpus() // max(len(names), 1), 1)
    dev = corpus.sets["dev"]
    return {
        name: _plan_training(name, recipe, pairs, dev, subwords, corpus.text, threads)
        for name in names
    }


def check_nmt_engine(recipe: Recipe) -> None:
    """Stop now if the engine or its device is missing."""
    device, replicas = recipe.nmt.training.device, recipe.nmt.training.replicas
    if recipe.nmt.engine == "ctranslate2":
        from nmtsmt.nmt.ctranslate2.translator import find_ctranslate2

        find_ctranslate2()
    if recipe.nmt.engine == "marian":
        from nmtsmt.nmt.marian.program import find_marian, uses_gpu

        find_marian()
        uses_gpu(device, replicas)
    elif device == "cuda" or replicas > 1:
        from nmtsmt.nmt.runtime import choose_device

        choose_device(device, replicas)


def generator_spec(recipe: Recipe) -> Callable[..., NmtSpec]:
    """The kind of neural generator that runs on the recipe's engine."""
    if recipe.nmt.engine == "marian":
        return MarianSpec
    return partial(NmtSpec, ctranslate2=recipe.nmt.engine == "ctranslate2")


def gpus_for(recipe: Recipe) -> int:
    """The GPUs that a neural step asks for; a machine without any runs it all the same."""
    return int(recipe.nmt.training.device != "cpu")


def _plan_training(
    name: str,
    recipe: Recipe,
    pairs: list[Pair],
    dev: Pair,
    subwords: Output,
    text: Output | None,
    threads: int,
) -> Output:
    settings = {
        "model": recipe.nmt.model,
        "training": recipe.nmt.training,
        "right_to_left": name.startswith("r2l"),
        # Each model has a seed of its own, which does not change with the number of models.
        "seed": (recipe.seed * 1009 + int.from_bytes(name.encode())) % 2**31,
    }
    if recipe.nmt.engine == "marian":
        settings["engine"] = recipe.nmt.engine
    inputs: dict[str, Inputs] = {"pairs": pairs, "dev": dev, "subwords": subwords, "text": text}
    replicas = recipe.nmt.training.replicas
    step = Step(
        f"nmt.{name}",
        train_model,
        inputs,
        settings,
        threads=max(threads, replicas),
        memory_gib=2 * replicas,
        gpus=gpus_for(recipe) * replicas,
        priority=_PRIORITY,
    )
    return step / "."


def _plan_back_translation(
    recipe: Recipe, corpus: Corpus, subwords: Output, reverse_smt: Output
) -> list[Pair]:
    options = recipe.backtranslation
    if corpus.mono is None or not options.lines:
        return []
    spec: GeneratorSpec
    if options.model == "smt":
        model = reverse_smt
        spec = SmtSpec(name="reverse", models=("reverse",), search=recipe.smt.search, nbest=1)
    else:
        train, dev = corpus.train[::-1], corpus.sets["dev"][::-1]
        threads = recipe.nmt.threads or available_cpus()
        model = _plan_training("reverse", recipe, [train], dev, subwords, None, threads)
        spec = generator_spec(recipe)(
            name="reverse",
            models=("reverse",),
            beams=(options.beam,),
            normalize=recipe.nmt.normalize,
        )
    shards = ceil(options.lines / options.shard_lines)
    steps = [
        Step(
            f"backtranslate.{shard + 1}",
            back_translate,
            {"mono": corpus.mono, "model": model},
            {
                "spec": spec,
                "start": shard * options.shard_lines,
                "stop": min((shard + 1) * options.shard_lines, options.lines),
                "max_length": recipe.text.max_length,
            },
            gpus=gpus_for(recipe) if options.model == "nmt" else 0,
            priority=_PRIORITY,
        )
        for shard in range(shards)
    ]
    return [(step / "source", step / "target") for step in steps]


def learn_subwords(
    out: Path, sides: list[Path], merges: int, min_count: int, codes: Path | None = None
) -> None:
    """Write joint BPE codes, learnt or given, and the vocabulary that all models share."""
    from nmtsmt.nmt.vocabulary import build_vocabulary
    from nmtsmt.text.subwords import Bpe, learn_bpe

    if codes:
        Bpe(codes)  # A fault is reported under the user's own file name.
        write_lines(out / "bpe.codes", read_lines(codes, "utf-8"))
    else:
        learn_bpe(sides, out / "bpe.codes", merges)
    build_vocabulary(sides, out / "bpe.codes", out / "vocab.yml", min_count)


def back_translate(
    out: Path,
    mono: Path,
    model: Path,
    spec: GeneratorSpec,
    start: int,
    stop: int,
    max_length: int,
    threads: int,
) -> None:
    """Pair some lines of target text with their translations into the source language."""
    from nmtsmt.system.generators import load_generator
    from nmtsmt.system.translator import in_blocks

    generator = load_generator(spec, [model], threads)
    shard = islice(read_lines(mono), start, stop)
    lines = [line for line in shard if len(split_tokens(line)) <= max_length]
    blocks = in_blocks(track(lines, "Back-translating", len(lines)))
    pairs = (zip(generator.best(block, first), block, strict=True) for block, first in blocks)
    write_parallel([out / "source", out / "target"], chain.from_iterable(pairs))


def train_model(
    out: Path,
    pairs: list[list[Path]],
    dev: list[Path],
    subwords: Path,
    text: Path | None,
    model: ModelSettings,
    training: TrainingSettings,
    right_to_left: bool,
    seed: int,
    threads: int,
    engine: EngineName = "torch",
) -> None:
    """Train one model. With ``text`` in its folder, it can be used alone on raw lines."""
    engine_named(engine).train(
        [(source, target) for source, target in pairs],
        (dev[0], dev[1]),
        subwords / "bpe.codes",
        subwords / "vocab.yml",
        out,
        model,
        training,
        right_to_left,
        seed,
        threads,
    )
    if text:
        link_files(text, out / TEXT_FOLDER)
