"""Where a translated file goes: what may be replaced, and what an interrupted run keeps."""

import glob
import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import whole_bytes
from nmtsmt.core.output import write_bytes, write_text
from nmtsmt.core.ownership import claim_file
from nmtsmt.text.corpus.po_entries import MAX_CATALOGUE_BYTES


class Destination:
    """The right to write the translation of ``source``, which has ``content``, to ``out``.

    People go on to work in such a file, so its kind does not make it ours. It is ours if it is the
    input, or if the user's cache has its digest from a run on the same input.
    """

    def __init__(
        self, source: Path, content: bytes, out: Path, settings: Sequence[object], force: bool
    ) -> None:
        self._source, self._content, self._out = source, content, out
        self._is_file = str(out) != "-"
        self._in_place = self._is_file and out.exists() and out.samefile(source)
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        names = os.fsencode(f"{source.resolve()}\0{out.resolve()}")
        self._receipt = cache / "nmtsmt" / "written" / _digest(names)
        what = f"the unedited result of translating {source.name}"
        inputs = [path for path in settings if isinstance(path, Path) and path.exists()]
        claim_file(out, what, self._is_ours, () if self._in_place else inputs, force=force)
        self._found = self._state()
        times = [path.stat().st_mtime_ns for path in inputs if path.is_file()]
        key = _digest(content + ascii((settings, times)).encode())[:12]
        self.draft = out.with_name(f".{out.name}.{key}.unfinished") if self._is_file else None
        """The file as far as an interrupted run with the same input and settings got."""

    def _is_ours(self, file: Path) -> bool:
        present = whole_bytes(file, MAX_CATALOGUE_BYTES)
        with suppress(OSError):
            return (
                present == self._content or self._receipt.read_bytes() == _digest(present).encode()
            )
        return False

    def _state(self) -> str | None:
        return _digest(self._out.read_bytes()) if self._is_file and self._out.is_file() else None

    def save_draft(self, content: bytes) -> None:
        """Keep what is translated so far."""
        if self.draft:
            with write_bytes(self.draft) as stream:
                os.fchmod(stream.fileno(), 0o600)
                stream.write(content)

    def finish(self, content: bytes) -> None:
        """Write the result, unless someone has saved a file there in the meantime."""
        if self._state() != self._found:
            self.save_draft(content)
            remedy = f"It stays as it is. Run again, or take the translations from {self.draft}."
            raise InputError("it changed during the translation", path=self._out, remedy=remedy)
        if not (self._in_place and content == self._content):
            with write_bytes(self._out) as stream:
                stream.write(content)
        if not self._is_file:
            return
        for draft in self._out.parent.glob(f".{glob.escape(self._out.name)}.{'?' * 12}.unfinished"):
            draft.unlink()
        if not self._in_place:
            with suppress(OSError, InputError):  # Without a receipt, the next run needs force.
                write_text(self._receipt, _digest(content))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
