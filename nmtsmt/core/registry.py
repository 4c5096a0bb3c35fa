"""Names for interchangeable classes: built in, registered by a script, or from entry points."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Generic, TypeVar

from nmtsmt.core.errors import InputError

T = TypeVar("T")


class Registry(Generic[T]):
    """Maps names to classes, importing each only when it is asked for.

    ``builtin`` gives ``"module:attribute"`` for each name. Other packages add theirs under the
    entry-point group ``group``. With a ``base``, its subclasses can be named as ``module:Class``.
    """

    def __init__(
        self, kind: str, group: str, builtin: Mapping[str, str], base: type | None = None
    ) -> None:
        self.kind, self._group, self._builtin, self._base = kind, group, builtin, base
        self._registered: dict[str, T] = {}

    def register(self, name: str) -> Callable[[T], T]:
        """A class decorator that adds the class under ``name``."""

        def add(entry: T) -> T:
            self._registered[name] = entry
            return entry

        return add

    def names(self) -> list[str]:
        """Every name that ``get`` accepts."""
        return sorted({*self._builtin, *self._registered, *entry_points(group=self._group).names})

    def get(self, name: str, others: Iterable[str] = (), *, named_by: Path | None = None) -> T:
        """The class called ``name``. An error lists ``others`` too, which the caller handles.

        A module that the user names may lie in the current folder. One that is ``named_by`` a
        model folder, which may be untrusted, must be a plug-in on Python's own path.
        """
        if name in self._registered:
            return self._registered[name]
        if name in self._builtin:
            return EntryPoint(name, self._builtin[name], self._group).load()
        if self._base and re.fullmatch(r"\w+(\.\w+)*:\w+", name):
            return self._import(*name.split(":"), named_by=named_by)
        for point in entry_points(group=self._group, name=name):
            return point.load()
        known = ", ".join(dict.fromkeys([*others, *self.names()]))
        raise InputError(
            f"there is no {self.kind} called {name!r}",
            path=named_by,
            remedy=f"Choose one of: {known}{'; or give module:Class' if self._base else ''}.",
        )

    def _import(self, module: str, name: str, *, named_by: Path | None) -> Any:
        assert self._base
        label = f"the {self.kind} {module}:{name}"
        if named_by and not _is_plugin(module, name, named_by):
            remedy = f"If you trust it, install {module}, or add its folder to PYTHONPATH."
            raise InputError(f"it needs {label}, which is not found", path=named_by, remedy=remedy)
        if not named_by and str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            found = getattr(import_module(module), name)
        except (ImportError, AttributeError, SyntaxError) as error:
            remedy = "Its module belongs in the current folder, or on PYTHONPATH."
            raise InputError(f"{label} cannot be imported ({error})", remedy=remedy) from None
        if not (isinstance(found, type) and issubclass(found, self._base)):
            remedy = f"Derive it from nmtsmt.{self._base.__name__}."
            raise InputError(f"{label} is of another kind", remedy=remedy)
        return found


def _is_plugin(module: str, name: str, folder: Path) -> bool:
    """Whether a module outside ``folder`` defines this class for nmtsmt. Nothing is run to tell."""
    places: list[str] | None = None
    if not (origin := getattr(sys.modules.get(module), "__file__", None)):
        for part in module.split("."):
            if not (spec := PathFinder.find_spec(part, places)):
                return False
            places, origin = list(spec.submodule_search_locations or ()), spec.origin
    if not origin or Path(origin).resolve().is_relative_to(folder.resolve()):
        return False
    code = Path(origin).read_bytes()
    return b"nmtsmt" in code and f"class {name}(".encode() in code
