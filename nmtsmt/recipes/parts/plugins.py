"""The plug-in part: users' own generators, features and selectors."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from nmtsmt.core.component import PIECES, RAW, WORDS, checked_arguments, parameters
from nmtsmt.core.errors import InputError
from nmtsmt.core.listing import file_digest
from nmtsmt.recipes.parts.base import Offer, taken
from nmtsmt.recipes.parts.selection import FEATURES, SELECTORS
from nmtsmt.recipes.settings import ComponentName, Group, Name, UserPath
from nmtsmt.system.description import COMBINED, GeneratorSpec, SelectorSpec, Spec

S = TypeVar("S", bound=Spec)


class Plugin(Group):
    """A class of the user's, with its constructor's arguments."""

    use: ComponentName | None = Field(
        default=None, description="module:Class, or an installed plug-in. Default: NAME."
    )
    files: dict[Name, UserPath] = Field(
        default={}, description="files.KEY is a file or folder. The model folder gets a copy."
    )
    settings: dict[Name, Any] = Field(default={}, description="settings.KEY is any other argument.")


Plugins = Mapping[str, Plugin]


def plug_generators(plugins: Plugins, names: Sequence[str]) -> list[Offer[GeneratorSpec]]:
    """These generators, each of which is also a system."""
    offers = [_offer(GeneratorSpec, plugins, name, ()) for name in names]
    return [replace(o, spec=o.spec.model_copy(update={"system": o.spec.name})) for o in offers]


def plug_features(plugins: Plugins, names: Sequence[str]) -> dict[str, list[Offer[Spec]]]:
    """Those of these features that are not built in."""
    return {n: [_offer(Spec, plugins, n, FEATURES)] for n in names if n not in FEATURES}


def plug_selectors(
    plugins: Plugins, names: Sequence[str], lists: Sequence[str]
) -> dict[str, Offer[SelectorSpec]]:
    """Those of these selectors that are not built in. They choose among all ``lists``."""
    own = (name for name in names if name not in (*SELECTORS, COMBINED))
    return {name: _offer(SelectorSpec, plugins, name, SELECTORS, lists=lists) for name in own}


def _offer(
    schema: type[S], plugins: Plugins, listed: str, builtin: Sequence[str], **fields: Any
) -> Offer[S]:
    from nmtsmt.system.components import REGISTRIES

    plugin, registry = plugins.get(listed, Plugin()), REGISTRIES[schema]
    kind = registry.get(plugin.use or listed, others=builtin)
    name = getattr(kind, "name", kind.__name__) if ":" in listed else listed
    if not re.fullmatch(r"\w[\w-]*", str(name), re.ASCII):
        raise InputError(f"{listed} cannot be called {name!r}", remedy="Use letters and digits.")
    checked_arguments(kind, f"the {registry.kind} {name}", plugin.settings, plugin.files)
    if kind.view not in (RAW, WORDS, PIECES):
        remedy = f"Choose one of: {RAW}, {WORDS}, {PIECES}."
        raise InputError(f"the view of {name} cannot be {kind.view!r}", remedy=remedy)
    copies = {key: taken(f"plugins.{name}.{key}", path) for key, path in plugin.files.items()}
    places = {key: f"plugins/{name}/{key}/{copy.name}" for key, copy in copies.items()}
    fields |= {"view": kind.view, "settings": plugin.settings, "files": places}
    version = file_digest(Path(inspect.getfile(kind)))  # An edit makes its steps run again.
    return Offer(
        schema(kind=plugin.use or listed, name=name, **fields),
        {places[key]: copy for key, copy in copies.items()},
        needs={"version": version, "gpus": int("device" in parameters(kind))},
        preload=True,
        indicator=True,
    )
