"""The joint rule on random models: its targets, its gap to the bound, its cost and its simulation.

python -m benchmarks.joint [COUNT] [FIRST SEED] [PATHS]
"""

import math
import resource
import sys
import time
from dataclasses import dataclass, replace

import numpy as np

import pide
from pide import Exponential, Fixed, Hypothesis, Model, Normal, Sensor

GAP = 2e-3
KINDS = "correlated", "independent", "one", "correlated", "jumps", "one with jumps", "counts"
CONTINUOUS_SHARE, DEADLINE_SHARE = 0.25, 0.4


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _sensor(rng: np.random.Generator, kind: str) -> Sensor:
    sigma = _between(rng, 0.3, 3)
    drift = sigma * _between(rng, 0.35, 1.6) * rng.choice([-1, 1])
    if kind == "counts":
        rate = _between(rng, 0.3, 3)
        rates = rate, rate * rng.uniform(1.6, 3) ** rng.choice([-1, 1])
        h0, h1 = (Hypothesis(drift=0, jumps=Fixed(rate=own, size=1)) for own in rates)
        return Sensor(sigma=0, h0=h0, h1=h1)
    if "jumps" not in kind:
        return Sensor(sigma=sigma, h0=Hypothesis(drift=0), h1=Hypothesis(drift=drift))
    rate, size, more = _between(rng, 0.1, 1), sigma * _between(rng, 0.5, 2), rng.uniform(1, 3)
    laws = [Normal(rate=own, mean=size, sd=size) for own in (rate, more * rate)]
    if rng.random() < 0.5:
        laws = [Exponential(rate=rate, mean=own) for own in (size, more * size)]
    h0, h1 = Hypothesis(drift=0, jumps=laws[0]), Hypothesis(drift=drift / 2, jumps=laws[1])
    return Sensor(sigma=sigma, h0=h0, h1=h1)


def random_model(seed: int) -> Model:
    """A deadline lies between 1.05 and 2 times the shortest one, which the refusal tells."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    count = 1 if kind.startswith("one") or (kind == "counts" and rng.random() < 0.5) else 2
    model = Model(
        [_sensor(rng, kind) for _ in range(count)],
        rule="joint",
        correlation=rng.uniform(-0.9, 0.9) * (kind == "correlated"),
        sampling_interval=None if rng.random() < CONTINUOUS_SHARE else _between(rng, 0.5, 3),
    )
    level = _between(rng, 1e-4, 0.07)
    targets = {world: level * _between(rng, 0.5, 2) for world in model.worlds}
    weights = {world: _between(rng, 0.3, 3) for world in model.worlds}
    model = replace(model, targets=targets, weights=weights)
    if rng.random() < DEADLINE_SHARE:
        try:
            pide.design(replace(model, max_time=1e-3))
        except pide.InputError as error:
            least = float(str(error).split()[-1])
            model = replace(model, max_time=least * _between(rng, 1.05, 2))
    return model


@dataclass
class Outcome:
    """``excess`` is the largest error over its target, and ``score`` the simulation's worst z."""

    excess: float
    gap: float
    over_rectangle: float
    accuracy: float
    seconds: float
    cost_ratio: float
    score: float


def outcome(model: Model, paths: int = 0) -> Outcome:
    start = time.process_time()
    pide.design(replace(model, rule="rectangle", max_time=None))
    middle = time.process_time()
    found = pide.design(model)
    seconds, score = time.process_time() - middle, 0.0
    if paths:
        seen = pide.simulate(model, paths=paths)
        score = max(
            abs(getattr(seen, key)[world] - value)
            / (seen.standard_error[key][world] + found.accuracy * value)
            for key in ("error", "mean_time")
            for world, value in getattr(found, key).items()
        )
    return Outcome(
        excess=max(found.error[world] / target for world, target in found.targets.items()),
        gap=found.average_time / found.least_time - 1,
        over_rectangle=0 if model.max_time else found.average_time / found.rectangle_time,
        accuracy=found.accuracy,
        seconds=seconds,
        cost_ratio=seconds / (middle - start),
        score=score,
    )


def main(count: int = 200, first: int = 0, paths: int = 0) -> None:
    outcomes = []
    for seed in range(first, first + count):
        try:
            model = random_model(seed)
            outcomes.append(own := outcome(model, paths))
        except (pide.InputError, pide.SolveError) as error:
            print(f"{seed} {KINDS[seed % len(KINDS)]} FAILED: {error}", flush=True)
            continue
        clock = "sampled" if model.sampling_interval else "continuous"
        kind = f"{KINDS[seed % len(KINDS)]} ×{len(model.sensors)}, {clock}"
        figures = " ".join(f"{key}={value:.4g}" for key, value in vars(own).items())
        print(f"{seed} {kind}{', deadline' * bool(model.max_time)}: {figures}", flush=True)
    print(f"Designed: {len(outcomes)} of {count}")
    print(f"Missing a target: {sum(own.excess > 1 for own in outcomes)}")
    print(f"More than {GAP:.1%} above the bound: {sum(own.gap > GAP for own in outcomes)}")
    print(f"Slower than the rectangle: {sum(own.over_rectangle > 1 for own in outcomes)}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
