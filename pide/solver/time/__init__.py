"""The law of an exit time: P(τ > t) solves ∂u/∂t = L u from u = 1."""
