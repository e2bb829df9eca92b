"""Gmsh's MSH files: versions 1, 2, 3, 4.0, 4.1 and 4.2, as text or binary.

The layouts are in the chapter on file formats of Gmsh's reference manual. Groups, partitions and
the geometry do not change the domain.

A layout is a list of fields (kind, count), where a kind is `INT`, `SIZE` or `REAL`.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.solver.mesh.curved import Block, fans

type Layout = list[tuple[str, int]]

INT, SIZE, REAL = "int", "size", "real"
_LINE_END = rb"[ \t]*(?:\r\n?|\n)"
_RUN = 1000  # records that are tried at once with one layout

# Gmsh's element types, by rising order. An incomplete element has no inner nodes.
LINES = (1, 8, 26, 27, 28, 62, 63, 64, 65, 66)
_TRIANGLES = (2, 9, 21, 23, 25, 42, 43, 44, 45, 46)
_QUADRILATERALS = (3, 10, 36, 37, 38, 47, 48, 49, 50, 51)
_INCOMPLETE_TRIANGLES = (2, 9, 20, 22, 24, 52, 53, 54, 55, 56)
_INCOMPLETE_QUADRILATERALS = (3, 16, 39, 40, 41, 57, 58, 59, 60, 61)
# Each type's corners, order and nodes.
_TYPES = {
    15: (1, 1, 1),
    **{kind: (2, p, p + 1) for p, kind in enumerate(LINES, 1)},
    **{kind: (3, p, (p + 1) * (p + 2) // 2) for p, kind in enumerate(_TRIANGLES, 1)},
    **{kind: (4, p, (p + 1) ** 2) for p, kind in enumerate(_QUADRILATERALS, 1)},
    **{kind: (3, p, 3 * p) for p, kind in enumerate(_INCOMPLETE_TRIANGLES, 1)},
    **{kind: (4, p, 4 * p) for p, kind in enumerate(_INCOMPLETE_QUADRILATERALS, 1)},
}


def read_msh(path: Path) -> tuple[Array, list[Block]]:
    """The points [point, axis], and the surface's cells."""
    file = MshFile(path.read_bytes())
    tags, points = tagged_points(file)

    by_type: dict[int, list[Array]] = {}
    for kind, cells, _ in elements(file):
        by_type.setdefault(kind, []).append(cells)
    blocks = []
    for kind, parts in by_type.items():
        corners, order, _ = _TYPES[kind]
        if corners < 3:
            continue
        named = np.concatenate(parts)
        if not np.isin(named, tags).all():
            raise InputError("a cell names a point that does not exist")
        cells = np.searchsorted(tags, named)
        if order > 2:
            points, cells = fans(points, cells, corners, order)
            corners = 3
        blocks.append(Block(corners, cells))
    return points, blocks


def tagged_points(file: "MshFile") -> tuple[Array, Array]:
    """The nodes' tags in order, and their points [point, axis]."""
    nodes = np.concatenate([np.empty((0, 4)), *_nodes(file)])
    nodes = nodes[np.argsort(nodes[:, 0])]
    return nodes[:, 0], nodes[:, 1:]


