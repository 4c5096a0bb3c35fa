"""Finished steps, stored under a hash of everything that decides their result.

In ``WORK/cache``, ``KEY/`` holds a step's files and ``KEY.json`` their digests and its cost.
``KEY.partial/``, ``KEY.scratch/`` and ``KEY.lock`` belong to an unfinished attempt.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from nmtsmt.core.errors import InputError, ProgramError
from nmtsmt.core.lines import user_encoding
from nmtsmt.core.listing import Content
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.pipeline.files import remove
from nmtsmt.pipeline.hashing import UserInputs, digest_of, tree_digest
from nmtsmt.pipeline.job import encode_setting, import_name
from nmtsmt.pipeline.step import Input, Output, Step, map_inputs

_KEY_LENGTH = 20
_ENTRY_NAME = re.compile(rf"([0-9a-f]{{{_KEY_LENGTH}}})(\.json|\.partial|\.scratch|\.lock)?")
_ENTRY_FORMAT, _INDEX_FORMAT, _VERSION = "nmtsmt-step", "nmtsmt-cache", 1


@dataclass(frozen=True)
class Usage:
    """What a step cost when it ran. If it was ``resumed``, earlier attempts are not counted."""

    seconds: float
    cpu_seconds: float
    peak_memory_gib: float
    total_memory_gib: float
    """The most that the whole run held while this step ran."""
    resumed: bool


class _Record(BaseModel):
    files: dict[str, tuple[str, int]]
    cost: Usage


class _Index(BaseModel):
    steps: dict[str, tuple[str, str]] = {}
    inputs: dict[str, str] = {}


_Schema = TypeVar("_Schema", _Record, _Index)


@dataclass(frozen=True)
class Entry:
    """A finished step: its folder, each file's digest and size, and what it cost."""

    folder: Path
    files: dict[str, tuple[str, int]]
    cost: Usage


def input_encoding(step: Step) -> str:
    """The user's encoding applies to the user's files; what steps write is UTF-8."""
    return user_encoding() if step.user_paths else "utf-8"


class Cache:
    """The cache as one run sees it. ``finished`` holds the steps found or published so far."""

    def __init__(self, work: Path, steps: Iterable[Step] = ()) -> None:
        self.folder = work.absolute() / "cache"
        self.finished: dict[Step, Entry] = {}
        index = _read(self.folder / "index.json", _INDEX_FORMAT, _Index) or _Index()
        self.user_inputs = UserInputs(index.inputs)
        # Each step's latest key, and the run that needed it.
        self._latest = index.steps
        # Hash the user's files first, so that a missing one stops the run before any long work.
        for step in steps:
            for path in step.user_paths:
                self.user_inputs.digest(path)

    def key(self, step: Step) -> str:
        """The key of a step whose upstream steps are finished."""
        recipe = [
            import_name(step.function),
            step.version,
            sorted(map_inputs(step.inputs, self._digest).items()),
            sorted(encode_setting(step.settings).items()),
            input_encoding(step),
        ]
        return digest_of(recipe)[:_KEY_LENGTH]

    def _digest(self, item: Input) -> str:
        if isinstance(item, Path):
            return self.user_inputs.digest(item)
        files = self.finished[item.step].files
        digests = {
            str(PurePosixPath(name).relative_to(item.name)): digest
            for name, (digest, _) in files.items()
            if item.name in (".", name) or name.startswith(f"{item.name}/")
        }
        if not digests and not self.path(item).is_dir():
            raise ProgramError(
                f"step {item.step.name} did not write {item.name}; "
                f"it wrote {', '.join(files) or 'nothing'}"
            )
        return tree_digest(digests)

    def path(self, item: Input) -> Path:
        """Where an input lies."""
        return self.finished[item.step].folder / item.name if isinstance(item, Output) else item

    def attempt_path(self, key: str, kind: str) -> Path:
        """The ``partial`` folder, ``scratch`` folder or ``lock`` of an attempt."""
        return self.folder / f"{key}.{kind}"

    def find(self, step: Step, key: str) -> bool:
        """Whether the step is finished, with none of its files lost or cut short."""
        folder = self.folder / key
        record = _read(self.folder / f"{key}.json", _ENTRY_FORMAT, _Record)
        if not (record and folder.is_dir()):
            return False
        try:
            recorded = (self.folder / f"{key}.json").stat().st_mtime_ns
            for name, content in record.files.items():
                if not _is_whole(folder / name, Content(*content), recorded):
                    return False
        except (OSError, ValueError):
            return False
        self.finished[step] = Entry(folder, record.files, record.cost)
        return True

    def foresee(self, steps: list[Step]) -> list[tuple[Step, bool | None]]:
        """True for a cached step, False for one that will run, None if it depends on its input.

        A step that has to run is supposed to give what it gave the last time, and is entered so in
        ``finished``. The cache is therefore of no use for a run afterwards.
        """
        states: dict[Step, bool | None] = {}
        for step in steps:
            found = None  # There is no telling unless an earlier run has made what the step reads.
            if all(needed in self.finished for needed in step.needs):
                with suppress(ProgramError):
                    found = self.find(step, self.key(step))
            if found:
                states[step] = all(states[needed] for needed in step.needs) or None
            else:
                earlier = step.name in self._latest and self.find(step, self._latest[step.name][0])
                states[step] = None if found is None and earlier else False
        return list(states.items())

    def publish(self, step: Step, key: str, files: dict[str, tuple[str, int]], cost: Usage) -> None:
        """Turn an attempt into an entry. The final rename is what makes it count."""
        folder = self.folder / key
        remove(folder)
        record = {"step": step.name, "files": files, "cost": asdict(cost)}
        write_manifest(self.folder / f"{key}.json", _ENTRY_FORMAT, _VERSION, record)
        self.attempt_path(key, "partial").rename(folder)
        self.finished[step] = Entry(folder, files, cost)

    def record_use(self, keys: Iterable[tuple[Step, str]], run: str, *, complete: bool) -> None:
        """Note which entries ``run`` needs. Until it is complete, it may need earlier ones too."""
        self._latest.update({step.name: (key, run) for step, key in keys})
        if complete:
            self._latest = {name: use for name, use in self._latest.items() if use[1] == run}
        index = {"steps": self._latest, "inputs": self.user_inputs.remembered}
        write_manifest(self.folder / "index.json", _INDEX_FORMAT, _VERSION, index)

    def stale_paths(self) -> list[Path]:
        """What the latest run does not need, to repeat or to resume."""
        needed = {key for key, _ in self._latest.values()}
        if not needed:  # With the index lost, anything may be needed.
            return []
        names = ((path, _ENTRY_NAME.fullmatch(path.name)) for path in self.folder.iterdir())
        return [
            path
            for path, name in names
            if name and (name[1] not in needed or name[2] in (".scratch", ".lock"))
        ]


def _is_whole(file: Path, content: Content, recorded: int) -> bool:
    """A large file has a second name among the results, where someone may have written to it."""
    stat = file.stat()
    exposed = stat.st_nlink > 1 and stat.st_mtime_ns > recorded
    return content.is_at(file) if exposed else stat.st_size == content.size


def _read(path: Path, kind: str, schema: type[_Schema]) -> _Schema | None:
    """A missing or damaged record only means that the work is done again."""
    try:
        return schema.model_validate(read_manifest(path, kind, _VERSION))
    except (InputError, ValidationError):
        return None
