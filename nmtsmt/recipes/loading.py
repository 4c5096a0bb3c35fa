"""From a YAML file and ``--set`` overrides to a validated recipe."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, read_whole
from nmtsmt.recipes.conditions import CONDITIONS, conditions_met
from nmtsmt.recipes.keys import Key, is_path, suggest
from nmtsmt.recipes.schema import Recipe
from nmtsmt.recipes.settings import FORMAT_VERSION, KINDS

_SHIPPED, _PRESETS = (Path(__file__).with_name(name) for name in ("shipped", "presets"))
_MAX_DEPTH = 16
_MAX_VALUES = 10_000
_MAX_BYTES = 1 << 20
_TOO_LARGE = f"a recipe holds at most {_MAX_VALUES:,} values, {_MAX_DEPTH} levels deep"


def shipped_recipes() -> list[str]:
    """The names that ``nmtsmt run`` accepts in place of a file."""
    return sorted(path.stem for path in _SHIPPED.glob("*.yaml"))


def load_recipe(recipe: StrPath, overrides: Sequence[str] | Mapping[str, Any] = ()) -> Recipe:
    """Read a recipe, by path or shipped name. Overrides are ``KEY=VALUE``, or a mapping."""
    # Any file or override may set the kind or a condition, so earlier readings find them.
    kind = _read(recipe, overrides, "wmt19", []).kind()
    conditions = _read(recipe, overrides, kind, []).conditions()
    document = _read(recipe, overrides, kind, conditions)
    if document.conditions() != conditions:
        cause = "a `when` block sets an engine or a language, or turns SMT on or off"
        raise InputError(cause, path=recipe, remedy="Move that line out.")
    return document.validate()


def _read(
    recipe: StrPath, overrides: Sequence[str] | Mapping[str, Any], kind: str, conditions: list[str]
) -> "_Document":
    document = _Document(conditions)
    document.read_file(_PRESETS / f"{kind}.yaml", ())
    document.read_file(_locate(recipe, Path()), ())
    if isinstance(overrides, Mapping):
        for key, value in overrides.items():
            document.set(tuple(key.split(".")), value, (f"the setting {key}", None))
    else:
        for override in overrides:
            document.read_override(override)
    return document


def _locate(recipe: StrPath, folder: Path) -> Path:
    if (folder / recipe).is_file():
        return folder / recipe
    if str(recipe) in shipped_recipes():
        return _SHIPPED / f"{recipe}.yaml"
    raise InputError(
        f"there is no recipe file or shipped recipe called {str(recipe)!r}",
        remedy=f"The shipped ones are: {', '.join(shipped_recipes())}.",
    )


class _Document:
    """Nested settings that remember where each was written.

    Scalars stay text for the schema to convert, so the language ``no`` is not false and ``3e-4``
    is a number.
    """

    def __init__(self, conditions: list[str]) -> None:
        self._conditions = conditions
        self._tree: dict[str, Any] = {}
        self._places: dict[Key, tuple[str, int | None]] = {}
        self._values = 0

    def read_file(self, path: Path, children: tuple[Path, ...]) -> None:
        if path.resolve() in children:
            raise InputError("is its own base", path=path, remedy="Remove its `base` line.")
        root = _compose("\n".join(read_whole(path, _MAX_BYTES, "utf-8")), str(path), numbered=True)
        if not isinstance(root, yaml.MappingNode):
            raise InputError("is not a recipe", path=path, remedy="Write `key: value` lines.")
        for name, node in root.value:
            if name.value == "base":
                self.read_file(_locate(str(node.value), path.parent), (*children, path.resolve()))
        blocks = [node for name, node in root.value if name.value == "when"]
        root.value = [pair for pair in root.value if pair[0].value not in ("base", "when")]
        self._read_node((), root, str(path), path.parent)
        for node in blocks:
            self._read_blocks(node, path)

    def _read_blocks(self, node: yaml.Node, path: Path) -> None:
        """Read those settings under ``when`` whose condition is met."""
        for name, block in node.value if isinstance(node, yaml.MappingNode) else [(node, None)]:
            if name.value not in CONDITIONS or not isinstance(block, yaml.MappingNode):
                raise InputError(
                    "`when` maps a condition to a block of settings",
                    path=path,
                    line=name.start_mark.line + 1,
                    remedy=f"The conditions are: {', '.join(CONDITIONS)}.",
                )
            if name.value in self._conditions:
                self._read_node((), block, str(path), path.parent)

    def kind(self) -> str:
        """The kind of recipe that these settings name."""
        # A later version may have other kinds and keys, so this fault is named first.
        version = str(self._tree.get("version", 1))
        if version.isdecimal() and float(version) > FORMAT_VERSION:
            origin, line = self._places["version",]
            cause = f"it has format version {version}, and this nmtsmt reads up to {FORMAT_VERSION}"
            raise InputError(cause, path=origin, line=line, remedy="Upgrade nmtsmt.")
        kind = self._tree.get("kind", KINDS[0])
        if kind not in KINDS:
            origin, line = self._places["kind",]
            remedy = f"The kinds are: {', '.join(KINDS)}."
            raise InputError(f"kind cannot be {kind!r}", path=origin, line=line, remedy=remedy)
        return kind

    def conditions(self) -> list[str]:
        """The conditions that these settings meet."""
        return conditions_met(self._tree)

    def read_override(self, override: str) -> None:
        name, equals, text = override.partition("=")
        key, origin = tuple(name.strip().split(".")), f"--set {override}"
        if not equals:
            raise InputError("expected KEY=VALUE", path=origin, remedy="For example: seed=2.")
        if text.lstrip().startswith(("[", "{")) and (node := _compose(text, origin)):
            self._read_node(key, node, origin, None)
        else:
            self.set(key, None if text in ("", "null") else text, (origin, None))

    def _read_node(self, key: Key, node: yaml.Node, origin: str, folder: Path | None) -> None:
        """``folder`` is the recipe file's, against which its data paths are resolved."""
        line = node.start_mark.line + 1 if folder else None
        if isinstance(node, yaml.MappingNode) and node.value:
            seen = set()
            for name, child in node.value:
                line = name.start_mark.line + 1 if folder else None
                child_key = (*key, *str(name.value).split("."))
                self._count(len(child_key), origin)
                if child_key in seen:
                    cause = f"{'.'.join(child_key)} is set twice"
                    raise InputError(cause, path=origin, line=line, remedy="Keep one.")
                seen.add(child_key)
                self._read_node(child_key, child, origin, folder)
                self._places[child_key] = (origin, line)
        elif isinstance(node, yaml.MappingNode):
            # It turns an optional group on, and leaves what a base has set there.
            if key and not isinstance(self._get(key), dict):
                self.set(key, {}, (origin, line))
        else:
            value = self._plain(node, origin, len(key))
            if folder and is_path(Recipe, key):
                value = _from_folder(value, folder, (origin, line))
            self.set(key, value, (origin, line))

    def _plain(self, node: yaml.Node, origin: str, depth: int) -> Any:
        self._count(depth, origin)
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, origin, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return {str(k.value): self._plain(v, origin, depth + 1) for k, v in node.value}
        return None if node.tag.endswith(":null") else node.value

    def _count(self, depth: int, origin: str) -> None:
        """YAML aliases can nest a few lines without end."""
        self._values += 1
        if depth > _MAX_DEPTH or self._values > _MAX_VALUES:
            raise InputError(_TOO_LARGE, path=origin)

    def _get(self, key: Key) -> Any:
        value: Any = self._tree
        for name in key:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def set(self, key: Key, value: Any, place: tuple[str, int | None]) -> None:
        if isinstance(value, str) and is_path(Recipe, key):
            _path(value, place)
        branch = self._tree
        for depth, name in enumerate(key[:-1], 1):
            if not isinstance(branch.get(name), dict):
                branch[name] = {}
                self._places[key[:depth]] = place
            branch = branch[name]
        branch[key[-1]] = value
        self._places[key] = place

    def _check_used(self, recipe: Recipe) -> Recipe:
        """Stop at a key of the user's own that would have no effect."""
        places = self._places.items()
        own = {".".join(k): p for k, p in places if Path(p[0]).parent not in (_SHIPPED, _PRESETS)}
        for keys, remedy, switches in recipe.unused():
            for name, (origin, line) in own.items() if own.keys().isdisjoint(switches) else ():
                is_group = any(other.startswith(f"{name}.") for other in own)
                if not is_group and any(f"{name}.".startswith(f"{key}.") for key in keys):
                    cause = f"{name} has no effect in this recipe"
                    raise InputError(
                        cause, path=origin, line=line, remedy=f"{remedy}, or leave it out."
                    )
        return recipe

    def validate(self) -> Recipe:
        try:
            return self._check_used(Recipe.model_validate(self._tree))
        except ValidationError as failure:
            # A misspelt key also leaves the right one missing; the misspelling is the cause.
            error = min(failure.errors(), key=lambda e: e["type"] != "extra_forbidden")
        # For a value that may be of several types, pydantic adds the type to its place.
        key = tuple(part for part in map(str, error["loc"]) if not part.startswith("constrained-"))
        name = ".".join(key)
        if error["type"] == "missing":
            raise InputError(f"the recipe needs {name}", remedy=f"Add --set {name}=VALUE.")
        places = (self._places.get(key[:depth]) for depth in range(len(key), 0, -1))
        origin, line = next(filter(None, places), (None, None))
        if error["type"] == "extra_forbidden":
            cause = f"there is no recipe key {name}"
            raise InputError(cause, path=origin, line=line, remedy=suggest(Recipe, key))
        reason = error["msg"].removeprefix("Value error, ")
        if error["type"] == "value_error":
            # These concern several keys together, so no single place is to blame.
            raise InputError(f"{name}: {reason}" if name else reason)
        if error["input"] is None:
            remedy = "Give it one, or leave the key out."
            raise InputError(f"{name} has no value", path=origin, line=line, remedy=remedy)
        if error["type"] == "model_type":
            reason = f"It is a group of settings. {suggest(Recipe, (*key, ''))}"
        cause = f"{name} cannot be {error['input']!r}"
        raise InputError(cause, path=origin, line=line, remedy=reason.rstrip(".") + ".")


def _from_folder(value: Any, folder: Path, place: tuple[str, int | None]) -> Any:
    if isinstance(value, list):
        return [_from_folder(item, folder, place) for item in value]
    return str(folder / _path(value, place)) if isinstance(value, str) else value


def _path(text: str, place: tuple[str, int | None]) -> Path:
    """A path with its ``~`` expanded."""
    with suppress(RuntimeError, ValueError):
        if b"\0" not in os.fsencode(path := Path(text).expanduser()):
            return path
    cause = f"{text!r} is not a path, or names the home of an unknown user"
    raise InputError(cause, path=place[0], line=place[1])


def _compose(text: str, origin: str, numbered: bool = False) -> yaml.Node | None:
    try:
        return yaml.compose(text, yaml.SafeLoader)
    except RecursionError:
        raise InputError(_TOO_LARGE, path=origin) from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"not valid YAML ({getattr(error, 'problem', error)})",
            path=origin,
            line=mark.line + 1 if mark and numbered else None,
            remedy="Indent with spaces, and close every bracket and quote.",
        ) from None
