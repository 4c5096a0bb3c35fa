r"""The one way in for text files. Only ``\n`` ends a line; ``-`` is standard input."""

import codecs
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import IO, TypeVar, cast

from nmtsmt.core.errors import InputError
from nmtsmt.core.packed import unpacked

StrPath = str | PathLike[str]
T = TypeVar("T")

MAX_LINE_CHARACTERS = 1_000_000
MAX_CANDIDATES = 100_000
"""The most lines that a list may give to one segment."""
MAX_OVERRUN = 100_000
"""How many lines are counted, for the message, past the end of the files that they belong with."""
MAX_SETTINGS_BYTES = 16 << 20
"""The size of a file of weights or settings."""

_BLOCK_BYTES = 1 << 20

_user_encoding: ContextVar[str] = ContextVar("encoding", default="utf-8")
_standard_input: ContextVar[IO[bytes] | None] = ContextVar("standard input", default=None)


def set_user_encoding(name: str) -> None:
    """Set the encoding of the text that a user hands in. Model files are always UTF-8."""
    try:
        "".encode(name)
    except LookupError:
        raise InputError(
            f"there is no text encoding called {name!r}", remedy="Try latin-1, cp1252 or utf-16."
        ) from None
    _user_encoding.set(name)


def user_encoding() -> str:
    """The encoding that ``read_lines`` assumes when given none."""
    return _user_encoding.get()


@contextmanager
def standard_input_from(stream: IO[bytes]) -> Iterator[None]:
    """Let ``-`` be read through a stream that has looked ahead."""
    token = _standard_input.set(stream)
    try:
        yield
    finally:
        _standard_input.reset(token)


