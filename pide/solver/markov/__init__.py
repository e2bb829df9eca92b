"""Methods that follow a Markov chain, for processes whose jumps have a few sizes.

| Job | Files |
|---|---|
| One walk | chain, chains, lattice_kernel, grid_chain, waiting |
| Two walks | joint |
| Their levels of refinement | levels, tuning |
| Two Poisson counts in continuous time | counting |
| Any data, for jumps of fixed sizes | fixed_jumps, fixed_jump_loops |
| Their rows in the table of methods | methods |
"""
