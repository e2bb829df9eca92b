"""`pide watch` beside other detectors: python -m benchmarks.detectors [series|files]

The peers need river and changepoint-online. They get the series in units of its calm spread, and
prices as returns.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from changepoint_online import Focus, Gaussian
from river import drift

import pide
from benchmarks.calm_series import KINDS
from benchmarks.promises import SETTLING, changed_series, delay
from benchmarks.timing import show
from tests.cases import DATA

NAMES = "normal", "heavy_tailed", "skewed", "seasonal", "spiky", "sparse_counts", "price"
ROWS, LATER, HISTORIES, FIRST_SEED, TIME = 2000, 4000, 4, 500, 500
HALVINGS = 8


def cusum(z, level):
    """Two-sided, for a shift of one standard deviation."""
    alarms, up, down = [], 0.0, 0.0
    for row, value in enumerate(z, 1):
        up, down = max(up + value - 0.5, 0), max(down - value - 0.5, 0)
        if max(up, down) >= level:
            alarms.append(row)
            up = down = 0.0
    return alarms


def focus(z, level):
    alarms, detector = [], Focus(Gaussian(loc=0.0))
    for row, value in enumerate(z, 1):
        detector.update(value)
        if detector.statistic() >= level:
            alarms.append(row)
            detector = Focus(Gaussian(loc=0.0))
    return alarms


def of_river(make, z, level):
    alarms, detector = [], make(level)
    for row, value in enumerate(z, 1):
        detector.update(value)
        if detector.drift_detected:
            alarms.append(row)
    return alarms


def _page_hinkley(level):
    return drift.PageHinkley(delta=0.5, threshold=level)


def _adwin(level):
    return drift.ADWIN(delta=np.exp(-level / 10), clock=8)


PEERS = {
    "CUSUM": cusum,
    "FOCuS": focus,
    "Page-Hinkley": partial(of_river, _page_hinkley),
    "ADWIN": partial(of_river, _adwin),
}


def standard(x, calm, is_price):
    if is_price:
        x, calm = (np.diff(np.log(own), prepend=np.log(own[0])) for own in (x, calm))
    return ((x - calm.mean()) / calm.std()).tolist()


def tuned(peer, streams, alarms):
    """About the lowest level at which the peer raises no more than so many alarms."""
    low, high = 0.5, 128.0
    for _ in range(HALVINGS):
        level = (low * high) ** 0.5
        if sum(len(peer(z, level)) for z in streams) > alarms:
            low = level
        else:
            high = level
    return high


def textbook_levels():
    """Those that keep the promise on independent normal data, as a table would give them."""
    z = np.random.default_rng(0).standard_normal(40 * TIME).tolist()
    return {name: tuned(peer, [z], 40) for name, peer in PEERS.items()}


def series():
    """Each peer's rate at its textbook level, and its delay when tuned to pide's true rate."""
    levels, table = textbook_levels(), []
    for name in NAMES:
        alarms, delays, streams, changed = 0, [], [], []
        for seed in range(FIRST_SEED, FIRST_SEED + HISTORIES):
            x = KINDS[name](ROWS + LATER, 10**9, seed)
            found = pide.watch(x, calm_to=ROWS, false_alarm_time=TIME)
            alarms += len(found.alarms)
            streams.append(standard(x[ROWS:], x[:ROWS], name == "price"))
            for own in changed_series(KINDS[name], seed):
                delays.append(delay(alarm.at for alarm in pide.run(found.model, own).alarms))
                changed.append(standard(own, x[:ROWS], name == "price"))
        allowed = HISTORIES * LATER / TIME
        table.append([f"`{name}`", f"{alarms / allowed:.1f}, {np.mean(delays):.0f}"])
        for key, peer in PEERS.items():
            rate = sum(len(peer(z, levels[key])) for z in streams) / allowed
            level = tuned(peer, streams, alarms)
            slowness = np.mean([delay(peer(z, level)) for z in changed])
            table[-1].append(f"{rate:.1f}, {slowness:.0f}")
    title = f"False alarms over those promised, and the delay of a change at row {SETTLING + 1}"
    show(title, ["series", "pide", *PEERS], table)


def files():
    """Alarms before a pump's fault, on the channels that no default was chosen by."""
    levels, table = textbook_levels(), []
    frames = [pd.read_csv(file, sep=";") for file in sorted(DATA.glob("skab/valve-*.csv"))]
    for column in ("Current", "Pressure", "Voltage", "Accelerometer1RMS", "Temperature"):
        counts, rows, named = dict.fromkeys(["pide", *PEERS], 0), 0, 0
        for frame in frames:
            x = frame[column].to_numpy()[: frame["anomaly"].argmax()]
            found = pide.watch(x, calm_to=300, false_alarm_time=TIME)
            counts["pide"] += len(found.alarms)
            rows, named = rows + len(x) - 300, named + bool(found.drifting)
            for key, peer in PEERS.items():
                counts[key] += len(peer(standard(x[300:], x[:300], False), levels[key]))
        table.append([column, named, f"{rows / TIME:.1f}", *counts.values()])
    header = ["channel", "named as drifting", "allowed", "pide", *PEERS]
    show("False alarms in ten files, after 300 calm rows", header, table)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["series", "files"]:
        {"series": series, "files": files}[part]()
