"""The physical curves of a Gmsh file, in every version but 3, which Gmsh does not document."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from pide.numerics import Array
from pide.solver.mesh.msh import INT, LINES, REAL, SIZE, MshFile, elements, tagged_points

_NAMES = re.compile(rb"\$PhysicalNames(.*?)\$EndPhysicalNames", re.DOTALL)
_NAME_OF_CURVE = re.compile(rb'(?:^|[\r\n])\s*1\s+(\d+)\s+"([^"\r\n]*)"')


def read_msh_groups(path: Path) -> dict[str, Array]:
    """Each group's segments[segment, end, axis], under its name and under its number."""
    content = path.read_bytes()
    file = MshFile(content)
    lines = [(cells, labels) for kind, cells, labels in elements(file) if kind in LINES]
    if not lines or 3 <= file.version < 4:
        return {}
    tags, points = tagged_points(file)
    of_curves = _groups_of_curves(file) if file.version >= 4 else None
    parts = defaultdict(list)
    for cells, labels in lines:
        # The ends come first, and then the nodes between them.
        walks = points[
            np.searchsorted(tags, np.hstack([np.delete(cells, 1, 1), cells[:, 1:2]])), :2
        ]
        segments = np.stack([walks[:, :-1], walks[:, 1:]], axis=2)
        for label in np.unique(labels).astype(int).tolist():
            for number in [label] if of_curves is None else of_curves.get(label, []):
                parts[abs(number)].append(segments[labels == label].reshape(-1, 2, 2))
    numbered = {str(number): np.concatenate(own) for number, own in parts.items() if number}
    named = {
        name.decode(errors="replace"): numbered[number.decode()]
        for section in _NAMES.findall(content)
        for number, name in _NAME_OF_CURVE.findall(section)
        if number.decode() in numbered
    }
    return numbered | named


def _groups_of_curves(file: MshFile) -> dict[int, list[int]]:
    found = {}
    for section in file.sections("Entities"):
        points, curves, _, _ = section.header((SIZE, 4))
        for _ in range(points):
            section.take([(INT, 1), (REAL, 6 if file.version == 4 else 3)], 1)
            section.take([(INT, 1)], *section.header((SIZE, 1)))
        for _ in range(curves):
            tag = int(section.take([(INT, 1), (REAL, 6)], 1)[0, 0])
            groups = section.take([(INT, 1)], *section.header((SIZE, 1)))
            section.take([(INT, 1)], *section.header((SIZE, 1)))  # its ends
            if file.version > 4.1 and section.header((SIZE, 1))[0]:
                raise ValueError("a curve has a list that Gmsh does not document")
            found[tag] = groups.ravel().astype(int).tolist()
    return found
