"""The tuned constants of problems with a horizon or an obstacle.

Lengths are in spreads: how far the process strays from its drift by the horizon.
"""

# ACCURACY: these make the error estimate safe. `benchmarks.evolution` checks them.

# The error is taken as these multiples of the change from a coarser mesh, and from twice the step.
SAFETY = {False: (1.0, 0.4), True: (1.0, 0.5)}  # by whether there is an obstacle
LEAST_OBSTACLE_SHARE = 0.5  # of the tolerance: at a free boundary, changes can be small by chance
STEPS_A_NODE = 3.0  # that a drift with little diffusion takes to pass one, so that all is stable
DEGREE_GAP = 2  # without an obstacle, the coarser mesh has this much lower a degree
COARSENING = {1: 1.5, 2: 1.3}  # with one, the degree is 1 lower and cells this much wider
REFINEMENT = 1.6  # of the mesh in one round, where the degree stays
NEIGHBOURS = 0.15  # the change is also read this far from a start, where it cannot vanish by chance
FLOOR = 1e-6  # a value below this share of the largest nearby is held to the same absolute error
SURROUNDINGS = 2.0  # how far from a start that largest value is sought
UNIT_SHARE = 1e-3  # of the data near the starts: a value that counts as small
ROUNDING = 1e-11
SOLVE_SHARE = 1e-3  # of the tolerance, for what the linear solver leaves in one step
FEW_JUMPS = 0.05  # in a step; up to this, the splitting's sweeps settle the jumps with no GMRES
SLACK_SHARE = 1e-2  # of the tolerance and that value, by which a node may fall below the obstacle

# SPEED: these choose where refinement starts and how it goes on.

HIGH_ORDER, ORDER, STABLE_ORDER = 5, 4, 2  # of the backward differences
HIGH_ORDER_BELOW = 1e-5  # tolerance, with no obstacle
BLOCK_RATIO = 0.62  # of the number of steps of one length to that of twice the length
UNSTABLE_GROWTH = 10.0  # of the error in time, with more steps, at which the order is lowered
UNSTABLE_ERROR = 0.9  # in space, at which it is lowered too
STEPS_AT_ONE = 2.0  # times tolerance^(−1/order), for the longest steps
LEAST_STEPS = 12
SWEEPS = 4  # of the splitting, in each step

DEGREE_AT_ONE, DEGREE_A_DIGIT = 2.0, 1.2
OBSTACLE_DEGREE = 6
FIRST_RESOLUTION = {1: 1.0, 2: 0.6}  # with an obstacle, by dimension
HIGHEST_DEGREE = {1: 13, 2: 9}
STILL_PILOTS = 3  # rough solves that close in on a free boundary that does not move
START_CELL = {False: 1.3, True: 0.7}  # by whether there is an obstacle
BREAK_CELL = {1: 0.3, 2: 0.9}
END_CELL, SINGULAR_END_CELL = 0.7, {1: 1e-4, 2: 0.03}
SINGULAR_DEEPENING = {1: 10, 2: 6}  # the power of the resolution by which that cell shrinks
FREE_BOUNDARY_CELL = {1: 50.0, 2: 50.0}  # times the root of the tolerance
LAST_BOUNDARY_SHARE = 0.4  # of that, on an interval where the free boundary is at time 0
GROWTH, SINGULAR_GROWTH = 0.7, 1.5  # of a cell's width, with the distance from such a place
MOST_PECLET = 12.0  # up to this, elements are continuous
MOST_STEP_REFINEMENT = 4.0
GUIDE_KILLING = 2.0  # over the horizon, in the stationary problem that guides a mesh
TWO_ROUNDS_FROM = 10.0  # times the error aimed at, from which such a mesh is split twice
FRONT_WEIGHT = 3.0  # of the cells on a free boundary, beside all others
AIM = 0.3  # of the tolerance, for each of the errors in space and in time

# LIMITS: past these, a solve fails.

MAX_UNKNOWNS = {1: 1600, 2: 90_000}
MAX_MESH_UNKNOWNS = 150_000
MAX_STEPS = 4000  # of the longest kind
MAX_STORED = 1e8  # values, over all steps
MAX_STRETCHES = 200  # between the times at which the data break
MAX_POLICIES = 400  # rounds of the search for where to stop, in one step
