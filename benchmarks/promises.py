"""False alarms and delays on many kinds of series: python -m benchmarks.promises"""

import argparse
from dataclasses import replace

import numpy as np

import pide
from benchmarks.calm_series import KINDS, REFERENCE

STATED = {"law": "exponential", "sign": -1, "tilt": 0.5}
SETTLING, LONGEST_DELAY = 200, 700
CHANGES = 10  # for each history


def changed_series(kind, history):
    """Each has its first changed row at SETTLING + 1."""
    seeds = 10_000 + CHANGES * history + np.arange(CHANGES)
    return [kind(SETTLING + LONGEST_DELAY, SETTLING, seed) for seed in seeds]


def delay(alarms):
    return min((at - SETTLING for at in alarms if at > SETTLING), default=LONGEST_DELAY)


def charts(kind, history, rows, times, later, **keys):
    """For each false-alarm time: the rate over the promised one, and the mean delay."""
    x, figures = kind(rows + later, 10**9, history), []
    for time in times:
        found = pide.watch(x, calm_to=rows, false_alarm_time=time, **keys)
        runs = [pide.run(found.model, own) for own in changed_series(kind, history)]
        delays = [delay(alarm.at for alarm in run.alarms) for run in runs]
        figures += [len(found.alarms) * time / later, np.mean(delays)]
    return [*figures, bool(found.drifting)]


def rectangle(kind, history, rows, targets, later):
    """For each target: the share of tests that end in an alarm, over that target."""
    x = kind(rows + later, 10**9, history)
    model, figures = pide.fit(x[:rows], compare=False, **STATED).model, []
    for target in targets:
        counts = pide.run(replace(model, targets=target), x[rows:], restart=True).counts
        figures.append(counts["1"] / sum(counts.values()) / target)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["open", "stated", "rectangle"])
    parser.add_argument("kinds", nargs="*", help=f"of {', '.join(KINDS)}")
    parser.add_argument("--histories", type=int, default=60)
    parser.add_argument("--first", type=int, default=0, help="the first history's seed")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--later", type=int, default=50_000)
    parser.add_argument("--times", type=float, nargs="+", default=[500, 5000])
    asked = parser.parse_args()
    usual = KINDS.values() if asked.what == "open" else REFERENCE[:4]
    for kind in [KINDS[name] for name in asked.kinds] or usual:
        histories = range(asked.first, asked.first + asked.histories)
        if asked.what == "rectangle":
            found = [rectangle(kind, k, asked.rows, (0.05, 0.01), asked.later) for k in histories]
        else:
            keys = STATED if asked.what == "stated" else {}
            found = [
                charts(kind, k, asked.rows, asked.times, asked.later, **keys) for k in histories
            ]
        errors = np.std(found, axis=0) / len(found) ** 0.5
        cells = [f"{m:.3g} ± {e:.1g}" for m, e in zip(np.mean(found, axis=0), errors, strict=True)]
        print("|", " | ".join([f"`{kind.__name__}`", *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
