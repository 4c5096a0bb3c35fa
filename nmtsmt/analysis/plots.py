"""Drawing plots with matplotlib, a column wide, as SVG for the report and PDF for a paper."""

import io
import logging
import warnings
from itertools import cycle
from typing import Final, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from nmtsmt.analysis.figures import Bars, Curves, Plot

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^Dv"
_WIDTH = 4.6
_LABEL_CHARACTERS = 28
_MOST_MARKED_POINTS = 30
_STYLE = {
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,  # Conferences refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "nmtsmt",
}
_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}

logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


def draw(plot: Plot, *formats: Literal["svg", "pdf"]) -> list[bytes]:
    """The plot in each format, without its title: that is the caption's job."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(layout="constrained")
        axes = figure.add_subplot(xlabel=plot.x_label)
        height, legend = _bars(axes, plot) if isinstance(plot, Bars) else _curves(axes, plot)
        if legend:
            columns = 2 if max(map(len, legend)) > 12 else 3
            height += 0.2 * -(-len(legend) // columns)
            labels = list(map(_short, legend))
            place: Final = "outside upper center"
            figure.legend(legend.values(), labels, loc=place, ncols=columns, frameon=False)
        figure.set_size_inches(_WIDTH, height)
        files = []
        for name in formats:
            figure.savefig(stream := io.BytesIO(), format=name, metadata=_UNDATED[name])
            figure.set_layout_engine("none")
            files.append(stream.getvalue())
        return files


def _curves(axes: Axes, plot: Curves) -> tuple[float, dict]:
    legend = {}
    styles = zip(cycle(_COLOURS), cycle(_MARKERS), strict=False)
    for (name, points), (colour, marker) in zip(plot.series.items(), styles, strict=False):
        (legend[name],) = axes.plot(
            [x for x, _ in points],
            [y for _, y in points],
            color=colour,
            marker=marker if len(points) <= _MOST_MARKED_POINTS else "",
            markersize=3.5,
            linewidth=1.3,
        )
    for (name, level), dashes in zip(plot.levels.items(), cycle(["--", ":"]), strict=False):
        legend[name] = axes.axhline(level, color="#555555", linestyle=dashes, linewidth=1)
    if plot.log_x:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.set_ylabel(plot.y_label)
    axes.grid()
    return 2.7, {name: line for name, line in legend.items() if name}


def _bars(axes: Axes, plot: Bars) -> tuple[float, dict]:
    names = list(dict.fromkeys(name for values in plot.series.values() for name in values))
    thickness, legend = 0.76 / max(len(plot.series), 1), {}
    for number, (series, values) in enumerate(plot.series.items()):
        errors = plot.errors.get(series)
        legend[series] = axes.barh(
            [names.index(name) + (number + 0.5) * thickness - 0.38 for name in values],
            list(values.values()),
            thickness,
            xerr=[errors[name] for name in values] if errors else None,
            color=_COLOURS[number % len(_COLOURS)],
            error_kw={"linewidth": 0.8, "capsize": 1.5},
        )
    axes.set_yticks(range(len(names)), list(map(_short, names)))
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.grid(axis="x")
    height = 0.7 + len(names) * (0.12 + 0.08 * len(plot.series))
    return max(height, 1.3), {name: bars for name, bars in legend.items() if name}


def _short(label: str) -> str:
    text = "".join(character if character.isprintable() else " " for character in label)
    half = _LABEL_CHARACTERS // 2
    return text if len(text) <= _LABEL_CHARACTERS else f"{text[: half - 1]}…{text[-half:]}"
