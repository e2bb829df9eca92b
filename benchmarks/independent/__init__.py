"""A test's errors and mean times, by methods that import nothing from pide.

A model is the dictionary of a model file. Figures are indexed [error or mean time, world].
"""

import numpy as np

from benchmarks.independent import collocation, counts, walks


def reference(model, tolerance, extra=0):
    """The figures, and an estimate of their own relative error.

    A method refines only so far, unless it is given ``extra`` levels.
    """
    if "sampling_interval" in model:
        return walks.figures(model, tolerance, extra)
    if counts.has_one_jump_size(model):
        return counts.by_scale_function(model), 1e-12
    with np.errstate(under="ignore"):
        return collocation.figures(model, tolerance, extra)