class _Section:
    """The numbers of one section, read in turn. Rows come back as floats, which hold any tag."""

    def __init__(self, body: memoryview, types: dict[str, str] | None) -> None:
        self._types, self._place = types, 0
        self._data = np.frombuffer(body, np.uint8) if types else _numbers(body)
        self.size = len(self._data)

    def take(self, layout: Layout, count: int) -> Array:
        """The next records, as [record, number]."""
        rows = self._peek(layout, count)
        if len(rows) < count:
            raise ValueError("a section holds fewer numbers than it says")
        self._place += count * self._length(layout)
        return rows

    def header(self, *layout: tuple[str, int]) -> list[int]:
        return [int(number) for number in self.take(list(layout), 1)[0]]

    def count(self) -> int:
        """The count that opens a section before version 4, which is text in a binary file too."""
        if not self._types:
            return self.header((INT, 1))[0]
        line = self._data[:40].tobytes().partition(b"\n")[0]
        self._place = len(line) + 1
        return int(line)

    def ahead(self, *layout: tuple[str, int]) -> list[int]:
        """The last number of each field of the next record, which is left unread."""
        ends = np.cumsum([count for _, count in layout]) - 1
        return [int(number) for number in self._peek(list(layout), 1)[0, ends]]

    def run(self, layout: Layout, keys: list[int], most: int) -> Array:
        """The next records that agree in the columns ``keys``, which set their layout."""
        rows = self._peek(layout, min(most, _RUN))
        same = (rows[:, keys] == rows[:1, keys]).all(axis=1)
        return self.take(layout, max(int(same.cumprod().sum()), 1))

    def _length(self, layout: Layout) -> int:
        if not self._types:
            return sum(count for _, count in layout)
        return sum(count * np.dtype(self._types[kind]).itemsize for kind, count in layout)

    def _peek(self, layout: Layout, most: int) -> Array:
        if most < 0 or any(count < 0 for _, count in layout):
            raise ValueError("a count is negative")
        length = self._length(layout)
        count = min(most, (self.size - self._place) // length)
        data = self._data[self._place : self._place + count * length]
        if not self._types:
            return data.reshape(count, length)
        records = data.view([("", self._types[kind], (width,)) for kind, width in layout])
        return np.hstack([records[name] for name in records.dtype.names or ()], dtype=float)


def _numbers(text: memoryview) -> Array:
    try:
        return np.fromstring(bytes(text), sep=" ")
    except ValueError:
        raise ValueError("a section holds something that is not a number") from None


class MshFile:
    def __init__(self, content: bytes) -> None:
        self._content, self._types = content, None
        header = re.search(rb"\$MeshFormat\s+([\d.]+)\s+([01])\s+(\d+)" + _LINE_END, content)
        if header is None:
            if b"$NOD" not in content:
                raise ValueError("it has no $MeshFormat section")
            self.version, self.binary = 1.0, False
            return
        self.version, self.binary = float(header[1]), header[2] == b"1"
        if not 2 <= self.version <= 4.2:
            raise InputError(f"MSH version {self.version:g} is not known; save it as version 4.1")
        if self.binary:
            # The integer 1 follows, to show the order of the bytes.
            order = "<" if content[header.end()] else ">"
            size = int(header[3])
            self._types = {INT: f"{order}i4", SIZE: f"{order}u{size}", REAL: f"{order}f8"}
        if b"\n$Polytopes" in content:
            raise InputError("cells must be triangles or quadrilaterals, not polygons")

    def sections(self, name: str) -> Iterator[_Section]:
        closing = b"$END" if self.version == 1 else b"$End"
        for opening in re.finditer(rb"\$" + name.encode() + _LINE_END, self._content):
            end = self._content.find(closing + name.encode(), opening.end())
            if end < 0:
                raise ValueError(f"it ends within its ${name} section")
            yield _Section(memoryview(self._content)[opening.end() : end], self._types)


def _nodes(file: MshFile) -> Iterator[Array]:
    """Blocks of rows (tag, x, y, z)."""
    for section in file.sections("NOD" if file.version == 1 else "Nodes"):
        if file.version >= 4:
            yield from _nodes_4(section, file.version)
        elif file.version >= 3:
            yield from _one_by_one(section, _node_3)
        elif file.version == 1 and section.size > 1 + 4 * section.ahead((INT, 1))[0]:
            yield from _one_by_one(section, _parametric_node_2)
        else:
            yield section.take([(INT, 1), (REAL, 3)], section.count())
    for section in file.sections("ParametricNodes"):
        yield from _one_by_one(section, _parametric_node_2)


def _nodes_4(section: _Section, version: float) -> Iterator[Array]:
    blocks = section.header((SIZE, 2 if version == 4 else 4))[0]
    for _ in range(blocks):
        first, second, parametric, count = section.header((INT, 3), (SIZE, 1))
        if version == 4:
            yield section.take([(INT, 1), (REAL, 3 + parametric * second)], count)[:, :4]
        else:
            tags = section.take([(SIZE, 1)], count)
            points = section.take([(REAL, 3 + parametric * first)], count)
            yield np.hstack([tags, points[:, :3]])


def _one_by_one(section: _Section, read: Callable[[_Section, int], Array]) -> Iterator[Array]:
    """Nodes that each say how many parametric coordinates follow them."""
    left = section.count()
    while left > 0:
        rows = read(section, left)
        left -= len(rows)
        yield rows[:, :4]


def _parametric_node_2(section: _Section, most: int) -> Array:
    dimension = section.ahead((INT, 1), (REAL, 3), (INT, 1))[-1]
    parameters = dimension if dimension < 3 else 0
    return section.run([(INT, 1), (REAL, 3), (INT, 2), (REAL, parameters)], [4], most)


def _node_3(section: _Section, most: int) -> Array:
    plain = [(INT, 1), (REAL, 3), (INT, 1)]
    entity = section.ahead(*plain)[-1]
    if not entity:
        return section.run(plain, [4], most)
    dimension = section.ahead(*plain, (INT, 1))[-1]
    return section.run([*plain, (INT, 1), (REAL, dimension)], [4, 5], most)


def elements(file: MshFile) -> Iterator[tuple[int, Array, Array]]:
    """Blocks of one type, with the tags of each element's nodes, and each one's label.

    That is its physical group before version 3, and from then on its entity.
    """
    for section in file.sections("ELM" if file.version == 1 else "Elements"):
        if file.version >= 4:
            yield from _elements_4(section, file.version)
            continue
        left = section.count()
        while left > 0:
            kind, cells, labels = _older_elements(section, file, left)
            left -= len(cells)
            yield kind, cells, labels


def _elements_4(section: _Section, version: float) -> Iterator[tuple[int, Array, Array]]:
    blocks = section.header((SIZE, 2 if version == 4 else 4))[0]
    tag = INT if version == 4 else SIZE
    for _ in range(blocks):
        first, second, kind, count = section.header((INT, 3), (SIZE, 1))
        cells = section.take([(tag, 1 + _node_count(kind))], count)[:, 1:]
        yield kind, cells, np.full(count, first if version == 4 else second)


def _older_elements(section: _Section, file: MshFile, most: int) -> tuple[int, Array, Array]:
    """The next elements that are laid out alike."""
    if file.version == 1:  # tag, type, group, entity, count, nodes
        [kind] = section.ahead((INT, 2))
        rows = section.run([(INT, 5 + _node_count(kind))], [1], most)
        return kind, rows[:, 5:], rows[:, 2]
    if file.version >= 3:  # tag, type, entity, count, and that many nodes and partitions
        kind, count = section.ahead((INT, 2), (INT, 2))
        rows = section.run([(INT, 4 + count)], [1, 3], most)
        return kind, rows[:, 4 : 4 + _node_count(kind)], rows[:, 2]
    if not file.binary:  # tag, type, count, that many labels, nodes
        kind, labels = section.ahead((INT, 2), (INT, 1))
        nodes = _node_count(kind)
        rows = section.run([(INT, 3 + labels + nodes)], [1, 2], most)
        return kind, rows[:, -nodes:], rows[:, 3] * (labels > 0)
    # Type, count and labels, and then that many elements, each a tag, its labels and its nodes.
    kind, count, labels = section.ahead((INT, 1), (INT, 1), (INT, 1))
    nodes = _node_count(kind)
    width = 1 + labels + nodes
    groups = section.run([(INT, 3 + count * width)], [0, 1, 2], most // count)
    rows = groups[:, 3:].reshape(-1, width)
    return kind, rows[:, -nodes:], rows[:, 1] * (labels > 0)


def _node_count(kind: int) -> int:
    if kind not in _TYPES:
        raise InputError(
            f"cells must be triangles or quadrilaterals in a plane, not Gmsh's type {kind}; "
            "is this a mesh of a volume?"
        )
    return _TYPES[kind][2]
