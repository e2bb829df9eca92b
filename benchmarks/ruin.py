"""Ruin under Pareto claims on a half line, against the inverted Pollaczek-Khinchine transform."""

import math
from collections import Counter

import mpmath
import numpy as np

import pide

CASES = 24
TOLERANCES = (1e-3, 1e-4, 1e-6)


def exact(index: float, loading: float, capital: float) -> float:
    def transform(s: mpmath.mpc) -> mpmath.mpc:
        tail = (index - 1) * mpmath.exp(s) * mpmath.expint(index, s)
        return (1 - loading / (1 + loading - tail)) / s

    return float(mpmath.invertlaplace(transform, capital, method="dehoog"))


def solved(index: float, loading: float, capital: float, tolerance: float) -> float:
    claims = pide.Density(lambda x: index * (1 - x) ** (-index - 1), support=(-math.inf, 0))
    surplus = pide.Generator(drift=(1 + loading) / (index - 1), jumps=claims)
    solvent = pide.Interval(0, math.inf)
    return pide.exit_probability(surplus, solvent, "lower", capital, tolerance=tolerance).value


def main() -> None:
    rng, counts = np.random.default_rng(1), Counter[str]()
    for case in range(CASES):
        tolerance = TOLERANCES[case % len(TOLERANCES)]
        excess, loading, capital = 10 ** rng.uniform([-0.7, -1.3, -1], [0.5, 0.3, 3])
        try:
            found = solved(1 + excess, loading, capital, tolerance)
        except pide.SolveError:
            error, verdict = math.nan, "refused"
        else:
            error = abs(found / exact(1 + excess, loading, capital) - 1)
            verdict = "right" if error <= tolerance else "WRONG"
        counts[verdict] += 1
        print(f"index {1 + excess:.2f}  tolerance {tolerance:g}  error {error:.1e}  {verdict}")
    print(dict(counts))


if __name__ == "__main__":
    main()
