"""``nmtsmt smt``: phrase-based models in Moses' formats."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from nmtsmt.cli import options as opt
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.output import write_lines
from nmtsmt.core.shard import shard_lines
from nmtsmt.pipeline.display import show_progress

app = typer.Typer(name="smt", help="Phrase-based models in Moses' formats.", no_args_is_help=True)


@app.command()
def train(
    ctx: typer.Context,
    source: Annotated[Path, opt.file("Tokenised source text.")],
    target: Annotated[Path, opt.file("Its tokenised translation.")],
    lm: Annotated[list[Path], opt.file("A language model, ARPA or KenLM binary. Repeat for more.")],
    out: Annotated[Path, opt.folder("The folder to write.")],
    links: Annotated[
        Path | None,
        typer.Option(
            "--alignment", metavar="FILE", help="Word links as i-j pairs. Default: align the text."
        ),
    ] = None,
    reordering: Annotated[
        Literal["wbe", "hier"],
        typer.Option(help="Lexicalised reordering: word-based or hierarchical."),
    ] = "wbe",
    osm_order: Annotated[
        int, opt.integer("Order of the operation sequence model, usually 5; 0 for none.")
    ] = 0,
    seed: opt.Seed = 1,
    accept: opt.Accept = None,
    force: opt.Force = False,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Train phrase and reordering tables, and write a moses.ini with default weights."""
    from nmtsmt.smt.settings import TrainingSettings
    from nmtsmt.smt.train import train_smt

    if links:
        opt.refuse_given(ctx, "seed", reason="with --alignment, since only aligning is random")
    settings = opt.settings_from(ctx, TrainingSettings)
    alarms = opt.alarms(accept)
    with show_progress():
        train_smt(
            source,
            target,
            lm,
            out,
            links,
            settings,
            seed=seed,
            threads=threads,
            force=force,
            alarms=alarms,
        )


@app.command()
def decode(
    ctx: typer.Context,
    ini: Annotated[Path, opt.file("The model's moses.ini.")],
    nbest: Annotated[int | None, opt.count("Print an n-best list in Moses' format.")] = None,
    distinct: Annotated[
        bool, opt.flag("--distinct", "Leave out repeated strings, as Moses does.")
    ] = False,
    fill: Annotated[
        bool, opt.flag("--fill", "As --distinct, but search until the list is full.")
    ] = False,
    cube_pruning: Annotated[
        int | None, opt.value("POPS", "Search by cube pruning.", min=1, max=1_000_000)
    ] = None,
    xml_input: Annotated[
        Literal["exclusive", "inclusive", "constraint", "ignore", "pass-through"] | None,
        typer.Option(help="How to read Moses' XML markup. Default: as moses.ini says, or as text."),
    ] = None,
    engine: Annotated[
        Literal["builtin", "moses"],
        typer.Option(
            help="What decodes. moses is the one in MOSES_HOME, and reads compact tables."
        ),
    ] = "builtin",
    shard: opt.Part = None,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Translate tokenised text from standard input."""
    from nmtsmt.core.listing import check_files
    from nmtsmt.core.nbest_io import write_nbest
    from nmtsmt.moses_wrappers.installation import DECODER, find_moses
    from nmtsmt.smt.decoder import Decoder
    from nmtsmt.smt.ini import read_ini
    from nmtsmt.smt.moses_decoder import MosesDecoder
    from nmtsmt.smt.search_settings import SearchSettings
    from nmtsmt.smt.xml_input import read_xml_input

    if not nbest:
        opt.refuse_given(ctx, "distinct", "fill", reason="without --nbest")
    check_files(ini.parent)
    model = read_ini(ini)
    search = SearchSettings.from_ini(model)
    changes = {"cube_pruning": cube_pruning or search.cube_pruning, "fill_nbest": fill}
    markup = xml_input or model.xml_input
    decoder = MosesDecoder(find_moses([DECODER]), model) if engine == "moses" else Decoder(model)
    with shard_lines("-", shard) as (lines, first_id, count, _):
        sentences = read_xml_input(lines, markup, path="-", first_id=first_id)
        blocks = decoder.decode_blocks(
            # Bad markup stops the command before any output.
            sentences if count is None or markup == "pass-through" else list(sentences),
            search.model_copy(update=changes),
            nbest or 1,
            distinct or fill,
            threads or available_cpus(),
            block_size=1 if count is None else None,
            first_id=first_id,
        )
        if nbest:
            write_nbest("-", blocks, form="moses")
        else:
            write_lines("-", (text for block in blocks for text in block.texts))
