"""Check charts' run lengths on random models: python -m benchmarks.run_lengths [CASES [SEED]].

Each is set against simulated runs. One sampled CUSUM is also set against Page's identity, from
the test on (0, h).
"""

import sys
import time

import numpy as np

import pide
from pide import Exponential, Fixed, Hypothesis, Model, Normal, Sensor, TemperedStable

PATHS = 4000


def sensors(rng: np.random.Generator, is_sampled: bool) -> dict[str, Sensor]:
    def between(lower: float, upper: float) -> float:
        return float(np.exp(rng.uniform(np.log(lower), np.log(upper))))

    def sensor(noise: float, law: pide.JumpLaw | None, **h1: object) -> Sensor:
        return Sensor(sigma=noise, h0=Hypothesis(drift=0.0, jumps=law), h1=Hypothesis(**h1))

    rate, factor = between(0.3, 8), between(1.4, 3) ** rng.choice([-1, 1])
    counts, more = Fixed(rate=rate, size=1.0), Fixed(rate=rate * factor, size=1.0)
    falls = Exponential(rate=between(0.1, 2), mean=between(0.5, 2), sign=-1)
    found = {
        "shift": sensor(1.0, None, drift=between(0.2, 4)),
        "counts": sensor(0.0, counts, jumps=more),
        "noisy counts": sensor(between(0.05, 1), counts, jumps=more),
        "tilt": sensor(between(0.3, 2), falls, tilt=between(0.5, 3)),
        "tilt, no noise": sensor(0.0, falls, tilt=between(0.5, 3)),
        "jumps and shift": sensor(1.0, Normal(rate=0.3, mean=0, sd=2), drift=between(0.3, 2)),
        "gamma": sensor(0.5, TemperedStable(c=1.0, decay=1.0, index=0.0), tilt=between(0.3, 2)),
    }
    if is_sampled:
        found["spread"] = sensor(1.0, None, sigma=float(factor))
    return found


def figures(result: object) -> np.ndarray:
    keys = result if isinstance(result, dict) else vars(result)
    delays = [*keys["delay"].values(), *keys["steady_delay"].values()]
    return np.array([keys["mean_time_between_false_alarms"], *delays])


def by_page(model: Model) -> np.ndarray:
    test = Model(model.sensors, sampling_interval=1.0, bounds=[[0, *model.chart_thresholds]])
    found = pide.evaluate(test)
    upwards = found.error["0"], 1 - found.error["1"]
    return np.array(list(found.mean_time.values())) / upwards


def check(model: Model) -> str:
    started = time.process_time()
    found = pide.evaluate(model)
    line = f"{time.process_time() - started:6.2f} s  {found.method:10} {found.accuracy:.0e}"
    simulated = pide.simulate(model, paths=PATHS)
    scores = (figures(simulated) - figures(found)) / (figures(simulated.standard_error) + 1e-9)
    line += f"  {abs(scores).max():4.1f} standard errors"
    if len(model.sensors) == 1 and model.rule == "cusum" and model.sampling_interval:
        line += f"  {abs(figures(found)[:2] / by_page(model) - 1).max():.0e} from Page's"
    return line


def main(cases: int = 50, seed: int = 0) -> None:
    for case in range(seed, seed + cases):
        rng = np.random.default_rng(case)
        interval, rule = rng.choice([1.0, 1.0, None]), rng.choice(["cusum", "shiryaev-roberts"])
        count, coupling = [(1, 0.0), (1, 0.0), (2, 0.0), (2, rng.uniform(-0.8, 0.8))][case % 4]
        kinds = sensors(rng, interval is not None)
        names = rng.choice(list(kinds), count).tolist()
        model = Model(
            [kinds[name] for name in names],
            rule=str(rule),
            sampling_interval=interval,
            correlation=coupling,
            thresholds=rng.uniform(1.5, 5, count).tolist(),
        )
        started = time.process_time()
        try:
            line = check(model)
        except (pide.SolveError, pide.InputError) as error:
            line = f"{time.process_time() - started:6.2f} s  {error}"
        clock = "sampled" if interval else "continuous"
        print(case, rule, clock, names, f"{coupling:.1f}", line, flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
