"""Users' text on its way to a terminal, which would obey any control characters in it."""

import re

# Controls, line separators, marks that reorder a line, and bytes that were not valid text.
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"


def visible(text: object, layout: bool = False) -> str:
    r"""With control characters spelt out, as \x1b or \n. ``layout`` keeps tabs and newlines."""
    hidden = _CONTROLS if layout else _CONTROLS + "\t\n"
    return re.sub(f"[{hidden}]", lambda found: ascii(found[0])[1:-1], str(text))
