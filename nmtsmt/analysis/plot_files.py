"""A folder of plots as PDF, with the numbers behind them."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from nmtsmt.analysis.figures import Plot
from nmtsmt.core.errors import InputError
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.output import write_bytes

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


def check_plot_folder(folder: Path) -> None:
    """Stop now if ``write_plots`` would."""
    if folder.exists() and not folder.is_dir():
        raise InputError("is not a folder", path=folder, remedy="Name a folder for the plots.")


def write_plots(
    folder: Path, plots: Sequence[Plot], drawn: Sequence[bytes] | None = None, stamp: str = ""
) -> None:
    """Write each plot, which may be ``drawn`` already, in place of the folder's earlier plots.

    ``stamp`` stands for what they were made from. Files of the user's own stay.
    """
    check_plot_folder(folder)
    if drawn is None:
        from nmtsmt.analysis.plots import draw

        drawn = [draw(plot, "pdf")[0] for plot in plots]
    names = file_names(plots)
    for name, content in zip(names, drawn, strict=True):
        with write_bytes(folder / name) as stream:
            stream.write(content)
    for name in set(_index(folder)[1]) - set(names):
        (folder / name).unlink(missing_ok=True)
    numbers = dict(zip(names, map(asdict, plots), strict=True))
    write_manifest(folder / _INDEX, _FORMAT, _VERSION, {"stamp": stamp, "plots": numbers})


def has_plots(folder: Path, stamp: str) -> bool:
    """Whether the folder holds all the plots that were written with this stamp."""
    found, names = _index(folder)
    return found == stamp and all((folder / name).is_file() for name in names)


def _index(folder: Path) -> tuple[str | None, list[str]]:
    try:
        index = read_manifest(folder / _INDEX, _FORMAT, _VERSION)
        return index["stamp"], list(filter(_FILE_NAME.fullmatch, index["plots"]))
    except (InputError, KeyError, TypeError):
        return None, []
