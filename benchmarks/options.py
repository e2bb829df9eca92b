"""Three problems in time, each against the peer that is usual for it, at equal accuracy.

    python -m benchmarks.options [merton] [heston] [bounds]

Each peer is given the cheapest of a list of settings that meets the error; pide runs untuned.
Times are CPU times. QuantLib and PyDDM are left out if they are not installed.
"""

import logging
import math
import sys
import time
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np

import pide
from benchmarks import timing
from benchmarks.peers.options import extrapolated_put
from tests import options

SPOTS, MERTON_PRICES = [90, 100, 110], np.array([10.003822, 3.241251, 1.419803])
HESTON_SPOTS = [8, 9, 10, 11, 12]
HESTON_PRICES = np.array([2, 1.107621, 0.520030, 0.213677, 0.082044])
UPWARD, MEAN_TIME = 0.888434919926, 3.41329171410


def error(values, truth):
    return float(np.max(abs(np.array(values) / truth - 1)))


def first_to_meet(calls, truth, allowed):
    """The first that meets the error, as the next does too; so no lucky cancellation counts."""
    met = None
    for call in calls:
        if error(call(), truth) > allowed:
            met = None
        elif met:
            return met
        else:
            met = call
    return met or call


def row(name, mine, peer_name, peer, truth):
    errors = [f"{error(call(), truth):.1e}" for call in (mine, peer)]
    own, other = timing.race(mine, peer, seconds=1)
    return (
        name,
        errors[0],
        timing.ms(own),
        peer_name,
        errors[1],
        timing.ms(other),
        f"{other / own:.2g}",
    )


def merton():
    def mine():
        return pide.solve(
            options.option(options.merton(), options.put, 0.25, 0.05, SPOTS, True)
        ).value

    model = SPOTS, 0.15, 0.05, (0.1, -0.9, 0.45), 0.25
    settings = [(0.004 / 2 ** (n / 2), 2 * round(25 * 2 ** (n / 2))) for n in range(9)]
    calls = (partial(extrapolated_put, *model, *setting, 2.6) for setting in settings)
    peer = first_to_meet(calls, MERTON_PRICES, 1e-5)
    yield row(
        "American Merton put, 3 spots, 1e-5", mine, "differences and FFT", peer, MERTON_PRICES
    )


def quantlib_puts(spots, steps, places, variances):
    import QuantLib as ql

    today, days = ql.Date(1, 1, 2020), ql.Actual360()
    ql.Settings.instance().evaluationDate = today
    rate, dividend = (
        ql.YieldTermStructureHandle(ql.FlatForward(today, r, days)) for r in (0.1, 0.0)
    )
    put = ql.VanillaOption(
        ql.PlainVanillaPayoff(ql.Option.Put, 10), ql.AmericanExercise(today, today + 90)
    )
    prices = []
    for spot in spots:
        quote = ql.QuoteHandle(ql.SimpleQuote(spot))
        model = ql.HestonModel(ql.HestonProcess(rate, dividend, quote, 0.0625, 5, 0.16, 0.9, 0.1))
        put.setPricingEngine(ql.FdHestonVanillaEngine(model, steps, places, variances))
        prices.append(put.NPV())
    return prices


def heston():
    """QuantLib's error is of first order in time, so its steps are doubled until it is met."""
    if not find_spec("QuantLib"):
        return
    truth = HESTON_PRICES[[2]]
    for steps, (places, variances) in product((800, 1600, 3200), ((100, 30), (200, 40))):
        peer = partial(quantlib_puts, [10], steps, places, variances)
        if error(peer(), truth) <= 1e-4:
            break
    name = f"QuantLib, {steps} × {places} × {variances}"
    yield row(
        "American Heston put, 1e-4",
        lambda: pide.solve(options.heston_put([10])).value,
        name,
        peer,
        truth,
    )


def pyddm_chance(dx, dt):
    import pyddm

    model = pyddm.gddm(
        drift=0.5,
        noise=1,
        bound=lambda t: max(3 - t / 4, dx),
        mixture_coef=0,
        T_dur=12,
        dx=dx,
        dt=dt,
    )
    return model.solve_numerical_implicit().prob("correct")


def bounds():
    if not find_spec("pyddm"):
        return
    ends = pide.Interval(lambda t: t / 4 - 3, lambda t: 3 - t / 4)

    def mine():
        return pide.exit_probability(
            pide.Generator(sigma=1, drift=0.5), ends, "upper", 0, horizon=12
        ).value

    logging.disable(logging.WARNING)  # PyDDM warns of every coarse grid
    grids = sorted(
        product((0.04, 0.02, 0.01, 0.005, 0.0025), repeat=2), key=math.prod, reverse=True
    )
    dx, dt = next(grid for grid in grids if error(pyddm_chance(*grid), UPWARD) <= 1e-4)
    peer, name = partial(pyddm_chance, dx, dt), f"PyDDM, dx {dx:g}, dt {dt:g}"
    yield row("Collapsing bounds, 1e-6 against 1e-4", mine, name, peer, UPWARD)


if __name__ == "__main__":
    timing.clock = time.process_time
    rows = {"merton": merton, "heston": heston, "bounds": bounds}
    header = [
        "Problem",
        "pide's error",
        "Time",
        "Peer",
        "Its error",
        "Its time",
        "Its time ÷ pide's",
    ]
    timing.show("In time", header, (line for name in sys.argv[1:] or rows for line in rows[name]()))
