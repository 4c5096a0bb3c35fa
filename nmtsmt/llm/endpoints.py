"""The endpoints that a user has given for one command, by the names of their components."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.llm.settings import GivenEndpoint, parse_endpoint

if TYPE_CHECKING:
    from nmtsmt.llm.client import Client

F = TypeVar("F")


def calls_llm(kind: Callable[..., object]) -> bool:
    """Whether this kind of component needs an endpoint."""
    return "llm_endpoints" in inspect.signature(kind).parameters


class Endpoints:
    """A component can reach no other address. In a ``dry_run`` it reaches none."""

    def __init__(
        self, given: Mapping[str, GivenEndpoint] | None = None, dry_run: bool = False
    ) -> None:
        self.given = {name: parse_endpoint(name, text) for name, text in (given or {}).items()}
        self.dry_run = dry_run
        self.unseen = 0
        """How many more candidates there will be than a dry run has seen."""
        self._clients: dict[str, Client] = {}
        self._judges: set[str] = set()

    @classmethod
    def of(cls, given: "GivenEndpoints") -> "Endpoints":
        """What the Python API's keyword ``endpoints`` stands for."""
        return given if isinstance(given, Endpoints) else cls(given)

    def client(self, name: str, *, judges: bool = False) -> "Client":
        """That of one component."""
        from nmtsmt.llm.client import Client

        if name not in self._clients:
            self._check_given([name], None)
            self._clients[name] = Client(name, self.given[name], self.dry_run)
        self._judges |= {name} if judges else set()
        return self._clients[name]

    def require(self, names: Collection[str], folder: Path | None = None) -> None:
        """Stop unless these components have their endpoints, and those their keys."""
        self._check_given(names, folder)
        if self.dry_run and not names:
            raise UnusedOptionError("--dry-run", "where no LLM is called")
        for name in names:
            self.client(name)

    def refuse_others(self, names: Collection[str]) -> None:
        """Stop at an endpoint that is for none of these components."""
        for name in self.given:
            if name not in names:
                remedy = f"These call an LLM: {', '.join(names)}." if names else "Leave it out."
                raise InputError(f"nothing called {name} needs an endpoint", remedy=remedy)

    def checked(self, features: Sequence[F], folder: Path | None = None) -> list[F]:
        """Stop unless these are the features' endpoints. A dry run keeps only those with one."""
        calling = [feature for feature in features if calls_llm(type(feature))]
        names = [str(vars(feature)["name"]) for feature in calling]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"there are two features called {twice[0]}", remedy="Leave one out.")
        self.refuse_others(names)
        self.require(names, folder)
        return calling if self.dry_run else list(features)

    def _check_given(self, names: Collection[str], folder: Path | None) -> None:
        if missing := [name for name in names if name not in self.given]:
            options = " ".join(f"--endpoint {name}=URL" for name in missing)
            reason = ", and a model folder calls no address by itself" if folder else ""
            raise InputError(
                f"there is no endpoint for the LLM of {' and '.join(missing)}{reason}",
                path=folder,
                remedy=f"Add {options}, and ,key_env=VARIABLE after a URL that needs a key.",
            )

    def counts(self) -> Iterator[str]:
        """What a dry run has found, a line for each component."""
        pending = any(c.unsent for name, c in self._clients.items() if name not in self._judges)
        for name, client in self._clients.items():
            more = self.unseen if pending and name in self._judges else None
            yield count_line(name, len(client.unsent), len(client.cached), more)


GivenEndpoints = Mapping[str, GivenEndpoint] | Endpoints | None


def count_line(name: str, unsent: int, cached: int, more: int | None) -> str:
    """With ``more``, some candidates do not exist yet, and may turn out equal to others."""
    total = unsent + (more or 0)
    amount = f"{'' if more is None else 'up to '}{total:,} request{'s' * (total != 1)}"
    return f"{name}: {amount} to send" + (f", and {cached:,} cached" if cached else "")
