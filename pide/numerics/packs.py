"""Many tables of `lookup` in a few flat arrays, so that a compiled loop can take any number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pide.numerics import Array
from pide.numerics.lookup import Cells, Curve, Histogram, inlined


class PackedCells(NamedTuple):
    """``starts[table]`` has the places of that table's first edge and of its guide."""

    starts: Array
    edges: Array
    guides: Array
    scales: Array


class Curves(NamedTuple):
    cells: PackedCells
    powers: Array


class Histograms(NamedTuple):
    chances: PackedCells
    centres: Array
    widths: Array


def curves(each: Sequence[Curve]) -> Curves:
    cells = _packed([own.cells for own in each])
    return Curves(cells, np.concatenate([own.powers for own in each]))


def histograms(each: Sequence[Histogram]) -> Histograms:
    return Histograms(
        _packed([own.chances for own in each]),
        np.concatenate([own.centres for own in each]),
        np.concatenate([own.widths for own in each]),
    )


def _packed(each: Sequence[Cells]) -> PackedCells:
    sizes = [(0, 0), *((len(own.edges), len(own.guide)) for own in each)]
    return PackedCells(
        np.cumsum(sizes, axis=0),
        np.concatenate([own.edges for own in each]),
        np.concatenate([own.guide for own in each]),
        np.array([own.scale for own in each]),
    )


@inlined
def _cells(pack: PackedCells, table: int) -> Cells:
    edges = pack.edges[pack.starts[table, 0] : pack.starts[table + 1, 0]]
    return Cells(edges, pack.guides[pack.starts[table, 1] :], pack.scales[table])


@inlined
def _first_cell(pack: PackedCells, table: int) -> int:
    """Each earlier table has one cell fewer than it has edges."""
    return pack.starts[table, 0] - table


@inlined
def curve_of(pack: Curves, table: int) -> Curve:
    return Curve(_cells(pack.cells, table), pack.powers[_first_cell(pack.cells, table) :])


@inlined
def histogram_of(pack: Histograms, table: int) -> Histogram:
    first, stop = _first_cell(pack.chances, table), _first_cell(pack.chances, table + 1)
    return Histogram(_cells(pack.chances, table), pack.centres[first:stop], pack.widths[first:stop])
