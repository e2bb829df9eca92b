"""One chart by itself: by Nyström's method, by finite elements, or else step by step."""

from typing import TYPE_CHECKING

from pide.solver.charts import tuning
from pide.solver.charts.chart import Scheme
from pide.solver.charts.elements import ElementLevel, blur
from pide.solver.refinement.level import TooRough
from pide.solver.refinement.refine import refine

if TYPE_CHECKING:
    from pide.solver.charts.marching import MarchedLevel
    from pide.solver.charts.normal import NormalLevel

type ChartLevel = NormalLevel | ElementLevel | MarchedLevel


def solved_chart(scheme: Scheme, tolerance: float) -> ChartLevel:
    if scheme.is_normal:
        from pide.solver.charts import normal

        if normal.suits_nodes(scheme, tolerance):
            return refine(normal.NormalLevel(scheme, tolerance))
        scheme = normal.with_jumps(scheme)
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
