"""``nmtsmt evaluate`` and ``ablate``: what was gained, by what, and whether it is real."""

from pathlib import Path
from typing import Annotated, Any

import typer

from nmtsmt.cli.file_lists import FileListsCommand
from nmtsmt.cli.options import Device, Encoding, Force, Seed, Threads, refuse_given, target_language
from nmtsmt.core.errors import InputError
from nmtsmt.pipeline.display import show_progress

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
    ctx: typer.Context,
    systems: Annotated[
        list[str],
        typer.Option(metavar="[NAME=]FILE...", help="Each system's output: text or JSON Lines."),
    ],
    ref: Annotated[list[Path], typer.Option(metavar="FILE...", help="Reference translations.")],
    lang: Annotated[str, typer.Option(metavar="SRC-TGT", help="The languages, such as en-ja.")],
    source: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The source text: checked against, and for COMET."),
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
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Score outputs, with confidence intervals and significance against a baseline."""
    from nmtsmt.analysis import evaluation
    from nmtsmt.core.output import write_text
    from nmtsmt.core.segments import name_systems

    output, target = _format(output, as_json), target_language(lang)
    files, names = name_systems(systems), _names(metrics) or evaluation.DEFAULT_METRICS
    if len(files) == 1:
        refuse_given(ctx, "baseline", "test", "trials", reason=evaluation.ONE_SYSTEM)
    outputs, references, sources = evaluation.read_outputs(files, ref, source)
    result = evaluation.evaluate(
        outputs,
        references,
        target,
        sources=sources,
        metrics=names,
        comet=comet,
        tokenize=tokenize,
        baseline=baseline,
        test=test,
        trials=trials,
        seed=seed,
        device=device,
        threads=threads,
    )
    write_text("-", result.format(output))


@app.command(cls=FileListsCommand)
def ablate(
    ctx: typer.Context,
    work: Annotated[Path | None, typer.Option(metavar="DIR", help="A finished run.")] = None,
    dev_nbest: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]FILE...", help="In place of --work: scored lists to tune on."),
    ] = None,
    dev_systems: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]FILE...", help="Outputs to tune on, with or without lists."),
    ] = None,
    dev_ref: Annotated[
        list[Path] | None, typer.Option(metavar="FILE...", help="Their references.")
    ] = None,
    test_nbest: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]FILE...", help="Scored lists to test on.")
    ] = None,
    test_systems: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]FILE...", help="Outputs to test on.")
    ] = None,
    test_ref: Annotated[
        list[Path] | None, typer.Option(metavar="FILE...", help="Their references.")
    ] = None,
    lang: Annotated[
        str | None, typer.Option(metavar="SRC-TGT", help="The lists' languages, such as en-ja.")
    ] = None,
    tokenize: Tokenize = None,
    mode: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME...", help="Any of leave-out (the default), keep-only, greedy."),
    ] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FEATURE,...", help="Features to treat as one group."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Tunings of each setting.")] = 5,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="The first seed. Default: the run's.")
    ] = None,
    optimizer: Annotated[
        str | None, typer.Option(metavar="NAME", help="kbmira, mert or pro. Default: the run's.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Tune for bleu or chrf. Default: the run's.")
    ] = None,
    test: Test = "randomization",
    plots: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save the plots there, as PDF.")
    ] = None,
    force: Force = False,
    output: Format = None,
    as_json: Json = False,
    threads: Threads = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Retune without each feature group and generator, to see what each earned."""
    from nmtsmt.analysis import ablation
    from nmtsmt.analysis.ablation_result import PLOT_FILES
    from nmtsmt.analysis.plot_files import claim_plots, write_plots
    from nmtsmt.core.output import write_text
    from nmtsmt.selection.inputs import CandidateFiles
    from nmtsmt.selection.list_files import read_with_references

    output = _format(output, as_json)
    given = {"modes": _names(mode) or None, "seed": seed, "optimizer": optimizer, "metric": metric}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    options |= {"groups": _groups(group or []), "seeds": seeds, "test": test, "threads": threads}
    if not plots:
        refuse_given(ctx, "force", reason="without --plots")
    dev, tested = (
        [*(dev_nbest or ()), *(dev_systems or ())],
        [*(test_nbest or ()), *(test_systems or ())],
    )
    inputs = [*(dev_ref or ()), *(test_ref or ())]
    inputs += [Path(name.rpartition("=")[2]) for name in (*dev, *tested)]
    claim = plots and claim_plots(plots, PLOT_FILES, inputs, force)
    with show_progress():
        if work and not any([dev, dev_ref, tested, test_ref, lang, tokenize]):
            from nmtsmt.recipes.ablation import ablate_run

            refuse_given(ctx, "encoding", reason="with --work, whose files are UTF-8")
            result = ablate_run(work, **options)
        elif not work and dev and dev_ref and tested and test_ref and lang:
            target, lists, references = target_language(lang), {}, {}
            for name, files in {
                "dev": CandidateFiles(dev_nbest, dev_systems, references=dev_ref),
                "test": CandidateFiles(test_nbest, test_systems, references=test_ref),
            }.items():
                lists[name], references[name] = read_with_references(files)
            result = ablation.ablate(lists, references, target, tokenize=tokenize, **options)
        else:
            raise InputError(
                "ablate takes either a run or your own lists",
                remedy="Give --work alone, or all of --dev-nbest or --dev-systems, --dev-ref, "
                "--test-nbest or --test-systems, --test-ref and --lang.",
            )
    write_text("-", result.format(output))
    if claim:
        write_plots(claim, result.plots())


def _groups(arguments: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for argument in arguments:
        name, _, members = argument.partition("=")
        if not name or not members:
            raise InputError(
                f"{argument!r} is not a group of features", remedy="Write it like NMT=L2R,R2L."
            )
        groups.setdefault(name, []).extend(member.strip() for member in members.split(","))
    return groups


def _names(values: list[str] | None) -> list[str]:
    """Names may also be joined by commas."""
    return [name.strip().lower() for value in values or () for name in value.split(",") if name]


def _format(name: str | None, as_json: bool) -> str:
    from nmtsmt.analysis.formats import check_format

    if as_json and name not in (None, "json"):
        raise InputError(f"--json and --format {name} disagree", remedy="Give one of them.")
    check_format(name := name or ("json" if as_json else "text"))
    return name
