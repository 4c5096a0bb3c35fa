"""Whose file is it? Every command and API call that writes asks here, before its work starts.

nmtsmt replaces or removes only what it wrote itself. ``force`` lets it replace anything else that
is in the way, but never an input.
"""

import fnmatch
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, split_pick
from nmtsmt.core.listing import (
    Content,
    Listing,
    files_under,
    listing_path,
    read_listing,
    write_listing,
)
from nmtsmt.core.output import staging_directory
from nmtsmt.core.unlisted import infer_listing

_FOREIGN = "is in the way, and nmtsmt cannot tell that it wrote it"
_EDITED = "is in the way, and has changed since nmtsmt wrote it"


class _Guard:
    """The one decision, for one command's inputs and its ``force``."""

    def __init__(self, inputs: Iterable[StrPath | None], force: bool) -> None:
        self._inputs = [str(split_pick(path)[0]) for path in inputs if path is not None]
        self._force = force

    def check(self, path: Path, objection: Callable[[], str | None]) -> None:
        """Stop unless a file may be written at ``path``. ``objection`` judges one that is there."""
        if not os.path.lexists(path):
            return
        if self.reads(path):
            cause = "is an input of this command, which would replace it"
            raise InputError(cause, path=path, remedy="Write to another place, or read a copy.")
        if path.is_dir() and not path.is_symlink():
            raise InputError("is a folder", path=path, remedy="Move it, or name another place.")
        self.object(path, None if self._force else objection())

    def object(self, path: Path, cause: str | None) -> None:
        """Stop for a cause that ``force`` overrules."""
        if cause and not self._force:
            remedy = "Move it, name another place, or add --force to replace it."
            raise InputError(cause, path=path, remedy=remedy)

    def reads(self, path: Path) -> bool:
        """Whether this is an input under any name, or lies in a folder that is one."""
        if not path.exists():
            return False
        for name in self._inputs:
            with suppress(OSError, ValueError):  # Its reader will say what is wrong with it.
                stat = os.fstat(sys.stdin.fileno()) if name == "-" else Path(name).stat()
                if os.path.samestat(stat, path.stat()):
                    return True
                if Path(name).is_dir() and path.resolve().is_relative_to(Path(name).resolve()):
                    return True
        return False


