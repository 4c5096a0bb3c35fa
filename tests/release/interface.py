"""Add the present interface to interface.txt: python -m tests.release.interface

Each line of that file is one promise. Lines are added, and never changed or removed.
"""

import inspect
import re
from pathlib import Path

from typer.main import get_command

import nmtsmt
from nmtsmt.cli.main import build_app
from nmtsmt.recipes.kinds import KINDS, schema_of
from nmtsmt.recipes.loading import shipped_recipes
from nmtsmt.recipes.wmt19.brought import Outside, Pretrained

from ..test_docs import keys

PINNED = Path(__file__).with_name("interface.txt")
_DOCS = Path(__file__).parents[2] / "docs"


def promises():
    return {*_python(), *_command("nmtsmt", get_command(build_app())), *_recipes()}


def _python():
    """A class's members are public where the manual calls or defines them."""
    manual = "\n".join(page.read_text() for page in _DOCS.glob("*.md"))
    documented = set(re.findall(r"(?:\.|def )([a-z]\w*)", manual))
    for name in nmtsmt.__all__:
        thing = getattr(nmtsmt, name)
        yield f"python {name}"
        if inspect.isfunction(thing):
            yield from _parameters(name, thing)
        elif inspect.isclass(thing):
            if _is_ours(thing.__init__) and f"`{name}(" in manual:
                yield from _parameters(name, thing)
            for member in documented & {*dir(thing), *getattr(thing, "__annotations__", ())}:
                value = getattr(thing, member, None)
                if not callable(value):
                    yield f"python {name}.{member}"
                elif _is_ours(value):
                    yield f"python {name}.{member}"
                    yield from _parameters(f"{name}.{member}", value)


def _is_ours(function):
    return (getattr(function, "__module__", None) or "").startswith("nmtsmt")


def _parameters(name, function):
    listed = inspect.signature(function).parameters.values()
    parameters = [p for p in listed if p.name != "self" and p.kind is not p.VAR_KEYWORD]
    required = [p.name for p in parameters if p.default is p.empty]
    yield f"python {name} needs ({', '.join(required)})"
    for place, parameter in enumerate(parameters, 1):
        where = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else f"argument {place}"
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"python {name} {where}: {parameter.name}{default}"


def _command(name, command):
    for word, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", inner)
    yield f"{name} needs ({', '.join(p.opts[0] for p in command.params if p.required)})"
    for option in command.params:
        value = "" if getattr(option, "is_flag", False) else " VALUE" + "..." * option.multiple
        default = "" if option.default is None else f" (default {option.default})"
        yield from (f"{name} {flag}{value}{default}" for flag in option.opts)
        yield from (f"{name} {flag}" for flag in option.secondary_opts)


def _recipes():
    yield from (f"recipe {name}" for name in shipped_recipes())
    yield from (f"key {kind}: {key}" for kind in KINDS for key in keys(schema_of(kind)))
    for group in (Outside, Pretrained):
        yield from (f"key wmt19: {group.__name__.lower()}.NAME.{key}" for key in keys(group))


def pinned():
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | promises())))
