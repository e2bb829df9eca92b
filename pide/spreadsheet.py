"""Users' text in the tables that pide writes."""

from pide.terminal import visible


def inert(text: str, also: str = "") -> str:
    """With a leading ' if a spreadsheet would run it, or if it starts with one of ``also``."""
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@" + also)) else text


def heading(name: str) -> str:
    """A name as the header of a written table has it: on one line, and inert."""
    return inert(visible(name))
