"""Seeded random models, as the dictionaries of model files. A seed's last digits set its kind."""

import math

import numpy as np

from benchmarks.independent.laws import Process
from benchmarks.independent.walks import Step

# Each kind with its number of models in every 20. The first ten are sampled with noise and jumps.
MIX = {
    "noisy counts": 3,
    "noise and jumps": 4,
    "noise and jumps, two sensors": 2,
    "noise and jumps, dependent": 1,
    "sampled noise": 1,
    "sampled counts": 1,
    "continuous, one size of jump": 2,
    "continuous": 3,
    "continuous, two sensors": 3,
}
KINDS = [kind for kind, count in MIX.items() for _ in range(count)]
LAWS = "fixed", "exponential", "normal", "inverse-gaussian", "tempered-stable"


def kind_of(seed):
    return KINDS[seed % len(KINDS)]


def random_model(seed):
    draw, kind = _Draw(seed), kind_of(seed)
    two = "two" in kind or "dependent" in kind or ("sampled" in kind and draw.chance(0.5))
    sampled, model = not kind.startswith("continuous"), {}
    if sampled:
        model["sampling_interval"] = draw.spread(0.02 if kind == "noise and jumps" else 0.2, 2)
    interval = model.get("sampling_interval")
    model["sensor"] = [draw.sensor(kind, interval) for _ in range(1 + two)]
    least, most = (1.0, 4.5) if two else (0.3, 7)
    model["bounds"] = [
        [-draw.spread(least, most), draw.spread(least, most)] for _ in model["sensor"]
    ]
    if two and kind not in ("sampled counts", "noise and jumps, two sensors"):
        processes = [p for sensor in model["sensor"] for p in Process.pair(sensor)]
        finite = all(p.jumps and all("rate" in law for law in p.jumps) for p in processes)
        if finite and draw.chance(0.4):
            rate = min(1 / (interval or 1e-9), *(p.rate for p in processes))
            model["common_jump_rate"] = rate * draw.spread(0.1, 0.9)
        if "common_jump_rate" not in model or draw.chance(0.5):
            model["correlation"] = draw.sign() * draw.spread(0.2, 0.8)
    return model


class _Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng([10, seed])

    def spread(self, low, high):
        return float(f"{math.exp(self.rng.uniform(math.log(low), math.log(high))):.3g}")

    def chance(self, level):
        return self.rng.uniform() < level

    def sign(self):
        return 1 if self.chance(0.5) else -1

    def factor(self):
        return self.spread(1.15, 3) ** self.sign()

    def law(self, names):
        name, rate, size = str(self.rng.choice(names)), self.spread(0.1, 6), self.spread(0.2, 2)
        keys = {
            "fixed": {"rate": rate, "size": size},
            "exponential": {"rate": rate, "mean": size},
            "inverse-gaussian": {"rate": rate, "mean": size, "shape": size * self.spread(0.5, 30)},
            "tempered-stable": {
                "c": rate / 3,
                "decay": 1 / size,
                "index": float(self.rng.choice([0, 0.3, 0.6])),
            },
        }
        if name == "normal":
            mean, sd = self.sign() * size, size * self.spread(0.2, 2)
            return {"law": name, "rate": rate, "mean": mean, "sd": sd}
        return {"law": name, **keys[name], "sign": self.sign()}

    def sensor(self, kind, interval):
        """Drawn again until a test takes few enough steps to march."""
        least = 0.03 if "two" in kind or "dependent" in kind else 0.012
        while True:
            sensor = self._sensor(kind, interval)
            if not interval or least < _distance(sensor, interval) < 3:
                return sensor

    def _sensor(self, kind, interval):
        sigma, drift = self.spread(0.15, 2), self.sign() * self.spread(0.4, 2)
        if kind == "sampled noise" or (kind == "continuous, two sensors" and self.chance(0.4)):
            return {"sigma": sigma, "h0": {"drift": 0.0}, "h1": {"drift": sigma * drift}}
        counts = "counts" in kind or (interval and kind != "noise and jumps" and self.chance(0.35))
        if counts:
            law = self.law(["fixed"]) | {"rate": self.spread(0.3, 60)}
            sigma = law["size"] * self.spread(0.03, 0.8) / math.sqrt(interval)
            h1 = {"jumps": [law | {"rate": law["rate"] * self.factor()}]}
            if kind == "sampled counts":
                sigma = 0.0
            elif self.chance(0.25):
                h1["drift"] = sigma * drift * self.spread(0.01, 1)
            return {"sigma": sigma, "h0": {"drift": 0.0, "jumps": [law]}, "h1": h1}
        one_size = "one size" in kind
        laws = [self.law(LAWS if interval else LAWS[:4] if one_size else LAWS[1:])]
        if interval and self.chance(0.25):
            laws.append(self.law(LAWS))
        keys = ["rate"] if one_size else [key for key in ("mean", "decay") if key in laws[0]]
        keys += [key for key in ("rate", "c", "size", "sd") if interval and key in laws[0]]
        h1 = {"tilt": self.spread(0.3, 4)}
        if one_size or self.chance(0.5):
            key = str(self.rng.choice(keys))
            h1 = {"jumps": [laws[0] | {key: laws[0][key] * self.factor()}, *laws[1:]]}
        h0 = {"jumps": laws, "mean" if interval and self.chance(0.3) else "drift": 0.0}
        # Collocation follows a ratio that does not diffuse only if its jumps are smooth from 0.
        may_lack_noise = one_size or ("tilt" in h1 and "rate" in laws[0] and "two" not in kind)
        if "drift" in h0 and (self.chance(0.5) or not (interval or may_lack_noise)):
            h1["drift"] = sigma * drift * (self.spread(0.02, 1) if interval else 1)
        if interval and self.chance(0.1):
            h1["sigma"] = sigma * self.spread(1.05, 2) ** self.sign()
        return {"sigma": sigma, "h0": h0, "h1": h1}


def _distance(sensor, interval):
    """About Bhattacharyya's distance between the two laws of an increment."""
    h0, h1 = Process.pair(sensor)
    if not h0.sigma:
        return interval * (math.sqrt(h0.rate) - math.sqrt(h1.rate)) ** 2 / 2
    return -math.log(np.sqrt(Step(sensor, interval, 0).own.clip(0).prod(axis=0)).sum() + 1e-300)
