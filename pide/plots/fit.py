"""A fit: each series' increments in time, their density, and their quantiles."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pide.numerics import Array
from pide.plots.figure import INK, UPPER, as_text, finish, new_figure
from pide.plots.series import thinned, time_axis
from pide.sequential.fitting.checks import tails
from pide.sequential.fitting.counts import CountLaw
from pide.sequential.fitting.estimate import gaussian
from pide.sequential.fitting.fit import Fit
from pide.sequential.fitting.request import NO_LAW
from pide.sequential.fitting.series import described

MOST_SERIES = 4


def plot_fit(result: Fit, path: str | Path | None) -> Figure:
    shown = result.sensors[:MOST_SERIES]
    figure = new_figure(12.5, 0.4 + 3.5 * len(shown))
    rows = figure.subplots(len(shown), 3, squeeze=False)
    for own, times, (course, density, quantiles) in zip(shown, result.times, rows, strict=False):
        sample, jumps = own.estimate.likelihood.sample, own.jumps or {}
        z = np.sort(sample.single.z)
        course.plot(*thinned(times, sample.z), color=INK, lw=0.5)
        course.set(title=as_text(own.name), ylabel="increment")
        time_axis(course, times, 6)
        if own.count_law:
            _draw_counts(own.count_law, z, density, quantiles)
            continue

        bins = int(np.clip(4 * np.ptp(z) / sample.spread, 15, 120))
        heights, edges = np.histogram(z, bins, density=True)
        density.stairs(heights, edges, fill=True, color="0.82", label="data")
        # Every rank in the tails, and fewer in the bulk.
        ranks = np.unique(np.geomspace(1, len(z) / 2, 300).astype(int)) - 1
        levels, x = (ranks + 0.5) / len(z), np.linspace(z[0], z[-1], 600)
        fitted = described(jumps.get("law", NO_LAW), jumps.get("sign"))
        laws = (gaussian(sample).best, "Gaussian", "0.45"), (own.estimate.best, fitted, UPPER)
        for law, name, colour in laws:
            density.plot(x, np.exp(law.rough_log_density(x)), color=colour, label=name)
            points, below, above = tails(law, z, sample.deviation)
            expected = np.interp(levels, below, points), np.interp(-levels, -above, points)
            seen = np.append(z[ranks], z[-1 - ranks])
            quantiles.plot(np.concatenate(expected), seen, ".", color=colour, ms=4, label=name)
        limits = heights[heights > 0].min() / 5, 12 * heights.max()
        density.set(yscale="log", ylim=limits, xlabel="increment", ylabel="density")
        density.set_title(f"log-likelihood {own.log_likelihood:.1f}")
        density.legend(frameon=False, fontsize=8, loc="upper left")
        quantiles.axline((sample.mean, sample.mean), slope=1, color=INK, lw=0.6)
        quantiles.set(xlabel="the law's quantile", ylabel="the data's quantile", title="quantiles")
        quantiles.legend(frameon=False, fontsize=8, loc="upper left")
    return finish(figure, path)


def _draw_counts(law: CountLaw, ordered: Array, shares: Axes, quantiles: Axes) -> None:
    seen = np.bincount(ordered.astype(int)) / len(ordered)
    masses = np.exp(law.log_masses(np.arange(3.0 * len(seen))))
    name = "Poisson" if law.dispersion == 1 else "negative binomial"
    shares.stairs(seen, np.arange(len(seen) + 1) - 0.5, fill=True, color="0.82", label="data")
    shares.plot(masses[: len(seen)], ".", color=UPPER, label=name)
    shares.set(yscale="log", xlabel="count", ylabel="share")
    shares.legend(frameon=False, fontsize=8)
    expected = masses.cumsum().searchsorted((np.arange(len(ordered)) + 0.5) / len(ordered))
    quantiles.plot(*np.unique([expected, ordered], axis=1), ".", color=UPPER, ms=4)
    quantiles.axline((law.mean, law.mean), slope=1, color=INK, lw=0.6)
    quantiles.set(xlabel="the law's quantile", ylabel="the data's quantile", title="quantiles")
