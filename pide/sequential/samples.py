"""Made-up data, as a file would hold them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pide.errors import InputError, require_count
from pide.levy import Increment
from pide.levy.bns import BNS
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.sequential.filtering import unfiltered
from pide.sequential.model import Model, require_model
from pide.sequential.observations import lead_in
from pide.sequential.rules.cusum import Cusum
from pide.sequential.rules.rectangle import RectangleRule
from pide.sequential.simulation.chart_walks import ChartWalks
from pide.sequential.simulation.plan import generator
from pide.sequential.simulation.sampled import SampledSimulator

MAX_ROWS, MAX_VALUES = 50_000_000, 200_000_000
SHOWN = 10
FIRST_PRICE = 100.0


def sample(
    model: Model | BNS,
    rows: int = 1000,
    *,
    world: str | None = None,
    switch: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Data with ``rows`` increments from a ``world``, in the form that each sensor observes.

    With a ``switch``, that many increments come first from the world of all 0s. The default world
    is then that of all 1s, and otherwise that of all 0s. For `BNS` prices, 1 is the large jumps.
    A chart's worlds go by the keys of its ``delay``, and the default change is its last.
    """
    if not isinstance(model, BNS):
        require_model(model)
    require_count("rows", rows, 1, MAX_ROWS)
    if switch is not None:
        require_count("switch", switch, 0, rows)
    worlds = ["0", "1"] if isinstance(model, BNS) else _worlds(model)
    if (world := worlds[0 if switch is None else -1] if world is None else world) not in worlds:
        listed = ", ".join(worlds[:SHOWN]) + " and so on" * (len(worlds) > SHOWN)
        raise InputError(f"world must be one of {listed}, not {world!r}")
    calm, rng = switch or 0, generator(seed)
    if isinstance(model, BNS):
        returns = model.log_returns(rows, calm if world == "1" else rows, rng)
        names, columns = ["price"], [_levels("log-return", returns, 1, model.price)]
    elif model.sampling_interval is None:
        raise InputError("sample data need sampling_interval, the time between two rows")
    else:
        if rows * len(model.sensors) > MAX_VALUES:
            raise InputError(f"so many rows of every sensor are past the limit of {MAX_VALUES:,}")
        with one_thread():
            draw = _drawer(model, model.sampling_interval)
            before, after = draw(worlds[0], calm, rng), draw(world, rows - calm, rng)
        drawn = zip(model.sensors, np.hstack([before, after]), strict=True)
        series = [unfiltered(sensor.memory, z) for sensor, z in drawn]
        kinds, names = [sensor.observe for sensor in model.sensors], model.names
        columns = [
            _levels(kind, increments, lead_in(kinds), FIRST_PRICE)
            for kind, increments in zip(kinds, series, strict=True)
        ]
        for kind, column in zip(kinds, columns, strict=True):
            if model.is_chart and kind == "increment":  # a chart would weigh the first levels' row
                column[: lead_in(kinds)] = np.nan
    index = pd.Index(np.arange(rows + 1 - len(columns[0]), rows + 1), name="row")
    return pd.DataFrame(np.transpose(columns), index, names)


def _worlds(model: Model) -> list[str]:
    """The calm one first."""
    is_bits = len(model.charts) == len(model.sensors) <= 2
    return model.worlds if is_bits else ["calm", *model.changed_worlds]


def _drawer(model: Model, interval: float) -> Callable[[str, int, np.random.Generator], Array]:
    """What draws a world's increments, as [sensor, row]. It needs a rule, but any will do."""
    if model.is_chart:
        walks = ChartWalks(model, Cusum.recursion, np.ones(len(model.charts)))
        origins = [[Increment(own.processes[0], interval).origin] for own in model.sensors]
        changed = model.changed_worlds
        return lambda world, *rest: walks.increments(changed.get(world, ()), *rest) + origins
    at_once = Model(
        model.sensors,
        correlation=model.correlation,
        common_jump_rate=model.common_jump_rate,
        sampling_interval=interval,
        bounds=[[0, 0]] * len(model.sensors),
    )
    simulator = SampledSimulator(model, interval, RectangleRule(at_once))
    return lambda world, *rest: simulator.increments(list(map(int, world)), *rest)


def _levels(kind: str, increments: Array, lead: int, price: float) -> Array:
    increments = np.concatenate([np.zeros(lead), increments])
    if not kind.endswith("log-return"):
        return increments if kind == "increment" else increments.cumsum()
    logs = increments.cumsum() / (100 if kind.startswith("percent") else 1)
    if abs(logs).max() > 700:
        row = int((abs(logs) > 700).argmax())
        raise InputError(f"the price leaves the range of numbers at row {row}; ask for fewer rows")
    return price * np.exp(logs)
