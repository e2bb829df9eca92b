"""The tuned constants of the methods that follow a Markov chain."""

# ACCURACY: with a bolder one, an answer may miss its tolerance.

SAFETY = 1.5  # the error is taken as this many times the change from the coarser resolution
CHAIN_SHARE = 0.25  # of the tolerance; a chain cuts its sums far below that
ELEMENT_TOLERANCE = 1e-6  # for GMRES, in what dependence adds

# SPEED: these choose a way or a resolution. Refinement ends at the tolerance anyway.

TERM_SHARE = 0.4  # of the tolerance; a term of a pair that is this accurate is refined no more
QUICK_JOINT_WORK = 1e10  # operations, up to which the joint law of two walks is marched
FIRST_CELLS = 3000  # of a uniform grid
FEW_SIZES = 40  # of step, up to which each is followed exactly on such a grid...
MANY_LENGTHS = 60  # ...unless the interval is this many steps wide
FIRST_ELEMENTS, ELEMENT_GROWTH, ELEMENT_DEGREE = 10, 1.7, 5  # cells on an axis, for dependence

# LIMITS: past these, a solve fails or takes another way.

FINEST_GRID, FINEST_ELEMENTS = 5, 4  # resolutions
MAX_JOINT_WORK = 2e11  # operations
MAX_JOINT_ENTRIES = 5e6
MAX_COUNTING_WORK = 2e9
MAX_GRID_WORK = 3e8  # cells times steps
