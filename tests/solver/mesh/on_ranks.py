"""What test_ranks runs under mpiexec. The first rank prints every rank's findings."""

import json
import sys

import numpy as np
from mpi4py import MPI

import pide
from pide import Generator, Problem

JUMPS = {"jumps": pide.Exponential(3, 0.3), "common_jump_rate": 1}


def values():
    found = {}
    for name, generator, times in (
        ("l-shape", Generator(sigma=1, correlation=0.4, **JUMPS), 3),  # large enough for multigrid
        ("disc", Generator(sigma=[0, 1], drift=[-1, 0], **JUMPS), 0),
        ("rectangle", Generator(sigma=1, mean=0, jumps=pide.TemperedStable(1, 2, 1.5)), 0),
    ):
        mesh = pide.Mesh.read(f"meshes/{name}.msh")
        for _ in range(times):
            mesh = mesh.refined()
        problem = Problem(generator, mesh, source=1, exterior=lambda x, y: np.cos(x + 2 * y))
        found[name] = pide.solve(problem, degree=2, adapt=False)(
            [-0.5, 0.1, 0], [0.3, -0.6, 0.0]
        ).tolist()
    cauchy = Generator(joint_jumps=pide.Isotropic(1, decay=1), jump_intensity=lambda x, y: 2 + x)
    problem = Problem(cauchy, pide.Mesh.read("meshes/l-shape.msh"), exterior=lambda x, y: x * y)
    found["isotropic"] = float(pide.solve(problem, degree=2, adapt=False)(-0.5, -0.3))
    found["cells"] = mesh.owned
    generator, shape = Generator(sigma=1, **JUMPS), pide.Mesh.read("meshes/l-shape.msh")
    found["adapted"] = pide.mean_exit_time(generator, shape, (-0.5, -0.5)).value
    mixed = Problem(Generator(sigma=1), shape, source=1, reflect=lambda x, y: x > -0.9 + y / 50)
    found["mixed"] = float(pide.solve(mixed, degree=2, adapt=False)(0.5, -0.5))
    if MPI.COMM_WORLD.size < 3:  # its many small messages are slow with more ranks than cores
        found["survival"] = pide.exit_time(generator, shape, (-0.5, -0.5), 1e-3).survival(0.3)
    return found


def failures():
    def corner(x, y):
        return np.where((x > 0.97) & (y < -0.9), np.nan, 1)

    shape, brownian, messages = pide.Mesh.read("meshes/l-shape.msh"), Generator(sigma=1), []
    trap = Generator(drift=[lambda x, y: -x - 0.5, lambda x, y: -y - 0.5])
    for attempt in (
        lambda: pide.Mesh.read("meshes/missing.msh"),
        lambda: pide.mean_exit_time(brownian, shape, (0.5, 0.5)),
        lambda: pide.solve(Problem(brownian, shape, source=corner)),
        lambda: pide.solve(Problem(brownian, shape, exterior=corner)),
        lambda: pide.solve(Problem(Generator(sigma=corner), shape, source=1)),
        lambda: pide.mean_exit_time(trap, shape),
    ):
        try:
            attempt()
        except (pide.InputError, pide.SolveError) as error:
            messages.append(f"{type(error).__name__}: {error}")
    return messages


if everyone := MPI.COMM_WORLD.gather({"values": values, "failures": failures}[sys.argv[1]]()):
    print(json.dumps(everyone))
