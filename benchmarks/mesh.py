"""How the mesh solver scales with the unknowns and the ranks, and its reference cases.

``python -m benchmarks.mesh`` runs all parts, and ``python -m benchmarks.mesh scaling`` one.
"""

import json
import os
import resource
import subprocess
import sys
import time

import numpy as np

import pide
from benchmarks.timing import ms, show
from tests.cases import VALUES, reference

GENERATORS = {
    "none": pide.Generator(sigma=1, correlation=0.3, drift=[0.5, 0]),
    "axes and shocks": pide.Generator(
        sigma=1, correlation=0.3, jumps=pide.Exponential(3, 0.3), common_jump_rate=1
    ),
    "isotropic": pide.Generator(joint_jumps=pide.Isotropic(1)),
}


def leaning_square(cells):
    """Triangles that line up with no grid."""
    from dolfinx import mesh
    from mpi4py import MPI

    square = mesh.create_unit_square(MPI.COMM_WORLD, cells, cells)
    x, y, _ = square.geometry.x.T.copy()
    square.geometry.x[:, :2] += 0.1 * np.column_stack([np.sin(3 * y), np.sin(2 * x)])
    return pide.Mesh(square)


def measure(jumps, cells):
    """One solve with its error estimate, on all ranks. Making the mesh is not timed."""
    from pide.solver.linalg.petsc import PETSc

    def solve(domain):
        return pide.mean_exit_time(GENERATORS[jumps], domain, (0.5, 0.5), adapt=False)

    solve(leaning_square(8))
    domain = leaning_square(int(cells))
    PETSc.Log.begin()
    domain.comm.barrier()
    start = time.perf_counter()
    solution = solve(domain)
    seconds, comm = time.perf_counter() - start, domain.comm
    events = [PETSc.Log.Event(f"VecScatter{end}").getPerfInfo() for end in ("Begin", "End")]
    found = {
        "unknowns": solution.unknowns,
        "iterations": solution.iterations,
        "seconds": seconds,
        "MB": comm.allreduce(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024),
        "sent": comm.allreduce(sum(event["messageLength"] for event in events)) / comm.size / 1e6,
        "waiting": comm.allreduce(sum(event["time"] for event in events)) / comm.size,
    }
    if comm.rank == 0:
        print(json.dumps(found))


def on_ranks(ranks, jumps, cells):
    command = [sys.executable, "-m", "benchmarks.mesh", "measure", jumps, str(cells)]
    environment = os.environ | {"UCX_TLS": "self,sm"}
    return json.loads(
        subprocess.check_output(["mpiexec", "-n", str(ranks), *command], env=environment)
    )


def scaling(*kinds):
    def rows():
        for jumps in kinds or ("none", "axes and shocks"):
            for cells in (34, 107, 340) if jumps == "none" else (34, 150, 340):
                one, two = (on_ranks(ranks, jumps, cells) for ranks in (1, 2))
                yield (
                    *(jumps, f"{one['unknowns']:,}", f"{one['iterations']}, {two['iterations']}"),
                    *(ms(one["seconds"]), f"{one['MB'] / 1000:.2f} GB"),
                    *(ms(two["seconds"]), f"{two['MB'] / 1000:.2f} GB"),
                    f"{one['seconds'] / two['seconds']:.2f}",
                    f"{two['sent']:.3g} MB, {two['waiting'] / two['seconds']:.1%}",
                )

    header = ["jumps", "unknowns", "iterations", "1 rank", "memory", "2 ranks", "memory"]
    show("Scaling", [*header, "speed-up", "sent by a rank, share of time"], rows())


def references():
    def rows():
        for name, expected in VALUES.items():
            if (model := reference(name)).sampling_interval:
                continue
            call = pide.design if "average_time" in expected else pide.evaluate
            seconds = {}
            for solver in ("tensor", "mesh") * 2:
                start = time.perf_counter()
                result = call(model, solver=solver)
                seconds[solver] = time.perf_counter() - start
            if call is pide.design:
                errors = [result.average_time / expected["average_time"] - 1]
                errors += [max(result.error[w] / t - 1, 0) for w, t in result.targets.items()]
            else:
                keys = [(key, world) for key in ("error", "mean_time") for world in model.worlds]
                errors = [getattr(result, key)[w] / expected[key][w] - 1 for key, w in keys]
            yield name, f"{max(map(abs, errors)):.0e}", ms(seconds["mesh"]), ms(seconds["tensor"])

    show("The continuous reference cases", ["model", "error", "mesh", "tensor"], rows())


if __name__ == "__main__":
    if sys.argv[1:]:
        {"measure": measure, "scaling": scaling, "references": references}[sys.argv[1]](
            *sys.argv[2:]
        )
    else:
        scaling()
        references()
