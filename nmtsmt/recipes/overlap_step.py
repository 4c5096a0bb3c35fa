"""The step that leaves the sentences of dev and test out of all training text."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from nmtsmt.core.lines import read_parallel
from nmtsmt.core.output import write_parallel, write_text
from nmtsmt.core.progress import track
from nmtsmt.recipes.files import link_files

COUNTS = "overlap.json"


def by_set(files: Mapping[str, Path], languages: Sequence[str]) -> dict[str, dict[int, Path]]:
    """Files called ``NAME.LANG``, by set and side. Each monolingual file is a set of its own."""
    sets: dict[str, dict[int, Path]] = {}
    for file, path in files.items():
        name, _, language = file.rpartition(".")
        sets.setdefault(file if name == "mono" else name, {})[languages.index(language)] = path
    return sets


def leave_out(
    out: Path, files: dict[str, Path], languages: list[str], scored: list[str], accepted: list[str]
) -> None:
    """Write each training file without the lines and pairs that are in a ``scored`` set.

    ``accepted`` is only part of the key: text that this step has seen is not checked again.
    """
    from nmtsmt.text.faults.overlap import HeldOut, Overlap

    sets = by_set(files, languages)
    held_out = HeldOut({n: read_parallel(*sets.pop(n).values()) for n in scored if n in sets})
    report = {}
    for name, sides in sets.items():
        overlap, copies = Overlap(held_out, list(sides)), [out / p.name for p in sides.values()]
        rows = track(read_parallel(*sides.values()), f"Comparing {name} with dev and test")
        write_parallel(copies, filter(overlap.keeps, rows))
        if not overlap.left_out:
            for original, copy in zip(sides.values(), copies, strict=True):
                link_files(original, copy)
        found = {other: len(overlap.found[other]) for other in held_out.sizes}
        report[name] = {"lines": overlap.lines, "left_out": overlap.left_out, "found": found}
    write_text(out / COUNTS, json.dumps(report))
