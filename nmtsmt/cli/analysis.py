"""``nmtsmt evaluate`` and ``ablate``: what was gained, by what, and whether it is real."""

from pathlib import Path
from typing import Annotated

import typer

from nmtsmt.cli.file_lists import FileListsCommand
from nmtsmt.cli.options import Encoding, Seed, Threads, target_language
from nmtsmt.core.errors import InputError

app = typer.Typer()

Format = Annotated[
    str | None,
    typer.Option(
        "--format", metavar="NAME", help="text (the default), json, csv, markdown or latex."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="The same as --format json.")]
Test = Annotated[
    str, typer.Option(metavar="NAME", help="The paired test: randomization or bootstrap.")
]
Tokenize = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="BLEU's tokeniser, if not the one for the language."),
]


@app.command(cls=FileListsCommand)
def evaluate(
    systems: Annotated[
        list[str],
        typer.Option(metavar="[NAME=]FILE...", help="Each system's output: text or JSON Lines."),
    ],
    ref: Annotated[list[Path], typer.Option(metavar="FILE...", help="Reference translations.")],
    lang: Annotated[str, typer.Option(metavar="SRC-TGT", help="The languages, such as en-ja.")],
    source: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The source text; COMET needs it.")
    ] = None,
    metrics: Annotated[
        list[str] | None, typer.Option(metavar="NAME...", help="Default: bleu chrf ter.")
    ] = None,
    comet: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Add COMET: a model's folder or hub name.")
    ] = None,
    tokenize: Tokenize = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="The system to beat. Default: the first.")
    ] = None,
    test: Test = "randomization",
    trials: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Default: 10000, or 1000 for the bootstrap."),
    ] = None,
    seed: Seed = 12345,
    output: Format = None,
    as_json: Json = False,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Score outputs, with confidence intervals and significance against a baseline."""
    from nmtsmt.analysis import evaluation
    from nmtsmt.core.output import write_text
    from nmtsmt.core.systems import name_systems

    output, target = _format(output, as_json), target_language(lang)
    outputs, references, sources = evaluation.read_outputs(name_systems(systems), ref, source)
    result = evaluation.evaluate(
        outputs,
        references,
        target,
        sources=sources,
        metrics=_names(metrics) or evaluation.DEFAULT_METRICS,
        comet=comet,
        tokenize=tokenize,
        baseline=baseline,
        test=test,
        trials=trials,
        seed=seed,
        threads=threads,
    )
    write_text("-", result.format(output))


def _names(values: list[str] | None) -> list[str]:
    """Names may also be joined by commas."""
    return [name.strip().lower() for value in values or () for name in value.split(",") if name]


def _format(name: str | None, as_json: bool) -> str:
    from nmtsmt.analysis.formats import check_format

    if as_json and name not in (None, "json"):
        raise InputError(f"--json and --format {name} disagree", remedy="Give one of them.")
    check_format(name := name or ("json" if as_json else "text"))
    return name
