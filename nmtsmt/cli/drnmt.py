"""``nmtsmt drnmt``: a pretrained encoder learns to rerank n-best lists."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli.file_lists import FileListsCommand
from nmtsmt.cli.options import (
    Accept,
    Device,
    Encoding,
    Force,
    Part,
    Seed,
    Threads,
    alarms,
    checked_options,
    refuse_given,
    target_language,
)
from nmtsmt.core.languages import split_pair
from nmtsmt.nmt.devices import check_device
from nmtsmt.pipeline.display import show_progress

app = typer.Typer(name="drnmt", help="Train and apply a neural reranker.", no_args_is_help=True)

Nbest = Annotated[Path, typer.Option(metavar="FILE", help="An n-best list of raw text.")]
Source = Annotated[Path, typer.Option(metavar="FILE", help="The text that it translates.")]
References = Annotated[list[Path], typer.Option(metavar="FILE...", help="Its references.")]


class Reading(StrEnum):
    TOGETHER = "together"
    APART = "apart"


class LengthUnit(StrEnum):
    WORDS = "words"
    CHARACTERS = "characters"


@app.command(cls=FileListsCommand)
def train(
    ctx: typer.Context,
    nbest: Nbest,
    source: Source,
    ref: References,
    dev_nbest: Annotated[Path, typer.Option(metavar="FILE", help="The same for development.")],
    dev_source: Source,
    dev_ref: References,
    lang: Annotated[str, typer.Option(metavar="SRC-TGT", help="The languages, such as en-ja.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the model.")],
    encoder: Annotated[
        str, typer.Option(metavar="M", help="A Hugging Face encoder: its id or folder.")
    ] = "FacebookAI/xlm-roberta-base",
    reading: Annotated[
        Reading, typer.Option(help="apart freezes the encoder and trains only the head.")
    ] = Reading.TOGETHER,
    frozen_layers: Annotated[int, typer.Option(metavar="N", help="Lower layers to freeze.")] = 0,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="X", help="Default: 5e-5, or 2e-3 apart.")
    ] = None,
    batch_lists: Annotated[int, typer.Option(metavar="N", help="Lists in one update.")] = 32,
    epochs: Annotated[
        float | None, typer.Option(metavar="X", help="Passes, at most. Default: 3, or 20 apart.")
    ] = None,
    validate_every: Annotated[
        int, typer.Option(metavar="N", help="Updates between validations.")
    ] = 500,
    patience: Annotated[
        int, typer.Option(metavar="N", help="Validations without a higher BLEU; 0: any number.")
    ] = 5,
    temperature: Annotated[float, typer.Option(metavar="X", help="Divides scaled BLEU.")] = 0.5,
    length_unit: Annotated[
        LengthUnit | None, typer.Option(help="Default: characters for ja and zh.")
    ] = None,
    seed: Seed = 1,
    accept: Accept = None,
    force: Force = False,
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Learn to rank each list by BLEU, and print the BLEU on dev."""
    from nmtsmt.selection.drnmt.settings import APART, DrnmtSettings

    if reading == Reading.APART:
        refuse_given(ctx, "frozen_layers", reason="with --reading apart, which freezes them all")
    check_device(device)
    given = {"learning_rate": learning_rate, "epochs": epochs, "length_unit": length_unit}
    settings = checked_options(
        DrnmtSettings,
        **(APART if reading == Reading.APART else {})
        | {name: value for name, value in given.items() if value is not None},
        encoder=encoder,
        reading=reading.value,
        frozen_layers=frozen_layers,
        batch_lists=batch_lists,
        validate_every=validate_every,
        patience=patience,
        temperature=temperature,
    )
    language = target_language(lang)

    from nmtsmt.core.cpus import available_cpus
    from nmtsmt.core.output import write_text
    from nmtsmt.selection.drnmt.lists import ListFiles
    from nmtsmt.selection.drnmt.train import train_drnmt
    from nmtsmt.text.faults.files import check_parallel

    lists, dev = ListFiles(nbest, source, ref), ListFiles(dev_nbest, dev_source, dev_ref)
    with show_progress():
        pairs = [(files.source, one) for files in (lists, dev) for one in files.references]
        check_parallel(*pairs, languages=split_pair(lang), alarms=alarms(accept))
        record = train_drnmt(
            [lists],
            dev,
            language,
            out,
            settings,
            seed=seed,
            threads=threads or available_cpus(),
            device=device,
            force=force,
        )
    write_text(
        "-",
        f"Dev BLEU: {record['model_bleu']:.2f} by the list's own score, "
        f"{record['kept']['bleu_alone']:.2f} by DrNMT alone "
        f"({record['untrained']['bleu_alone']:.2f} untrained), "
        f"{record['kept']['bleu']:.2f} by both.\n",
    )


@app.command()
def apply(
    model: Annotated[Path, typer.Option(metavar="DIR", help="The folder that train wrote.")],
    nbest: Nbest,
    source: Source,
    feature: Annotated[
        bool, typer.Option("--feature", help="Print the list with the feature DRNMT, for tune.")
    ] = False,
    device: Device = "auto",
    shard: Part = None,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Print the best candidate of each segment."""
    from nmtsmt.core.cpus import available_cpus
    from nmtsmt.core.shard import Shard
    from nmtsmt.selection.drnmt.apply import apply_to

    check_device(device)
    part, threads = Shard.parse(shard), threads or available_cpus()
    apply_to("-", model, nbest, source, part, feature=feature, threads=threads, device=device)
