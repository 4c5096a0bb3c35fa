"""Names for interchangeable classes: built in, registered by a script, or from entry points."""

from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar

from nmtsmt.core.errors import InputError

T = TypeVar("T")


class Registry(Generic[T]):
    """Maps names to classes, importing each only when it is asked for.

    ``builtin`` gives ``"module:attribute"`` for each name. Other packages add theirs under the
    entry-point group ``group``.
    """

    def __init__(self, kind: str, group: str, builtin: Mapping[str, str]) -> None:
        self._kind = kind
        self._group = group
        self._builtin = builtin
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

    def get(self, name: str, others: Iterable[str] = ()) -> T:
        """The class called ``name``. An error lists ``others`` too, which the caller handles."""
        if name in self._registered:
            return self._registered[name]
        if name in self._builtin:
            return EntryPoint(name, self._builtin[name], self._group).load()
        for point in entry_points(group=self._group, name=name):
            return point.load()
        raise InputError(
            f"there is no {self._kind} called {name!r}",
            remedy=f"Choose one of: {', '.join([*others, *self.names()])}.",
        )
