"""Print the command reference: python tools/command_reference.py > docs/commands.md"""

from collections import Counter
from collections.abc import Iterator
from enum import Enum
from inspect import unwrap
from typing import Any, get_args, get_type_hints

from typer.main import get_command

from nmtsmt.cli.main import build_app

_SHARED_FROM = 4
"""An option that so many commands have alike is described once, at the top."""
_OPENING = """\
# Commands

`nmtsmt COMMAND --help` prints the same. Results go to standard output, and progress to standard
error. `-` is standard input, and a text file may be `.gz` or `.xz`. The exit status is 2 for a
mistake in the input, 1 for another failure and 130 after Ctrl-C. `nmtsmt --install-completion` sets
up completion in bash, zsh or fish.
"""
_HEAD = "| Option | Default | Meaning |\n|---|---|---|"


def commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    """Each command that does something, under its whole name."""
    if not hasattr(command, "commands"):
        yield name, command
    for word, inner in sorted(getattr(command, "commands", {}).items()):
        yield from commands(f"{name} {word}".strip(), inner)


def choices(kind: Any) -> list[str]:
    """The values that an option of this type allows."""
    if isinstance(kind, type) and issubclass(kind, Enum):
        return [member.value for member in kind]
    parts = get_args(kind)
    return [name for part in parts for name in ([part] if isinstance(part, str) else choices(part))]


def row(command: Any, option: Any) -> str:
    """An option or argument as a row of a table."""
    flags = [flag for flag in (*option.opts, *option.secondary_opts) if flag.startswith("-")]
    kind = get_type_hints(unwrap(command.callback))[option.name]
    value = option.metavar or "|".join(choices(kind)) or ("" if flags else option.name.upper())
    usage = " ".join(filter(None, [", ".join(flags), value]))
    unset = option.default is None or option.default is False
    default = "required" if option.required else "" if unset else f"`{option.default}`"
    cells = [f"`{usage}`", default, option.help or ""]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def shared_rows(tables: dict[str, dict[str, str]]) -> dict[str, str]:
    """For each flag, its commonest row, if enough commands have that."""
    counts = Counter(entry for table in tables.values() for entry in table.items())
    shared: dict[str, str] = {}
    for (flag, text), count in counts.most_common():
        if count >= _SHARED_FROM and flag.startswith("-"):
            shared.setdefault(flag, text)
    return dict(sorted(shared.items()))


def page() -> Iterator[str]:
    """The lines of the page."""
    found = dict(commands("", get_command(build_app())))
    tables = {
        name: {o.opts[0]: row(command, o) for o in command.params if not o.hidden}
        for name, command in found.items()
    }
    shared = shared_rows(tables)
    contents = " · ".join(f"[{name}](#{name.replace(' ', '-')})" for name in found)
    yield from (_OPENING, f"Contents: {contents}\n", "Several commands share these:\n", _HEAD)
    yield from shared.values()
    for name, command in found.items():
        alike = [flag for flag, text in tables[name].items() if shared.get(flag) == text]
        also = f" Also takes {', '.join(f'`{flag}`' for flag in alike)}." if alike else ""
        yield f"\n## {name}\n\n{' '.join(command.help.split())}{also}"
        if own := [text for flag, text in tables[name].items() if flag not in alike]:
            yield from ("", _HEAD, *own)


if __name__ == "__main__":
    print("\n".join(page()))
