"""gettext catalogues. A ``msgid`` is one side, unless both languages have a catalogue."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language, same_language, subtags
from nmtsmt.text.corpus.keys import is_key
from nmtsmt.text.corpus.labels import by_language, language_in_name, warn_of_choice
from nmtsmt.text.corpus.po_messages import Message, read_catalogue
from nmtsmt.text.corpus.units import Layout, Pair, Unit

logger = logging.getLogger(__name__)

_OTHER_LANGUAGE = "in the catalogue of another language or variety"
_KEY = "whose msgid is a key"


def read_catalogues(paths: Sequence[Path], layout: Layout) -> Iterator[Unit]:
    """The units of all catalogues together. Those of the two languages are held in memory."""
    languages = layout.languages
    varieties: dict[str, list[Message]] = {}
    first_files: dict[str, Path] = {}
    for path in paths:
        declared, messages = read_catalogue(path)
        language = "-".join(
            subtags(declared or implied_language(path, languages, alone=len(paths) == 1))
        )
        first_files.setdefault(language, path)
        if 0 in by_language((language,), languages):
            varieties.setdefault(language, []).extend(messages)
        else:
            yield from (Unit(path, message.line, fault=_OTHER_LANGUAGE) for message in messages)
    codes = tuple(varieties)
    chosen = [None if n is None else codes[n] for n in by_language(codes, languages)]
    _warn_of_varieties(chosen, first_files, languages)
    sources, targets = ([] if code is None else varieties.pop(code) for code in chosen)
    for message in chain.from_iterable(varieties.values()):
        yield Unit(message.path, message.line, fault=_OTHER_LANGUAGE)
    if all(any(message.text for message in side) for side in (sources, targets)):
        yield from _joined(sources, targets, languages)
    else:
        yield from _with_msgids(sources, 0, languages)
        yield from _with_msgids(targets, 1, languages)


def implied_language(path: Path, languages: Pair, alone: bool) -> str:
    """From ``LANG/LC_MESSAGES/`` or ``LANG.po``, or else the target. ``my.po`` alone is no code."""
    if path.parent.name == "LC_MESSAGES":
        return path.absolute().parents[1].name
    name = language_in_name(path, languages)
    if name and (not alone or any(same_language(name, language) for language in languages)):
        return name
    return languages[1]


def _warn_of_varieties(chosen: list[str | None], files: dict[str, Path], languages: Pair) -> None:
    unused = [code for code in files if code not in chosen]
    for code, language in zip(chosen, languages, strict=True):
        if code is not None:
            warn_of_choice(files[code], code, language, unused)
        elif other := next((other for other in unused if same_language(other, language)), None):
            logger.warning("%s has no %s text; its language is %s", files[other], language, other)


def _with_msgids(messages: list[Message], side: int, languages: Pair) -> Iterator[Unit]:
    """Pair the translations into one language with their msgids."""
    other = languages[1 - side]
    if keyed := _keyed_catalogues(messages):
        example = next(
            message for message in messages if message.path in keyed and _has_key(message)
        )
        raise InputError(
            f"its msgids are keys, such as {example.original[:60]}, and not {other} text",
            path=example.path,
            line=example.line,
            remedy=f"Add the {other} catalogue that has the same keys.",
        )
    if base_language(other) != "en" and any(message.text for message in messages):
        warning = "each msgid is taken as %s text. If it is not, add the %s catalogues"
        logger.warning(warning, other, other)
    for message in messages:
        fault = message.fault or (_KEY if _has_key(message) else None)
        yield _unit(message, side, message.original, fault)


def _joined(sources: list[Message], targets: list[Message], languages: Pair) -> Iterator[Unit]:
    """Pair two languages' translations of each message."""
    english = [base_language(language) == "en" for language in languages]
    side = 0 if english[1] else 1
    messages, others = (targets, sources) if side else (sources, targets)
    texts = {other.key: other.text for other in reversed(others) if not other.fault}
    keyed = _keyed_catalogues(messages)
    for message in messages:
        if message.key in texts or not any(english):
            yield _unit(message, side, texts.get(message.key, ""), message.fault)
        elif message.path in keyed or _has_key(message):
            yield _unit(message, side, "", message.fault)
        else:  # An English catalogue holds only what differs from its msgids.
            yield _unit(message, side, message.original, message.fault)
    if not any(english):
        known = {message.key for message in messages}
        yield from (_unit(m, 1 - side, "", m.fault) for m in others if m.key not in known)


def _unit(message: Message, side: int, other: str, fault: str | None) -> Unit:
    """The message's text on ``side``, and ``other`` on the other."""
    source, target = (other, message.text) if side else (message.text, other)
    return Unit(message.path, message.line, source, target, fault, context=message.key.setting)


def _has_key(message: Message) -> bool:
    return not message.fault and is_key(message.original, message.text)


def _keyed_catalogues(messages: list[Message]) -> set[Path]:
    """Those in which most msgids look like keys, so that one such as ``title`` is a key too."""
    usable = Counter(message.path for message in messages if not message.fault)
    keys = Counter(message.path for message in messages if _has_key(message))
    return {path for path, count in keys.items() if 2 * count > usable[path]}
