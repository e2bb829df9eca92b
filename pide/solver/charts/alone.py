"""One chart by itself: by finite elements, or step by step where those cannot follow it."""

from typing import TYPE_CHECKING

from pide.solver.charts import tuning
from pide.solver.charts.chart import Scheme
from pide.solver.charts.elements import ElementLevel, blur
from pide.solver.refinement.level import TooRough
from pide.solver.refinement.refine import refine

if TYPE_CHECKING:
    from pide.solver.charts.marching import MarchedLevel

type ChartLevel = ElementLevel | MarchedLevel


def solved_chart(scheme: Scheme, tolerance: float) -> ChartLevel:
    if blur(scheme) <= tuning.BLUR_SHARE * tolerance:
        try:
            return refine(ElementLevel(scheme, tolerance))
        except TooRough:
            pass
    return _marched(scheme, tolerance)


def finer_chart(level: ChartLevel) -> ChartLevel | None:
    """For survival curves that are not yet as good as the means."""
    try:
        return level.finer()
    except TooRough:
        return _marched(level.scheme, level.batch.tolerance)


def _marched(scheme: Scheme, tolerance: float) -> ChartLevel:
    from pide.solver.charts.marching import MarchedLevel  # compiled only when it is needed

    return refine(MarchedLevel(scheme, tolerance))