def _check_writable(folder: Path) -> None:
    nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
    if not nearest.is_dir():
        raise InputError("is a file", path=nearest, remedy="Move it, or name another folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError("cannot be written to", path=nearest, remedy="Name another folder.")


def claim_file(
    path: StrPath,
    what: str,
    is_ours: Callable[[Path], bool],
    inputs: Iterable[StrPath | None] = (),
    *,
    force: bool = False,
) -> None:
    """Stop unless the single file ``path`` is new, empty, or ``what`` the command writes."""
    if str(path) == "-":
        return
    file = Path(path)

    def objection() -> str | None:
        with suppress(InputError):
            if not file.is_file() or not file.stat().st_size or is_ours(file):
                return None
        return f"is in the way, and is not {what}"

    if file.exists() and not file.is_file():
        cause = "is a folder" if file.is_dir() else "is a device or a pipe"
        raise InputError(cause, path=path, remedy="Name an ordinary file.")
    _Guard(inputs, force).check(file, objection)
    _check_writable(file.resolve().parent)


class FolderClaim:
    """The right to write one ``kind`` of output into a folder, beside whatever else it holds.

    Making it stops the command if anything is in the way of its ``places``, which are names within
    the folder. Where the names are not known yet, a pattern stands for them: files that match it
    are in the way, unless they lie beside some of ours. So is output for other ``languages``.
    """

    def __init__(
        self,
        folder: StrPath,
        kind: str,
        places: Iterable[str],
        inputs: Iterable[StrPath | None] = (),
        *,
        languages: str | None = None,
        force: bool = False,
    ) -> None:
        self.folder, self._kind, self._languages = Path(folder), kind, languages
        self._list = listing_path(self.folder, kind)
        self._guard = _Guard(inputs, force)
        _check_writable(self.folder)
        listing = self._read()
        self._check(listing, [name for place in places for name in self._names(listing, place)])

    def _read(self) -> Listing:
        with suppress(InputError):
            if self._list.is_file():
                return read_listing(self._list)
        self._guard.check(self._list, lambda: _FOREIGN)
        return infer_listing(self.folder, self._kind)

    def _names(self, listing: Listing, place: str) -> list[str]:
        if "*" not in place:
            return [place]
        _check_writable(self.folder / place.partition("*")[0].rpartition("/")[0])
        found = (path for path in self.folder.glob(place) if not path.is_dir())
        ours = fnmatch.filter(listing.names, place.replace("**/", ""))
        return sorted(ours or (path.relative_to(self.folder).as_posix() for path in found))

    def _check(self, listing: Listing, names: Iterable[str]) -> None:
        if listing.languages and _spelling(listing.languages) != _spelling(self._languages or ""):
            cause = f"it holds a {self._kind} for {listing.languages}, not {self._languages}"
            self._guard.object(self.folder, cause)
        for name in names:
            _check_writable((self.folder / name).parent)
            self._guard.check(self.folder / name, partial(self._objection, listing, name))

    def _objection(self, listing: Listing, name: str) -> str | None:
        known = [files[name] for files in (listing.files, listing.earlier or {}) if name in files]
        if any(content.is_at(self.folder / name) for content in known):
            return None
        return _EDITED if known else _FOREIGN

    def remember(self) -> None:
        """Write down which files are ours, if that is only inferred from what the work changes."""
        if not os.path.lexists(self._list) and (listing := self._read()).files:
            write_listing(self._list, listing)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield an empty folder, whose files are published on success."""
        with staging_directory(self.folder, self._kind) as draft:
            yield draft
            self.publish(files_under(draft), Path.rename)

    def publish(
        self, files: Mapping[str, Path], fetch: Callable[[Path, Path], object] = shutil.copy2
    ) -> None:
        """Make these the folder's files of this kind. Those that are in place stay untouched.

        ``fetch`` brings a file to a new name. An earlier file that is no longer needed goes, unless
        it has changed or is an input.
        """
        listing = self._read()
        self._check(listing, files)  # The work may have taken hours.
        present = (name for name in listing.names if (self.folder / name).is_file())
        ours = {n: Content.of(self.folder / n) for n in present if not self._objection(listing, n)}
        kept = {n: ours[n] for n in ours.keys() - files if self._guard.reads(self.folder / n)}
        new = {name: Content.of(file) for name, file in files.items()}
        final = Listing(new | kept, self._languages)
        coming = [name for name in files if ours.get(name) != new[name]]
        stale = sorted(ours.keys() - final.files.keys())
        if coming or stale:
            with staging_directory(self.folder, self._kind) as staging:
                for number, name in enumerate(coming):
                    fetch(files[name], staging / f"new{number}")
                self._exchange(replace(final, earlier=ours), staging, coming, stale)
        if not final.files:
            if self._list.is_file() and listing.files:
                self._list.unlink()
        elif coming or final != listing or not self._list.exists():
            write_listing(self._list, final)
        for name in stale:
            _remove_if_empty(self.folder, name)

    def _exchange(
        self, journal: Listing, staging: Path, coming: list[str], stale: list[str]
    ) -> None:
        """All old files go before any new one comes, so that the two are never seen together.

        A failure puts everything back. After a kill, the ``journal`` tells whose each file is.
        """
        with ExitStack() as undo:

            def move(source: Path, destination: Path) -> None:
                destination.parent.mkdir(parents=True, exist_ok=True)
                undo.callback(lambda: os.path.lexists(source) or shutil.move(destination, source))
                shutil.move(source, destination)

            if self._list.is_file():
                shutil.copy2(self._list, staging / "list")
                undo.callback((staging / "list").replace, self._list)
            else:
                undo.callback(self._list.unlink, missing_ok=True)
            write_listing(self._list, journal)
            for number, name in enumerate([*coming, *stale]):
                if os.path.lexists(self.folder / name):
                    move(self.folder / name, staging / f"old{number}")
            for number, name in enumerate(coming):
                move(staging / f"new{number}", self.folder / name)
            undo.pop_all()


def _spelling(languages: str) -> str:
    return languages.lower().replace("_", "-")


def _remove_if_empty(folder: Path, name: str) -> None:
    with suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
