"""What is known of one axis as a Markov chain."""

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from pide.numerics import Array

ENDLESS = 2**62  # steps


class Chain(Protocol):
    chances: Array  # by variant, of leaving by the watched end
    times: Array
    accuracy: float
    exact: bool  # whether that is all of its error, or a finer grid may yet change it
    straddling: float  # a further error, of a grid that blurs positions across a bound
    is_marched: bool  # whether its law is followed step by step, and not held by finite elements

    def survival(self, steps: int, interval: float) -> Array:
        """[step, variant]: the chance of still being inside, each ``interval``, ``steps`` times."""


@runtime_checkable
class SmallChain(Chain, Protocol):
    states: int

    def transitions(self, steps: int) -> Iterator[tuple[Array, Array]]:
        """Each step's matrices, and the column that adds up the states which it leads to.

        The matrices are [TIME or CHANCE, variant, own law or shock, from, to]. The first state of
        the first is the start, and the last state of each is the watched exit. After
        ``steps`` steps, one may stand for all the rest.
        """
