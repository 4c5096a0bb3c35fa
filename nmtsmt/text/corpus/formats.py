"""Which reader a file needs, which its suffix decides."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name

from nmtsmt.core.errors import InputError
from nmtsmt.text.corpus.units import Layout, Unit

_READERS = {
    ".tmx": "tmx:read_tmx",
    ".xlf": "xliff:read_xliff",
    ".xliff": "xliff:read_xliff",
    ".sdlxliff": "xliff:read_xliff",
    ".po": "po:read_catalogues",
    ".tsv": "tables:read_tsv",
    ".tab": "tables:read_tsv",
    ".txt": "tables:read_tsv",
    ".csv": "tables:read_csv",
    ".jsonl": "json_lines:read_json_lines",
    ".ndjson": "json_lines:read_json_lines",
}
_FORMATS = "TMX, XLIFF, PO, TSV, CSV or JSONL"


def format_of(path: Path) -> str:
    """The suffix, in lower case and without ``.gz`` or ``.xz``."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".xz")).suffix


def is_corpus(path: Path) -> bool:
    """Whether a file that was not named outright holds pairs. A ``.txt`` file seldom does."""
    hidden = path.name.startswith(".")
    return format_of(path) in _READERS.keys() - {".txt"} and path.is_file() and not hidden


def corpus_files(paths: Iterable[Path]) -> list[Path]:
    """The named files, and the files of a known format under the named folders."""
    files = []
    for path in paths:
        if path.is_dir():
            if not (found := sorted(filter(is_corpus, path.rglob("*")))):
                raise InputError(f"it holds no {_FORMATS} file", path=path)
            files += found
        elif not path.is_file():
            raise InputError("there is no such file", path=path, remedy="Check the path.")
        elif format_of(path) not in _READERS:
            raise InputError(
                f"its name does not say that it is {_FORMATS}",
                path=path,
                remedy=f"Save it as one of those, ending in {', '.join(_READERS)}.",
            )
        else:
            files.append(path)
    return files


def read_units(files: Sequence[Path], layout: Layout) -> Iterator[Unit]:
    """Every unit of the files. Catalogues come last and together, as they may pair up."""
    catalogues = [path for path in files if format_of(path) == ".po"]
    jobs = [(format_of(path), path) for path in files if format_of(path) != ".po"]
    for suffix, what in [*jobs, (".po", catalogues)] if catalogues else jobs:
        yield from resolve_name(f"{__package__}.{_READERS[suffix]}")(what, layout)
