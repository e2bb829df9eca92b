"""The mesh solver: DOLFINx on intervals, triangles or quadrilaterals, split among MPI ranks.

| Job | Files |
|---|---|
| One solve, and its error by cell | system, start, tuning |
| The equation | forms (local terms), sides (boundary values), walls (reflection), walks |
| Isotropic jumps | isotropic, smoothing |
| The jumps | all_jumps, jumps, surrogate, line_grid, grid_lines, background, clip, exterior |
| The algebra | operator, space |
| The domain | domain, cells, finder, checks, groups |
| Mesh files | files, msh, msh_groups, xdmf, curved |
| What a script keeps | kept, export, team |
| The exits of one axis or two | exits, on_grid |
"""

import pide.solver.linalg.petsc  # noqa: F401  (before DOLFINx starts PETSc its own way)
