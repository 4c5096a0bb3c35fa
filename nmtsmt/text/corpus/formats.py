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
    ".xml": "wmt_sets:read_test_sets",
    ".sgm": "wmt_sets:read_test_sets",
    ".sgml": "wmt_sets:read_test_sets",
}
_READ_TOGETHER = ("po:read_catalogues", "wmt_sets:read_test_sets")
_ONLY_IF_NAMED = {".txt", ".xml", ".sgm", ".sgml"}
_FORMATS = "TMX, XLIFF, PO, TSV, CSV or JSONL"


def format_of(path: Path) -> str:
    """The suffix, in lower case and without ``.gz`` or ``.xz``."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".xz")).suffix


def is_corpus(path: Path) -> bool:
    """Whether a file that was not named outright holds training pairs. A ``.txt`` seldom does."""
    hidden = path.name.startswith(".")
    return format_of(path) in _READERS.keys() - _ONLY_IF_NAMED and path.is_file() and not hidden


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
    """Every unit of the files. Catalogues and test sets come last, as they may pair up."""
    readers = [(_READERS[format_of(path)], path) for path in files]
    jobs: list[tuple[str, object]] = [job for job in readers if job[0] not in _READ_TOGETHER]
    for reader in _READ_TOGETHER:
        if together := [path for own, path in readers if own == reader]:
            jobs.append((reader, together))
    for reader, what in jobs:
        yield from resolve_name(f"{__package__}.{reader}")(what, layout)
