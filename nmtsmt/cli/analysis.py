"""``nmtsmt evaluate`` and ``ablate``: what was gained, by what, and whether it is real."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from nmtsmt.cli import options as opt
from nmtsmt.core.errors import InputError
from nmtsmt.core.output import write_text
from nmtsmt.pipeline.display import show_progress

app = typer.Typer()

Format = Annotated[
    str | None,
    typer.Option(
        "--format", metavar="NAME", help="text (the default), json, csv, markdown or latex."
    ),
]
Json = Annotated[bool, opt.flag("--json", "The same as --format json.")]
Test = Annotated[str, opt.name("The paired test: randomization or bootstrap.")]
Tokenize = Annotated[str | None, opt.name("BLEU's tokeniser, if not the one for the language.")]


@app.command(cls=opt.FileListsCommand)
def evaluate(
    ctx: typer.Context,
    systems: Annotated[
        list[str], opt.named_files("Each system's output: text, JSON Lines, XML or SGML.")
    ],
    ref: opt.Refs,
    lang: opt.Lang,
    source: opt.CheckedSource = None,
    metrics: Annotated[list[str] | None, opt.names("Default: bleu chrf ter.")] = None,
    comet: Annotated[
        str | None, opt.value("MODEL", "Add COMET: a model's folder or hub name.")
    ] = None,
    tokenize: Tokenize = None,
    baseline: Annotated[str | None, opt.name("The system to beat. Default: the first.")] = None,
    test: Test = "randomization",
    trials: Annotated[int | None, opt.count("Default: 10000, or 1000 for the bootstrap.")] = None,
    seed: opt.Seed = 12345,
    output: Format = None,
    as_json: Json = False,
    device: opt.Device = "auto",
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Score outputs, with confidence intervals and significance against a baseline."""
    from nmtsmt.analysis import evaluation
    from nmtsmt.core.system_names import name_systems
    from nmtsmt.core.wmt.files import TextFiles

    output, target = _format(output, as_json), opt.target_language(lang)
    opened = TextFiles()
    files, names = name_systems(systems, opened), _names(metrics) or evaluation.DEFAULT_METRICS
    if len(files) == 1:
        opt.refuse_given(ctx, "baseline", "test", "trials", reason=evaluation.ONE_SYSTEM)
    outputs, references, sources = evaluation.read_outputs(files, ref, source, opened)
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


@app.command(cls=opt.FileListsCommand)
def ablate(
    ctx: typer.Context,
    work: Annotated[Path | None, opt.folder("A finished run.")] = None,
    dev_nbest: Annotated[
        list[str] | None, opt.named_files("In place of --work: scored lists to tune on.")
    ] = None,
    dev_systems: Annotated[
        list[str] | None, opt.named_files("Outputs to tune on, with or without lists.")
    ] = None,
    dev_ref: Annotated[list[Path] | None, opt.files("Their references.")] = None,
    test_nbest: Annotated[list[str] | None, opt.named_files("Scored lists to test on.")] = None,
    test_systems: Annotated[list[str] | None, opt.named_files("Outputs to test on.")] = None,
    test_ref: Annotated[list[Path] | None, opt.files("Their references.")] = None,
    dev_source: Annotated[Path | None, opt.file("The source to check the dev lists by.")] = None,
    test_source: Annotated[
        Path | None,
        typer.Option(
            "--test-source", "--source", metavar="FILE", help="The same for the test lists."
        ),
    ] = None,
    form: opt.Forms = None,
    no_checks: opt.NoChecks = False,
    lang: Annotated[str | None, opt.pair("The lists' languages, such as en-ja.")] = None,
    tokenize: Tokenize = None,
    mode: Annotated[
        list[str] | None, opt.names("Any of leave-out (the default), keep-only, greedy.")
    ] = None,
    group: Annotated[
        list[str] | None, opt.value("NAME=FEATURE,...", "Features to treat as one group.")
    ] = None,
    seeds: Annotated[int, opt.count("Tunings of each setting.")] = 5,
    seed: Annotated[int | None, opt.integer("The first seed. Default: the run's.", min=0)] = None,
    optimizer: Annotated[
        str | None, opt.name("kbmira, mert, pro or risk. Default: the run's.")
    ] = None,
    metric: Annotated[str | None, opt.name("Tune for bleu or chrf. Default: the run's.")] = None,
    test: Test = "randomization",
    plots: Annotated[Path | None, opt.folder("Also save the plots there, as PDF.")] = None,
    force: opt.Force = False,
    output: Format = None,
    as_json: Json = False,
    threads: opt.Threads = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Retune without each feature group and generator, to see what each earned."""
    from nmtsmt.analysis import ablation
    from nmtsmt.analysis.ablation_result import PLOT_FILES
    from nmtsmt.analysis.plot_files import claim_plots, write_plots
    from nmtsmt.selection.inputs import CandidateFiles

    output = _format(output, as_json)
    given = {"modes": _names(mode) or None, "seed": seed, "optimizer": optimizer, "metric": metric}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    options |= {"groups": _groups(group or []), "seeds": seeds, "test": test, "threads": threads}
    if not plots:
        opt.refuse_given(ctx, "force", reason="without --plots")
    dev = [*(dev_nbest or ()), *(dev_systems or ())]
    tested = [*(test_nbest or ()), *(test_systems or ())]
    inputs = [*(dev_ref or ()), *(test_ref or ()), *filter(None, [dev_source, test_source])]
    inputs += [Path(name.rpartition("=")[2]) for name in (*dev, *tested)]
    claim = plots and claim_plots(plots, PLOT_FILES, inputs, force)
    with show_progress():
        if work and not any(
            [dev, dev_ref, tested, test_ref, dev_source, test_source, lang, tokenize]
        ):
            from nmtsmt.recipes.ablation import ablate_run

            opt.refuse_given(ctx, "encoding", reason="with --work, whose files are UTF-8")
            opt.refuse_given(ctx, "no_checks", "form", reason="with --work, whose run decides that")
            result = ablate_run(work, **options)
        elif not work and dev and dev_ref and tested and test_ref and lang:
            target, lists, references = opt.target_language(lang), {}, {}
            checks = opt.checks(lang, no_checks, threads, lang_used=True)
            read = partial(
                CandidateFiles, forms=form, languages=lang, keep_tokens=tokenize == "none"
            )
            dev_files = read(dev_nbest, dev_systems, dev_source, dev_ref)
            test_files = read(test_nbest, test_systems, test_source, test_ref)
            lists["dev"], references["dev"] = dev_files.for_tuning(checks)
            lists["test"], references["test"] = test_files.for_tuning(checks)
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
