"""One self-contained HTML page of sentences, figures and tables."""

import base64
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from skewjoin.files import write_atomically
from skewjoin.report.grid import Grid
from skewjoin.report.style import save


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    svg: str
    pixels: int


@dataclass
class Section:
    heading: str
    sentences: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    tables: list[Grid] = field(default_factory=list)
    code: str = ""


def picture(figure: Figure, folder: Path, name: str) -> Picture:
    """Also leaves it in the folder, as SVG and PNG."""
    svg = base64.b64encode(save(figure, folder / name)).decode()
    return Picture(name, figure.get_suptitle(), svg, round(figure.get_figwidth() * 100))


def write_page(folder: Path, title: str, sections: list[Section], note: str = "") -> Path:
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    filled = [s for s in sections if s.sentences or s.pictures or s.tables or s.code]
    page = templates.get_template("page.html").render(title=title, sections=filled, note=note)
    write_atomically(folder / "index.html", page)
    return folder / "index.html"
