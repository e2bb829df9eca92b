"""The tensor method: pide's own hp Galerkin code on an interval, or on a product of two.

| Job | Files |
|---|---|
| The elements of one axis | element, space, jump_matrix, jump_kernels, axis, coefficients, outer |
| Their product, and its inverse | product |
| Where the nodes go | grid, plan, grading, walk_grading, scaled_grid, tuning |
| A mean time or an exit chance at one start | levels, exit_axis, joint, free_path, compression |
| The error of those | estimate, unseen |
| Their derivatives in the bounds | sensitivity |
| Any data, at any points | system |
| The law of the exit time | survival |
| Its rows in the table of methods | methods |
"""
