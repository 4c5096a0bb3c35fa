"""JSON Lines with a pair in each record, at its top or under ``translation``."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.json_text import parse_json
from nmtsmt.core.lines import read_lines
from nmtsmt.text.corpus.labels import by_heading, warn_of_headings
from nmtsmt.text.corpus.units import Layout, LayoutError, Unit

_sides = lru_cache(maxsize=1024)(by_heading)


def read_json_lines(path: Path, layout: Layout) -> Iterator[Unit]:
    """A unit for each record."""
    source, target = layout.columns or layout.languages
    remedy = f'Write one record on each line, like {{"{source}": "...", "{target}": "..."}}.'
    keys: tuple[str, ...] | None = None
    matched = False
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        record = parse_json(line, path, line=number, remedy=remedy)
        if not isinstance(record, dict):
            raise InputError("not a JSON object", path=path, line=number, remedy=remedy)
        if isinstance(record.get("translation"), dict):
            record = record["translation"]
        keys = tuple(record)
        sides = _sides(keys, layout.languages, layout.columns)
        if not matched and None not in sides:
            matched = True
            if not layout.columns:
                warn_of_headings(path, keys, layout.languages)
        texts = []
        for key in (None if side is None else keys[side] for side in sides):
            if not isinstance(text := record.get(key), str | None):
                raise InputError(f'"{key}" is not a string', path=path, line=number, remedy=remedy)
            texts.append(text or "")
        yield Unit(path, number, texts[0], texts[1])
    if keys is not None and not matched:
        raise LayoutError(
            f"no record has both {source} and {target}; the last has {', '.join(keys)[:200]}",
            path=path,
            remedy="Name the two keys with --columns SOURCE,TARGET.",
        )