@contextmanager
def open_bytes(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file for reading, decompressing by its suffix."""
    if str(path) == "-":
        yield _standard_input.get() or sys.stdin.buffer
        return
    file = Path(path)
    try:
        raw = file.open("rb")
    except OSError as error:
        raise InputError(
            f"cannot be read ({error.strerror})", path=path, remedy="Check the path."
        ) from None
    with raw:
        yield unpacked(raw, path) if file.suffix in (".gz", ".xz") else raw


def byte_lines(path: StrPath) -> Iterator[bytes]:
    """Yield a large model file's lines undecoded, with their ends."""
    done = 0
    with open_bytes(path) as stream:
        while block := stream.read(_BLOCK_BYTES):
            rest = stream.readline(MAX_LINE_CHARACTERS)
            lines = io.BytesIO(block + rest).readlines()
            done += len(lines)
            if len(rest) == MAX_LINE_CHARACTERS and not rest.endswith(b"\n"):
                raise _bad_line("", path, done, "utf-8")
            yield from lines


def read_lines(path: StrPath, encoding: str | None = None) -> Iterator[str]:
    """Yield a file's lines without their ends (LF or CRLF) and without an opening BOM.

    ``encoding`` defaults to the user's; pass ``"utf-8"`` for files that nmtsmt wrote.
    """
    return _decoded(open_bytes(path), path, encoding)


def read_whole(path: StrPath, most_bytes: int, encoding: str | None = None) -> Iterator[str]:
    """As ``read_lines``, for a file that is parsed whole: no line comes if it is too large."""
    return lines_in(whole_bytes(path, most_bytes), path, encoding)


def lines_in(content: bytes, path: StrPath, encoding: str | None = None) -> Iterator[str]:
    """As ``read_lines``, for a file that has been read."""
    return _decoded(io.BytesIO(content), path, encoding)


def whole_bytes(path: StrPath, most_bytes: int) -> bytes:
    """All of a file, unless it is too large."""
    content = io.BytesIO()
    with open_bytes(path) as stream:
        while block := stream.read(min(_BLOCK_BYTES, most_bytes - content.tell())):
            content.write(block)
        if stream.read(1):
            raise too_large(path, most_bytes, content.getvalue().count(b"\n") + 1)
    return content.getvalue()


def too_large(path: StrPath, most_bytes: int, line: int) -> InputError:
    """The error for a file that would have to be held in memory."""
    return InputError(
        f"a file of this kind is read whole, and has at most {most_bytes >> 20} MiB",
        path=path,
        line=line,
        remedy="Check that it is the right file, or make it smaller.",
    )


def _decoded(
    file: AbstractContextManager[IO[bytes]], path: StrPath, encoding: str | None
) -> Iterator[str]:
    encoding = encoding or user_encoding()
    with file as stream:
        text = io.TextIOWrapper(stream, encoding, errors=_MARK, newline="\n")
        try:
            number = 0
            while line := text.readline(MAX_LINE_CHARACTERS + 2):
                number += 1
                if number == 1:
                    if not (line := line.removeprefix("\ufeff")):
                        return
                    if not line.endswith("\n") and line.count("\r") > 1 and "\0" not in line:
                        raise carriage_returns(path)
                line = line.removesuffix("\n").removesuffix("\r")
                if "\0" in line or len(line) > MAX_LINE_CHARACTERS:
                    raise _bad_line(line, path, number, encoding)
                yield line
        except UnicodeError:
            raise _bad_line("\0", path, 1, encoding) from None
        finally:
            if not text.closed:
                text.detach()


# Undecodable bytes become NUL, which no text holds, so the line that has them can be named.
_MARK = "nmtsmt-nul"
codecs.register_error(_MARK, lambda error: ("\0", cast(UnicodeDecodeError, error).end))


def _bad_line(line: str, path: StrPath, number: int, encoding: str) -> InputError:
    if "\0" in line:
        return InputError(
            f"the file is not {encoding.upper()} text",
            path=path,
            line=number,
            remedy="Save it as UTF-8. If all the text files share another encoding, "
            "name it with --encoding.",
        )
    return InputError(
        f"the line has more than {MAX_LINE_CHARACTERS:,} characters",
        path=path,
        line=number,
        remedy="Put one segment on each line, ended by a line feed.",
    )


def carriage_returns(path: StrPath) -> InputError:
    """The error for a file in the old Macintosh form, which would pass for one long line."""
    cause = "its lines end in a carriage return alone"
    return InputError(cause, path=path, line=1, remedy="Save it with line feeds.")


def count_lines(path: StrPath, encoding: str | None = None) -> int:
    """Count a file's lines, checking each as ``read_lines`` does."""
    return sum(1 for _ in read_lines(path, encoding))


def read_parallel(*paths: StrPath, encoding: str | None = None) -> Iterator[tuple[str, ...]]:
    """Yield the files' lines side by side; stop with every count if they differ in length."""
    return in_parallel(paths, [read_lines(path, encoding) for path in paths])


def in_parallel(
    paths: Sequence[StrPath], readers: Sequence[Iterator[str]]
) -> Iterator[tuple[str, ...]]:
    """As ``read_parallel``, given each file's lines."""
    for done, row in enumerate(zip_longest(*readers)):
        if None in row:
            counts = [
                count_on(done + (line is not None), rest)
                for line, rest in zip(row, readers, strict=True)
            ]
            raise unequal_lengths(zip(paths, counts, strict=True))
        yield row


def count_on(done: int, rest: Iterable[object]) -> int | str:
    """A length for a message, when ``done`` items came before ``rest``: "more than N" if far off.

    This reads as many again at most, or ``MAX_OVERRUN`` if that is more.
    """
    most = max(done, MAX_OVERRUN)
    more = sum(1 for _ in islice(rest, most + 1))
    return done + more if more <= most else f"more than {done + most}"


def unequal_lengths(counts: Iterable[tuple[StrPath, int | str]]) -> InputError:
    """The error for files that should have been parallel."""
    sizes = ", ".join(f"{path} has {count}" for path, count in counts)
    return InputError(
        f"the files differ in their number of lines: {sizes}",
        remedy="Line N of each must belong to the same segment.",
    )


def split_pick(path: StrPath) -> tuple[StrPath, str]:
    """The file of ``FILE#NAMES``, and the names of the texts that are picked from it."""
    file = str(path)
    while "#" in file and not os.path.lexists(file):
        file = file.rpartition("#")[0]
    if file == str(path) or not os.path.lexists(file) or Path(file).is_dir():
        return path, ""
    return Path(file), str(path)[len(file) + 1 :]


def is_pipe(path: StrPath) -> bool:
    """Whether this can be read only once."""
    file = Path(path)
    return str(path) == "-" or file.is_fifo() or file.is_char_device()


def check_one_stdin(paths: Iterable[StrPath]) -> None:
    """Stop if ``-`` stands for several files."""
    if sum(str(path) == "-" for path in paths) > 1:
        raise InputError("only one file can be standard input", remedy="Save the others to files.")


def several(items: T, what: str = "lines") -> T:
    """``items``, unless a caller gave one string, which would be taken letter by letter."""
    if isinstance(items, str | PathLike):
        raise TypeError(f"a list of {what} is needed, not one string: write [{str(items)[:40]!r}]")
    return items


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Group a stream into lists of at most ``size`` items."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def split_tokens(line: str) -> list[str]:
    """Split tokenised text as Moses does: at spaces and tabs, never at other Unicode space."""
    tokens = line.replace("\t", " ").split(" ")
    return [token for token in tokens if token] if "" in tokens else tokens
