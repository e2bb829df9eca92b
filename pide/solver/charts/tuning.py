"""The tuned constants of the charts' methods. `benchmarks.run_lengths` checks the accuracy."""

# ACCURACY

SMOOTH_SAFETY, ROUGH_SAFETY = 1.0, 3.0  # on the change from a lower degree
MARCHING_SAFETY = 2.0  # on the change from wider bins
BLUR_SHARE = 0.5  # of the tolerance; steps that elements blur by more are marched
CUT_SHARE = 0.05  # of the tolerance, for the values of log R below the mesh
GONE = 1e-12  # a survival chance that leaves nothing to add
SETTLED_SHARE = 0.02  # of the tolerance, for what still moves in an iteration
SQUARINGS = 10  # of the resolvent, which leave its leading mode alone
RAREST_STEPS = 1e-29  # the chance of all that the tables of a walk's steps leave out
MORE_NODES = 1.2  # times, in the Gauss rule that another is checked against
WIDER_BINS = 3  # times, in the march that another is checked against

# SPEED

DEGREE_A_DIGIT, LEAST_DEGREE, HIGHEST_DEGREE = 1.5, 7, 12
WIDEST_CELL = 5.0
LEAST_NODES, NODES_MARGIN = 4, 6.0  # the margin is on the log of the tolerance
FEW_NODES = 130  # past these, finite elements are quicker for short normal steps
LONG_STEP = 1.0  # a standard deviation from which they never are
FIRST_BINS = 2000
OWN_SHARE = 0.5  # of the tolerance of independent charts, for each one's own figures
TIME_NODES = 10  # in each panel of time
PAIR_SHIFT = 1e-3  # in rates of the slower chart's delay; it keeps the calm matrix regular
PAIR_RESIDUAL = 1e-5  # relative, in each solve

# LIMITS: past these, a solve fails.

MAX_CELLS = 100
MAX_WALK_CELLS = 40  # past these, a walk is marched...
MARCHED_DELAY = 500  # ...if its mean delay is at most so many steps
MOST_NODES = 1200
MAX_BINS = 2_000_000
MAX_MARCHING_WORK = 1e10  # moves of a particle by a step
MAX_PAIR_UNKNOWNS = 400_000
MAX_ITERATIONS = 200
