"""``nmtsmt drnmt``: a pretrained encoder learns to rerank n-best lists."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli import options as opt
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.languages import language_pair, split_pair
from nmtsmt.core.output import write_text, write_whole
from nmtsmt.nmt.devices import check_device
from nmtsmt.pipeline.display import show_progress
from nmtsmt.selection.drnmt.settings import APART, DrnmtSettings, LengthUnit, Reading

app = typer.Typer(name="drnmt", help="Train and apply a neural reranker.", no_args_is_help=True)

_BLOCK_LINES = 128

Nbest = Annotated[Path, opt.file("An n-best list.")]
Source = Annotated[Path, opt.file("The text that it translates.")]
References = Annotated[list[Path], opt.files("Its references.")]


@app.command(cls=opt.FileListsCommand)
def train(
    ctx: typer.Context,
    nbest: Nbest,
    source: Source,
    ref: References,
    dev_nbest: Annotated[Path, opt.file("The same for development.")],
    dev_source: Source,
    dev_ref: References,
    lang: opt.Lang,
    out: Annotated[Path, opt.folder("Where to write the model.")],
    form: opt.Forms = None,
    encoder: Annotated[
        str, opt.value("M", "A Hugging Face encoder: its id or folder.")
    ] = "FacebookAI/xlm-roberta-base",
    reading: Annotated[
        Reading, typer.Option(help="apart freezes the encoder and trains only the head.")
    ] = "together",
    frozen_layers: Annotated[int, opt.integer("Lower layers to freeze.")] = 0,
    learning_rate: Annotated[float | None, opt.real("Default: 5e-5, or 2e-3 apart.")] = None,
    batch_lists: Annotated[int, opt.integer("Lists in one update.")] = 32,
    epochs: Annotated[float | None, opt.real("Passes, at most. Default: 3, or 20 apart.")] = None,
    validate_every: Annotated[int, opt.integer("Updates between validations.")] = 500,
    patience: Annotated[int, opt.integer("Validations without a higher BLEU; 0: any number.")] = 5,
    temperature: Annotated[float, opt.real("Divides scaled BLEU.")] = 0.5,
    length_unit: Annotated[
        LengthUnit | None, typer.Option(help="Default: characters for ja and zh.")
    ] = None,
    seed: opt.Seed = 1,
    accept: opt.Accept = None,
    force: opt.Force = False,
    device: opt.Device = "auto",
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Learn to rank each list by BLEU, and print the BLEU on dev."""
    if reading == "apart":
        opt.refuse_given(
            ctx, "frozen_layers", reason="with --reading apart, which freezes them all"
        )
    check_device(device)
    settings = opt.settings_from(ctx, DrnmtSettings, **(APART if reading == "apart" else {}))
    language = opt.target_language(lang)

    from nmtsmt.core.wmt.files import TextFiles
    from nmtsmt.selection.conversion import declared_forms
    from nmtsmt.selection.drnmt.lists import ListFiles
    from nmtsmt.selection.drnmt.train import train_drnmt
    from nmtsmt.text.faults.files import check_parallel

    opened, forms = TextFiles(), declared_forms(form or (), ["train", "dev"], [])
    lists = ListFiles(nbest, source, ref, opened, forms[0], split_pair(lang))
    dev = ListFiles(dev_nbest, dev_source, dev_ref, opened, forms[1], split_pair(lang))
    with show_progress():
        pairs = [(files.source, one) for files in (lists, dev) for one in files.references]
        check_parallel(*pairs, languages=split_pair(lang), alarms=opt.alarms(accept), opened=opened)
        record = train_drnmt(
            [lists],
            dev,
            language,
            out,
            settings,
            seed=seed,
            threads=threads,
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
    ctx: typer.Context,
    model: Annotated[Path, opt.folder("The folder that train wrote.")],
    nbest: Nbest,
    source: Source,
    feature: Annotated[
        bool, opt.flag("--feature", "Print the list with the feature DRNMT, for tune.")
    ] = False,
    lang: opt.OptionalLang = None,
    form: opt.Form = None,
    no_checks: opt.NoChecks = False,
    device: opt.Device = "auto",
    shard: opt.Part = None,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Print the best candidate of each segment."""
    if feature:
        opt.refuse_given(ctx, "no_checks", reason="with --feature, which keeps every row")
    check_device(device)
    checks = opt.checks(lang, no_checks or feature, threads, lang_used=feature)

    from nmtsmt.core.nbest_io import format_nbest
    from nmtsmt.selection.drnmt.model import Drnmt, read_description
    from nmtsmt.selection.drnmt.weights import FEATURE
    from nmtsmt.selection.sourced import checked_blocks, raw_blocks, sourced_blocks

    _, weights = read_description(model)
    language = language_pair(lang)[0]
    with sourced_blocks(nbest, source, shard, _BLOCK_LINES, form, language=language) as blocks:
        drnmt = Drnmt.load(model, threads or available_cpus(), device)
        scored = (
            block.with_feature(FEATURE, block.by_distinct_text(partial(drnmt.score, sources)))
            for block, sources in checked_blocks(raw_blocks(blocks, lang), checks)
        )
        lines = (f"{text}\n".encode() for block in scored for text in weights.choose(block, nbest))
        write_whole("-", format_nbest(scored) if feature else lines)
