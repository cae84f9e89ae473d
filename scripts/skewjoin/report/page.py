"""One self-contained HTML page of sentences, figures and tables."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from skewjoin.outputs import write_outputs
from skewjoin.report.grid import Grid
from skewjoin.report.style import figure_paths, render

PAGE = "index.html"


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    svg: str
    pixels: int
    files: dict[Path, bytes]


@dataclass
class Section:
    heading: str
    sentences: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    tables: list[Grid] = field(default_factory=list)
    code: str = ""


def picture(figure: Figure, folder: Path, name: str) -> Picture:
    """Renders a figure for a page. `write_page` also puts it in the folder, as SVG and PNG."""
    files = render(figure, folder / name)
    svg_path, _ = figure_paths(folder / name)
    svg = base64.b64encode(files[svg_path]).decode()
    return Picture(name, figure.get_suptitle(), svg, round(figure.get_figwidth() * 100), files)


def write_page(
    folder: Path,
    title: str,
    sections: list[Section],
    note: str = "",
    attachments: Mapping[Path, str] | None = None,
) -> Path:
    """Writes the page, pictures and attachments; or none, if any would replace a user's file."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    filled = [s for s in sections if s.sentences or s.pictures or s.tables or s.code]
    page = templates.get_template("page.html").render(title=title, sections=filled, note=note)
    figures = {path: data for s in filled for p in s.pictures for path, data in p.files.items()}
    write_outputs({**figures, **(attachments or {}), folder / PAGE: page})
    return folder / PAGE
