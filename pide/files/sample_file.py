"""Write made-up data to a file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pide.files.table_writer import write_table
from pide.levy.bns import BNS
from pide.results import Result
from pide.sequential.model import Model
from pide.sequential.samples import sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class SampleFile(Result):
    out: str
    rows: int
    columns: list[str]
    switch: int | None
    seed: int
    data: pd.DataFrame = field(repr=False, compare=False)

    def plot(self, path: str | Path | None = None) -> "Figure":
        from pide.plots.series import plot_table

        return plot_table(self.data, self.switch, path)

    def __repr__(self) -> str:
        switch = "" if self.switch is None else f", with the switch after row {self.switch:,}"
        return (
            f"Wrote {self.rows:,} increments of {' and '.join(self.columns)} to {self.out}{switch}."
        )


def write_sample(
    model: Model | BNS,
    path: Path | None,
    rows: int,
    world: str | None,
    switch: int | None,
    seed: int,
) -> SampleFile:
    """`pide.sample`, as CSV."""
    data = sample(model, rows, world=world, switch=switch, seed=seed)
    if path:
        write_table(data.reset_index(allow_duplicates=True), path)
    return SampleFile(str(path), rows, list(data), switch, seed, data)
