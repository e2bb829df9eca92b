"""The rows of the work on data: `run`, `Monitor`, `fit` and `simulate`."""

import json
from functools import partial

import numpy as np
import pandas as pd

import pide
from benchmarks.peers import data as peers
from benchmarks.rows import (
    among,
    cheapest,
    command,
    entry,
    import_dolfinx,
    own,
    process,
    row,
    script,
)
from benchmarks.solving import figures, right_answer
from pide.files.table_writer import write_table


def history(inputs, rows, dated=True):
    """A model with jumps, rows of its calm world in a file, and how many tests end in them."""
    model = inputs.model("sampled-jumps", "small")
    data = pide.sample(model, rows, seed=inputs.seed).round(6)
    tests = peers.Loop(model).batch(data.to_numpy())
    if dated:
        data.insert(0, "time", pd.date_range("2020-01-01", periods=rows, freq="s", unit="s"))
    write_table(data, path := inputs.folder / "data.csv")
    return model, path, tests


def tests_in(found):
    return sum(found["counts"].values())


def run(inputs):
    def tests(model, path):
        return tests_in(vars(pide.run(model, path, restart=True)))

    for rows, dated in ((10_000, True), (3_000_000, True), (3_000_000, False)):
        model, path, truth = history(inputs, rows, dated)
        given = f"{rows:,} rows, {'with' if dated else 'no'} times"
        reading = entry("`pandas.read_csv`", lambda path=path: len(pd.read_csv(path)))
        yield row("`run`, restarting", given, own(partial(tests, model, path), truth), reading)
        mine = command("run", inputs.file(model), path, "--restart", truth=truth, read=tests_in)
        reading = script(reading.name, f"import pandas; pandas.read_csv({str(path)!r})")
        yield row("`pide run --restart`", given, mine, reading)


def monitor(inputs):
    def fed(monitor, batches):
        monitor.reset()
        return sum(len(monitor.update(batch)) for batch in batches)

    for rows, apart in ((1000, True), (1_000_000, False)):
        model, path, truth = history(inputs, rows, dated=False)
        data, loop = pd.read_csv(path).to_numpy(), peers.Loop(model)
        batches = data.tolist() if apart else [data]
        mine = own(partial(fed, pide.Monitor(model, restart=True), batches), truth)
        peer = partial(loop.row_by_row, batches) if apart else partial(loop.batch, data)
        given = f"{rows:,} rows"
        how = ", one by one" if apart else " at once"
        yield row("`Monitor.update`", given + how, mine, entry("a Python loop", peer))
        piped = 'cat "$1" | pide run "$0" - --restart --json'
        read = {"truth": truth, "read": lambda printed: tests_in(json.loads(printed))}
        mine = process("pide", "bash", "-c", piped, inputs.file(model), path, **read)
        yield row("`pide run`, from a pipe", given, mine, import_dolfinx())


def fit(inputs):
    def likelihood(z):
        return pide.fit(z, sign=-1, memory="none", compare=False).sensors[0].log_likelihood

    for rows in (2000, 30_000):
        draw = inputs.random("fit", str(rows)).uniform
        h0 = pide.Hypothesis(drift=0.16, jumps=pide.Exponential(draw(0.05, 0.3), draw(2, 5), -1))
        sensor = pide.Sensor(sigma=draw(1, 2), h0=h0, h1=pide.Hypothesis(tilt=1))
        data = pide.sample(pide.Model([sensor], sampling_interval=1), rows, seed=inputs.seed)
        write_table(data, path := inputs.folder / "data.csv")
        z, given = data.to_numpy()[:, 0], f"{rows:,} rows"
        truth = peers.quadrature_fit(z, 128)
        rules = (partial(peers.quadrature_fit, z, n) for n in (16, 24, 32, 48, 64, 96))
        tolerance = 2e-3 / abs(truth)  # far less than any likelihood-ratio test can tell
        trials = among((entry("SciPy, a Gauss rule", call, truth) for call in rules), tolerance)
        yield row("`fit`", given, own(partial(likelihood, z), truth), cheapest(trials, tolerance))
        words = (
            "fit",
            path,
            "--law",
            "exponential",
            "--sign",
            -1,
            "--out",
            inputs.folder / "fit.toml",
        )
        mine = command(
            *words, truth=truth, read=lambda found: found["sensors"][0]["log_likelihood"]
        )
        yield row("`pide fit`, comparing every law", given, mine, import_dolfinx())


def simulate(inputs):
    def simulated(model, paths):
        return figures(pide.simulate(model, paths=paths, seed=inputs.seed))

    def euler(model, step, paths):
        thetas, bounds = np.array([s.h1.drift for s in model.sensors]), np.array(model.bounds)
        return peers.euler(inputs.random("euler"), thetas, model.correlation, bounds, step, paths)

    truth = right_answer(model := inputs.model("drift", "small"))
    for paths in (10_000, 200_000):
        allowed = 3 * figures(pide.simulate(model, paths=paths).standard_error)
        for step in 0.7 ** np.arange(10):  # the longest whose bias the noise hides
            if all(abs(euler(model, step, paths) - truth) < allowed):
                break
        peer = entry("Numba, with bridges", partial(euler, model, step, paths), truth)
        given = f"{paths:,} paths"
        yield row("`simulate`", given, own(partial(simulated, model, paths), truth), peer)
        words = "simulate", inputs.file(model), "--paths", paths, "--seed", inputs.seed
        yield row(
            "`pide simulate`", given, command(*words, truth=truth, read=figures), import_dolfinx()
        )
