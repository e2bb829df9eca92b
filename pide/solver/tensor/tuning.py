"""The tensor method's tuned constants.

Lengths are in standard units, those of a log-likelihood ratio, in which an interval is about 6
wide. All were fitted on random models: `benchmarks.accuracy` checks them against other methods.
"""

# ACCURACY: these make the error estimate safe. With a bolder one, an answer may miss its tolerance.

DEGREE_GAP = 2  # errors are estimated from a solution this many degrees lower
# The error is taken as these multiples of the changes that [the last degree but one, the last] add.
SMOOTH_WEIGHTS = (0.3, 1.0)  # convergence is fast, so the last degree says most about what is left
SLOW_END_WEIGHTS = (1.0, 1.0)  # in the end cells, at a sharp corner or of a wide interval
SMOOTH_WALK_WEIGHTS = (0.5, 1.0)  # steps with a density smooth a solution too
ROUGH_WEIGHTS = (3.0, 3.0)  # without diffusion, convergence is so slow that error exceeds change
KINKED_WEIGHTS = (4.0, 4.0)  # and slower still where kinks run along diagonals
FIELD_SAFETY = 2.5  # the same for any data, which may be singular
SINGULAR_SAFETY = 6.0  # u is a low power of the distance from an end, so degrees gain little
STEPWISE_SAFETY = 40.0  # steps that have no node blur two degrees alike
FIELD_FLOOR = 1e-9  # a value below this share of the largest is held to the same absolute error
QUADRATURE_ERROR = 2e-11  # relative, of the jump matrices

KRYLOV_SHARE = 0.05  # of the tolerance, for GMRES
# GMRES leaves a relative error of about one of these factors times its residual squared.
KRYLOV_FACTOR_NARROW, KRYLOV_FACTOR_WIDE, KRYLOV_FACTOR_JUMPS = 0.012, 0.2, 3.0
KRYLOV_FREE_GROWTH = 300.0  # a tilt that grows by less over the rectangle adds nothing to that
LOOSEST_RESIDUAL = 0.01
FIELD_RESIDUAL = 0.01  # in tolerances, for a solution away from the start, which nothing corrects
INEXACT_SAFETY = 10.0  # on the product of what is left unsolved in the solution and the adjoint
INEXACT_SHARE = 0.2  # of the tolerance; if that product is more, the solution is solved for again
DROPPED_SHARE = 0.1  # of the tolerance, for the weakest coupling terms of two walks
# The most of a result's standard deviation that lies in any one of the later terms of two walks,
# apart from what their steps' own correlation brings.
LATER_TERM_SHARE = 0.14
FREE_PATH_SHARE = 0.2  # of the tolerance, for the closed form of the path with no jump

# Out to these bounds, mean times stay accurate when they are tilted like the chances.
NARROW, NARROW_WALK = 10.0, 6.0
DIAGONAL_WIDTH = 24.0  # untilted eigenvectors have a condition of about e^(width/2)
SHARP_CORRELATION = 0.8  # from here on, solutions are markedly singular at the corners
NARROWEST = 1e-11  # of a cell

# SPEED: these choose where refinement starts and how it goes on. It ends at the tolerance anyway.

DEGREE_AT_ONE, DEGREE_A_DIGIT = 1.3, 1.4  # the first degree is linear in the tolerance's digits
HIGHEST_DEGREE = 12
LEAST_DEGREE, LEAST_WALK_DEGREE, LEAST_JOINT_DEGREE = 6, 7, 4
VERY_SHARP_CORRELATION = 0.92  # from here on, one more degree
MANY_NODES, VERY_MANY_NODES = 40, 180  # on an axis of a rectangle: degree 4, and then 3
CHEAP_RECTANGLE = 3500  # unknowns; up to this many, the joint terms get no grid of their own
OWN_SIZE = 5.0  # a first exit's time by itself needs a grid for this much less than the tolerance
FIRST_EXIT_ROOM = 4.0  # on the estimate of the first exit's share in the last exit's time

