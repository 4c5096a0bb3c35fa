"""Filling the report's template, and saving its plots beside it."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from nmtsmt.analysis.figures import Figure, Table, cell_text
from nmtsmt.analysis.formats import latex
from nmtsmt.analysis.plot_files import file_names
from nmtsmt.analysis.plots import draw
from nmtsmt.analysis.report.files import ReportFiles
from nmtsmt.analysis.report.sentences import Sentences, sentence_data


@dataclass(frozen=True)
class Page:
    """A report's content. ``sections`` is by heading; one without figures is left out."""

    title: str
    summary: str
    sections: Mapping[str, Sequence[Figure]]
    sentences: Sequence[Sentences]


def write_report(place: ReportFiles, page: Page, stamp: str = "") -> None:
    """Write the page and its plots. The ``stamp`` stands for what they were made from."""
    figures = [figure for section in page.sections.values() for figure in section]
    plots = [figure for figure in figures if not isinstance(figure, Table)]
    drawn = [draw(plot, "svg", "pdf") for plot in plots]
    images = iter(zip(file_names(plots), drawn, strict=True))

    def shown(figure: Figure) -> dict[str, Any]:
        if isinstance(figure, Table):
            return {"table": figure, "latex": latex(figure)}
        name, (svg, pdf) = next(images)
        encoded = {"svg": b64encode(svg).decode(), "pdf": b64encode(pdf).decode()}
        return {"plot": figure, "file": name, **encoded}

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["cell"] = cell_text
    html = environment.from_string(_asset("report.html")).render(
        page=page,
        sections={name: list(map(shown, part)) for name, part in page.sections.items() if part},
        data=sentence_data(page.sentences),
        style=_asset("report.css"),
        script=_asset("report.js"),
    )
    place.write(html, plots, [pdf for _, pdf in drawn], stamp)


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
