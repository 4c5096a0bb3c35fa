"""Telling a test set from plain text by how it starts, whatever its name, and reading it."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath, open_bytes, read_lines, read_whole, too_large, whole_bytes
from nmtsmt.core.wmt.model import Dataset

MAX_TEST_SET_BYTES = 256 << 20

_HEAD_BYTES = 1 << 16
_ROOT = re.compile(
    rb"^(?:[ \t]|<[?!][^<>\n]*>)*+<(dataset|mteval|srcset|refset|tstset)[\s>]",
    re.IGNORECASE | re.MULTILINE,
)
_CONTENT = re.compile(rb"<(?:doc|collection)[\s>]|</(?:dataset|\w{3}set)>", re.IGNORECASE)
_FRAGMENT = re.compile(rb"\s*<(?:doc\s[^<>]*docid|seg\s+id)\s*=", re.IGNORECASE)
_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xff\xfe"


def is_test_set(path: Path) -> bool:
    """Whether there is such a file, and it starts as a test set does."""
    return path.is_file() and _file_root(path) is not None


def open_file(path: StrPath) -> Dataset | None:
    """The test set in a file that can be read twice, or None if it holds other text."""
    if (root := _file_root(path)) is None:
        return None
    if root == "dataset":
        return _parse(root, whole_bytes(path, MAX_TEST_SET_BYTES), path)
    return _parse(root, "\n".join(read_whole(path, MAX_TEST_SET_BYTES)), path)


def open_pipe(path: StrPath) -> Dataset | Iterator[str]:
    """The test set in a pipe, or else all its lines. Only what starts with a tag is read ahead."""
    lines, head, size, tagged = read_lines(path), [], 0, False
    for line in lines:
        head.append(line)
        size += len(line) + 1
        tagged = tagged or line.lstrip().startswith("<")
        if size >= _HEAD_BYTES or (line.strip() and not tagged):
            break
    if (root := _root("\n".join(head).encode()[:_HEAD_BYTES])) is None:
        return chain(head, lines)
    content = "\n".join(_within_limit(chain(head, lines), path))
    # It has been decoded, so the encoding that it declares no longer holds.
    return _parse(root, re.sub(r"\A<\?xml[^<>\n]*>", "", content), path)


def _file_root(path: StrPath) -> str | None:
    with open_bytes(path) as stream:
        return _root(stream.read(_HEAD_BYTES))


def _root(head: bytes) -> str | None:
    head = head.replace(b"\0", b"").lstrip(_BYTE_ORDER_MARKS).replace(b"\r", b"\n")
    if b"<" not in head:
        return None
    if (root := _ROOT.search(head)) and _CONTENT.search(head, root.end()):
        return root[1].decode().lower()
    return "fragment" if _FRAGMENT.match(head) else None


def _within_limit(lines: Iterable[str], path: StrPath) -> Iterator[str]:
    size = 0
    for number, line in enumerate(lines, 1):
        if (size := size + len(line.encode()) + 1) > MAX_TEST_SET_BYTES:
            raise too_large(path, MAX_TEST_SET_BYTES, number)
        yield line


def _parse(root: str, content: str | bytes, path: StrPath) -> Dataset:
    if isinstance(content, str) and root != "dataset":
        from nmtsmt.core.wmt.sgml_reader import read_sgml

        dataset = read_sgml(content, path, "mteval" if root == "mteval" else "sgml")
    else:
        from nmtsmt.core.wmt.xml_reader import read_xml

        dataset = read_xml(content.encode() if isinstance(content, str) else content, path)
    if not any(text.entries for text in dataset.texts.values()):
        raise InputError("the test set has no segment", path=path, remedy="Check the file.")
    return dataset
