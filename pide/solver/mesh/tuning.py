"""The mesh solver's tuned constants.

Those under "Accuracy" can make an answer miss its tolerance. Those under "Speed" cannot: they
change the time, the memory, or how soon a solve gives up.
"""

# Accuracy: the estimate. The error is a safety factor times the change from a lower degree.

SAFETY = 2.5  # at a re-entrant corner, one more degree removes only about 40% of the error
DISCONTINUOUS_SAFETY = 4.0  # both degrees may miss a thin layer alike
SMOOTHED_SAFETY = 1.5  # under isotropic jumps: 1.3 suffices for an error like 1 / degree²
STEPWISE_SAFETY = 40.0  # on a lattice, both miss the steps that have no node
DEGREE_GAP = {1: 2, 2: 1}  # by dimension; on a line, symmetry can make one more degree add nothing
FLOOR = 1e-5  # a value below this share of the largest is held to that value's absolute error
KRYLOV_TOLERANCE = {1: 1e-12, 2: 1e-10}  # by dimension
ADJOINT_TOLERANCE = 1e-4  # the adjoint only weighs the residuals

# Accuracy: the elements.

PENALTY = 3.0  # times (degree + 1)² over a cell's thickness; enough for coercivity
LEAST_DRIFT = 1e-6  # beside the diffusion's slope at an edge; a weaker one is rounding
MAX_PECLET = 3.0  # of a cell, for each degree; past this, elements are discontinuous and upwind
WEAK_DIFFUSION = 1e-4  # so they are if diffusion carries this small a share of what jumps do
SHORT_JUMP = 1e-2  # of the narrowest cell: with infinite variation, shorter jumps act as diffusion
THINNEST_CELL = 1e-11  # of the domain's width, and at least...
THINNEST_IN_ROUNDINGS = 1000  # ...this many roundings of a process

# Accuracy: isotropic jumps. Lengths are in units of the narrowest Gaussian that is kept.

SMOOTHED_SHARE = 0.92  # that unit times degree², over the thickest boundary cell, both in widths...
SMOOTHED_POWER = 2 / 3  # ...and the cell to this power, as its error falls slower than the unit's
SMOOTHED_DEGREE = (
    4  # the most: above it, the unit falls too little with the degree to show its error
)
DIFFUSING_INDEX = 1.5  # above it, some of the shortest jumps become diffusion
NOTABLE_DIFFUSION = 0.1  # so they do beside a diffusion with this share of their variance
MOST_LENT = 4.0  # times their variance may move to the narrowest Gaussian
UNIFORM_CELL, UNIFORM_DEGREE = 4.5, 4  # of the grid
HIGHEST_FREQUENCY = 4.0
LOWEST_FREQUENCY = 3e-4  # times the domain's width
FREQUENCY_STEP = 0.35  # in the logarithm, where frequencies are low
PERIOD = 1.3  # in widths of the domain, of the even frequencies
BEYOND_THE_CELLS = 10.0  # times the exterior's cells' reach: wider Gaussians land outside them

# Accuracy: reading the data.

SOURCE_EXTRA_DEGREE = 4  # of the quadrature, above twice the element's
EXTERIOR_EXTRA_POINTS = 4  # of the Gauss rule on a rectangle outside, above the polynomials' count
ROUGH_TAIL = 1e-3  # of the largest coefficient: with a larger last one, the data step there
ROUGH_POINTS = 4e6  # shared among the rectangles in which they do
MAX_ROUGH_PIECES = 24  # on each axis of one such rectangle
SIDE_TRACED = 5  # points on each side of the boundary at which the data's branches are compared
SIDE_SCANNED = 256  # and at which their values are
SIDE_PIECES = 64  # of a side's Gauss rule
INSIDE_NUDGE = 1e-8  # of a cell: how far inside it the drift and the killing are read
SIDE_GRAIN = 1e-11  # of the width: neighbours round their common nodes to this, and so agree
PATCH_ROUNDS = 8  # times that cells are split to see a small patch of the data
PATCH_BLIND_SHARE = 2 / 3  # of the cells at an abrupt change; along a long step, fewer miss it
PATCH_MAX_CELLS = 30_000
NEAREST_JUNCTION = 1e-9  # of the width: a reflecting part that ends this near a node ends there
JUNCTION_OFF_CENTRE = 0.35  # of a side; one with a junction farther from its middle is halved first
JUNCTION_ROUNDS = 60

