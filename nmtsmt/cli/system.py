"""``nmtsmt translate`` and ``score``: using trained models."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from nmtsmt.cli import llm_options as llm
from nmtsmt.cli import options as opt
from nmtsmt.cli.submission import Name, Plain, Printer
from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.lines import batched
from nmtsmt.core.output import write_lines
from nmtsmt.core.progress import Progress
from nmtsmt.core.shard import shard_lines

logger = logging.getLogger(__name__)

app = typer.Typer()


@app.command()
def translate(
    model: Annotated[Path, opt.folder("The model folder of a run.")],
    system: Annotated[
        str | None, opt.name("smt, nmt, combined... Default: the best on dev.")
    ] = None,
    command: Annotated[
        list[str] | None, opt.value("NAME=COMMAND", "How to run an outside system of the model.")
    ] = None,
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
    protect: Annotated[
        list[str] | None, opt.value("PATTERN", "A regular expression for more text to keep.")
    ] = None,
    no_checks: Annotated[
        bool, opt.flag("--no-checks", "Let a candidate win even if it fails a check.")
    ] = False,
    name: Name = None,
    plain: Plain = False,
    device: opt.Device = "auto",
    shard: opt.Part = None,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Translate raw text, from standard input to standard output.

    A test set in WMT's XML or SGML gives a submission in the same format.
    """
    from nmtsmt.core.nbest_io import write_nbest
    from nmtsmt.core.wmt.files import TextFiles
    from nmtsmt.system.description import BLOCK_LINES
    from nmtsmt.system.outside import check_length
    from nmtsmt.system.translator import Translator

    commands, files = _named(command, "--command", "COMMAND"), _named(outputs, "--outputs", "FILE")
    if explain and (nbest or no_checks):
        raise UnusedOptionError("--explain", "with --nbest" if nbest else "with --no-checks")
    if dry_run and commands:
        raise InputError("--dry-run runs no --command", remedy="Give that system's --outputs.")
    endpoints = llm.endpoints(endpoint, dry_run)
    settings: dict[str, Any] = {"checks": False if no_checks else None, "protect": protect or ()}
    translator = Translator(model, threads=threads, device=device, endpoints=endpoints, **settings)
    counts: Counter[tuple[str, ...]] = Counter()

    if "-" in files.values():
        raise InputError("--outputs needs files", remedy="Save the input and the outputs.")
    opened = TextFiles(translator.languages)
    columns = opened.columns_of("-", (), files.values())
    instead = "--nbest" if nbest else "--explain" if explain else None
    printer = Printer(opened, columns, name, plain, instead)
    # Beside a plain source, each output is taken in its own order.
    groups = [columns] if opened.dataset("-") else [[column] for column in columns]
    sources, *supplied = (lines for group in groups for lines in opened.columns(group))

    def texts(lines: Iterable[str], progress: Progress | None, **options: Any) -> Iterator[str]:
        for block in batched(translator.explain(lines, system, **options), BLOCK_LINES):
            counts.update(tuple(line.flags) for line in block)
            yield from (_as_json(line) if explain else line.text for line in block)
            if progress:
                progress.advance(len(block))

    def answer(lines: Iterable[str], progress: Progress | None, **options: Any) -> None:
        options["commands"] = commands
        if not nbest:
            printed = printer.lines(texts(lines, progress, **options), shard)
            for block in batched(printed, BLOCK_LINES):
                write_lines("-", () if dry_run else block)
            return
        for candidates in translator.nbest(lines, nbest, system, **options):
            write_nbest("-", [] if dry_run else [candidates], form="raw")
            if progress:
                progress.advance(len(candidates))

    with shard_lines("-", shard, sources) as (lines, first_id, count, total), ExitStack() as stack:
        if files and total is None:
            raise InputError("--outputs needs files", remedy="Save the input and the outputs.")
        if total is None:
            translator.translate([], system, commands=commands)  # Refuses before anything is typed.
            for number, line in enumerate(lines):
                answer([line], None, first_id=number)
        else:
            saved = {}
            for (other, file), read in zip(files.items(), supplied, strict=True):
                present = (line for line in read if line is not None)
                saved[other], _, _, found = stack.enter_context(shard_lines(file, shard, present))
                check_length(other, found or 0, total, file)
            answer(lines, Progress("Translating", count), first_id=first_id, outputs=saved)
    if dry_run:
        write_lines("-", endpoints.counts())
    else:
        _summarise(counts, explain)


def _as_json(line: Any) -> str:
    return json.dumps(line._asdict(), ensure_ascii=False)


def _summarise(counts: Counter[tuple[str, ...]], explain: bool) -> None:
    kinds = Counter(name for flags in counts.elements() for name in flags)
    if kinds or explain:
        flagged, names = counts.total() - counts[()], (f"{n} {k}" for k, n in kinds.most_common())
        details = f" ({', '.join(names)})" if kinds else ""
        advice = "" if explain else " --explain shows which."
        logger.info("%d of %d lines are flagged%s.%s", flagged, counts.total(), details, advice)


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
