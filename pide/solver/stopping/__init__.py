"""Optimal stopping of a process whose law is one of a few, and is not known.

| Job | Files |
|---|---|
| The problem, and when it may stop | problem, looks |
| An axis as a chain on a uniform grid | line, kernels |
| Backward induction, and the forward pass that follows its policy | sweeps, loops, crossings |
| The policy between the nodes | policy |
| Refinement, and the bound on every policy's cost | level |
| Tuned constants | tuning |
"""
