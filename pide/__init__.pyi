# The public names. Type checkers read this file, and so does __init__.py.
# isort: skip_file
from . import detection as detection, gibbs as gibbs, study as study
from .errors import InputError as InputError, SolveError as SolveError
from .files.calls import bootstrap as bootstrap, run as run
from .files.fitting_calls import fit as fit, watch as watch
from .files.model_file import load as load
from .files.model_writer import save as save
from .files.monitor import Monitor as Monitor
from .levy import (
    CGMY as CGMY,
    Density as Density,
    Exponential as Exponential,
    Fixed as Fixed,
    InverseGaussian as InverseGaussian,
    JumpLaw as JumpLaw,
    Logarithmic as Logarithmic,
    Normal as Normal,
    Stable as Stable,
    TemperedStable as TemperedStable,
)
from .levy.bns import BNS as BNS
from .plots.report import report as report
from .sequential.alarms.run import ChartRun as ChartRun
from .sequential.calm_period import Calm as Calm
from .sequential.calm.promise import Promise as Promise
from .sequential.design import Design as Design
from .sequential.evaluate import Evaluation as Evaluation
from .sequential.fitting.fit import Fit as Fit
from .sequential.memory import Memory as Memory
from .sequential.joint.result import JointDesign as JointDesign
from .sequential.model import Model as Model
from .sequential.monitoring.fusion import FusionCentre as FusionCentre
from .sequential.run import History as History, Run as Run
from .sequential.run_lengths.result import ChartEvaluation as ChartEvaluation
from .sequential.sensor import Hypothesis as Hypothesis, Sensor as Sensor
from .sequential.monitoring.bootstrap import Bootstrap as Bootstrap
from .sequential.simulation.chart_simulation import ChartSimulation as ChartSimulation
from .sequential.samples import sample as sample
from .sequential.simulation.simulate import Simulation as Simulation
from .sequential.verbs import design as design, evaluate as evaluate, simulate as simulate
from .sequential.watch import Watch as Watch
from .solver.eigenvalue import Eigenvalue as Eigenvalue, first_eigenvalue as first_eigenvalue
from .solver.problem.domain import Interval as Interval, Rectangle as Rectangle
from .solver.problem.generator import Generator as Generator
from .solver.problem.isotropic import Isotropic as Isotropic
from .solver.problem.joint import JointJumps as JointJumps
from .solver.problem.problem import Problem as Problem
from .solver.solution import Solution as Solution
from .solver.solve import (
    exit_probability as exit_probability,
    mean_exit_time as mean_exit_time,
    solve as solve,
)
from .solver.mesh.domain import Mesh as Mesh
from .solver.time.exit_time import exit_time as exit_time
from .solver.time.law import ExitTime as ExitTime

__version__: str
