"""A folder of plots as PDF, with the numbers behind them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from nmtsmt.analysis.figures import Plot
from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import StrPath
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.output import write_bytes
from nmtsmt.core.ownership import FolderClaim

_INDEX = "plots.json"
_FORMAT, _VERSION = "nmtsmt-plots", 1
_FILE_NAME = re.compile(r"[\w-]+\.pdf")


def file_names(plots: Sequence[Plot]) -> list[str]:
    """A different name for each plot, made of its title."""
    names: list[str] = []
    for number, plot in enumerate(plots, 1):
        stem = "-".join(re.findall(r"\w+", plot.title.lower()))[:60] or "plot"
        names.append(f"{stem}-{number}.pdf" if f"{stem}.pdf" in names else f"{stem}.pdf")
    return names


def claim_plots(
    folder: Path, names: Sequence[str], inputs: Iterable[StrPath], force: bool
) -> FolderClaim:
    """Stop if anything is in the way of plots with these names, which may be patterns."""
    return FolderClaim(folder, "plots", [_INDEX, *names], inputs, force=force)


def write_plots(
    claim: FolderClaim, plots: Sequence[Plot], drawn: Sequence[bytes] | None = None, stamp: str = ""
) -> None:
    """Write each plot, which may be ``drawn`` already, in place of the folder's earlier plots.

    ``stamp`` stands for what they were made from.
    """
    if drawn is None:
        from nmtsmt.analysis.plots import draw

        drawn = [draw(plot, "pdf")[0] for plot in plots]
    names = file_names(plots)
    with claim.draft() as draft:
        for name, content in zip(names, drawn, strict=True):
            with write_bytes(draft / name) as stream:
                stream.write(content)
        numbers = dict(zip(names, map(asdict, plots), strict=True))
        write_manifest(draft / _INDEX, _FORMAT, _VERSION, {"stamp": stamp, "plots": numbers})


def has_plots(folder: Path, stamp: str) -> bool:
    """Whether the folder holds all the plots that were written with this stamp."""
    try:
        index = read_manifest(folder / _INDEX, _FORMAT, _VERSION)
        names = filter(_FILE_NAME.fullmatch, index["plots"])
        return index["stamp"] == stamp and all((folder / name).is_file() for name in names)
    except (InputError, KeyError, TypeError):
        return False
