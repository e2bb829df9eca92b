"""The rows of charts: run lengths, one row at a time beside FOCuS, and a stream of many series."""

import json
from functools import partial
from importlib.util import find_spec

import pandas as pd

import pide
from benchmarks.peers import nystrom
from benchmarks.rows import entry, own, process, row, true_error

CHANGES = [pide.Hypothesis(name="rise", drift=1.0), pide.Hypothesis(name="fall", drift=-1.0)]
LEVEL = 1 / 1.2  # of a peer's speed
SERIES, PIECE = 1000, 2000  # a long stream repeats a piece of this many rows


def two_sided(sensors, threshold):
    calm = pide.Hypothesis(drift=0.0)
    sensors = [pide.Sensor(name=f"s{k}", sigma=1.0, h0=calm, h1=CHANGES) for k in range(sensors)]
    return pide.Model(sensors, rule="cusum", sampling_interval=1.0, thresholds=threshold)


def run_length(inputs):
    """The script has the fewest nodes that reach 1e-6, and the truth is the script's with 100."""

    def evaluated():
        found = pide.evaluate(model)
        return found.mean_time_between_false_alarms, found.delay["1"], found.steady_delay["1"]

    def designed():
        found = pide.design(model)
        return found.thresholds[0], found.delay["1"], found.steady_delay["1"]

    for shift in (1.0, 0.25):
        sensor = pide.Sensor(
            sigma=1.0, h0=pide.Hypothesis(drift=0.0), h1=pide.Hypothesis(drift=shift)
        )
        keys = {"thresholds": 4.0, "false_alarm_time": 5000.0}
        model = pide.Model([sensor], rule="cusum", sampling_interval=1.0, **keys)
        for verb, call, script in (
            ("evaluate", evaluated, partial(nystrom.run_lengths, shift, 4.0)),
            ("design", designed, partial(nystrom.design, shift, 5000.0)),
        ):
            truth = script(100)
            nodes = next(n for n in range(100, 0, -1) if true_error(script(n - 1), truth) > 1e-6)
            peer = entry(f"Nyström, {nodes} nodes", partial(script, nodes), truth)
            yield row(f"`{verb}`, CUSUM", f"a shift of {shift:g}σ", own(call, truth), peer, LEVEL)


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
