"""``nmtsmt tokenize`` and ``detokenize``: between raw text and what models read."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from nmtsmt.cli import options as opt
from nmtsmt.core.cpus import available_cpus
from nmtsmt.core.errors import InputError
from nmtsmt.core.output import write_lines

app = typer.Typer()

Lang = Annotated[str | None, opt.value("L", "The text's language, such as pt.")]
Model = Annotated[Path | None, opt.folder("Or do as this model folder or neural model does.")]
Side = Annotated[
    Literal["source", "target"],
    typer.Option(help="The side of --model, of a pair in --lang, or of a test set."),
]


@app.command()
def tokenize(
    ctx: typer.Context,
    lang: Lang = None,
    model: Model = None,
    side: Side = "source",
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Print standard input as escaped tokens; with --model, truecased or as its pieces."""
    from nmtsmt.core.languages import same_language
    from nmtsmt.core.wmt.files import TextFiles
    from nmtsmt.core.wmt.labels import code_of
    from nmtsmt.nmt.model_text import text_of_model
    from nmtsmt.text.processor import TextProcessor

    language = _language(ctx, lang, model, side)
    processor = getattr(text_of_model(model), side) if model else TextProcessor(language)
    files = TextFiles((None, None))
    role: Literal["source", "reference"] = "source" if side == "source" else "reference"
    if pick := files.pick("-", role):
        wanted = processor.language if isinstance(processor, TextProcessor) else None
        if wanted and (found := code_of(pick.text.language)) and not same_language(found, wanted):
            cause = f"its {role} is in {pick.text.language}, not {wanted}"
            remedy = "Check the language. --side target takes the reference, and else the source."
            raise InputError(cause, path="-", remedy=remedy)
    else:
        _refuse_side(ctx, lang)
    (lines,) = files.columns([("-", role)])
    write_lines("-", processor.encode(lines, threads or available_cpus()))


@app.command()
def detokenize(
    ctx: typer.Context,
    lang: Lang = None,
    model: Model = None,
    side: Side = "target",
    form: opt.Form = None,
    capitals: Annotated[
        bool | None,
        typer.Option(help="Start sentences with a capital. Default: if the text is truecased."),
    ] = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Print the tokens, BPE units or pieces on standard input as raw text."""
    from nmtsmt.text.raw import raw_lines

    language = _language(ctx, lang, model, side)
    _refuse_side(ctx, lang)
    if model:
        from nmtsmt.nmt.model_text import text_of_model
        from nmtsmt.text.processor import TextProcessor

        processor = getattr(text_of_model(model), side)
        if isinstance(processor, TextProcessor):
            language = processor.language
            capitals = bool(processor.truecaser) if capitals is None else capitals
        else:
            opt.refuse_given(ctx, "capitals", reason="with a model that reads pieces")
            form = form or "pieces"
    write_lines("-", raw_lines("-", language, form, capitals, foreign=not model))


def _language(ctx: typer.Context, lang: str | None, model: Path | None, side: str) -> str:
    """That of ``--lang``, which may be a pair. It is empty beside a ``model``."""
    from nmtsmt.core.languages import one_or_pair

    if (lang is None) == (model is None):
        raise InputError(f"{ctx.info_name} needs either --lang or --model", remedy="Give one.")
    codes = ("", "") if lang is None else one_or_pair(lang)
    return codes[0 if side == "source" else -1]


def _refuse_side(ctx: typer.Context, lang: str | None) -> None:
    from nmtsmt.core.languages import one_or_pair

    if lang is not None and len(one_or_pair(lang)) == 1:
        opt.refuse_given(ctx, "side", reason="with plain text in one language")
