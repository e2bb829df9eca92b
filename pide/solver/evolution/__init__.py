"""Problems with a horizon or an obstacle, for both solvers.

| Job | Files |
|---|---|
| The problem's data at any time | schedule, instants, scales, landmarks |
| Steps in time, on any `Nodes` | stepping, obstacle, progress |
| The tensor method's nodes | nodal_axis, nodal_box, frames, setting, spacing, on_box |
| The mesh method's nodes | on_mesh |
| The error, and refinement | discretisation, level, tuning |
| Its rows in the table of methods | methods |
"""
