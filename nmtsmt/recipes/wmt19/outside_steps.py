"""Steps that bring in outside systems: commands, saved outputs and other runs' model folders."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import count_lines, read_lines
from nmtsmt.core.listing import file_digest
from nmtsmt.core.output import write_lines
from nmtsmt.pipeline.step import Output, Step
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.wmt19.brought import Outside
from nmtsmt.recipes.wmt19.schema import Recipe
from nmtsmt.recipes.wmt19.text import Corpus
from nmtsmt.system.description import TEXT_FOLDER, JoinedSpec, OutsideSpec
from nmtsmt.system.outside import check_length, check_program, run_command
from nmtsmt.text.processor import TextPair

_PRIORITY = 3
"""A fault in what the user brought should show before any training."""
_LARGEST_SCRIPT_BYTES = 1 << 20


@dataclass(frozen=True)
class OutsideSystems:
    """Generators, their models and needs by place in the folder, and outputs by system and set."""

    generators: list[JoinedSpec | OutsideSpec]
    models: dict[str, Output]
    needs: dict[str, dict[str, Any]]
    outputs: dict[tuple[str, str], Output]


def plan_outside(recipe: Recipe, corpus: Corpus) -> OutsideSystems:
    """The steps of every system under ``outside``."""
    planned = OutsideSystems([], {}, {}, {})
    for name, system in recipe.outside.items():
        if system.model:
            folder, place = system.model.expanduser(), f"joined/{name}"
            chosen = _check_folder(recipe, folder, system.system)
            planned.generators.append(JoinedSpec(name=name, models=(place,), system=chosen))
            planned.models[place] = Step(f"outside.{name}", copy_folder, {"folder": folder}) / "."
            planned.needs[place] = {"threads": system.threads, "gpus": system.gpus}
            continue
        _check_sets(name, system, recipe.scored_sets)
        planned.generators.append(OutsideSpec(name=name))
        for set_name, (source, _) in corpus.raw_sets.items():
            planned.outputs[name, set_name] = _plan_set(name, system, set_name, source) / "lines"
    return planned


def _check_folder(recipe: Recipe, folder: Path, system: str | None) -> str:
    """The name of the system to take from a model folder."""
    from nmtsmt.system.joined import JoinedGenerator

    chosen = JoinedGenerator(folder, system, 1).system
    if (folder / TEXT_FOLDER).is_dir():
        text = TextPair.load(folder / TEXT_FOLDER)
        if (text.source.language, text.target.language) != (recipe.source, recipe.target):
            raise InputError(
                f"it translates {text.source.language} into {text.target.language}",
                path=folder,
                remedy=f"Give a model from {recipe.source} into {recipe.target}.",
            )
    return chosen


def _check_sets(name: str, system: Outside, sets: list[str]) -> None:
    key = f"outside.{name}.outputs"
    if unused := [set_name for set_name in system.outputs if set_name not in sets]:
        cause = f"the recipe has no use for {key}.{unused[0]}"
        raise InputError(cause, remedy=f"Its sets are: {', '.join(sets)}.")
    if missing := [set_name for set_name in sets if set_name not in system.outputs]:
        if not system.command:
            remedy = f"Add --set {key}.{missing[0]}=FILE, or give it a command."
            raise InputError(f"{name} has no translations of {missing[0]}", remedy=remedy)
        check_program(name, system.command)


def _plan_set(name: str, system: Outside, set_name: str, source: Output) -> Step:
    label = f"outside.{name}.{set_name}"
    if saved := system.outputs.get(set_name):
        inputs: dict[str, Path | Output] = {"source": source, "outputs": saved.expanduser()}
        return Step(label, take_outputs, inputs, {"name": name}, priority=_PRIORITY)
    assert system.command
    return Step(
        label,
        call_command,
        {"source": source},
        {"name": name, "command": system.command},
        version=_scripts_digest(system.command),
        threads=system.threads,
        gpus=system.gpus,
        priority=_PRIORITY,
    )


def _scripts_digest(command: Sequence[str]) -> str:
    """Editing a script or a prompt that the command names makes it run again."""
    digests = []
    for path in map(Path, command):
        try:
            if path.is_file() and path.stat().st_size <= _LARGEST_SCRIPT_BYTES:
                digests.append(file_digest(path))
        except OSError:  # An argument can be too long for a file name.
            continue
    return " ".join(digests)


def copy_folder(out: Path, folder: Path) -> None:
    """Take a model folder into the cache."""
    link_files(folder, out, link=False)


def take_outputs(out: Path, source: Path, outputs: Path, name: str) -> None:
    """Check and copy a system's saved translations of one set."""
    found = write_lines(out / "lines", read_lines(outputs))
    check_length(name, found, count_lines(source, "utf-8"), outputs)


def call_command(out: Path, source: Path, name: str, command: list[str]) -> None:
    """Have a system translate one set."""
    run_command(name, command, source, out / "lines")
