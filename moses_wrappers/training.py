"""Word, phrase and reordering tables with Moses' train-model.perl."""

import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from nmtsmt.core.errors import InputError, ProgramError
from nmtsmt.core.lines import StrPath, open_bytes, read_parallel, split_tokens
from nmtsmt.core.process import Argument, run_program
from nmtsmt.moses_wrappers.installation import TABLE_PROGRAMS, TRAIN_MODEL, Moses
from nmtsmt.moses_wrappers.workspace import safe_workspace

_HEURISTIC = "grow-diag-final-and"


def run_training(
    moses: Moses,
    source: StrPath,
    target: StrPath,
    alignment: StrPath | None,
    out: Path,
    *,
    max_phrase_length: int = 7,
    reordering: str = "wbe-mslr-bidirectional-fe",
    buffer_mib: int = 1024,
    threads: int = 1,
) -> None:
    """Write the tables of tokenised, escaped text into the folder ``out``.

    Without an ``alignment`` the script makes one with mgiza, for which the text must be cleaned.
    """
    moses.require(TABLE_PROGRAMS)
    with safe_workspace(moses, out) as (safe_moses, work):
        files = {work / "corpus.f": source, work / "corpus.e": target}
        options: dict[str, Argument] = {
            "root-dir": work,
            "external-bin-dir": safe_moses.home / "training-tools",
            "corpus": work / "corpus",
            "f": "f",
            "e": "e",
            "alignment": _HEURISTIC,
            "alignment-file": work / "aligned",
            "reordering": reordering,
            "max-phrase-length": max_phrase_length,
            "sort-buffer-size": f"{buffer_mib}M",
            "cores": threads,
            "first-step": 1 if alignment is None else 4,
            "last-step": 7,
        }
        command: list[Argument] = ["perl", safe_moses.program(TRAIN_MODEL)]
        if threads > 1:
            command.append("-parallel")
        if alignment is None:
            command.append("-mgiza")
            options["mgiza-cpus"] = max(threads // 2, 1)
        else:
            files[work / f"aligned.{_HEURISTIC}"] = alignment
        _copy_checked(files)
        (work / "model").mkdir()
        command += [part for name, value in options.items() for part in (f"-{name}", value)]
        made = {
            "phrase-table.gz": work / "model" / "phrase-table.gz",
            "reordering-table.gz": work / "model" / f"reordering-table.{reordering}.gz",
            "lex.e2f": work / "model" / "lex.e2f",
            "lex.f2e": work / "model" / "lex.f2e",
        }
        environment = {"TMPDIR": str(work)}
        run_program(
            command, cwd=work, env=environment, makes=made.values(), name="train-model.perl"
        )
        _check_tables(made["phrase-table.gz"], made["reordering-table.gz"])
        for name, file in made.items():
            shutil.move(file, out / name)


def _copy_checked(files: dict[Path, StrPath]) -> None:
    """The script reads plain files with single spaces, and does not compare their lengths."""
    with ExitStack() as stack:
        copies = [stack.enter_context(copy.open("wb")) for copy in files]
        for number, row in enumerate(read_parallel(*files.values()), 1):
            for original, copy, line in zip(files.values(), copies, row, strict=True):
                tokens = split_tokens(line)
                check_escaped(tokens, original, number)
                copy.write(" ".join(tokens).encode() + b"\n")


def check_escaped(tokens: Iterable[str], path: StrPath | None, line: int) -> None:
    """Stop at a token that Moses would take for factors, a nonterminal or markup."""
    for token in tokens:
        if "|" in token or "<" in token or (token[0] == "[" and token[-1] == "]"):
            raise InputError(
                f"Moses gives the token {token[:40]!r} a special meaning",
                path=path,
                line=line,
                remedy="Escape | < [ ] as &#124; &lt; &#91; &#93;, as the tokeniser does.",
            )


def _check_tables(phrases: Path, reordering: Path) -> None:
    """The script carries on after some of its programs fail."""
    pairs, reordered = map(_count_entries, (phrases, reordering))
    if not pairs or pairs != reordered:
        raise ProgramError(
            f"train-model.perl wrote {pairs} phrase pairs and {reordered} reordering entries. "
            "Check that the alignment has links and that the disk has room."
        )


def _count_entries(table: Path) -> int:
    with open_bytes(table) as stream:
        return sum(block.count(b"\n") for block in iter(lambda: stream.read(1 << 20), b""))