# Accuracy: the exits of one or two coordinates.

ALONE_SHARE = 0.05  # of the tolerance, for each process of a pair by itself
ALONE_TILT = 0.9  # of a chance's growth is divided out: just under all, so that killing is positive
JOINT_TILT = 0.5  # the most for two coordinates, by the Cauchy-Schwarz inequality
WATCHED = (0.1, 0.3, 0.5, 0.7, 0.9)  # fractions of an interval, where a chance must be right too
LANDINGS = (0.125, 0.375, 0.625, 0.875)  # quantiles of a walk's first step, where its error is read

# Speed: the first mesh, and its refinement.

INTERVAL_DEGREE = 6
LEAST_INTERVAL_CELLS = 10  # so few cost less than a round of refinement does
RECTANGLE_DEGREE = 4
TRIANGLE_DEGREE = 3
SMOOTH_EXIT_DEGREE = 6  # for the test's own problems with diffusion, which then need no refinement
FIRST_GRID_SHARE = 0.1  # of the tolerance, to which the first grid is graded
LEAST_OUTER_CELLS = 24  # that may resolve the exterior's data on each side
LEAST_CELLS_ACROSS, MOST_CELLS_ALONG = 6, 600  # of a rectangle with a side that reflects in part
UNMARKED_SHARE = 0.2  # of the estimated error stays in cells that are not split
MAX_UNKNOWNS = 600_000  # on each rank, past which a mesh is not refined
MAX_INTERVAL_UNKNOWNS = 4000  # as its jump matrix is dense

# Speed: the background grid. What it does not resolve shows in the estimate.

CELLS_ACROSS_SLAB = 2.1  # of the mesh, between two neighbouring lines
CROWDING = 0.7  # of the √n cells that lie along a slab, where cells are counted by number
THINNEST_SLAB = 1e-4  # of the width
MAX_WALLS = 30  # along an axis, that each get a line
MAX_BACKGROUND_LINES = 400  # on an axis, as every rank holds its dense jump matrices
THINNEST_FOLLOWED = 0.0045  # of the width: under isotropic jumps, thinner cells get no finer grid
THICK_SHARE = 0.55  # of the thickest cell on the boundary; thicker ones are split with it

# Speed: the linear solver.

MAX_ITERATIONS = 600
HOLDING = 1e12  # times the largest entry of the diagonal: the penalty on a node that is held
GMRES = {
    "ksp_type": "gmres",
    "ksp_gmres_restart": 100,
    "ksp_gmres_cgs_refinement_type": "refine_ifneeded",
}
MULTIGRID_FROM = 10_000  # unknowns; below this, factorising is quicker
MULTIGRID = {
    "pc_type": "hypre",
    "pc_hypre_boomeramg_coarsen_type": "HMIS",
    "pc_hypre_boomeramg_interp_type": "ext+i",
    "pc_hypre_boomeramg_P_max": 4,
    "pc_hypre_boomeramg_strong_threshold": 0.4,
}
FACTORISATION = {"pc_type": "lu", "pc_factor_mat_solver_type": "mumps", "mat_mumps_icntl_14": 60}
BANDED_FACTORISATION = {"pc_type": "lu"}  # on an interval, MUMPS takes longer to start
STEP_FINENESS = 5  # a discontinuous element can step, which acts like so much shorter a wave
WIDEST_WAVE = 1 / 3  # of the domain's width
RESOLVENTS = 3  # in the preconditioner of isotropic jumps
SHORTEST_WAVE = 10.0  # to which they are fitted, as a frequency times the narrowest deviation
FINE_WAVE_POWER = 4  # the finest waves count for more, as there are many of them

# Speed: memory.

SAMPLED_AT_ONCE = 1_000_000  # points at which a user's function is called
CUT_AT_ONCE = 4000  # cells, along the background grid
GAUSSIANS_AT_ONCE = 8  # whose matrices are held, for the exterior's data
MAX_COPIED_CELLS = 1_000_000  # up to this size, every rank keeps a whole copy of a result
MAX_GRID_LINES = 20_000  # on an axis of a mesh that is taken as a grid of rectangles
