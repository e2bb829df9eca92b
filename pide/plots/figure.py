"""What the plots share."""

from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from pide.errors import InputError
from pide.terminal import visible
from pide.writing import replacing, require_writable

UPPER, LOWER, INK = "#c0392b", "#2471a3", "#222222"
NEITHER = "#8e44ad"


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def as_text(text: str) -> str:
    """A user's words, kept from being read as mathematics."""
    return visible(text, layout=True).replace("$", r"\$")


def check_path(path: str | Path) -> None:
    """Refuse a place where no figure can be saved."""
    if Path(path).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path}: a plot's name must end in a format such as .png, .pdf or .svg")
    require_writable(path)


def finish(figure: Figure, path: str | Path | None) -> Figure:
    if path is not None:
        check_path(path)
        with replacing(path) as draft:
            figure.savefig(draft, dpi=130)
    return figure
