"""The rows of charts on data: one row at a time beside FOCuS, and a stream of many series."""

import json
from functools import partial
from importlib.util import find_spec

import pandas as pd

import pide
from benchmarks.rows import entry, own, process, row

CHANGES = [pide.Hypothesis(name="rise", drift=1.0), pide.Hypothesis(name="fall", drift=-1.0)]
SERIES, PIECE = 1000, 2000  # a long stream repeats a piece of this many rows


def two_sided(sensors, threshold):
    calm = pide.Hypothesis(drift=0.0)
    sensors = [pide.Sensor(name=f"s{k}", sigma=1.0, h0=calm, h1=CHANGES) for k in range(sensors)]
    return pide.Model(sensors, rule="cusum", sampling_interval=1.0, thresholds=threshold)


def by_the_row(inputs):
    """Both watch calm data for a shift of the mean in either direction."""
    if not find_spec("changepoint_online"):
        return
    from changepoint_online import Focus, Gaussian

    def fed(monitor):
        return sum(len(monitor.update(value)) for value in values)

    def focus():
        alarms, detector = 0, Focus(Gaussian(loc=0.0))
        for value in values:
            detector.update(value)
            if detector.statistic() >= 9:
                alarms, detector = alarms + 1, Focus(Gaussian(loc=0.0))
        return alarms

    values = inputs.random("charts").normal(size=10_000).tolist()
    mine, peer = own(partial(fed, pide.Monitor(two_sided(1, 7.0)))), entry("FOCuS", focus)
    yield row("`Monitor.update`, CUSUM", f"{len(values):,} rows, one by one", mine, peer, 2)


def many_series(inputs, rows=100_000):
    """The memory is constant if it is that of a stream a tenth as long."""
    piece, model = inputs.folder / "piece.csv", inputs.folder / "many.toml"
    pide.save(charts := two_sided(SERIES, 14.0), model)
    data = pd.DataFrame(inputs.random("series").normal(size=(PIECE, SERIES)).round(3))
    data.to_csv(piece, header=False, index=False)
    piped = '(echo "$2"; for i in $(seq "$3"); do cat "$1"; done) | pide run "$0" - --json'

    def stream(name, count):
        words = "bash", "-c", piped, model, piece, ",".join(charts.names), count // PIECE
        read = {"truth": count, "read": lambda printed: json.loads(printed)["until"]}
        return process(name, *words, runs=1, **read)

    given = f"{SERIES:,} series of {rows:,} rows"
    tenth = stream("a tenth of the rows", rows // 10)
    yield row("`pide run`, CUSUM, from a pipe", given, stream("pide", rows), tenth)
