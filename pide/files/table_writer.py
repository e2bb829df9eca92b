"""Write a table as CSV."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from pide.errors import InputError
from pide.files.table import workbook
from pide.spreadsheet import heading
from pide.writing import replacing


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """A name that ends in .gz is compressed, and one with .tsv gets tabs."""
    if Path(path).suffix.lower() in workbook.SUFFIXES:
        raise InputError(f"{path}: pide writes CSV, so choose a name that ends in .csv")
    with replacing(path) as draft:
        write_csv(frame, draft, "\t" if ".tsv" in Path(path).suffixes else ",")


def write_csv(frame: pd.DataFrame, draft: Path, delimiter: str = ",") -> None:
    names = list(map(heading, frame.columns))
    columns = [pa.array(column) for _, column in frame.items()]
    options = pyarrow.csv.WriteOptions(delimiter=delimiter)
    with pa.output_stream(draft) as file:
        pyarrow.csv.write_csv(pa.table(columns, names=names), file, options)
