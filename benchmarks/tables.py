"""Read wide and long tables, or one series in many random forms."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import pide
from benchmarks.timing import ms, show
from pide.files.table_writer import write_table


def tables():
    """Each table's name, its frame, and the column to read."""
    rng, rows = np.random.default_rng(0), 3_000_000
    wide = pd.DataFrame(rng.normal(size=(50, 5000)).round(4)).add_prefix("s")
    wide.insert(0, "date", pd.date_range("2024-01-01", periods=50).date)
    yield "5,000 columns by 50 rows", wide, "s17"
    long = pd.DataFrame({"x": rng.normal(size=rows).round(6)})
    yield "3,000,000 rows, no times", long, "x"
    yield "3,000,000 rows, numbered", long.assign(t=np.arange(rows))[["t", "x"]], "x"
    times = pd.date_range("2020-01-01", periods=rows, freq="s", unit="s")
    yield "3,000,000 rows, timestamps", long.assign(time=times)[["time", "x"]], "x"


def least_cpu_time(call, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        seconds.append(time.process_time() - start)
    return min(seconds)


def speed(folder, repeats):
    """`run` decides within a few rows here, so nearly all of its time goes to reading."""
    sensor = pide.Sensor(sigma=1, h0=pide.Hypothesis(drift=0), h1=pide.Hypothesis(drift=1))
    model, path = pide.Model([sensor], sampling_interval=1, bounds=[[-2, 2]]), folder / "data.csv"
    pide.run(model, [0.0])
    rows = []
    for name, frame, column in tables():
        write_table(frame, path)
        calls = lambda c=column: pide.run(model, path, column=c), lambda: pd.read_csv(path)
        rows.append([name, *(ms(least_cpu_time(call, repeats)) for call in calls)])
    show("CPU time", ["table", "`pide.run`", "`pandas.read_csv`"], rows)


def forms(folder, count):
    from tests.files.test_any_form import check

    failed = []
    for seed in range(count):
        try:
            check(seed, folder)
        except (AssertionError, pide.InputError) as error:
            failed.append([seed, " ".join(str(error).split())[:200]])
    show(f"{len(failed)} of {count} forms failed", ["seed", "cause"], failed)
    return bool(failed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--forms", type=int, help="check this many forms instead of timing")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.forms:
            return forms(Path(folder), options.forms)
        return speed(Path(folder), options.repeats)


if __name__ == "__main__":
    raise SystemExit(main())
