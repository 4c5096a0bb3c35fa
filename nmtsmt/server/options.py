"""Which of the command's options are for which model."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError, UnusedOptionError
from nmtsmt.core.languages import split_pair
from nmtsmt.llm.endpoints import Endpoints
from nmtsmt.nmt.settings import Device
from nmtsmt.server.languages import listed_code
from nmtsmt.server.privacy import ForgetfulEndpoints
from nmtsmt.system.system import System
from nmtsmt.system.translator import Translator

Pair = tuple[str, str]

_FOR_A_PAIR = re.compile(r"([a-z]{2,3}(?:[_@]\w+)?-[\w@-]+):(.+)", re.I | re.A | re.DOTALL)


@dataclass(frozen=True)
class Setup:
    """One model as it is to be served. ``open`` makes a new translator each time."""

    folder: Path
    pair: Pair
    system: str
    commands: Mapping[str, str]
    open: Callable[[], Translator]


def setups(
    folders: Sequence[Path],
    *,
    system: Sequence[str] = (),
    glossary: Sequence[str] = (),
    memory: Sequence[str] = (),
    command: Sequence[str] = (),
    endpoint: Sequence[str] = (),
    cache_answers: bool = False,
    device: Device = "auto",
    **settings: Any,
) -> list[Setup]:
    """Values that start with ``SRC-TGT:`` are for that model. ``settings`` are ``Translator``'s."""
    models = _by_pair(folders, device)
    chosen = _shared_out("--system", system, models, shared=True)
    names = {pair: model.checked_name(chosen.get(pair)) for pair, model in models.items()}
    glossaries = _shared_out("--glossary", glossary, models, shared=False)
    memories = _shared_out("--memory", memory, models, shared=False)
    outside = {pair: model.outside_needs(names[pair]) for pair, model in models.items()}
    commands = _by_name("--command", "COMMAND", command, outside, shared=False)
    llms = {pair: model.llm_needs(names[pair]) for pair, model in models.items()}
    endpoints = _by_name("--endpoint", "URL", endpoint, llms, shared=True)
    if cache_answers and not endpoint:
        raise UnusedOptionError("--cache-answers", "without --endpoint")
    neural = [pair for pair, model in models.items() if _can_use_device(model, names[pair])]

    def open_translator(folder: Path, pair: Pair) -> Translator:
        return Translator(
            folder,
            device=device if pair in neural or not neural else "cpu",
            endpoints=(Endpoints if cache_answers else ForgetfulEndpoints)(endpoints[pair]),
            glossary=glossaries.get(pair),
            memory=memories.get(pair),
            **settings,
        )

    for folder, pair in zip(folders, models, strict=True):
        for name in (name for name in outside[pair] if name not in commands[pair]):
            raise InputError(
                f"its system {names[pair]} needs the translations of {name}, "
                "and a model folder runs no command by itself",
                path=folder,
                remedy=f"Add --command {name}='PROGRAM ARGUMENTS', or choose another --system.",
            )
    return [
        Setup(folder, pair, names[pair], commands[pair], partial(open_translator, folder, pair))
        for folder, pair in zip(folders, models, strict=True)
    ]


def _by_pair(folders: Sequence[Path], device: Device) -> dict[Pair, System]:
    """Nothing is loaded but the descriptions."""
    models: dict[Pair, System] = {}
    for folder in folders:
        own = (model := System(folder, 1, device)).description
        if not (own.source_language and own.target_language):
            cause = "it does not name its languages, by which a request chooses a model"
            remedy = "Set source_language and target_language in its system.json."
            raise InputError(cause, path=folder, remedy=remedy)
        if (pair := (listed_code(own.source_language), listed_code(own.target_language))) in models:
            cause = f"it translates {'-'.join(pair)}, as {models[pair].folder} does"
            raise InputError(cause, path=folder, remedy="Serve one of them on another port.")
        models[pair] = model
    return models


def _can_use_device(model: System, name: str) -> bool:
    generators, features = model.description.needs(name)
    try:
        model.check_device(*generators, *features)
    except InputError:
        return False
    return True


def _addressed(option: str, argument: str, pairs: Collection[Pair]) -> tuple[Pair | None, str]:
    if not (match := _FOR_A_PAIR.fullmatch(argument)):
        return None, argument
    source, target = map(listed_code, split_pair(match[1]))
    if (source, target) not in pairs:
        remedy = f"The models are for: {', '.join(map('-'.join, pairs))}."
        raise InputError(f"{option} names {match[1]}, which no model translates", remedy=remedy)
    return (source, target), match[2]


def _choose(
    option: str,
    given: Sequence[tuple[Pair | None, str]],
    pairs: Sequence[Pair],
    shared: bool,
) -> dict[Pair, str]:
    """A pair's own value, or else the one without a pair, if several may have that ``shared``."""
    if len(values := dict(given)) < len(given):
        raise InputError(f"{option} is given twice for a model", remedy="Give it once for each.")
    if (general := values.pop(None, None)) is None:
        return {pair: values[pair] for pair in pairs if pair in values}
    if not (others := [pair for pair in pairs if pair not in values]):
        raise UnusedOptionError(f"{option} without a pair", "where each model has its own")
    if len(others) > 1 and not shared:
        remedy = f"Put its languages before its value, as in {'-'.join(others[0])}:VALUE."
        raise InputError(f"{option} could be for any of {len(others)} models", remedy=remedy)
    return {pair: values.get(pair, general) for pair in pairs}


def _shared_out(
    option: str, arguments: Sequence[str], pairs: Collection[Pair], *, shared: bool
) -> dict[Pair, str]:
    return _choose(option, [_addressed(option, a, pairs) for a in arguments], list(pairs), shared)


def _by_name(
    option: str,
    what: str,
    arguments: Sequence[str],
    needs: Mapping[Pair, Sequence[str]],
    *,
    shared: bool,
) -> dict[Pair, dict[str, str]]:
    """Each ``NAME=VALUE`` goes to the models that need it. No message repeats a value."""
    given: dict[str, list[tuple[Pair | None, str]]] = {}
    for argument in arguments:
        pair, rest = _addressed(option, argument, needs)
        name, _, value = rest.partition("=")
        if not value or not re.fullmatch(r"[\w.-]+", name):
            raise InputError(f"{option} needs NAME={what}", remedy="Give the name first.")
        needed = sorted({n for own in needs if pair in (own, None) for n in needs[own]})
        if name not in needed:
            remedy = f"They need it for: {', '.join(needed)}." if needed else "Leave it out."
            raise UnusedOptionError(f"{option} for {name}", "on the systems served", remedy)
        given.setdefault(name, []).append((pair, value))
    found: dict[Pair, dict[str, str]] = {pair: {} for pair in needs}
    for name, values in given.items():
        users = [pair for pair in needs if name in needs[pair]]
        for pair, value in _choose(f"{option} for {name}", values, users, shared).items():
            found[pair][name] = value
    return found
