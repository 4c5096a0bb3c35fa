"""The outside part: commands, saved outputs and other runs' model folders, as generators."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from nmtsmt.core.component import SUPPLIED
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import count_lines, read_lines
from nmtsmt.core.listing import file_digest
from nmtsmt.core.output import write_lines
from nmtsmt.core.wmt.files import Column, TextFiles
from nmtsmt.pipeline.step import Cost, Output, Step
from nmtsmt.recipes.parts.base import EARLY, Offer, Part, taken
from nmtsmt.recipes.parts.text import Corpus
from nmtsmt.recipes.settings import Count, Group, UserPath
from nmtsmt.recipes.steps import Steps
from nmtsmt.recipes.wmt_sets import Columns, columns_of, unwrap_last
from nmtsmt.system.description import GeneratorSpec
from nmtsmt.system.outside import check_length, check_program, run_command, split_command

_LARGEST_SCRIPT_BYTES = 1 << 20


def _arguments(value: Any) -> Any:
    return split_command(value) if isinstance(value, str | list | tuple) else value


class Outside(Group):
    """A translator that this recipe does not build."""

    # A command may hold a key or a place on this machine, and results.json is passed on.
    command: Annotated[tuple[str, ...] | None, BeforeValidator(_arguments)] = Field(
        default=None, exclude=True, description="A program that reads and writes UTF-8 lines."
    )
    outputs: dict[str, UserPath] = Field(
        default={}, description="outputs.SET is a file with its translations of that set."
    )
    model: UserPath | None = Field(default=None, description="Or the model folder of another run.")
    system: str | None = Field(
        default=None, description="Which system of that folder. Default: its best."
    )
    threads: Count = Field(default=1, description="Cores that it gets in a run.")
    gpus: int = Field(default=1, ge=0, description="GPUs that it gets, if the machine has any.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.model) == bool(self.command or self.outputs):
            raise ValueError("give its command or outputs, or else its model folder.")
        if self.system and not self.model:
            raise ValueError("system chooses within a model folder. Remove it, or give model.")
        return self


def plan_outside(systems: Mapping[str, Outside], corpus: Corpus) -> Part:
    """A generator for each system."""
    offers, opened = [], TextFiles(corpus.languages)
    for name, system in systems.items():
        if system.model:
            folder, place = system.model, f"joined/{name}"
            settings = {"system": _check_folder(folder, system.system, corpus.languages)}
            spec = GeneratorSpec.of_system("model", name, files={"model": place}, settings=settings)
            files = {place: taken(f"outside.{name}", folder)}
            needs = {"threads": system.threads, "gpus": system.gpus}
            offers.append(Offer(spec, files, needs=needs, indicator=True))
        else:
            _check_sets(name, system, corpus.sets)
            spec = GeneratorSpec.of_system("outside", name, view=SUPPLIED)
            lines = {
                s: _plan_set(name, system, s, corpus.pair(s)[0], opened) / "lines"
                for s in corpus.sets
            }
            offers.append(Offer(spec, cost=lambda _: Cost(), supplied=lines, indicator=True))
    return Part(offers)


def _check_folder(folder: Path, system: str | None, languages: tuple[str, str]) -> str:
    """The name of the system to take from a model folder."""
    from nmtsmt.system.generators.model_folder import ModelGenerator

    generator = ModelGenerator(folder, system)
    inner = generator.inner.description
    if inner.source_language and (inner.source_language, inner.target_language) != languages:
        raise InputError(
            f"it translates {inner.source_language} into {inner.target_language}",
            path=folder,
            remedy=f"Give a model from {languages[0]} into {languages[1]}.",
        )
    return generator.system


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


def _plan_set(name: str, system: Outside, set_name: str, source: Output, opened: TextFiles) -> Step:
    label = f"outside.{name}.{set_name}"
    steps = Steps(needs={"priority": EARLY}, shared={"source": source, "name": name})
    if saved := system.outputs.get(set_name):
        columns: list[Column] = [*columns_of(source.step), (saved, "system")]
        if len(columns) == 1 and not opened.dataset(saved):
            return steps(label, take_outputs, outputs=saved)
        opened.join(columns)  # Another language, or a set with other documents, stops the run now.
        return steps(label, take_joined_outputs, **Columns.of(columns)._asdict())
    assert system.command
    version = _scripts_digest(system.command)
    steps = steps.needing(version=version, threads=system.threads, gpus=system.gpus)
    return steps(label, call_command, None, command=system.command)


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


def take_outputs(out: Path, source: Path, outputs: Path, name: str) -> None:
    """Check and copy a system's saved translations of one set."""
    found = write_lines(out / "lines", read_lines(outputs))
    check_length(name, found, count_lines(source, "utf-8"), outputs)


def take_joined_outputs(out: Path, source: Path, name: str, **columns: Any) -> None:
    """As ``take_outputs``, where the set or the outputs, which come last, are a test set."""
    found = unwrap_last(out, "lines", **columns)
    check_length(name, found, count_lines(source, "utf-8"), columns["files"][-1])


def call_command(out: Path, source: Path, name: str, command: list[str]) -> None:
    """Have a system translate one set."""
    run_command(name, command, source, out / "lines")
