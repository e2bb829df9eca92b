"""A Gibbs measure of finite range, held as a stationary Markov chain."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pide.detection.checks import numbers, stochastic
from pide.detection.ratios import log
from pide.errors import InputError, require_count
from pide.gibbs.cycles import heaviest_cycle
from pide.gibbs.encoding import MAX_SYMBOLS
from pide.gibbs.graph import Graph, cyclic_parts
from pide.gibbs.perron import perron
from pide.gibbs.sampling import draw
from pide.gibbs.sequences import Sequences, check_alphabet
from pide.numerics import Array

if TYPE_CHECKING:
    from pide.gibbs.fitting import Training
    from pide.gibbs.infinite_range import Cut

MAX_EDGES = 2**24


@dataclass(frozen=True, eq=False, repr=False)
class Measure:
    """A stationary source of symbols. Build one with a ``from_…`` method, or with `fit`.

    ``transition[state, symbol]`` is the chance of the next symbol. A state is the last ``order``
    symbols, as a number in base d with the oldest first. ``pressure`` is that of the potential that
    the measure came from. Without an ``alphabet`` the symbols are 0, 1, …, or also A, C, G, T.
    """

    transition: Array
    alphabet: str | None = None
    pressure: float = 0.0
    notes: list[str] = field(default_factory=list)
    fit: "Training | None" = None
    cut: "Cut | None" = None

    def __post_init__(self) -> None:
        if self.alphabet is not None:
            check_alphabet(self.alphabet, self.symbols)

    @classmethod
    def from_probabilities(cls, probabilities: Any, alphabet: str | None = None) -> "Measure":
        """Independent symbols."""
        if (row := numbers(probabilities)).ndim != 1:
            raise InputError("probabilities must be one list of numbers")
        return cls.from_transition(row, alphabet)

    @classmethod
    def from_transition(cls, transition: Any, alphabet: str | None = None) -> "Measure":
        """Rows that sum to 1: d × d, or for order k either d^k × d or k + 1 axes of d."""
        rows, notes = _rescaled(_by_state(numbers(transition)), "row", "a jacobian")
        return cls(_on_one_class(rows), alphabet, notes=notes)

    @classmethod
    def from_jacobian(cls, jacobian: Any, alphabet: str | None = None) -> "Measure":
        """J[a, v], the chance of a symbol given the k after it. Its columns sum to 1."""
        given = numbers(jacobian)
        backward = _by_state(given.reshape(len(given), -1).T if given.ndim > 1 else given)
        backward, notes = _rescaled(backward, "column", "a transition")
        # Read from its end, the sequence is a chain with these rows.
        axes = (backward.shape[1],) * (_order(backward) + 1)
        turned = cls(_on_one_class(backward.T.reshape(axes).T.reshape(backward.shape)))
        words = turned.word_chances.reshape(axes).T.reshape(backward.shape)
        return cls(words / words.sum(axis=1, keepdims=True).clip(1e-300), alphabet, notes=notes)

    @classmethod
    def from_potential(cls, potential: Any, alphabet: str | None = None) -> "Measure":
        """The Gibbs measure of A, shaped like a transition. −inf forbids a word."""
        table = _by_state(numbers(potential))
        if table.max() == np.inf:
            raise InputError("a potential must be finite, or -inf for a forbidden word")
        graph = _one_class(table > -np.inf)
        values = table.ravel()[graph.words]
        shift, values = values.max(), values - values.max()
        if values.min() < -30:
            optimum = heaviest_cycle(graph, values)
            shift, values = shift + optimum.mean, optimum.reduced(graph, values)
        if values.min() < -600:
            raise InputError("the potential makes a word less likely than 1e-260; give it -inf")
        solution, rows = perron(graph, np.exp(values)), np.zeros(table.shape)
        rows.ravel()[graph.words] = solution.transition
        return cls(rows, alphabet, pressure=float(shift + np.log(solution.root)))

    @property
    def symbols(self) -> int:
        """The size d of the alphabet."""
        return self.transition.shape[1]

    @property
    def order(self) -> int:
        """How many earlier symbols the next one depends on."""
        return _order(self.transition)

    @cached_property
    def stationary(self) -> Array:
        """The chance of each state."""
        (graph,), found = cyclic_parts(self.transition > 0), np.zeros(len(self.transition))
        chances = self.transition.ravel()[graph.words]
        found[graph.states] = perron(graph, chances, lambda: np.zeros(graph.size)).left
        return found

    @property
    def word_chances(self) -> Array:
        """The chance of each state followed by each symbol."""
        return self.stationary[:, None] * self.transition

    @property
    def jacobian(self) -> Array:
        """J[a, v]: the chance of the symbol a just before the state v."""
        return self.word_chances.reshape(self.symbols, -1) / self.stationary.clip(1e-300)

    @property
    def entropy(self) -> float:
        """Per symbol, in nats."""
        rows = self.transition
        logs = log(np.where(rows > 0, rows, 1))
        # The log of a chance near 1 comes from the row's other entries.
        likely = rows > 0.5
        logs[likely] = np.log1p(-(rows * ~likely).sum(axis=1)[likely.any(axis=1)])
        return abs(float((self.word_chances * logs).sum()))

    def at_order(self, order: int) -> "Measure":
        """At a higher order, the same measure. At a lower, the chain with the same short words."""
        if order == self.order:
            return self
        require_order(self.symbols, order)
        if order < self.order:
            words = self.stationary.reshape(self.symbols**order, self.symbols, -1).sum(axis=2)
            states = words.sum(axis=1)
            rows = words / states[:, None].clip(1e-300)
        else:
            rows, states = self.transition, self.stationary
            for _ in range(order - self.order):
                states = (states[:, None] * rows).ravel()
                rows = np.tile(rows, (self.symbols, 1)) * (states[:, None] > 0)
        other = replace(self, transition=rows)
        other.__dict__["stationary"] = states
        return other

    def sample(self, n: int, seed: int | None = None) -> Sequences:
        """A stationary sequence of ``n`` symbols."""
        require_count("n", n, 1, MAX_SYMBOLS)
        random = np.random.default_rng(seed)
        state = random.choice(len(self.transition), p=self.stationary)
        codes = np.empty(max(n, self.order), np.min_scalar_type(self.symbols))
        codes[: self.order] = np.unravel_index(state, (self.symbols,) * self.order)
        draw(self.transition, state, codes[self.order :], random)
        return Sequences(codes[:n], np.array([0, n]), ["sample"], self.symbols, self.alphabet)

    def __repr__(self) -> str:
        symbols = repr(self.alphabet) if self.alphabet else f"{self.symbols} symbols"
        title = f"Gibbs measure of order {self.order} on {symbols}, with entropy {self.entropy:.6g}"
        return "\n".join([title, *self.notes])


def require_order(symbols: int, order: int) -> None:
    require_count("order", order, 0)
    if order > 30 or symbols ** (order + 1) > MAX_EDGES:
        raise InputError(
            f"order {order} on {symbols} symbols is past the memory limit of {MAX_EDGES:,} "
            f"transitions; the highest is {highest_order(symbols)}"
        )


def highest_order(symbols: int, edges: float = MAX_EDGES) -> int:
    return max(int(np.log(edges) / np.log(symbols) + 1e-9) - 1, 0)


def _order(rows: Array) -> int:
    return round(np.log(len(rows)) / np.log(rows.shape[1]))


def _by_state(table: Array) -> Array:
    rows = table.reshape(-1, table.shape[-1])
    if rows.shape[1] < 2:
        raise InputError("there must be at least two symbols")
    if rows.shape[1] ** _order(rows) != len(rows) or len(set(table.shape)) > 1 < table.ndim - 1:
        shape = " × ".join(map(str, table.shape))
        raise InputError(f"a table of {shape} has not one entry for each word of some length")
    require_order(rows.shape[1], _order(rows))
    return rows


def _rescaled(rows: Array, line: str, other: str) -> tuple[Array, list[str]]:
    """At higher orders, a word that cannot occur may have a row of zeros."""
    empty = ~rows.any(axis=1, keepdims=True) & (_order(rows) > 1)
    try:
        rows, notes = stochastic(np.where(empty, np.eye(1, rows.shape[1]), rows), line)
    except InputError as error:
        if len(rows) > 1 and rows.min() >= 0 and abs(rows.sum(axis=0) - 1).max() < 0.01:
            raise InputError(f"{error}; transposed it would do, so is it {other}?") from None
        raise
    return rows * ~empty, notes


def _on_one_class(rows: Array) -> Array:
    live = np.zeros((len(rows), 1))
    live[_one_class(rows > 0).states] = 1
    return rows * live


def _one_class(allowed: Array) -> Graph:
    """The graph of an irreducible chain. Only words that cannot occur may lie outside it."""
    parts = cyclic_parts(allowed)
    if len(parts) > 1:
        first, second = (part.states[0] for part in parts[:2])
        raise InputError(
            f"the chain is reducible: states {first} and {second} do not both lead to each other"
        )
    if not parts:
        raise InputError("the chain is reducible: no sequence can go on for ever")
    (graph,), symbols = parts, allowed.shape[1]
    if len(graph.words) < allowed[graph.states].sum():
        raise InputError("the chain is reducible: it can reach a state that leads nowhere")
    if len(allowed) == symbols and graph.size < symbols:
        lost = np.setdiff1d(np.arange(symbols), graph.states)[0]
        raise InputError(f"the chain is reducible: it never returns to state {lost}")
    return graph
