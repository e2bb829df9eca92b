"""How well a fit's standard errors hold on simulated data: python -m benchmarks.calibration"""

import numpy as np

import pide
from benchmarks.timing import show


def coverage(fits=600, rows=4000):
    """How often the truth lies within the reported errors."""
    laws = pide.Exponential(0.15, 3.0, -1), pide.Exponential(0.4, 2.0, -1)
    sensors = [
        pide.Sensor(sigma=1, h0=pide.Hypothesis(drift=0, jumps=law), h1=pide.Hypothesis(tilt=1))
        for law in laws
    ]
    model, scores = pide.Model(sensors, correlation=0.6, sampling_interval=1), {}
    for data in np.split(pide.sample(model, fits * rows, seed=7).to_numpy(), fits):
        found = pide.fit(data, sign=-1, memory="none", compare=False)
        each = [("correlation", found.correlation - 0.6, found.standard_error["correlation"])]
        for own, law in zip(found.sensors, laws, strict=True):
            errors = own.standard_error
            each += [
                ("drift", own.drift, errors["drift"]),
                ("sigma", own.sigma - 1, errors["sigma"]),
            ]
            each += [
                (f"jump {k}", own.jumps[k] - getattr(law, k), e) for k, e in errors["jumps"].items()
            ]
        for name, miss, error in each:
            scores.setdefault(name, []).append(abs(miss / error))
    table = [
        [f"within {z} ({expected})", *(f"{np.less(own, z).mean():.1%}" for own in scores.values())]
        for z, expected in ((1, "68.3%"), (1.96, "95%"))
    ]
    show(f"{fits} fits of two series of {rows} rows", ["standard errors", *scores], table)


if __name__ == "__main__":
    coverage()
