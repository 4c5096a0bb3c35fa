"""Add the present interface to interface.txt: python -m tests.release.interface

Each line of that file is one promise. Lines are added, and never changed or removed.
"""

import inspect
import re
from pathlib import Path

from typer.main import get_command

import nmtsmt
from nmtsmt.cli.main import build_app
from nmtsmt.recipes.loading import shipped_recipes
from nmtsmt.recipes.parts.outside import Outside
from nmtsmt.recipes.parts.plugins import Plugin
from nmtsmt.recipes.parts.pretrained import Pretrained
from nmtsmt.recipes.schema import Recipe

from ..test_docs import keys

PINNED = Path(__file__).with_name("interface.txt")
_DOCS = Path(__file__).parents[2] / "docs"


def promises():
    return {*_python(), *_command("nmtsmt", get_command(build_app())), *_recipes()}


def _python():
    """A member or parameter is public where the manual shows it."""
    pages = [page.read_text() for page in _DOCS.glob("*.md")]
    for name in nmtsmt.__all__:
        thing = getattr(nmtsmt, name)
        manual = "\n".join(page for page in pages if re.search(rf"\b{name}\b", page))
        yield f"python {name}"
        if inspect.isfunction(thing) or (_is_ours(thing.__init__) and f"`{name}(" in manual):
            yield from _parameters(name, thing, manual)
        if inspect.isclass(thing):
            shown = set(re.findall(r"(?:[`)a-z]\.|def )([a-z]\w*)(?=[`(\s])", _about(name, manual)))
            for member in shown & {*dir(thing), *getattr(thing, "__annotations__", ())}:
                value = getattr(thing, member, None)
                if not callable(value) or _is_ours(value):
                    yield f"python {name}.{member}"
                if callable(value) and _is_ours(value):
                    yield from _parameters(f"{name}.{member}", value, manual)


def _about(name, manual):
    """The table rows, paragraphs and examples that name something."""
    parts = re.findall(r"(?ms)^```.*?^```|^\|[^\n]*|^\w.*?\n$", manual)
    return "\n".join(part for part in parts if re.search(rf"\b{name}\b", part))


def _is_ours(function):
    return (getattr(function, "__module__", None) or "").startswith("nmtsmt")


def _parameters(name, function, manual):
    listed = inspect.signature(function).parameters.values()
    parameters = [p for p in listed if p.name != "self" and p.kind is not p.VAR_KEYWORD]
    required = [p.name for p in parameters if p.default is p.empty]
    yield f"python {name} needs ({', '.join(required)})"
    shown = _about(name.partition(".")[0], manual)
    for place, parameter in enumerate(parameters, 1):
        named = re.search(rf"[`( ]{parameter.name}[=`,)]|options as keywords", shown)
        if named or parameter.name in required:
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
    yield from (f"key {key}" for key in keys(Recipe))
    for name, group in {"outside": Outside, "pretrained": Pretrained, "plugins": Plugin}.items():
        yield from (f"key {name}.NAME.{key}" for key in keys(group))


def pinned():
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | promises())))
