"""Linear algebra that knows nothing of meshes: Kronecker systems, GMRES, and e^{tL}."""
