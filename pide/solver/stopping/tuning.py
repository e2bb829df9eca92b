"""The constants of optimal stopping. All bear on speed; the levels measure what they cost."""

# Grids, at a fineness of 1.
SPACING_IN_SPREADS = 0.9  # the standard deviation of the move between two looks
SPACING_IN_SCALES = 0.5
FINER_ALONE = 3.0  # one axis can afford so many times the nodes
ROUGH_NODES = {1: 1200, 2: 220}  # across a window, by the number of axes, where steps cluster
FINER_FOR_NOISE = 3.0  # so many times those are worth having, to resolve a diffusion
LARGEST_WEIGHT = 0.42  # a kernel with more than this on one node does not smooth
LARGEST_CLUSTER = 0.01  # nor does one with more than this at one size
REFINEMENT = 1.3
LAST_GRADE = 8
MARGIN_GROWTH = 2.0  # of the windows, in scales, for each e-fold of fineness

LONG_STENCIL = 0.2  # of the nodes across; on two axes, longer ones are faster as matrices

# The nodes of all looks together. Each takes five bytes.
MOST_NODES = 5e7
# From so many nodes, or from this grade on, a level has its leeway; by whether it is smooth.
LARGE = {True: 1.2e7, False: 6e6}
LATE_GRADE = {True: 4, False: 3}

# Looks, in typical times.
EVEN_SPAN = 1.75  # they are evenly spaced this long, and then their gaps double
DOUBLING_SPAN = 0.9
LONGEST_GAP = 0.12
FEWEST_LOOKS = 30
EXTRAPOLATION_SAFETY = 1.1  # on what the looks that are left out could have gained
