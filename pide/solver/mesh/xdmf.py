"""XDMF files, as meshio, ParaView and the FEniCS libraries write them.

The layout is that of "XDMF Model and Format", versions 2 and 3. Points and lines, which mark
boundaries, are passed over, be they in a mixed topology or in grids of their own.
"""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.mesh.curved import Block

# Each type's corners and nodes, by its number in a mixed topology. With 0 nodes, a count follows.
_TYPES = {
    1: (1, 0),
    2: (2, 0),
    34: (2, 3),
    4: (3, 3),
    36: (3, 6),
    5: (4, 4),
    37: (4, 8),
    35: (4, 9),
}
_NAMES = {
    "polyvertex": 1,
    "polyline": 2,
    "edge_3": 34,
    "triangle": 4,
    "triangle_6": 36,
    "tri_6": 36,
    "quadrilateral": 5,
    "quadrilateral_8": 37,
    "quad_8": 37,
    "quadrilateral_9": 35,
    "quad_9": 35,
}


def read_xdmf(path: Path) -> tuple[Array, list[Block]]:
    """The points [point, axis] and the cells of the first surface, with all of its pieces."""
    root = ElementTree.parse(path).getroot()
    grids = root.findall(".//Grid[Geometry][Topology]")
    if not grids:
        raise InputError("the file holds no named grid with a geometry and a topology")
    for grid in grids:
        if not (blocks := _cells(grid, path)):
            continue
        points = _points(grid, path)
        for piece in _other_pieces(root, grid):
            blocks += [Block(n, cells + len(points)) for n, cells in _cells(piece, path)]
            points = np.vstack([points, _points(piece, path)])
        return points, blocks
    return np.empty((0, 2)), []


def _other_pieces(root: Element, grid: Element) -> list[Element]:
    for collection in root.iterfind(".//Grid[@GridType='Collection']"):
        pieces = collection.findall("Grid[Geometry][Topology]")
        if grid in pieces and collection.get("CollectionType", "Spatial") == "Spatial":
            return [piece for piece in pieces if piece is not grid]
    return []


def _points(grid: Element, path: Path) -> Array:
    [geometry] = grid.findall("Geometry")
    kind = geometry.get("GeometryType") or geometry.get("Type") or "XYZ"
    if kind.upper() not in ("XY", "XYZ"):
        raise InputError(f"the geometry must be of type XY or XYZ, not {kind!r}")
    return _values(geometry, path).astype(float).reshape(-1, len(kind))


def _cells(grid: Element, path: Path) -> list[Block]:
    [topology] = grid.findall("Topology")
    name = topology.get("TopologyType") or topology.get("Type") or ""
    if name.lower() != "mixed" and name.lower() not in _NAMES:
        raise InputError(f"cells must be triangles or quadrilaterals of order 1 or 2, not {name!r}")
    numbers = _values(topology, path).astype(np.int64)
    base = int(topology.get("BaseOffset", 0))
    if name.lower() == "mixed":
        return [Block(corners, cells - base) for corners, cells in _mixed(numbers)]
    corners, nodes = _TYPES[_NAMES[name.lower()]]
    if corners < 3:
        return []
    return [Block(corners, numbers.reshape(-1, nodes) - base)]


def _mixed(numbers: Array) -> list[Block]:
    """Each cell is its type, its count of nodes if the type leaves that open, and its nodes."""
    listed, place = numbers.tolist(), 0
    starts: dict[tuple[int, int], list[int]] = {}
    while place < len(listed):
        if (kind := listed[place]) not in _TYPES:
            raise InputError(
                f"cells must be triangles or quadrilaterals of order 1 or 2, not XDMF's type {kind}"
            )
        corners, nodes = _TYPES[kind]
        if corners >= 3:
            starts.setdefault((corners, nodes), []).append(place + 1)
        place += 1 + (nodes or 1 + abs(listed[place + 1]))
    return [
        Block(corners, numbers[np.add.outer(places, np.arange(nodes))])
        for (corners, nodes), places in starts.items()
    ]


def _values(holder: Element, path: Path) -> Array:
    """The numbers of an element's data item, in one row."""
    [item] = holder.findall("DataItem")
    text, storage = (item.text or "").strip(), item.get("Format", "XML")
    if storage == "XML":
        count = np.prod([int(length) for length in item.attrib["Dimensions"].split()])
        return np.fromstring(text, sep=" ").reshape(count)
    name, _, dataset = text.rpartition(":") if storage == "HDF" else (text, "", "")
    if not (data := path.parent / name).is_file():
        raise InputError(f"its data file {name!r} is missing")
    if storage == "HDF":
        import h5py

        with h5py.File(data, locking=False) as file:
            return file[dataset][()].ravel()
    kind = item.get("NumberType") or item.get("DataType") or "Float"
    order = {"Big": ">", "Little": "<"}.get(item.get("Endian", ""), "=")
    number = f"{order}{kind[0].lower()}{item.get('Precision', '4')}"
    return np.fromfile(data, number, offset=int(item.get("Seek", 0)))
