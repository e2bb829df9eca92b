"""Problems on unbounded domains that plainly have no finite answer."""

import numpy as np

from pide.errors import SolveError
from pide.solver.problem.data import evaluated
from pide.solver.problem.problem import Problem
from pide.solver.problem.process import Process
from pide.solver.unbounded.layout import HUGE, OUTWARD, Layout
from pide.solver.unbounded.motion import cumulants, motion

_FAR = np.array([1e10, 1e20])  # scales on which a drift, if there is one, has taken over
_STILL = 1e-9  # of the speed of drift and jumps apart; a smaller net velocity is rounding
_SWAMPED = 1e-3  # of the spread on the farthest scale; a smaller drift never takes over
_RECURRENT = 1.01  # the variance may grow with the scale by this power, as a Cauchy process's does


def no_finite_value(cause: str) -> SolveError:
    return SolveError(f"the problem has no finite solution: {cause}")


def refuse_infinite(problem: Problem, layout: Layout) -> None:
    """For constant coefficients. Other problems show it when their cuts move out."""
    if layout.operator.varying or callable(problem.killing) or problem.horizon:
        return
    if problem.killing:
        _refuse_fast_growth(problem, layout)
    elif problem.obstacle is None and (callable(problem.source) or problem.source):
        _refuse_long_stays(problem, layout)


def _refuse_long_stays(problem: Problem, layout: Layout) -> None:
    exits = np.isfinite(problem.bounds)
    if problem.reflect is not None:  # the exits' side may then matter, and the cuts will tell
        if problem.dimension == 2:
            return
        ends = np.where(exits, problem.bounds, 0)
        exits &= evaluated("reflect", problem.reflect, ends, strict=False) == 0
    trends = [_trend(process) for process in layout.operator.axes]
    leaves_soon = [
        own.all() or own[t == OUTWARD].any() for own, t in zip(exits, trends, strict=True)
    ]
    if any(leaves_soon):
        return
    if not exits.any() and not callable(problem.source):
        raise no_finite_value("the process never leaves, and nothing discounts the source")
    if not exits.any() and problem.dimension == 1 and _is_recurrent(layout.operator.axes[0]):
        raise no_finite_value(
            "the process never leaves and returns for ever, and nothing discounts the source"
        )
    if callable(problem.source):
        return
    # Two axes that only spread may or may not leave soon enough, by their correlation.
    spreading = np.count_nonzero(exits.any(axis=1) & (np.array(trends) == 0))
    if not spreading:
        raise no_finite_value(
            "the process drifts away from the boundary, so it may never leave, and its mean "
            "exit time is infinite"
        )
    if spreading == 1:
        raise no_finite_value(
            "no drift leads the process to the boundary, so its mean exit time is infinite"
        )


def _trend(process: Process) -> int:
    """The sign of its velocity in the long run."""
    (_, velocity), (_, variance) = motion(process, _FAR)
    speed = abs(process.drifts[0]) + np.sqrt(motion(process, np.ones(1))[1][0])
    least = max(_STILL * speed, _SWAMPED * variance / _FAR[1])
    return int(np.sign(velocity)) if abs(velocity) > least else 0


def _is_recurrent(process: Process) -> bool:
    near, far = motion(process, _FAR)[1]
    return not _trend(process) and bool(far <= near * (_FAR[1] / _FAR[0]) ** _RECURRENT)


def _refuse_fast_growth(problem: Problem, layout: Layout) -> None:
    """Data like e^{θx} have a mean that grows like e^{ψ(θ)t}, which the killing must outrun."""
    for name in ("source", "obstacle"):
        data = getattr(problem, name)
        for k, end in np.argwhere(np.isinf(problem.bounds) & np.isfinite(layout.farthest)):
            # Exits on the other axis discount too.
            if not callable(data) or np.isfinite(np.delete(problem.bounds, k, axis=0)).any():
                continue
            distances = layout.farthest[k, end] * np.array([0.5, 0.75, 1])
            points = np.tile(layout.core.mean(axis=1, keepdims=True), len(distances))
            points[k] = layout.core[k, end] + OUTWARD[end] * distances
            values = evaluated(name, data, points, strict=False)
            sizes = values if name == "obstacle" else abs(values)
            if not (sizes > 0).all() or sizes[-1] < np.sqrt(HUGE):
                continue
            growth = OUTWARD[end] * (np.diff(np.log(sizes)) / np.diff(distances)).min()
            if _outgrows(layout.operator.axes[k], growth, float(problem.killing)):  # type: ignore[arg-type]
                raise no_finite_value(
                    f"towards {'-+'[end]}infinity the {name} grows so fast that its mean "
                    "outruns the killing"
                )


def _outgrows(process: Process, growth: float, killing: float) -> bool:
    return bool(cumulants(process, np.array([growth]))[0] > killing * (1 + 1e-6))
