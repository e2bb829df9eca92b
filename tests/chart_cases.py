"""Charts that several tests use."""

from pide import Hypothesis, Model, Sensor

RISE, FALL = Hypothesis(name="rise", drift=1.0), Hypothesis(name="fall", drift=-1.0)


def gaussian(h1=RISE, **keys):
    return Sensor(sigma=1.0, h0=Hypothesis(drift=0.0), h1=h1, **keys)


def cusum(sensors, thresholds=4.0, **keys):
    keys = {"rule": "cusum", "sampling_interval": 1.0} | keys
    return Model(sensors, thresholds=thresholds, **keys)
