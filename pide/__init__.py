"""pide tells you when to stop watching and decide.

model = pide.load("model.toml")
best = pide.design(model)
"""

import os

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi. Each is imported on first use, so that a program
# loads only the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "PMI_RANK" in os.environ or "PMIX_RANK" in os.environ:  # an MPI launcher has started this
    from pide.numerics.ranks import abort_on_uncaught_errors

    abort_on_uncaught_errors()
