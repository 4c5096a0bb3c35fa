"""``nmtsmt corpus``: from translation memories and tables to a recipe's ``data.dir``."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli import options as opt
from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import split_pair
from nmtsmt.core.output import write_text
from nmtsmt.pipeline.display import show_progress

logger = logging.getLogger(__name__)

app = typer.Typer(name="corpus", help="Prepare parallel text.", no_args_is_help=True)

Size = Annotated[int | None, opt.integer("Pairs in this set. Default: 5%, at most 2,000.", min=0)]


@app.command("import")
def import_files(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="TMX, XLIFF, PO, TSV, CSV or JSONL; folders of them; WMT's XML or SGML.",
        ),
    ],
    lang: Annotated[str, opt.value("SRC-TGT", "The languages, such as es-pt.")],
    out: Annotated[Path, opt.folder("Where to write NAME.LANG files.")],
    dev: Size = None,
    test: Size = None,
    columns: Annotated[
        str | None, opt.value("SOURCE,TARGET", "Headings, keys, or column numbers from 1.")
    ] = None,
    delimiter: Annotated[
        str | None, opt.value("CHAR", "What ends a table's cells; or tab.")
    ] = None,
    quoted: Annotated[
        bool | None,
        typer.Option("--quoted/--no-quoted", help="Whether quotes enclose cells, or are text."),
    ] = None,
    force: opt.Force = False,
    seed: opt.Seed = 1,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Remove duplicates, and split into train, dev and test sets that share no sentence."""
    from nmtsmt.text.corpus.importing import import_corpus
    from nmtsmt.text.corpus.units import Layout

    layout = Layout(split_pair(lang), _columns(columns), _delimiter(delimiter), quoted)
    with show_progress():
        report = import_corpus(files, out, layout, {"dev": dev, "test": test}, seed, force)
    write_text("-", f"{report}\n")
    if dev != 0 and "dev" not in report.sizes:
        logger.warning("there are too few pairs to hold any out")


def _columns(text: str | None) -> tuple[str, str] | None:
    if text is None:
        return None
    match [name.strip() for name in text.split(",")]:
        case [source, target] if source and target and source != target:
            return source, target
    raise InputError(f"--columns {text} does not name two columns", remedy="For example: 2,3.")


def _delimiter(text: str | None) -> str | None:
    if text in ("tab", r"\t"):
        return "\t"
    if text is not None and (len(text) != 1 or text in ' "\r\n'):
        raise InputError(f"{text!r} cannot be a delimiter", remedy="Give one character, or tab.")
    return text
