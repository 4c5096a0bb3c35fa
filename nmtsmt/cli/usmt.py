"""``nmtsmt usmt``: the parts of unsupervised SMT that are of use alone."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli import options as opt
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.nmt.settings import Device
from nmtsmt.pipeline.display import show_progress
from nmtsmt.usmt.settings import Init, MappingSettings

logger = logging.getLogger(__name__)

app = typer.Typer(name="usmt", help="Unsupervised SMT.", no_args_is_help=True)

_DEFAULTS = MappingSettings()
_VECTORS = "Word vectors in fastText's text format, most frequent first."


@app.command("map")
def map_(
    source: Annotated[Path, opt.file(_VECTORS)],
    target: Annotated[Path, opt.file("The other language's.")],
    out: Annotated[Path, opt.folder("Gets source.vec and target.vec.")],
    init: Annotated[
        Init, typer.Option(help="The first dictionary: by similarities, or words spelt alike.")
    ] = _DEFAULTS.init,
    words: Annotated[
        int, opt.integer("Words that self-learning matches.", min=2)
    ] = _DEFAULTS.words,
    limit: Annotated[
        int | None, opt.integer("Read only the first N words of a file.", min=2)
    ] = None,
    device: Annotated[Device, typer.Option(help="Where to compute.")] = _DEFAULTS.device,
    force: opt.Force = False,
    seed: opt.Seed = 1,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Map two languages' word vectors into one space, without a dictionary."""
    from nmtsmt.usmt.mapping import MANIFEST, map_vectors
    from nmtsmt.usmt.vector_files import read_vectors

    settings = MappingSettings(init=init, words=words, device=device)
    places = [MANIFEST, "source.vec", "target.vec"]
    claim = FolderClaim(out, "mapping", places, [source, target], force=force)
    with show_progress(), claim.draft() as folder:
        x, z = read_vectors(source, limit), read_vectors(target, limit)
        if x.matrix.shape[1] != z.matrix.shape[1]:
            raise InputError(
                f"{source} has {x.matrix.shape[1]} dimensions and {target} {z.matrix.shape[1]}",
                remedy="Train both with the same number.",
            )
        mapping = map_vectors(x, z, settings, seed, threads or available_cpus())
        mapping.save(folder)
    logger.info("Agreement %.2f after %d iterations.", mapping.agreement, mapping.iterations)
    if mapping.agreement < settings.min_agreement:
        logger.warning(
            "%s. Try --init %s, another --seed, or vectors from more text on the same subjects.",
            mapping.failure(settings.min_agreement),
            "unsupervised" if init == "identical" else "identical",
        )
