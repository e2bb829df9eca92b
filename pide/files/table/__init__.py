"""One reading of a table, for files, streams and pandas objects.

A source becomes `cells`. Their `roles` say which columns hold the time, the keys of long format and
the values; `binding` gives each sensor its series; and `reader` reads those. `sources` does it all.
"""

from pide.files.table.spelling import Spelling

__all__ = ["Spelling"]
