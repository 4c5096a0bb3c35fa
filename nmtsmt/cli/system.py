"""``nmtsmt translate`` and ``score``: using trained models."""

from pathlib import Path
from typing import Annotated, Any

import typer

from nmtsmt.cli import llm_options as llm
from nmtsmt.cli import model_options as shared
from nmtsmt.cli import options as opt
from nmtsmt.cli.submission import Name, Plain
from nmtsmt.cli.translating import Job
from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.output import write_lines

app = typer.Typer()


@app.command()
def translate(
    ctx: typer.Context,
    model: Annotated[Path, opt.folder("The model folder of a run.")],
    system: Annotated[str | None, opt.name(shared.SYSTEM)] = None,
    file: Annotated[
        Path | None, opt.file("Fill what is untranslated in a PO, POT or XLIFF file.")
    ] = None,
    out: Annotated[Path | None, opt.file("Where that file goes. It may be the same.")] = None,
    force: Annotated[
        bool, opt.flag("--force", "Replace --out even if it holds other translations.")
    ] = False,
    glossary: Annotated[Path | None, opt.file(shared.GLOSSARY)] = None,
    memory: Annotated[Path | None, opt.file(shared.MEMORY)] = None,
    command: Annotated[list[str] | None, opt.value("NAME=COMMAND", shared.COMMAND)] = None,
    outputs: Annotated[
        list[str] | None, opt.value("NAME=FILE", "Or that system's translations of the input.")
    ] = None,
    endpoint: llm.Endpoint = None,
    dry_run: llm.DryRun = False,
    nbest: Annotated[
        int | None, opt.count("Print a list of up to N different translations.")
    ] = None,
    explain: Annotated[
        bool, opt.flag("--explain", "Print JSON Lines, with the checks that each line fails.")
    ] = False,
    protect: shared.Protect = None,
    no_checks: shared.NoChecks = False,
    name: Name = None,
    plain: Plain = False,
    device: opt.Device = "auto",
    shard: opt.Part = None,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Translate raw text, from standard input to standard output; or a PO or XLIFF file.

    A test set in WMT's XML or SGML gives a submission in the same format.
    """
    from nmtsmt.system.translator import Translator

    commands, files = _named(command, "--command", "COMMAND"), _named(outputs, "--outputs", "FILE")
    if explain and (nbest or no_checks):
        raise UnusedOptionError("--explain", "with --nbest" if nbest else "with --no-checks")
    if dry_run and commands:
        raise InputError("--dry-run runs no --command", remedy="Give that system's --outputs.")
    if "-" in files.values():
        raise InputError("--outputs needs files", remedy="Save the input and the outputs.")
    if file:
        others = ("outputs", "nbest", "explain", "name", "plain", "shard")
        opt.refuse_given(ctx, *others, reason="with --file")
        if not out and not dry_run:
            raise InputError("--file needs --out", remedy="Name the same file to fill it in place.")
    else:
        opt.refuse_given(ctx, "out", "force", reason="without --file")
    endpoints = llm.endpoints(endpoint, dry_run)
    settings: dict[str, Any] = {"checks": False if no_checks else None, "protect": protect or ()}
    settings |= {"glossary": glossary, "memory": memory}
    translator = Translator(model, threads=threads, device=device, endpoints=endpoints, **settings)
    job = Job(translator, system, commands, nbest, explain, dry_run)
    if file:
        job.fill(file, out or file, force, [model, commands, endpoint, *settings.values()])
    else:
        job.answer_input(files, name, plain, shard)
    if dry_run:
        write_lines("-", endpoints.counts())


def _named(arguments: list[str] | None, option: str, what: str) -> dict[str, str]:
    named = {}
    for argument in arguments or ():
        name, _, value = argument.partition("=")
        if not value or name in named:
            cause = f"{option} names {name} twice" if value else f"{argument!r} is not NAME={what}"
            raise InputError(cause, remedy=f"Give {option} NAME={what} once for each system.")
        named[name] = value
    return named


@app.command(cls=opt.FileListsCommand)
def score(
    nbest: Annotated[Path, opt.file("The n-best list.")],
    source: Annotated[Path, opt.file("The text that it translates.")],
    model: Annotated[Path | None, opt.folder("Use all features of a run's model folder.")] = None,
    l2r: Annotated[
        list[Path] | None,
        opt.value("M...", "Left-to-right neural models, also Hugging Face ones."),
    ] = None,
    r2l: Annotated[list[Path] | None, opt.value("M...", "Right-to-left neural models.")] = None,
    lang: Annotated[
        str | None, opt.pair("The languages: for tokenising, and a pretrained model.")
    ] = None,
    form: opt.Form = None,
    lex: Annotated[Path | None, opt.folder("A folder with lex.e2f and lex.f2e.")] = None,
    lm: Annotated[Path | None, opt.file("A language model.")] = None,
    consensus: Annotated[
        bool, opt.flag("--consensus", "Add the agreement with each system's list.")
    ] = False,
    feature: Annotated[
        list[str] | None, opt.names("More features, as NAME or module:Class, and ,KEY=VALUE.")
    ] = None,
    endpoint: llm.Endpoint = None,
    dry_run: llm.DryRun = False,
    tokenized: Annotated[
        bool, opt.flag("--tokenized", "The text is tokenised and truecased already.")
    ] = False,
    device: opt.Device = "auto",
    shard: opt.Part = None,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Print an n-best list with the reranking features added."""
    from nmtsmt.system.scoring import Scorer

    endpoints = llm.endpoints(endpoint, dry_run)
    scorer = Scorer.load(
        model,
        l2r=l2r or (),
        r2l=r2l or (),
        lex=lex,
        lm=lm,
        consensus=consensus,
        features=feature or (),
        languages=lang,
        tokenized=tokenized,
        threads=threads,
        device=device,
        endpoints=endpoints,
    )
    scorer.score_file(nbest, source, None if dry_run else "-", shard, form)
    if dry_run:
        write_lines("-", endpoints.counts())
