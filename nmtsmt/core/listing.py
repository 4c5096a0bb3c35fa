"""``KIND.files.json``: the files that one command wrote into a folder, with their digests."""

import hashlib
import os
import time
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from nmtsmt.core.errors import InputError
from nmtsmt.core.manifest import read_manifest, write_manifest

MODEL = "model"
SECONDS_TO_SETTLE = 2
"""File times tick coarsely, so a file this fresh could change again and keep its time."""

_FORMAT, _VERSION = "nmtsmt-files", 1
_EDITABLE = {
    "weights.txt",
    "shortlist.txt",
    "moses.ini",
    "system.json",
    "combiner.json",
    "drnmt.json",
}
"""Weights and settings, which people change by hand. Their readers check them."""
_LARGEST_HASHED_ON_LOAD = 1 << 30

_digests: dict[tuple[int, ...], str] = {}


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's bytes. A process reads a file again only if it may have changed."""
    with path.open("rb") as stream:
        stat = os.fstat(stream.fileno())
        state = (stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        settled = time.time() - stat.st_ctime > SECONDS_TO_SETTLE
        digest = _digests.get(state) or hashlib.file_digest(stream, "sha256").hexdigest()
    if settled:
        _digests[state] = digest
    return digest


def files_under(path: Path) -> dict[str, Path]:
    """A folder's files by relative name, in order. A single file is called ``.``."""
    if not path.is_dir():
        return {".": path}
    walk = os.walk(path, followlinks=True)
    files = sorted(Path(folder, name) for folder, _, names in walk for name in names)
    return {file.relative_to(path).as_posix(): file for file in files}


class Content(NamedTuple):
    """What tells one file's content from another's."""

    sha256: str
    size: int

    @classmethod
    def of(cls, path: Path) -> "Content":
        return cls(file_digest(path), path.stat().st_size)

    def is_at(self, path: Path) -> bool:
        """Whether ``path`` is an ordinary file with this content."""
        ordinary = path.is_file() and not path.is_symlink()
        return ordinary and path.stat().st_size == self.size and file_digest(path) == self.sha256


@dataclass(frozen=True)
class Listing:
    """Files by their names within the folder, and the language pair that they are for, if any.

    While they take the place of ``earlier`` ones, the folder may hold either.
    """

    files: Mapping[str, Content] = field(default_factory=dict)
    languages: str | None = None
    earlier: Mapping[str, Content] | None = None

    @property
    def names(self) -> set[str]:
        return {*self.files, *(self.earlier or ())}


def listing_path(folder: Path, kind: str) -> Path:
    """Each kind of output has its own list, so that several can share a folder."""
    return folder / f"{kind}.files.json"


def write_listing(path: Path, listing: Listing) -> None:
    """Write a list, atomically."""
    content: dict[str, object] = {"languages": listing.languages} if listing.languages else {}
    for key, files in (("files", listing.files), ("earlier", listing.earlier)):
        if files is not None:
            content[key] = {name: files[name]._asdict() for name in sorted(files)}
    write_manifest(path, _FORMAT, _VERSION, content)


def read_listing(path: Path) -> Listing:
    """Read a list. No name in it leaves the folder."""
    damaged = InputError("is not a list of files", path=path, remedy="Copy the folder again.")

    def files(entries: object) -> dict[str, Content]:
        if not isinstance(entries, dict):
            raise damaged
        found = {}
        for name, entry in entries.items():
            match entry:
                case {"sha256": str(digest), "size": int(size)} if _is_plain(name):
                    found[name] = Content(digest, size)
                case _:
                    raise damaged
        return found

    document = read_manifest(path, _FORMAT, _VERSION)
    languages = document.get("languages")
    return Listing(
        files(document.get("files")),
        None if languages is None else str(languages),
        files(document["earlier"]) if "earlier" in document else None,
    )


def _is_plain(name: str) -> bool:
    parts = PurePosixPath(name).parts
    short = all(len(part.encode()) < 256 for part in parts) and len(name) < 1024
    return short and "/".join(parts) == name != "" and ".." not in parts and name[0] != "/"


def check_files(folder: Path, kind: str = MODEL) -> None:
    """Name a listed file that is missing or damaged. A folder without a list passes."""
    path = listing_path(folder, kind)
    if not path.is_file():
        return
    listing = read_listing(path)
    if listing.earlier is not None:
        cause = "the command that was writing it has not finished"
        raise InputError(cause, path=folder, remedy="Run that command again.")
    remedy = f"Copy the folder again. If you meant to change it, delete {path}."
    for name, content in listing.files.items():
        file = folder / name
        if not file.is_file():
            raise InputError("is missing", path=file, remedy=remedy)
        if file.name not in _EDITABLE and not _is_whole(file, content):
            raise InputError("is damaged: it is not what nmtsmt wrote", path=file, remedy=remedy)


def _is_whole(file: Path, content: Content) -> bool:
    """The largest files are mapped and not read, so only their size is compared."""
    size = file.stat().st_size
    if content.size > _LARGEST_HASHED_ON_LOAD:
        return size == content.size
    if size == content.size and file_digest(file) == content.sha256:
        return True
    if size > 2 * content.size + len(BOM_UTF8) or b"\0" in (saved := file.read_bytes()):
        return False
    # Text that has been through an editor, or through Git on Windows, is read as it was before.
    text = saved.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
    return any(hashlib.sha256(text + end).hexdigest() == content.sha256 for end in (b"", b"\n"))
