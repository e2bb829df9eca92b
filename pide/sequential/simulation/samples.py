"""Made-up data, as a file would hold them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pide.errors import InputError, require_count
from pide.levy.bns import BNS
from pide.numerics import Array
from pide.numerics.threads import one_thread
from pide.sequential.model import Model, require_model
from pide.sequential.observations import lead_in
from pide.sequential.rules.rectangle import RectangleRule
from pide.sequential.simulation.plan import generator
from pide.sequential.simulation.sampled import SampledSimulator

MAX_ROWS = 50_000_000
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
    """
    if not isinstance(model, BNS):
        require_model(model)
    require_count("rows", rows, 1, MAX_ROWS)
    if switch is not None:
        require_count("switch", switch, 0, rows)
    worlds = ["0", "1"] if isinstance(model, BNS) else model.worlds
    if (world := worlds[0 if switch is None else -1] if world is None else world) not in worlds:
        raise InputError(f"world must be one of {', '.join(worlds)}, not {world!r}")
    calm, rng = switch or 0, generator(seed)
    if isinstance(model, BNS):
        returns = model.log_returns(rows, calm if world == "1" else rows, rng)
        names, columns = ["price"], [_levels("log-return", returns, 1, model.price)]
    elif model.sampling_interval is None:
        raise InputError("sample data need sampling_interval, the time between two rows")
    else:
        at_once = replace(model, bounds=np.zeros((len(world), 2)).tolist())
        with one_thread():
            simulator = SampledSimulator(model, model.sampling_interval, RectangleRule(at_once))
            before = simulator.increments([0] * len(world), calm, rng)
            after = simulator.increments(list(map(int, world)), rows - calm, rng)
        kinds, names = [sensor.observe for sensor in model.sensors], model.names
        columns = [
            _levels(kind, increments, lead_in(kinds), FIRST_PRICE)
            for kind, increments in zip(kinds, np.hstack([before, after]), strict=True)
        ]
    index = pd.Index(np.arange(rows + 1 - len(columns[0]), rows + 1), name="row")
    return pd.DataFrame(np.transpose(columns), index, names)


def _levels(kind: str, increments: Array, lead: int, price: float) -> Array:
    increments = np.concatenate([np.zeros(lead), increments])
    if not kind.endswith("log-return"):
        return increments if kind == "increment" else increments.cumsum()
    logs = increments.cumsum() / (100 if kind.startswith("percent") else 1)
    if abs(logs).max() > 700:
        row = int((abs(logs) > 700).argmax())
        raise InputError(f"the price leaves the range of numbers at row {row}; ask for fewer rows")
    return price * np.exp(logs)
