"""The tuned constants of the charts' methods. `benchmarks.run_lengths` checks the accuracy."""

# ACCURACY

SMOOTH_SAFETY, ROUGH_SAFETY = 1.0, 3.0  # on the change from a lower degree
MARCHING_SAFETY = 2.0  # on the change from wider bins
BLUR_SHARE = 0.5  # of the tolerance; steps that elements blur by more are marched
CUT_SHARE = 0.05  # of the tolerance, for the values of log R below the mesh
GONE = 1e-12  # a survival chance that leaves nothing to add
SETTLED_SHARE = 0.02  # of the tolerance, for what still moves in an iteration
SQUARINGS = 8  # of the resolvent, which leave its leading mode alone
WIDER_BINS = 3  # times, in the march that another is checked against
MERGED_STEPS = 0.03  # in squared bins: the most chance times squared width of steps taken as one

# SPEED

DEGREE_A_DIGIT, LEAST_DEGREE, HIGHEST_DEGREE = 1.5, 7, 12
WIDEST_CELL = 5.0
FIRST_BINS = 2000
OWN_SHARE = 0.5  # of the tolerance of independent charts, for each one's own figures
TIME_NODES = 10  # in each panel of time
PAIR_SHIFT = 1e-3  # in rates of the slower chart's delay; it keeps the calm matrix regular
PAIR_RESIDUAL = 1e-5  # relative, in each solve

# LIMITS: past these, a solve fails.

MAX_CELLS = 160
MAX_WALK_CELLS = 60  # past these, a walk is marched
MAX_BINS = 2_000_000
MAX_MARCHING_WORK = 3e10  # moves of a particle by a step
MAX_PAIR_UNKNOWNS = 400_000
MAX_ITERATIONS = 200