GRADING = 4.0  # the ratio of neighbouring cells towards an end
LONGEST_GRADED_CELL = 1.5
END_CELL, END_CELL_POWER = 1.2, 0.08  # its width at a tolerance of 1e-6, and how that follows it
CORNER_SHRINKING = 1.125  # of the end cell, times 1.05 − |correlation|
INFINITE_ACTIVITY_SHRINKING, ROUGH_SHRINKING = 3.0, 300.0  # of it: with diffusion, and without
LAYER_CELLS = (5.0, 30.0)  # the distances between which nodes follow a thin layer, in its widths
LONE_CELL = 9.0  # the widest for one diffusion, whose solutions are exponentials
WIDEST_CELL_RANGE = (3.5, 8.0)
# The widest cell, in units of how far paths spread across the line on which both axes move.
WIDEST_ROUGH, WIDEST_JUMPS, WIDEST_SHARP, WIDEST_SMOOTH, WIDEST_WIDE = 1.3, 2.0, 2.2, 1.7, 2.7
WIDE_CELL, WIDE_END_CELL = 11.5, 1.4  # on a wide rectangle: the widest at all; an end's in spreads

MAX_KINKS = 300
STRONG_KINK = 0.05  # weaker steps in a solution get a node only when refinement finds them
WEAKEST_KINK = 1e-4  # that refinement looks for
KINK_FADING, DIFFUSING_KINK_FADING = 0.2, 0.01  # with each further jump that leads to an end
FAINTEST_ECHO = 1e-3  # in tolerances: of a step in the data, by jumps of one size, to get a node
MAX_ECHOES = {1: 100, 2: 20}  # on an axis, by dimension
OUTER_CELLS = 48  # beyond each end, at most

WIDEST_WALK_CELL = 7.0
FIRST_WALK_KINKS, SKETCHED_WALK_KINKS = 4, 2
JOINT_LAYER = 30.0  # in tolerances; a walk's thinner layer at an end is left out of the joint terms
MANY_WALK_CELLS = 80  # past these a uniform grid is quicker, down to this tolerance:
UNIFORM_GRID_TOLERANCE = 2e-6
GRID_LENGTHS = 200  # of a step across the interval, up to which a uniform grid serves any walk

KEPT_SHARE, LEAST_KEPT_SHARE = 0.4, 0.003  # cells stay whole up to this of the allowance; or of all
THIRDS_FROM = 1e3  # a cell with this many times the error allowed is cut in three, not two
END_CUTS_FROM = (20.0, 400.0)  # an end cell gets one more geometric cut from each of these
KINK_CUTS_FROM = (1.0, 10.0)  # and a cell with kinks one more node

MAX_SOLVES, MAX_FIELD_SOLVES = 3, 8  # of one system, against rounding
PASS_RESIDUAL, ADJOINT_RESIDUAL = 1e-6, 1e-5  # relative, in each of the latter; in marking cells
LARGE = 200  # unknowns on an axis, from which a batch's leeway holds
SKETCH_TOLERANCE, SKETCH_ALONE_TOLERANCE = 1e-4, 1e-2  # for which a design's meshes are made
SKETCH_VALUE_ERROR = 1e-8  # that GMRES leaves in a sketch; a gradient's is its square root
SKETCH_MISMATCH = 0.03  # relative; up to this, a walk's sketch is scaled and not solved more finely
SKETCHED_TERMS = 4  # of the coupling of two walks...
UNLIKE_WALKS = 0.02  # ...or none, if the ratio of their speeds is below this

# LIMITS: past these, a solve fails.

MAX_DEGREE = 16
MAX_AXIS = 2000  # unknowns on one axis
MAX_UNKNOWNS = 1_000_000
MAX_ENTRIES = 3e7  # in one variant's matrices
# Unknowns for the law of the exit time: on a line, and in the plane by whether both axes diffuse.
MAX_SURVIVAL_ON_LINE, MAX_SURVIVAL_IN_PLANE = 1200, {True: 200_000, False: 30_000}
