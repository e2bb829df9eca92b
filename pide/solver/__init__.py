"""Exit problems for Lévy processes and random walks. It knows nothing of hypotheses.

The layers above use only the names in __init__.pyi. docs/architecture.md is a guide to the inside.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
