"""The fractional Laplacian: Getoor's disc beside finite differences, scaling, and reference values.

``python -m benchmarks.fractional`` runs all parts. Add ``disc``, say, to run one.
"""

import math
import sys
from functools import partial

import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import zeta

import pide
from benchmarks.mesh import on_ranks
from benchmarks.timing import cpu_time, ms, race, show
from pide.levy.stable import stable_constant

DISC_EIGENVALUES = {0.5: 1.343729112, 1: 2.006119033, 1.5: 3.275937536}


def stable(index):
    return pide.Generator(joint_jumps=pide.Isotropic(index))


def getoor(index):
    return 1 / (2**index * math.gamma(1 + index / 2) ** 2)


def differences(index, cells):
    """The centre's value by fractional centred differences, with FFT and circulant CG."""
    step, size = 1 / cells, fft.next_fast_len(4 * cells, real=True)
    x = step * np.arange(1 - cells, cells)
    inside = np.hypot(x[:, None], x) < 1 - 1e-12
    # The weights come from a finer transform, whose periodic images add about a constant.
    squares = (2 * np.sin(np.linspace(0, np.pi, 2 * size + 1) / 2) / step) ** 2
    weights = fft.idctn(np.add.outer(squares, squares) ** (index / 2), type=1)
    power = 1 + index / 2
    lattice = 4 * zeta(power) * (zeta(power, 0.25) - zeta(power, 0.75)) / 4**power
    weights += stable_constant(index, 2) * step**2 * lattice / (4 * size * step) ** (2 + index)
    lags = np.minimum(np.arange(size), size - np.arange(size))
    symbol = fft.rfft2(weights[np.ix_(lags, lags)]).real

    def convolved(factors, values):
        field = np.zeros(inside.shape)
        field[inside] = values
        image = fft.irfft2(factors * fft.rfft2(field, (size, size)), (size, size))
        return image[: len(x), : len(x)][inside]

    count = int(inside.sum())
    matrix, inverse = (
        LinearOperator((count, count), partial(convolved, factors), dtype=float)
        for factors in (symbol, 1 / symbol)
    )
    return cg(matrix, np.ones(count), rtol=1e-4, M=inverse)[0][count // 2]


def disc(*indices):
    mesh = pide.Mesh.read("meshes/disc.msh")

    def rows():
        for index in map(float, indices or (0.5, 1, 1.5)):
            exact, cells = getoor(index), 16
            while abs(differences(index, cells) / exact - 1) > 1e-3 and cells < 500:
                cells = round(1.25 * cells)
            solve = partial(pide.mean_exit_time, stable(index), mesh, (0, 0))
            calls = {
                f"Differences, {cells} to the radius": partial(differences, index, cells),
                "pide, degree 3, first mesh": lambda s=solve: s(degree=3, adapt=False).value,
                "pide, first mesh": lambda s=solve: s(adapt=False).value,
                "pide, with an estimate below 1e-4": lambda s=solve: s().value,
            }
            errors = [abs(call() / exact - 1) for call in calls.values()]
            for name, error, seconds in zip(calls, errors, race(*calls.values()), strict=True):
                yield index, name, f"{error:.1e}", ms(seconds)

    show("The mean exit time from the disc's centre.", ["Index", "Method", "Error", "Time"], rows())


def scaling(*sizes):
    """A square of so many cells on a side has (4·cells + 1)² unknowns."""

    def rows():
        for cells in sizes or (14, 40, 112):
            one, two = (on_ranks(ranks, "isotropic", cells) for ranks in (1, 2))
            yield (
                f"{one['unknowns']:,}",
                one["iterations"],
                f"{one['MB']:.0f} MB",
                ms(one["seconds"]),
                f"{one['seconds'] / two['seconds']:.2f}",
            )

    header = ["Unknowns", "Iterations", "Memory", "One rank", "Two ranks' speed-up"]
    show("The Cauchy process on triangles that line up with no grid.", header, rows())


def references():
    """The last digit of the square's and the L-shape's values is uncertain."""
    disc, corner = map(pide.Mesh.read, ("meshes/disc.msh", "meshes/l-shape.msh"))
    square = pide.Rectangle((-1, 1), (-1, 1))
    cases = [("Disc", disc, a, (0, 0), getoor(a), value) for a, value in DISC_EIGENVALUES.items()]
    cases.append(("Square", square, 1, (0, 0), 0.69971, 1.8343))
    cases.append(("L-shape", corner, 1, (-0.5, -0.5), 0.48670, 2.4327))

    def rows():
        for name, domain, index, start, time, eigenvalue in cases:
            for quantity, expected, solve in (
                ("Mean time", time, partial(pide.mean_exit_time, start=start)),
                ("Eigenvalue", eigenvalue, pide.first_eigenvalue),
            ):
                before = cpu_time()
                found = solve(stable(index), domain, tolerance=1e-4)
                errors = (f"{e:.1e}" for e in (abs(found.value / expected - 1), found.accuracy))
                yield name, index, quantity, *errors, ms(cpu_time() - before)

    header = ["Domain", "Index", "Quantity", "Error", "Estimate", "CPU time"]
    show("Reference values, at a tolerance of 1e-4.", header, rows())


if __name__ == "__main__":
    for part in sys.argv[1:2] or ("disc", "references", "scaling"):
        {"disc": disc, "references": references, "scaling": scaling}[part](*sys.argv[2:])
