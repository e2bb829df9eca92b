"""Jump laws and Lévy processes."""

from pide.levy.density import Density
from pide.levy.exponential import Exponential
from pide.levy.fixed import Fixed
from pide.levy.increment import Increment
from pide.levy.inverse_gaussian import InverseGaussian
from pide.levy.law import JumpLaw, Sum
from pide.levy.logarithmic import Logarithmic
from pide.levy.normal import Normal
from pide.levy.process import LevyProcess
from pide.levy.stable import CGMY, Stable
from pide.levy.tempered_stable import TemperedStable

LAWS: dict[str, type[JumpLaw]] = {
    law.name: law
    for law in (Exponential, Fixed, InverseGaussian, Logarithmic, Normal, TemperedStable)
}

__all__ = [
    "CGMY",
    "LAWS",
    "Density",
    "Exponential",
    "Fixed",
    "Increment",
    "InverseGaussian",
    "JumpLaw",
    "LevyProcess",
    "Logarithmic",
    "Normal",
    "Stable",
    "Sum",
    "TemperedStable",
]
