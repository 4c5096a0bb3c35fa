"""Decoding with the moses program."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nmtsmt.core.errors import InputError, ProgramError
from nmtsmt.core.lines import split_tokens
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.core.process import Argument, check_count, run_program
from nmtsmt.core.progress import Progress, silenced
from nmtsmt.moses_wrappers.installation import DECODER, Moses
from nmtsmt.moses_wrappers.training import check_escaped
from nmtsmt.moses_wrappers.workspace import scratch_folder


def run_decoder(
    moses: Moses,
    ini: Path,
    sentences: Sequence[str],
    scratch: Path,
    *,
    nbest: int = 1,
    nbest_factor: int = 20,
    distinct: bool = True,
    xml_input: str | None = None,
    threads: int = 1,
) -> NBest:
    """Up to ``nbest`` translations of each tokenised, escaped sentence, best first.

    Moses runs in the folder of ``ini``, so that relative paths start there. A ``distinct`` list is
    drawn from ``nbest_factor`` derivations per entry. Temporary files go under ``scratch``.
    With an ``xml_input`` mode the sentences may hold tags, and the caller checks their words.
    """
    for number, sentence in enumerate(() if xml_input else sentences, 1):
        check_escaped(split_tokens(sentence), None, number)
    progress = Progress("Decoding with Moses", len(sentences))

    def report(message: str) -> None:
        if "Translation took" in message:
            progress.advance()

    with scratch_folder(scratch) as folder:
        lists = folder / "nbest"
        command: list[Argument] = [moses.program(DECODER), "-config", ini.absolute()]
        command += ["-threads", threads, "-n-best-factor", nbest_factor]
        command += ["-n-best-list", lists, nbest]
        if distinct and nbest > 1:
            command.append("distinct")
        command += ["-xml-input", xml_input or "pass-through"]
        run_program(
            command,
            stdin=sentences,
            stdout=folder / "best",
            expect_lines=len(sentences),
            makes=[lists],
            cwd=ini.parent,
            on_message=report,
        )
        try:
            with silenced():  # Its tokens must be taken as they stand, and not as subwords.
                found = read_nbest(
                    lists,
                    name="smt",
                    expected=len(sentences),
                    allow_gaps=True,
                    encoding="utf-8",
                    form="raw",
                )
        except InputError as error:
            raise ProgramError(f"moses wrote an n-best list that cannot be read: {error}") from None
    check_count("moses", int((found.sizes > 0).sum()), len(sentences))
    return replace(found, form=None)
